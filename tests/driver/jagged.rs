//! What the host does for jagged data, in each kind of memory, against the stand-in driver. The
//! library's kernels are faked there, so these tests show waits, ordering and leaks alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cunest::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cunest::{
    Arena, Columns, Device, Error, GpuMemory, LaunchArg, Managed, Options, Pinned, Result, Scratch,
    path,
};
use cunest_standin::{Config, StandIn};

type Rows = Vec<Vec<i32>>;

const SCANS: [&str; 3] = ["sum_listed_rows", "sum_spaced_rows", "sum_slices"];
const KERNELS: &str = "finish_scan list_root list_rows wipe_pool free_pool place_rows find_shifts \
                       move_elements move_descriptors copy_moved move_route find_offsets copy_strided \
                       stash_elements move_addresses place_offsets";

/// The size of the kernels' `Level`, and the places of two of its fields.
pub const LEVEL_WORDS: usize = 34;
const PICKS_WORD: usize = 29;
const TOTALS_WORD: usize = 31;
const PLACING_WORDS: usize = 86;
const EMPTY_TOTALS: [u64; 7] = [0, 0, 0, u64::MAX, 0, 0, 0];

static LAUNCHES_RUN: AtomicUsize = AtomicUsize::new(0);

/// Sets lengths, and launches a kernel with every kind of argument.
fn round<M: GpuMemory>(
    standin: &StandIn,
    stream: &Arc<CudaStream>,
    arena: &mut Arena<Rows, M>,
    scratch: &mut Scratch<Device>,
) -> Result<()> {
    scratch.reset()?;
    let (lengths, editor) = (scratch.buffer::<u32>(3)?, arena.edit(scratch)?);
    editor.set_lengths(path!([]), &lengths)?;
    let (appender, allocator) =
        (editor.appender(path!([]), &lengths)?, editor.allocator(path!([]))?);
    let (rows, root) = (editor.traverse(path!([]))?, editor.root()?);
    let kernel = standin.kernel(&[], |_| _ = LAUNCHES_RUN.fetch_add(1, SeqCst));
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&root).arg(&rows).arg(&appender).arg(&allocator);
    // SAFETY: the kernel touches no memory.
    Ok(unsafe { launch.launch(rows.config()) }.map(drop)?)
}

fn check(standin: &StandIn, stream: &Arc<CudaStream>, memory: impl GpuMemory) {
    let columns = Columns::<Rows>::new().lengths(path!([]), &[1, 0, 2]).capacity(path!([]), 99);
    let mut arena = Arena::build(memory, &columns).unwrap();
    let mut scratch = Scratch::with_capacity(Device::new(stream).unwrap(), 1 << 20).unwrap();
    scratch.set_stream(stream).unwrap();

    standin.reset_counts();
    (0..3).for_each(|_| round(standin, stream, &mut arena, &mut scratch).unwrap());
    assert_eq!((standin.blocking_waits(), standin.bytes_downloaded()), (0, 0));
    assert_eq!(LAUNCHES_RUN.load(SeqCst), 0);

    standin.reset_counts();
    arena.check_overflow().unwrap();
    assert_eq!(LAUNCHES_RUN.swap(0, SeqCst), 3);
    assert!(standin.bytes_downloaded() <= 3 * 64);
}

#[test]
fn within_a_capacity_the_host_never_waits_and_reads_come_after() {
    for concurrent_managed_access in [true, false] {
        let config = Config { concurrent_managed_access, ..Config::default() };
        let Some(standin) = with_idle_kernels(config) else { return };
        let [own, other] = [0; 2].map(|_| standin.context().new_stream().unwrap());
        check(&standin, &other, Device::new(&own).unwrap());
        check(&standin, &other, Pinned::new(&own).unwrap());
        check(&standin, &other, Managed::new(&own).unwrap());

        let arena = Arena::build(Managed::new(&own).unwrap(), &vec![vec![1]]).unwrap();
        let (scratch, view) = (Scratch::new(Device::new(&own).unwrap()), arena.view().unwrap());
        let is_busy = matches!(arena.traverse(path!([]), &scratch), Err(Error::Busy { .. }));
        assert_eq!(is_busy, !concurrent_managed_access);
        drop(view);
        drop((arena, scratch));
        standin.assert_clean();
    }
}

#[test]
fn a_refilled_arena_keeps_its_pools_and_is_an_ordinary_one() {
    let Some(standin) = StandIn::new(Config::default()) else { return };
    let pinned = Pinned::new(&standin.context().new_stream().unwrap()).unwrap();
    let mut arena = Arena::build(pinned, &vec![vec![1; 99]; 40]).unwrap();
    let offsets = |arena: &Arena<Rows, Pinned>| -> Vec<usize> {
        arena.plan().unwrap().pools().map(|pool| pool.offset).collect()
    };
    let (before, small) = (offsets(&arena), vec![vec![2, 3], vec![]]);
    arena.rebuild_in_place(&small).unwrap();
    let error = arena.rebuild_in_place(&vec![vec![]; 41]).unwrap_err().to_string();
    assert_eq!(error, "`Vec<i32>`: needed room for 41 elements, but the capacity is 40");
    assert_eq!((offsets(&arena), arena.to_host().unwrap()), (before, small.clone()));

    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    arena.save(&file).unwrap();
    assert_eq!(
        Arena::<Rows, _>::load(cunest::Host::new(), &file).unwrap().to_host().unwrap(),
        small
    );
    assert_eq!(arena.copy_to(cunest::Host::new()).unwrap().to_host().unwrap(), small);
}

pub fn with_idle_kernels(config: Config) -> Option<StandIn> {
    let standin = cunest_test_support::nvrtc().and_then(|()| StandIn::new(config))?;
    fake_kernels(&standin);
    Some(standin)
}

pub fn fake_kernels(standin: &StandIn) {
    for name in KERNELS.split_whitespace() {
        standin.register_kernel(&format!("cunest_{name}"), &[], |_| ());
    }
    standin.register_kernel("cunest_copy_pieces", &[8; 4], crate::patch::copy_pieces);
    standin.register_kernel(
        "cunest_copy_packet",
        &crate::patch::PACKET_PARAMS,
        crate::patch::copy_packet,
    );
    // The scans report no elements, and this one reads the first picked row's number.
    for name in SCANS {
        standin.register_kernel(&format!("cunest_{name}"), &[8 * LEVEL_WORDS], |launch| {
            let level: [u64; LEVEL_WORDS] = launch.param(0);
            if level[PICKS_WORD] != 0 {
                launch.read::<u32>(level[PICKS_WORD]);
            }
            launch.write(level[TOTALS_WORD], EMPTY_TOTALS);
        });
    }
    standin.register_kernel("cunest_sum_lengths", &[8 * PLACING_WORDS], |launch| {
        let [.., totals, _, _, _]: [u64; PLACING_WORDS] = launch.param(0);
        launch.write(totals, EMPTY_TOTALS);
    });
}

#[test]
fn a_new_arena_is_written_only_once_its_handle_has_allocated_it() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let [own, other] = [0; 2].map(|_| standin.context().new_stream().unwrap());
    let mut arena = Arena::build(Device::new(&own).unwrap(), &vec![vec![1, 2]]).unwrap();
    let scratch = Scratch::new(Device::new(&other).unwrap());
    let shaped = arena.same_shape::<Rows>(path!([]), &scratch).unwrap();
    other.synchronize().unwrap();
    let compacted = arena.compacted(&scratch).unwrap();
    other.synchronize().unwrap();
    arena.reserve(path!([]), 99, &scratch).unwrap();
    other.synchronize().unwrap();
    drop((arena, shaped, compacted, scratch));
    standin.assert_clean();
}

#[test]
fn picked_rows_outlast_the_scan_of_a_forgotten_traversal() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let [own, other] = [0; 2].map(|_| standin.context().new_stream().unwrap());
    let arena = Arena::build(Device::new(&own).unwrap(), &vec![vec![1, 2]]).unwrap();
    let (scratch, picks) =
        (Scratch::new(arena.memory().clone()), other.clone_htod(&[0u32]).unwrap());
    std::mem::forget(arena.traverse_rows(path!([]), &picks, &scratch).unwrap());
    drop(picks);
    other.synchronize().unwrap();
    drop((arena, scratch));
    standin.assert_clean();
}

#[test]
fn a_shape_is_not_given_to_rows_inside_an_option_or_an_array() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let device = Device::new(&standin.context().new_stream().unwrap()).unwrap();
    let (arena, scratch) =
        (Arena::build(device.clone(), &vec![vec![1]]).unwrap(), Scratch::new(device));
    for (name, outcome) in [
        (
            "Vec<Option<Vec<u8>>>",
            arena.same_shape::<Vec<Option<Vec<u8>>>>(path!([]), &scratch).map(drop),
        ),
        ("Array<Vec<u8>, 2>", arena.same_shape::<[Vec<u8>; 2]>(path!([]), &scratch).map(drop)),
    ] {
        let Err(Error::Path { reason, .. }) = outcome else { panic!("{name}: {outcome:?}") };
        assert_eq!(reason, format!("`{name}` cannot take its shape: it is not rows within rows"));
    }
}

#[test]
fn rows_can_be_made_from_lengths_on_a_handle_with_guards() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let stream = standin.context().new_stream().unwrap();
    let device = Device::with_options(&stream, Options::new().guard_bytes(8)).unwrap();
    let scratch = Scratch::new(device.clone());
    let arena =
        Arena::<Rows, _>::from_lengths(device, &scratch.buffer::<u32>(2).unwrap(), &scratch);
    assert_eq!(arena.unwrap().to_host().unwrap(), [[0; 0]; 2]);
}

/// Makes a kernel on another stream shorten the root to one row.
fn shorten_root<M: GpuMemory>(standin: &StandIn, arena: &mut Arena<Rows, M>) -> CudaFunction {
    let kernel = standin.kernel(&[8], |launch| launch.write(launch.param::<u64>(0) + 8, 1u64));
    let (stream, config) =
        (standin.context().new_stream().unwrap(), LaunchConfig::for_num_elems(1));
    let root = arena.ptr_on_mut(&stream).unwrap();
    // SAFETY: the kernel takes the root's address, and writes its length.
    unsafe { stream.launch_builder(&kernel).arg(&root).launch(config) }.unwrap();
    kernel
}

fn length_seen(standin: &StandIn, stream: &Arc<CudaStream>, root: &LaunchArg<'_>) -> u64 {
    let (sender, seen) = std::sync::mpsc::channel();
    let kernel = standin.kernel(&[16], move |launch| _ = sender.send(launch.param::<[u64; 2]>(0)));
    // SAFETY: the kernel takes this root, and touches no memory.
    unsafe { stream.launch_builder(&kernel).arg(root).launch(LaunchConfig::for_num_elems(1)) }
        .unwrap();
    stream.synchronize().unwrap();
    seen.try_recv().unwrap()[1]
}

/// Waiting for the whole context would end the captures of other threads.
#[test]
fn an_editor_reads_the_root_again_on_its_own_stream() {
    fn check(standin: &StandIn, memory: impl GpuMemory) {
        let stream = standin.context().new_stream().unwrap();
        let mut arena = Arena::build(memory, &vec![vec![1], vec![2]]).unwrap();
        let _loaded = shorten_root(standin, &mut arena);
        let scratch = Scratch::new(Device::new(&stream).unwrap());
        standin.reset_counts();
        let editor = arena.edit(&scratch).unwrap();
        assert_eq!(length_seen(standin, &stream, &editor.root().unwrap()), 1);
        assert_eq!(standin.calls("cuCtxSynchronize"), 0);
    }
    for concurrent_managed_access in [true, false] {
        let config = Config { concurrent_managed_access, ..Config::default() };
        let Some(standin) = with_idle_kernels(config) else { return };
        let own = standin.context().new_stream().unwrap();
        check(&standin, Device::new(&own).unwrap());
        check(&standin, Pinned::new(&own).unwrap());
        check(&standin, Managed::new(&own).unwrap());
        standin.assert_clean();
    }
}

#[test]
fn a_device_arena_is_read_beside_a_live_traversal_with_no_wait_for_the_context() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let [own, other] = [0; 2].map(|_| standin.context().new_stream().unwrap());
    let mut arena = Arena::build(Device::new(&own).unwrap(), &vec![vec![1], vec![2]]).unwrap();
    let _loaded = shorten_root(&standin, &mut arena);
    let scratch = Scratch::new(Device::new(&other).unwrap());
    standin.reset_counts();
    let rows = arena.traverse(path!([]), &scratch).unwrap();
    assert_eq!(length_seen(&standin, &other, &arena.on(&other).unwrap()), 1);
    assert_eq!(arena.offsets::<u32>(path!([])).unwrap(), [0, 1]);
    assert_eq!(arena.to_host().unwrap(), [[1]]);
    assert_eq!(standin.calls("cuCtxSynchronize"), 0);
    drop(rows);
    drop((arena, scratch));
    standin.assert_clean();
}

#[test]
fn a_128_bit_tag_refuses_only_the_rows_behind_it() {
    #[derive(cunest::DeviceLayout)]
    #[repr(u128)]
    enum Wide {
        Row(Vec<i32>) = 1 << 64,
    }
    #[derive(cunest::DeviceLayout)]
    struct Both {
        wide: Wide,
        plain: Vec<i32>,
    }
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    let device = Device::new(&standin.context().new_stream().unwrap()).unwrap();
    let value = vec![Both { wide: Wide::Row(vec![1]), plain: vec![2] }];
    let (arena, scratch) = (Arena::build(device.clone(), &value).unwrap(), Scratch::new(device));
    assert!(arena.traverse(path!(Both.plain), &scratch).is_ok());
    let error = arena.traverse(path!(Both.wide.(Wide::Row).0), &scratch).unwrap_err();
    assert_eq!(error.to_string(), "`Both.wide.Row.0`: the GPU cannot follow a 128-bit tag");
}
