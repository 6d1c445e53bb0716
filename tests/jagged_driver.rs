//! What the host does for jagged data, in each kind of memory, against the stand-in driver. The
//! library's kernels do nothing there, so these tests show waits, ordering and leaks alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cunest::cudarc::driver::{CudaStream, PushKernelArg};
use cunest::{Arena, Columns, Device, Error, GpuMemory, Managed, Pinned, Result, Scratch, path};
use cunest_standin::{Config, StandIn};

type Rows = Vec<Vec<i32>>;

const KERNELS: &str = "sum_rows finish_scan list_root list_rows wipe_pool free_pool sum_lengths \
                       place_rows find_shifts move_elements move_descriptors";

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
    arena.check_capacity().unwrap();
    assert_eq!(LAUNCHES_RUN.swap(0, SeqCst), 3);
    assert!(standin.bytes_downloaded() <= 3 * 64);
}

#[test]
fn within_a_capacity_the_host_never_waits_and_reads_come_after() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    for concurrent_managed_access in [true, false] {
        let config = Config { concurrent_managed_access, ..Config::default() };
        let Some(standin) = StandIn::new(config) else { return };
        for name in KERNELS.split_whitespace() {
            standin.register_kernel(&format!("cunest_{name}"), &[], |_| ());
        }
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
    arena.refill(&small).unwrap();
    let error = arena.refill(&vec![vec![]; 41]).unwrap_err().to_string();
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
