//! What a handle says that it holds and would need, against what the driver sees.

use cunest::cudarc::driver::result::mem_get_info;
use cunest::{Arena, Device, GpuMemory, Memory, Options, Pinned, Plan, Scratch};
use cunest_standin::{Config, Kind};

use crate::rig::{MIB, Rig, blank, large, run, small};

on_each_kind!(live_and_peak_bytes_follow_arenas_and_scratch, a_footprint_counts_the_budget);

fn live_and_peak_bytes_follow_arenas_and_scratch<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory();
    let figures = || [memory.stats().live_bytes, memory.stats().peak_bytes];
    let arena = Arena::build(memory.clone(), &blank(1000)).unwrap();
    let scratch = Scratch::with_capacity(memory.clone(), 4096).unwrap();
    assert_eq!(figures(), [5096, 5096]);
    drop(scratch);
    assert_eq!(figures(), [1000, 5096]);
    drop(arena);
    assert_eq!(figures(), [0, 5096]);
}

fn a_footprint_counts_the_budget<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory_with(Options::new().budget(3000));
    let _arena = Arena::build(memory.clone(), &blank(1000)).unwrap();
    for (bytes, fits) in [(2000, true), (2004, false)] {
        assert_eq!(memory.footprint(&Plan::of(&blank(bytes)).unwrap()).unwrap().fits, fits);
        assert_eq!(Arena::build(memory.clone(), &blank(bytes)).is_ok(), fits);
    }
}

#[test]
fn a_footprint_counts_the_device_memory_that_pinning_takes() {
    run(Config { capacity: 5 * MIB, ..Config::default() }, Pinned::with_options, |rig| {
        for (gib, fits) in [(2, true), (3, false)] {
            let plan = Plan::of(&blank(gib << 30)).unwrap();
            let found = rig.memory().footprint(&plan).unwrap();
            assert_eq!([found.device_bytes, found.host_bytes], [2 * gib * MIB, gib << 30]);
            assert_eq!((found.available_device_bytes, found.fits), (Some(5 * MIB), fits));
        }
        assert_eq!(rig.allocations(), 0);
    });
}

#[test]
fn a_device_footprint_covers_what_the_build_takes() {
    run(Config { capacity: 32 * MIB, ..Config::default() }, Device::with_options, |rig| {
        let (memory, rows) = (rig.memory(), large(20 * MIB, 0));
        let footprint = || memory.footprint(&Plan::of(&rows).unwrap()).unwrap();
        let before = footprint();
        let arena = Arena::build(memory.clone(), &rows).unwrap();
        assert!(before.fits && 32 * MIB - mem_get_info().unwrap().0 <= before.device_bytes);
        assert!(rig.standin.live(Kind::Pinned).peak_bytes <= before.host_bytes);
        assert!(!footprint().fits);
        drop(arena);
        assert!(footprint().fits, "what the pool has cached is available");
    });
}

#[test]
fn trimming_gives_back_staging_and_the_pools_cache() {
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = rig.build(&small(1));
        let memory = arena.memory().clone();
        arena.rebuild(&large(3 * MIB, 0)).unwrap();
        assert!(memory.stats().staging_bytes > 0);
        assert_eq!(memory.stats().staging_bytes, rig.standin.live(Kind::Pinned).bytes);
        memory.trim().unwrap();
        assert_eq!([memory.stats().staging_bytes, rig.standin.live(Kind::Pinned).bytes], [0, 0]);
        assert!(arena.to_host().unwrap() == large(3 * MIB, 0));

        drop(arena);
        rig.stream.synchronize().unwrap();
        assert!(mem_get_info().unwrap().0 <= rig.config.capacity - 3 * MIB + 40_000);
        memory.trim().unwrap();
        assert_eq!(mem_get_info().unwrap().0, rig.config.capacity);
    });
}

#[test]
fn staging_stays_within_its_bound_as_values_grow() {
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = Arena::with_capacity(rig.memory(), 0).unwrap();
        let bytes = vec![0u8; 200 * MIB];
        for mib in [1, 9, 20, 40, 200] {
            arena.rebuild(&bytes[..mib * MIB]).unwrap();
        }
        assert!(rig.standin.live(Kind::Pinned).peak_bytes <= 64 * MIB);
        assert!(rig.standin.bytes_uploaded() >= 270 * MIB);
    });
}
