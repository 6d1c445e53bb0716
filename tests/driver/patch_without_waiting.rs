//! Patches of a `Device` arena that nothing else writes, which the host checks against its own copy.

use cunest::{Arena, Device, ErrorKind, Patch, path, place};
use cunest_standin::Config;

use crate::faults::for_each_call;
use crate::rig::{Rig, Rows, run, small};

type Tagged = Vec<(u32, Vec<i32>)>;

fn on_device(test: impl FnOnce(&Rig<Device>)) {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    run(Config::default(), Device::with_options, test);
}

fn push(row: usize, value: i32) -> Patch<Rows> {
    let mut patch = Patch::new();
    patch.push(place!(Rows[row]), &value);
    patch
}

/// An arena that enough patches have changed for the host to keep a copy, and its value.
fn settled(rig: &Rig<Device>) -> (Arena<Rows, Device>, Rows) {
    let (mut arena, mut rows) = (rig.build(&small(1)), small(1));
    arena.reserve_headroom(100.0).unwrap();
    (0..8).for_each(|value| arena.apply(&push(0, value)).unwrap());
    rows[0].extend(0..8);
    rig.standin.run_pending();
    rig.standin.reset_counts();
    (arena, rows)
}

#[test]
fn a_patch_does_not_wait_for_a_kernel_that_only_reads_and_still_comes_after_it() {
    on_device(|rig| {
        let (mut arena, other) = (settled(rig).0, rig.new_stream());
        rig.sum(&other, &arena);
        arena.apply(&push(1, 100)).unwrap();
        assert_eq!(arena.apply(&push(3, 0)).unwrap_err().kind(), ErrorKind::NoSuchPlace);
        rig.sum(&other, &arena);
        assert_eq!(rig.standin.blocking_waits(), 0);
        assert_eq!(rig.sums(), [38, 138]);
    });
}

#[test]
fn vast_spare_room_is_not_copied_and_rows_may_grow_into_it() {
    on_device(|rig| {
        let (mut arena, mut rows) = (rig.build(&small(1)), small(1));
        arena.reserve_headroom(1000.0).unwrap();
        for round in 0..40 {
            let mut patch = push(rows.len() - 1, round);
            patch.extend(place!(Rows), &vec![vec![round]; 30]);
            rows.last_mut().unwrap().push(round);
            rows.extend(vec![vec![round]; 30]);
            rig.standin.run_pending();
            rig.standin.reset_counts();
            arena.apply(&patch).unwrap();
            assert!(round != 6 || rig.standin.blocking_waits() == 0);
        }
        assert_eq!(arena.to_host().unwrap(), rows);
    });
}

#[test]
fn numbers_are_set_and_removed_unseen_by_any_number_of_patches() {
    on_device(|rig| {
        let (mut arena, mut rows) = settled(rig);
        for round in 0..6 {
            let mut patch = push(0, round);
            patch.set(place!(Rows[0][round as usize]), &-round);
            patch.swap_remove(place!(Rows[0]), 1);
            patch.swap_remove(place!(Rows[0]), 2);
            arena.apply(&patch).unwrap();
            rows[0].push(round);
            rows[0][round as usize] = -round;
            rows[0].swap_remove(1);
            rows[0].swap_remove(2);
        }
        assert_eq!(rig.standin.blocking_waits(), 0);
        assert_eq!(arena.to_host().unwrap(), rows);
    });
}

#[test]
fn one_number_of_a_large_element_needs_no_memory_and_no_copy() {
    on_device(|rig| {
        type Tables = Vec<[u32; 20_000]>;
        let mut tables: Tables = vec![[1; 20_000]; 2];
        let (mut arena, mut patch) = (Arena::build(rig.memory(), &tables).unwrap(), Patch::new());
        patch.set(place!(Tables[1][12_345]), &7);
        rig.standin.run_pending();
        rig.standin.reset_counts();
        arena.apply(&patch).unwrap();
        assert_eq!((rig.allocations(), rig.standin.calls("cuMemcpyHtoDAsync")), (0, 0));
        assert_eq!(rig.standin.calls("cuLaunchKernel"), 1);
        tables[1][12_345] = 7;
        assert!(arena.to_host().unwrap() == tables);
    });
}

#[test]
fn a_tag_on_the_way_is_fetched() {
    on_device(|rig| {
        type Options = Vec<Option<u8>>;
        let (mut arena, mut patch) =
            (Arena::build(rig.memory(), &vec![Some(1u8), None]).unwrap(), Patch::new());
        patch.set(place!(Options[0]?), &2);
        (0..8).for_each(|_| arena.apply(&patch).unwrap());
        rig.standin.run_pending();
        rig.standin.reset_counts();
        patch.swap_remove(place!(Options), 0);
        patch.set(place!(Options[0]?), &3);
        assert_eq!(arena.apply(&patch).unwrap_err().kind(), ErrorKind::WrongVariant);
        assert!(rig.standin.blocking_waits() > 0);
        assert_eq!(arena.to_host().unwrap(), [Some(2), None]);
    });
}

#[test]
fn elements_with_no_rows_agree_with_a_rust_value() {
    on_device(|rig| cunest_test_support::patches::plain::agree(rig.memory(), 600));
}

#[test]
fn rows_that_move_and_many_like_changes_keep_the_copy_true() {
    on_device(|rig| {
        let mut rows: Vec<Rows> = vec![small(1); 40];
        let mut arena = Arena::build(rig.memory(), &rows).unwrap();
        arena.reserve_headroom(50.0).unwrap();
        for round in 0..20 {
            let mut patch = Patch::new();
            for (index, inner) in rows.iter_mut().enumerate() {
                let last = inner.len() - 1;
                if round % 3 == 0 {
                    patch.push(place!(<Vec<Rows>>[index]), &vec![round]);
                    inner.push(vec![round]);
                } else {
                    patch.push(place!(<Vec<Rows>>[index][last]), &round);
                    inner[last].push(round);
                }
            }
            arena.apply(&patch).unwrap();
            assert_eq!(arena.to_host().unwrap(), rows);
        }
    });
}

#[test]
fn every_other_write_is_seen_by_the_next_patch() {
    type Write = fn(&Rig<Device>, &mut Arena<Tagged, Device>);
    let writes: [Write; 5] = [
        |_, arena| arena.write_field(path!(<(u32, Vec<i32>)>.0), &[9]).unwrap(),
        |_, arena| arena.write_field_at(path!(<(u32, Vec<i32>)>.0), &[0], &[9]).unwrap(),
        |_, arena| arena.rebuild_in_place(&vec![(9, vec![5; 8])]).unwrap(),
        |rig, arena| {
            *arena = arena.try_clone().unwrap();
            set_by_kernel(rig, arena);
        },
        set_by_kernel,
    ];
    fn set_by_kernel(rig: &Rig<Device>, arena: &mut Arena<Tagged, Device>) {
        let kernel = rig
            .standin
            .kernel(&[16, 4], |launch| launch.write(launch.param::<[u64; 2]>(0)[0], 9u32));
        crate::rig::launch(&rig.stream, &kernel, &arena.on_mut(&rig.stream).unwrap(), 0);
    }
    for write in writes {
        on_device(|rig| {
            let mut arena = Arena::build(rig.memory(), &vec![(1u32, vec![5])]).unwrap();
            arena.reserve_headroom(100.0).unwrap();
            let mut patch = Patch::new();
            patch.push(place!(Tagged[0].1), &5);
            (0..7).for_each(|_| arena.apply(&patch).unwrap());
            write(rig, &mut arena);
            arena.apply(&patch).unwrap();
            assert_eq!(arena.to_host().unwrap(), [(9, vec![5; 9])]);
        });
    }
}

#[test]
fn a_clone_does_not_take_the_addresses_of_the_original() {
    on_device(|rig| {
        let (arena, mut rows) = settled(rig);
        let mut clone = arena.copy_to(rig.memory()).unwrap();
        clone.apply(&push(2, 5)).unwrap();
        rows[2].push(5);
        assert_eq!(clone.to_host().unwrap(), rows);
    });
}

#[test]
fn a_capture_is_still_refused() {
    on_device(|rig| {
        let mut arena = settled(rig).0;
        rig.standin.claim_capture(true);
        assert_eq!(arena.apply(&push(0, 1)).unwrap_err().kind(), ErrorKind::Capture);
        rig.standin.claim_capture(false);
    });
}

#[test]
fn a_failed_call_never_leaves_the_copy_ahead_of_the_arena() {
    on_device(|rig| {
        for earlier in [4, 6] {
            for_each_call(rig, |rig, faulty| {
                let (mut arena, mut rows) = (rig.build(&small(1)), small(1));
                arena.reserve_headroom(100.0).unwrap();
                (0..earlier).for_each(|_| arena.apply(&push(1, 2)).unwrap());
                let is_made = faulty.run(|| arena.apply(&push(1, 2))).is_some();
                if arena.has_value() {
                    arena.apply(&push(1, 2)).unwrap();
                    rows[1] = vec![2; earlier + 1 + usize::from(is_made)];
                    assert_eq!(arena.to_host().unwrap(), rows);
                }
            });
        }
    });
}
