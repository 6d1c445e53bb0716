//! Rebuilds in one pass, against the bytes that a measured rebuild leaves in the same pools.

use cunest::{Arena, DeviceLayout, Memory};
use fastrand::Rng;

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
pub struct Batch {
    pub before: Vec<u8>,
    pub events: Vec<Event>,
    pub after: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
pub struct Event {
    pub id: u8,
    #[layout(compact)]
    pub name: String,
    #[layout(pointer)]
    pub raw: Vec<u16>,
    pub tracks: Option<Vec<Track>>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
pub struct Track(#[layout(align = 64)] pub Vec<u32>);

/// 5,000 events are about 20 MB. One in `heavy_every` has a row of over a megabyte.
pub fn batch(seed: u64, events: usize, heavy_every: usize) -> Batch {
    let rng = &mut Rng::with_seed(seed);
    let mut event = |index: usize| {
        let mut tracks = Vec::from_iter((0..4).map(|_| Track(vec![rng.u32(..); rng.usize(..600)])));
        if (index + 1).is_multiple_of(heavy_every) {
            tracks[2].0.resize(300_000, 7);
        }
        Event {
            id: rng.u8(..),
            name: "é".repeat(rng.usize(..5)),
            raw: vec![rng.u16(..); rng.usize(..3)],
            tracks: (rng.u8(..6) > 0 || tracks[2].0.len() > 600).then_some(tracks),
        }
    };
    let events = (0..events).map(&mut event).collect();
    Batch { before: vec![seed as u8; 100], events, after: vec![vec![seed as u32; 3]; 40] }
}

pub fn gives_the_bytes_of_a_measured_rebuild<M: Memory>(
    memory: M,
    bytes_of: impl Fn(&Arena<Batch, M>) -> Vec<u8>,
) {
    let mut arena = Arena::with_capacity(memory, 0).unwrap();
    // The events, how often one is heavy, and whether the pools must move.
    let steps = [
        (5000, usize::MAX, true),
        (4900, usize::MAX, false),
        (4000, 1500, false),
        (7000, 3000, true),
        (7000, 7000, false),
        (0, usize::MAX, false),
        (6000, usize::MAX, false),
    ];
    for (seed, (events, heavy_every, moves)) in (1..).zip(steps) {
        let (value, size) = (batch(seed, events, heavy_every), arena.size_bytes());
        arena.rebuild_in_one_pass(&value).unwrap();
        assert_eq!(arena.size_bytes() != size, moves, "step {seed}");
        let (bytes, plan) = (bytes_of(&arena), arena.plan().unwrap().to_string());
        assert!(arena.to_host().unwrap() == value, "step {seed}");
        arena.rebuild_in_place(&value).unwrap();
        assert_eq!(arena.plan().unwrap().to_string(), plan);
        assert!(bytes_of(&arena) == bytes, "step {seed}");
    }
}
