//! Tensors of arenas in `Host` memory.

use cunest::dlpack::Tensor;
use cunest::dlpack::dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice};
use cunest::dlpack::dlpark::{legacy, versioned};
use cunest::{Arena, DeviceLayout, ErrorKind, Host, Memory, Patch, path, place};

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Event {
    id: u16,
    name: String,
    hits: Vec<Hit>,
    maybe: Option<f32>,
    flags: Vec<bool>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Hit {
    charge: i8,
    point: [f32; 3],
}

fn events() -> Vec<Event> {
    let hit = |nth: i8| Hit { charge: -nth, point: [0.0, 0.25, 0.5].map(|x| x + f32::from(nth)) };
    let event = |id, hits| Event { id, name: "e".into(), hits, maybe: None, flags: vec![true] };
    vec![event(7, vec![hit(1), hit(2)]), event(8, vec![]), event(9, vec![hit(3)])]
}

/// The numbers of a tensor of one or two axes, as a consumer finds them.
fn numbers<N: Copy>(tensor: &versioned::Dlpack) -> Vec<N> {
    let tensor = tensor.validate().unwrap();
    assert_eq!(
        (tensor.device(), usize::from(tensor.dtype().bits)),
        (DLDevice::CPU, 8 * size_of::<N>())
    );
    let (shape, strides) = (tensor.shape(), tensor.strides().unwrap());
    let inner = 0..*shape.get(1).unwrap_or(&1);
    let places = (0..shape[0]).flat_map(|row| {
        inner.clone().map(move |place| row * strides[0] + place * strides.get(1).unwrap_or(&0))
    });
    // SAFETY: the tensor is alive, and describes these places.
    places.map(|place| unsafe { *tensor.data_ptr().cast::<N>().offset(place as isize) }).collect()
}

fn export(tensor: cunest::Result<Tensor>) -> versioned::Dlpack {
    tensor.unwrap().export_to_host().unwrap()
}

#[test]
fn fields_and_offsets_outlive_the_arena() {
    let memory = Host::new();
    let shared = Arena::build(memory.clone(), &events()).unwrap().into_shared();
    let points = shared.values(path!(Event.hits.point)).unwrap();
    assert_eq!((points.shape(), points.strides(), points.card()), (&[3, 3][..], &[4, 1][..], None));
    let (points, charges) = (export(Ok(points)), export(shared.values(path!(Event.hits.charge))));
    let (ids, offsets) =
        (export(shared.values(path!(Event.id))), export(shared.offsets::<i32>(path!(Event.hits))));
    let old: legacy::Dlpack = shared.values(path!(Event.id)).unwrap().export_to_host().unwrap();
    drop(shared);

    assert_eq!(numbers::<f32>(&points), [1.0, 1.25, 1.5, 2.0, 2.25, 2.5, 3.0, 3.25, 3.5]);
    assert_eq!((numbers::<i8>(&charges), numbers::<u16>(&ids)), (vec![-1, -2, -3], vec![7, 8, 9]));
    assert_eq!(numbers::<i32>(&offsets), [0, 2, 2, 3]);
    assert_eq!(old.validate().unwrap().dtype(), DLDataType::scalar(DLDataTypeCode::UINT, 16));
    drop((points, charges, ids, offsets));
    assert!(memory.stats().live_bytes > 0);
    drop(old);
    assert_eq!(memory.stats().live_bytes, 0);
}

#[test]
fn the_arena_comes_back_with_a_consumers_writes_once_its_tensors_are_gone() {
    let arena = Arena::build(Host::new(), &vec![vec![1u32, 2], vec![3]]).unwrap();
    let address = arena.pool(path!([])).unwrap().as_ptr();
    let shared = arena.into_shared();
    let values = export(shared.values(path!([])));
    let first = values.validate().unwrap().data_ptr().cast::<u32>();
    assert_eq!(first, address);
    // SAFETY: the tensor has three numbers, and is writable.
    unsafe { first.cast_mut().add(2).write(9) };
    let shared = shared.try_into_arena().unwrap_err();
    drop(values);
    assert_eq!(shared.try_into_arena().unwrap().to_host().unwrap(), [vec![1, 2], vec![9]]);
}

#[test]
fn keys_that_a_consumer_has_put_out_of_order_are_an_error() {
    let sets = vec![std::collections::BTreeSet::from([1u32, 2])];
    let shared = Arena::build(Host::new(), &sets).unwrap().into_shared();
    let keys = export(shared.values(path!([])));
    // SAFETY: the tensor has two numbers, and is writable.
    unsafe { keys.validate().unwrap().data_ptr().cast::<u32>().cast_mut().write(5) };
    drop(keys);
    assert_eq!(
        shared.try_into_arena().unwrap().to_host().unwrap_err().kind(),
        ErrorKind::InvalidData
    );
}

#[test]
fn a_tensor_with_no_elements_has_no_address() {
    let shared = Arena::build(Host::new(), &Vec::<Event>::new()).unwrap().into_shared();
    let points = export(shared.values(path!(Event.hits.point)));
    assert_eq!(points.validate().unwrap().shape(), [0, 3]);
    assert!(points.validate().unwrap().data_ptr().is_null());
    assert_eq!(numbers::<i64>(&export(shared.offsets::<i64>(path!(Event.hits)))), [0]);
}

#[test]
fn only_numbers_in_flat_pools_are_exported() {
    let mut arena = Arena::build(Host::new(), &events()).unwrap();
    let mut patch = Patch::new();
    patch.push(place!(<Vec<Event>>[0].hits), &events()[0].hits[0]);
    arena.apply(&patch).unwrap();
    let shared = arena.into_shared();
    for refused in [
        shared.values(path!(Event.name)),
        shared.values(path!(Event.flags)),
        shared.values(path!(Event.hits)),
        shared.values(path!(Event.maybe)),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(shared.values(path!(Event.hits.charge)).unwrap_err().kind(), ErrorKind::NotFlat);
    assert_eq!(shared.offsets::<u32>(path!(Event.hits)).unwrap_err().kind(), ErrorKind::NotFlat);
}
