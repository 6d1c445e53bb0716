//! What `Device` handles share: their card's pool, and their context's staging.

use cunest::cudarc::driver::CudaContext;
use cunest::{Arena, Device, Error, Memory, Options, Plan, Scratch};
use cunest_standin::{Config, Kind, StandIn};

use crate::rig::{MIB, Rig, Rows, Stream, blank, large, run, small};

fn on_a_card_of(capacity: usize, test: impl FnOnce(&Rig<Device>)) {
    run(Config { capacity, ..Config::default() }, Device::with_options, test);
}

fn on_a_card(test: impl FnOnce(&Rig<Device>)) {
    on_a_card_of(Config::default().capacity, test);
}

/// An arena with a handle of its own. The second build is what gives that handle pinned staging.
fn staged(stream: &Stream, rows: &Rows) -> Arena<Rows, Device> {
    let mut arena = Arena::build(Device::new(stream).unwrap(), &small(0)).unwrap();
    arena.rebuild(rows).unwrap();
    arena
}

#[test]
fn handles_come_and_go_with_frees_queued_and_the_pool_stays() {
    on_a_card(|rig| {
        let other = rig.new_stream();
        for round in 0..3 {
            let mut arena = rig.build(&small(round));
            rig.add(&other, &mut arena, 1);
            rig.sum(&other, &arena);
        }
        assert!(rig.standin.pending() > 0);
        assert_eq!(["cuMemPoolCreate", "cuMemPoolDestroy"].map(|c| rig.standin.calls(c)), [1, 0]);
        assert_eq!(rig.sums(), [10, 20, 30]);
    });
}

#[test]
fn many_handles_share_one_pool_and_bounded_staging() {
    on_a_card(|rig| {
        let streams = [rig.new_stream(), rig.new_stream()];
        let arenas: Vec<_> =
            (0..600).map(|n| staged(&streams[n as usize % 2], &small(n))).collect();
        assert_eq!(rig.standin.live_pools(), 1);
        assert_eq!(rig.standin.live(Kind::Pinned).peak_bytes, 64 * MIB);
        let staging = arenas.iter().map(|arena| arena.memory().stats().staging_bytes);
        assert_eq!(staging.sum::<usize>(), 64 * MIB);
        assert!((0..).zip(&arenas).all(|(n, arena)| arena.to_host().unwrap() == small(n)));
    });
}

#[test]
fn handles_that_follow_one_another_pin_their_staging_once() {
    on_a_card(|rig| {
        let (_alive, rows) = (rig.memory(), large(2 * MIB, 0));
        let pinnings = Vec::from_iter((0..4).map(|_| {
            rig.standin.reset_counts();
            let arena = rig.build(&rows);
            let pinned = rig.standin.calls("cuMemHostAlloc") > 0;
            let staged = arena.memory().stats().staging_bytes > 0;
            assert!(arena.to_host().unwrap() == rows);
            (pinned, staged)
        }));
        assert_eq!(pinnings, [(false, false), (true, true), (false, true), (false, true)]);
    });
}

#[test]
fn budgets_and_figures_stay_with_each_handle() {
    on_a_card(|rig| {
        let [first, second] = [0; 2].map(|_| rig.memory_with(Options::new().budget(1000)));
        let _full = Scratch::with_capacity(first.clone(), 1000).unwrap();
        let _half = Scratch::with_capacity(second.clone(), 500).unwrap();
        assert_eq!([first.stats().live_bytes, second.stats().live_bytes], [1000, 500]);
        assert!(matches!(Scratch::with_capacity(first, 1), Err(Error::OverBudget { .. })));
    });
}

#[test]
fn the_last_handle_gives_back_what_is_cached_and_what_is_queued() {
    on_a_card(|rig| {
        for _ in 0..2 {
            let [first, last] = [0; 2].map(|_| rig.memory());
            drop(Scratch::with_capacity(first, 3 * MIB).unwrap());
            rig.stream.synchronize().unwrap();
            assert_eq!(rig.standin.idle_pool_bytes(), 3 * MIB, "a handle is left");
            drop(Scratch::with_capacity(last, MIB).unwrap());
            assert_eq!((rig.standin.idle_pool_bytes(), rig.standin.pending()), (0, 2));
            rig.stream.synchronize().unwrap();
            assert_eq!(rig.standin.context().mem_get_info().unwrap().0, rig.config.capacity);
        }
    });
}

#[test]
fn a_failed_request_holds_nothing_and_gives_true_figures() {
    on_a_card_of(10 * MIB, |rig| {
        let memory = rig.memory();
        let _kept = Scratch::with_capacity(memory.clone(), MIB).unwrap();
        let error = Scratch::with_capacity(memory, 10 * MIB).unwrap_err();
        let Error::OutOfMemory { requested, free, held, .. } = error else { panic!("{error}") };
        assert_eq!((requested, free, held), (10 * MIB, Some(9 * MIB), MIB));
        assert_eq!(rig.standin.idle_pool_bytes(), 0);
    });
}

#[test]
fn a_footprint_is_true_beside_another_handle() {
    on_a_card_of(32 * MIB, |rig| {
        let (memory, plan) = (rig.memory(), Plan::of(&blank(20 * MIB)).unwrap());
        let theirs = Scratch::with_capacity(Device::new(&rig.new_stream()).unwrap(), 20 * MIB);
        assert!(!memory.footprint(&plan).unwrap().fits);
        assert!(Arena::build(memory.clone(), &blank(20 * MIB)).is_err());
        drop(theirs.unwrap());
        assert!(memory.footprint(&plan).unwrap().fits, "their free is queued");
        assert_eq!(Arena::build(memory, &blank(20 * MIB)).unwrap().size_bytes(), 20 * MIB);
    });
}

#[test]
fn a_pool_that_cannot_be_made_means_plain_allocations() {
    for call in ["cuMemPoolCreate", "cuMemPoolSetAttribute"] {
        on_a_card(|rig| {
            rig.standin.fail_nth_call_of(call, 1);
            for (value, allocate) in [(1, "cuMemAlloc"), (2, "cuMemAllocFromPoolAsync")] {
                assert_eq!(rig.build(&small(value)).to_host().unwrap(), small(value));
                assert_eq!(rig.standin.calls(allocate), 1);
            }
            assert_eq!(rig.standin.live_pools(), 1);
        });
    }
}

#[test]
fn a_dropped_handle_leaves_its_staging_to_the_next_and_does_not_wait() {
    on_a_card(|rig| {
        let _kept = rig.memory();
        let (warm, cold) = (staged(&rig.stream, &small(1)), rig.build(&small(1)));
        rig.standin.reset_counts();
        drop((warm, cold));
        assert_eq!([rig.standin.blocking_waits(), rig.standin.calls("cuMemFreeHost")], [0, 0]);
        rig.standin.run_pending();
        let next = staged(&rig.new_stream(), &small(2));
        assert_eq!(rig.standin.calls("cuMemHostAlloc"), 0);
        assert_eq!(next.memory().stats().staging_bytes, rig.standin.live(Kind::Pinned).bytes);
    });
}

#[test]
fn a_stalled_stream_delays_no_other_handle() {
    on_a_card(|rig| {
        let (stalled, reader, rows) = (rig.new_stream(), rig.new_stream(), large(MIB, 0));
        // These have all the staging, two slots each, and a copy is queued from every slot.
        let mut theirs: Vec<_> = (0..512).map(|_| staged(&rig.stream, &small(1))).collect();
        rig.standin.run_pending();
        for arena in &mut theirs {
            (0..2).for_each(|_| arena.rebuild(&small(2)).unwrap());
        }
        rig.add(&stalled, &mut theirs[0], 0);
        drop(theirs.remove(0));
        let queued = rig.standin.pending();

        let mut ours = staged(&rig.new_stream(), &rows);
        assert!(ours.to_host().unwrap() == rows);
        assert_eq!(
            [ours.memory().stats().staging_bytes, rig.standin.calls("cuMemFreeHost")],
            [0; 2]
        );
        rig.add(&reader, &mut ours, 0);
        let memory = ours.memory().clone();
        drop(ours);
        memory.trim().unwrap();
        assert_eq!(rig.standin.pending(), queued);
    });
}

#[test]
fn at_the_bound_a_handle_gets_the_idle_staging_of_others() {
    on_a_card(|rig| {
        let others: Vec<_> = (0..512).map(|_| staged(&rig.stream, &small(1))).collect();
        rig.standin.run_pending();
        // Theirs serve the first, and are too small for the second.
        for (rows, least) in [(small(2), 128 << 10), (large(2 * MIB, 0), 2 * MIB)] {
            let ours = staged(&rig.stream, &rows);
            assert!(ours.memory().stats().staging_bytes >= least);
            assert!(ours.to_host().unwrap() == rows);
        }
        assert_eq!(rig.standin.live(Kind::Pinned).peak_bytes, 64 * MIB);
        others[0].memory().trim().unwrap();
        assert_eq!(rig.standin.live(Kind::Pinned).bytes, 0);
    });
}

#[test]
fn a_context_can_be_destroyed_and_another_made_at_its_address() {
    let Some(mut standin) = StandIn::new(Config::default()) else { return };
    let address = CudaContext::cu_ctx(standin.context());
    for first in 0..2 {
        let (stream, rows) = (standin.context().new_stream().unwrap(), large(2 * MIB, first));
        assert!(staged(&stream, &rows).to_host().unwrap() == rows);
        drop(stream);
        standin.assert_clean();
        standin = standin.with_new_context();
        assert_eq!(standin.context().cu_ctx(), address);
    }
    assert_eq!(standin.live_pools(), 1);
}
