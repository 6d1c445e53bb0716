use super::*;

#[test]
fn a_wait_runs_only_what_it_depends_on() {
    let (standin, first, second) = two_streams(Config::default());
    let address = alloc(1).unwrap();
    fill(&first, address, 1, 1).unwrap();
    let filled = first.record_event(None).unwrap();
    fill(&first, address, 2, 1).unwrap();
    assert_eq!(download(&second, address), [cunest_standin::JUNK]);
    assert!(!filled.try_is_complete().unwrap());

    second.wait(&filled).unwrap();
    assert_eq!(download(&second, address), [1]);
    assert!(filled.is_complete());
    assert_eq!((standin.pending(), standin.blocking_waits()), (1, 2));
    assert_eq!(download(&first, address), [2]);
}

#[test]
fn unordered_work_runs_newest_first() {
    let (standin, first, second) = two_streams(Config::default());
    let address = alloc(1).unwrap();
    fill(&first, address, 1, 1).unwrap();
    fill(&second, address, 2, 1).unwrap();
    standin.context().synchronize().unwrap();
    assert_eq!(download(&first, address), [1]);
}

#[test]
fn the_null_stream_orders_with_the_per_thread_stream_only() {
    let (standin, unrelated, _) = two_streams(Config::default());
    let (null, per_thread) =
        (standin.context().default_stream(), standin.context().per_thread_stream());
    let address = alloc(1).unwrap();
    fill(&null, address, 1, 1).unwrap();
    assert_eq!(download(&per_thread, address), [1]);
    fill(&per_thread, address, 2, 1).unwrap();
    fill(&unrelated, address, 3, 1).unwrap();
    assert_eq!(download(&null, address), [2]);
}

#[test]
fn pinned_sources_are_read_late_and_pageable_ones_at_once() {
    let (standin, stream, _) = two_streams(Config::default());
    let address = alloc(2).unwrap();
    let (host, _) = pinned(1);
    let mut pageable = [1u8];
    // SAFETY: both sources hold one byte, and outlive the copies.
    unsafe {
        host.cast::<u8>().write(1);
        sys::cuMemcpyHtoDAsync_v2(address, host, 1, stream.cu_stream()).result().unwrap();
        result::memcpy_htod_async(address + 1, &pageable, stream.cu_stream()).unwrap();
        host.cast::<u8>().write(2);
    }
    pageable.fill(2);
    assert_eq!(download(&stream, address), [2, 1]);
    assert_eq!((standin.bytes_uploaded(), standin.bytes_downloaded()), (2, 2));
}

#[test]
fn a_free_that_races_a_kernel_is_a_violation() {
    for ordered in [true, false] {
        let (standin, first, second) = two_streams(Config::default());
        let kernel = increment_kernel(&standin);
        let address = alloc_on(&first, 64);
        second.join(&first).unwrap();
        launch(&second, &kernel, address);
        if ordered {
            first.join(&second).unwrap();
        }
        free_on(&first, address);
        assert_eq!(alloc_on(&first, 64), address);
        fill(&first, address, 7, 64).unwrap();
        assert_eq!(download(&first, address), [7]);
        free_on(&first, address);
        if !ordered {
            assert_violation(&standin, "use after free");
        }
        standin.assert_clean();
    }
}

#[test]
fn use_must_be_ordered_after_a_stream_ordered_allocation() {
    let (standin, first, second) = two_streams(Config::default());
    fill(&second, alloc_on(&first, 8), 0, 8).unwrap();
    assert_violation(&standin, "not ordered after its allocation");
}

#[test]
fn slices_copy_between_devices() {
    let (source, source_stream, _) = two_streams(Config::default());
    let (target, target_stream, _) =
        two_streams(Config { memory_pools: false, ..Config::default() });
    let values: Vec<u32> = (0..400_000).collect();
    let original = source_stream.clone_htod(&values).unwrap();
    let copy = target_stream.clone_dtod(&original).unwrap();
    assert_eq!(target_stream.clone_dtoh(&copy).unwrap(), values);
    assert_eq!((source.calls("cuMemcpyPeerAsync"), target.calls("cuMemcpyPeerAsync")), (0, 1));
    drop((original, copy));
    source.assert_clean();
    target.assert_clean();
}
