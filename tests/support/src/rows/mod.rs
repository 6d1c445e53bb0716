//! Row operations against plain Rust, in any kind of memory.

pub mod elements;
pub mod errors;
pub mod numbers;

use cunest::{Arena, DeviceLayout, Memory, Scratch};
use fastrand::Rng;

/// Some memory, and a scratch for it.
#[derive(Debug)]
pub struct Bench<M: Memory>(pub Scratch<M>);

impl<M: Memory> Bench<M> {
    pub fn new(memory: M) -> Self {
        Self(Scratch::new(memory))
    }

    pub fn arena<T: DeviceLayout>(&self, value: &T) -> Arena<T, M> {
        Arena::build(self.0.memory().clone(), value).unwrap()
    }
}

pub fn value<T: DeviceLayout, M: Memory>(result: cunest::Result<Arena<T, M>>) -> T {
    result.unwrap().to_host().unwrap()
}

/// Random lengths, and those on each side of every one at which a GPU changes its way.
pub fn lengths(rng: &mut Rng) -> Vec<usize> {
    let edges =
        [16, 32, 128, 256, 512, 1024, 2048, 4096].into_iter().flat_map(|edge| [edge, edge + 1]);
    let mut lengths: Vec<usize> = edges.chain([rng.usize(9000..20_000)]).collect();
    lengths.extend((0..40).map(|_| rng.usize(..200)));
    lengths.extend((0..150).map(|_| rng.usize(..17)));
    rng.shuffle(&mut lengths);
    lengths.extend((0..rng.usize(64..100)).map(|_| rng.usize(..17)));
    lengths.extend((0..40).map(|_| rng.usize(60..=128)));
    lengths
}

pub fn each<A, B>(rows: &[Vec<A>], make: impl Fn(&Vec<A>) -> B) -> Vec<B> {
    rows.iter().map(make).collect()
}
