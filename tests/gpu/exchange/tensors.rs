//! Tensors that go out and come back in. `examples/python` has the tests against PyTorch and CuPy.

use cunest::dlpack::Imported;
use cunest::dlpack::dlpark::versioned::Dlpack;
use cunest::flat::DeviceColumns;
use cunest::{Arena, GpuMemory, path};
use cunest_test_support::kernels::basic::Rows;

use crate::rig::{Rig, fetch, filled};

on_each_kind!(tensors_of_a_dropped_arena_hold_what_its_last_kernel_wrote);

fn tensors_of_a_dropped_arena_hold_what_its_last_kernel_wrote<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, consumer) =
        (Arena::build(rig.memory(), &filled(20_000, 1)).unwrap(), rig.new_stream());
    rig.stall(&rig.stream);
    launch!(rig, rig.stream, "add", &arena.on_mut(&rig.stream).unwrap(), &2i32);
    let shared = arena.into_shared();
    let offsets: Dlpack = shared.offsets::<i64>(path!([])).unwrap().export_on(&consumer).unwrap();
    let values: Dlpack = shared.values(path!([])).unwrap().export_on(&consumer).unwrap();
    drop(shared);
    let _other = Arena::build(rig.memory(), &filled(20_000, 9)).unwrap();

    let (offsets, values) = (
        Imported::<i64>::new(offsets, &consumer).unwrap(),
        Imported::<i32>::new(values, &consumer).unwrap(),
    );
    assert!(fetch(&consumer, &values) == [3; 200_000]);
    let columns =
        DeviceColumns::<Rows>::new().offsets(path!([]), &offsets).values(path!([]), &values);
    assert!(
        Arena::from_device_columns(rig.memory(), &columns).unwrap().to_host().unwrap()
            == filled(20_000, 3)
    );
}
