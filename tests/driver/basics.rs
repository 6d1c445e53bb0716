use cunest::{Arena, Device, Managed, Memory, Pinned};
use cunest_standin::{Config, StandIn};

fn round_trips(memory: impl Memory) {
    let mut arena = Arena::with_capacity(memory, 0).unwrap();
    for rows in [3, 400_000, 0, 10_000, 400_000] {
        let value: Vec<Vec<i32>> = (0..rows).map(|row| vec![row; row as usize % 16]).collect();
        arena.rebuild(&value).unwrap();
        arena.check().unwrap();
        assert!(arena.try_clone().unwrap().to_host().unwrap() == value);
    }
}

#[test]
fn each_kind_round_trips_through_rebuilds_and_leaves_nothing() {
    for modern in [true, false] {
        let config =
            Config { memory_pools: modern, concurrent_managed_access: modern, ..Config::default() };
        let Some(standin) = StandIn::new(config) else { return };
        let stream = standin.context().new_stream().unwrap();
        round_trips(Device::new(&stream).unwrap());
        round_trips(Pinned::new(&stream).unwrap());
        round_trips(Managed::new(&stream).unwrap());
        drop(stream);
        standin.assert_clean();
    }
}
