//! A value of many pools, each of which gets a little from every element.

use cunest::DeviceLayout;

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Four<T>(T, T, T, T);

/// Its 48 pools have rows that start and end at any alignment.
pub type Wide = Four<Four<(Vec<u8>, Vec<u32>, Vec<[u64; 2]>)>>;

/// About 2.5 KB for each element.
pub fn wide(seed: u64, elements: usize) -> Vec<Wide> {
    fn four<T>(mut make: impl FnMut() -> T) -> Four<T> {
        Four(make(), make(), make(), make())
    }
    let rng = &mut fastrand::Rng::with_seed(seed);
    let mut rows = || {
        let [bytes, words, pairs] = [0; 3].map(|_| rng.usize(..11));
        (vec![rng.u8(..); bytes], vec![rng.u32(..); words], vec![[rng.u64(..), 1]; pairs])
    };
    (0..elements).map(|_| four(|| four(&mut rows))).collect()
}
