//! Patches in each kind of memory, against the stand-in driver, with models of the kernels. Arenas
//! stay small, so the host collects their garbage.

use cunest::cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};
use cunest::jagged::Graph;
use cunest::{Arena, Device, ErrorKind, GpuMemory, Patch, Scratch, path, place};
use cunest_standin::{Config, Kind, Launch};
use cunest_test_support::patches::world::{Bare, World};
use cunest_test_support::patches::{Run, Step, agree, fitted};

use crate::faults::{busy_arena, for_each_call};
use crate::rig::{MIB, Rig, Rows, large, run, small};

on_each_kind!(
    random_patches_and_kernels_agree_with_a_rust_value,
    a_patch_comes_after_earlier_launches_and_before_later_ones,
    a_failed_call_leaves_the_old_value_the_new_one_or_none,
    a_failed_call_in_get_changes_nothing,
    what_a_kernel_broke_is_an_error,
    a_row_forged_into_the_spare_room_is_caught_before_a_view,
    fields_are_written_and_read_at_indices,
);

pub fn copy_pieces(launch: &Launch) {
    let [list, count, base]: [u64; 3] = std::array::from_fn(|n| launch.param(n));
    // All read before any writes, so that pieces which depend on each other go wrong here too.
    let read = |index: u64| {
        let [from, rest]: [u64; 2] = launch.read(list + 16 * index);
        (base + (rest << 16 >> 16), launch.read_bytes(from, (rest >> 48) as usize))
    };
    let pieces: Vec<(u64, Vec<u8>)> = (0..count).map(read).collect();
    pieces.iter().rev().for_each(|(to, bytes)| launch.write_bytes(*to, bytes));
}

pub const PACKET_PARAMS: [usize; 4] = [2048, 8, 8, 8];

pub fn copy_packet(launch: &Launch) {
    let packet = launch.param_bytes(0);
    let [list, base, round_starts]: [u64; 3] = std::array::from_fn(|n| launch.param(n + 1));
    let read = |index: usize| {
        let order = &packet[list as usize + 16 * index..][..16];
        let [from, rest]: [u64; 2] = bytemuck::pod_read_unaligned(order);
        let bytes = (rest >> 48) as usize;
        assert!(bytes <= 128);
        let inside = packet.get(from as usize..).map(|rest| rest[..bytes].to_vec());
        (base + (rest << 16 >> 16), inside.unwrap_or_else(|| launch.read_bytes(from, bytes)))
    };
    let (mut first, count) = (0, launch.block_dim().0 as usize / 16);
    for end in (1..64).filter(|index| round_starts >> index & 1 == 1).chain([count]) {
        let pieces = Vec::from_iter((std::mem::replace(&mut first, end)..end).map(read));
        pieces.iter().rev().for_each(|(to, bytes)| launch.write_bytes(*to, bytes));
    }
}

/// The descriptor of one of the rows whose own descriptor starts the root.
fn descriptor(launch: &Launch, row: u64) -> u64 {
    launch.read::<u64>(launch.param(0)) + 16 * row
}

fn shorten(launch: &Launch) {
    let len = descriptor(launch, launch.param(1)) + 8;
    launch.write(len, launch.read::<u64>(len).min(launch.param(2)));
}

fn allocate(launch: &Launch) {
    let [pool, pool_bytes, written, .., counters]: [u64; 8] = launch.param(1);
    let (grown, len): (u64, u64) = (launch.read(counters), launch.param(3));
    let start = written.wrapping_add(grown);
    launch.write(counters, grown.wrapping_add(4 * len));
    let fits = start + 4 * len <= pool_bytes;
    launch.write(
        descriptor(launch, launch.param(2)),
        if fits { [pool + start, len] } else { [pool, 0] },
    );
    for at in (0..len).map(|index| pool + start + 4 * index) {
        match fits {
            true => launch.write(at, launch.read::<i32>(at) + 7),
            false => launch.write(counters + 8, start + 4 * len),
        }
    }
}

macro_rules! launch {
    ($rig:expr, $kernel:expr $(, $argument:expr)+) => {
        // SAFETY: these are the kernel's parameters, and the stand-in checks each access.
        unsafe { $rig.stream.launch_builder($kernel)$(.arg($argument))+.launch(LaunchConfig::for_num_elems(1)) }.unwrap()
    };
}

fn random_patches_and_kernels_agree_with_a_rust_value<M: GpuMemory>(rig: &Rig<M>) {
    let (shorten, allocate) =
        (rig.standin.kernel(&[8; 3], shorten), rig.standin.kernel(&[8, 64, 8, 8], allocate));
    let scratch = Scratch::new(rig.memory());
    let kernels = |arena: &mut Arena<World<Bare>, M>, step: Step| {
        let editor = arena.edit(&scratch)?;
        match step {
            Step::Shorten { row, len } => launch!(rig, &shorten, &editor.ptr()?, &row, &len),
            Step::Allocate { row, len } => {
                let values = editor.allocator(path!(<World<Bare>>.rows[]))?;
                launch!(rig, &allocate, &editor.ptr()?, &values, &row, &len)
            }
        };
        drop(editor);
        if matches!(step, Step::Shorten { .. }) { Ok(true) } else { fitted(arena) }
    };
    for (seed, headroom) in [(1, None), (2, Some(1.5))] {
        let seen =
            agree(rig.memory(), Run { seed, rounds: 300, ballast: 0, headroom }, Some(&kernels));
        assert!(seen.allocations > 5 && (seen.moves > 5 || headroom.is_some()), "{seen:?}");
    }
}

/// A patch that makes `small(1)` move, or one that fits where it is; and the value that it gives.
fn patch_of_small(grows: bool) -> (Patch<Rows>, Rows) {
    let (mut patch, mut rows) = (Patch::new(), small(1));
    patch.set(place!(Rows[2][0]), &5);
    patch.truncate(place!(Rows[0]), 2);
    (rows[2][0], rows[0]) = (5, vec![1; 2]);
    if grows {
        patch.extend(place!(Rows[0]), &[2; 2500]);
        rows[0].extend([2; 2500]);
    }
    (patch, rows)
}

fn a_patch_comes_after_earlier_launches_and_before_later_ones<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, (patch, rows)) = (busy_arena(rig), patch_of_small(false));
    arena.apply(&patch).unwrap();
    let later = rig.new_stream();
    rig.sum(&later, &arena);
    assert_eq!((rig.sums(), arena.to_host().unwrap()), (vec![10, 13], rows));
}

fn a_failed_call_leaves_the_old_value_the_new_one_or_none<M: GpuMemory>(rig: &Rig<M>) {
    for (grows, has_headroom) in [(false, false), (true, false), (true, true)] {
        let (patch, rows) = patch_of_small(grows);
        for_each_call(rig, |rig, faulty| {
            let mut arena = busy_arena(rig);
            if has_headroom {
                // The new row fits this only once the old one has been collected.
                arena.reserve_headroom(3.0).unwrap();
            }
            match faulty.run(|| arena.apply(&patch)) {
                Some(()) => assert!(arena.to_host().unwrap() == rows),
                None => assert!(!arena.has_value() || arena.to_host().unwrap() == small(1)),
            }
            arena.rebuild(&small(1)).unwrap();
            arena.apply(&patch).unwrap();
            assert!(arena.to_host().unwrap() == rows);
        });
    }
}

fn a_failed_call_in_get_changes_nothing<M: GpuMemory>(rig: &Rig<M>) {
    for_each_call(rig, |rig, faulty| {
        let arena = busy_arena(rig);
        assert!(faulty.run(|| arena.get(place!(Rows))).is_none_or(|rows| rows == small(1)));
        assert_eq!(arena.get(place!(Rows[2])).unwrap(), [1; 7]);
    });
}

/// A kernel that overwrites the descriptor of a row.
fn forger<M: GpuMemory>(rig: &Rig<M>, row: u64, forge: fn([u64; 2]) -> [u64; 2]) -> CudaFunction {
    rig.standin.kernel(&[8], move |launch| {
        launch.write(descriptor(launch, row), forge(launch.read(descriptor(launch, row))));
    })
}

fn what_a_kernel_broke_is_an_error<M: GpuMemory>(rig: &Rig<M>) {
    let forgeries: [fn([u64; 2]) -> [u64; 2]; 3] =
        [|[at, _]| [at, u64::MAX], |[at, len]| [at + 2, len], |[_, len]| [8, len]];
    for forge in forgeries {
        let mut arena = rig.build(&small(1));
        launch!(rig, &forger(rig, 0, forge), &arena.ptr_on_mut(&rig.stream).unwrap());
        let error = arena.get(place!(Rows[0][0])).unwrap_err();
        assert_eq!(
            error.to_string(),
            "`Vec<Vec<i32>>[0][0]`: a kernel left a row of `Vec<i32>[]` that is not inside its pool"
        );
        assert_eq!(
            arena.apply(&patch_of_small(false).0).unwrap_err().kind(),
            ErrorKind::InvalidData
        );
        assert_eq!(arena.get(place!(Rows[2])).unwrap(), [1; 7]);

        let mut mend = Patch::new();
        mend.swap_remove(place!(Rows), 0);
        arena.apply(&mend).unwrap();
        assert_eq!(arena.to_host().unwrap(), [vec![1; 7], vec![]]);
    }
}

fn a_row_forged_into_the_spare_room_is_caught_before_a_view<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    arena.reserve_headroom(1.0).unwrap();
    launch!(
        rig,
        &forger(rig, 2, |[at, len]| [at, len + 5]),
        &arena.ptr_on_mut(&rig.stream).unwrap()
    );
    arena.check().unwrap();
    let mut patch = Patch::new();
    patch.push(place!(Rows[2]), &2);
    assert_eq!(arena.apply(&patch).unwrap_err().kind(), ErrorKind::InvalidData);
    patch.clear();
    patch.push(place!(Rows[0]), &2);
    arena.apply(&patch).unwrap();
    assert!(arena.to_host().unwrap_err().to_string().ends_with("the row overlaps another"));
}

fn fields_are_written_and_read_at_indices<M: GpuMemory>(rig: &Rig<M>) {
    type Pair = (u8, u64);
    let mut arena = Arena::build(rig.memory(), &vec![(1u8, 2u64); 20_000]).unwrap();
    let indices: Vec<usize> = (0..10_000).map(|n| n * 7 % 5000).collect();
    arena.write_field_at(path!(Pair.1), &indices, &Vec::from_iter(0..10_000)).unwrap();
    assert_eq!(arena.read_field_at(path!(Pair.1), &[7, 5000, 0]).unwrap(), [5001, 2, 5000]);
    assert!(arena.to_host().unwrap().iter().all(|pair| pair.0 == 1));
}

#[test]
fn capacity_for_kernels_does_not_make_each_push_a_collection() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    run(Config::default(), Device::with_options, |rig| {
        let rows = cunest::Columns::<Rows>::new().lengths(path!([]), &[1000usize, 1]);
        let mut arena = Arena::build(rig.memory(), &rows.capacity(path!([]), 2000)).unwrap();
        let mut patch = Patch::new();
        patch.push(place!(Rows[0]), &1);
        rig.standin.reset_counts();
        (0..400).for_each(|_| arena.apply(&patch).unwrap());
        assert!(rig.allocations() < 5, "{}", rig.allocations());
        assert_eq!(arena.get(place!(Rows[0])).unwrap().len(), 1400);
    });
}

#[test]
fn a_small_patch_and_a_get_move_few_bytes_and_allocate_nothing() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    run(Config::default(), Device::with_options, |rig| {
        let (mut arena, mut patch) = (rig.build(&large(4 * MIB, 0)), Patch::new());
        patch.set(place!(Rows[70][9]), &-1);
        patch.set(place!(Rows[3]), &vec![1, 2]);
        arena.apply(&patch).unwrap();
        rig.standin.reset_counts();
        arena.apply(&patch).unwrap();
        assert_eq!(arena.get(place!(Rows[3])).unwrap(), [1, 2]);
        assert!(rig.standin.bytes_uploaded() + rig.standin.bytes_downloaded() < 1000);
        assert_eq!((rig.allocations(), rig.standin.live(Kind::Device).count), (0, 1));
    });
}

#[test]
fn a_graph_outlasts_patches_within_the_headroom_and_no_others() {
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = rig.build(&small(1));
        arena.reserve_headroom(2.0).unwrap();
        let mut graph = Graph::capture(&rig.stream, arena, |arena, _| {
            assert_eq!(
                arena.apply(&patch_of_small(false).0).unwrap_err().kind(),
                ErrorKind::Capture
            );
            Ok(())
        })
        .unwrap();
        for (len, kind) in [
            (1500, None),
            (1501, None),
            (10, None),
            (1502, None),
            (3000, Some(ErrorKind::StaleGraph)),
        ] {
            let mut patch = Patch::new();
            patch.set(place!(Rows[1]), &vec![3; len]);
            graph.resources_mut().apply(&patch).unwrap();
            assert_eq!(graph.replay().err().map(|error| error.kind()), kind);
            assert_eq!(graph.resources().get(place!(Rows[1])).unwrap().len(), len);
        }
    });
}
