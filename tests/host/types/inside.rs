//! `pod` and `with` on the elements of rows, options, boxes and arrays.

use std::convert::Infallible;
use std::num::NonZero;

use bytemuck::{Pod, Zeroable};
use cunest::{Adapter, Arena, DeviceLayout, Host, Patch, cuda_header, place};

use super::common::round_trips;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Complex(f32, f32);

#[derive(Clone, Debug, PartialEq)]
struct Foreign(u8);

/// It suits a value, and also an optional box of one.
struct Ones;

impl Adapter<Foreign> for Ones {
    type Layout = Vec<u8>;
    type Error = Infallible;

    fn to_layout(value: &Foreign) -> Vec<u8> {
        vec![1; value.0.into()]
    }

    fn from_layout(ones: Vec<u8>) -> Result<Foreign, Infallible> {
        Ok(Foreign(ones.len() as u8))
    }
}

impl Adapter<Option<Box<Foreign>>> for Ones {
    type Layout = bool;
    type Error = Infallible;

    fn to_layout(value: &Option<Box<Foreign>>) -> bool {
        value.is_some()
    }

    fn from_layout(is_some: bool) -> Result<Option<Box<Foreign>>, Infallible> {
        Ok(is_some.then(|| Box::new(Foreign(0))))
    }
}

type Samples = Vec<Complex>;

#[derive(Clone, Debug, PartialEq, DeviceLayout)]
struct Signal<T> {
    #[layout(pod)]
    samples: Samples,
    #[layout(pod)]
    deep: Option<Box<[Vec<[Complex; 2]>]>>,
    #[layout(pod)]
    whole: [Complex; 2],
    #[layout(pod)]
    niche: Option<NonZero<u32>>,
    #[layout(with = Ones)]
    row: Vec<Foreign>,
    #[layout(with = Ones)]
    pair: [Option<Foreign>; 2],
    #[layout(with = Ones)]
    boxed: Box<Foreign>,
    #[layout(with = Ones)]
    outermost: Vec<Option<Box<Foreign>>>,
    other: T,
}

fn signal(len: u8) -> Signal<u8> {
    let number = Complex(len.into(), -1.0);
    Signal {
        samples: vec![number; len.into()],
        deep: (len > 0).then(|| [vec![[number; 2]], vec![]].into()),
        whole: [number; 2],
        niche: NonZero::new(len.into()),
        row: (0..u32::from(len).pow(2)).map(|n| Foreign(n as u8)).collect(),
        pair: [None, Some(Foreign(len))],
        boxed: Box::new(Foreign(len)),
        outermost: vec![None, Some(Box::new(Foreign(0)))],
        other: len,
    }
}

#[test]
fn each_attribute_applies_at_the_outermost_level_that_it_suits() {
    round_trips(&[0, 3, 255].map(signal));
    let header = cuda_header::<Signal<u8>>().unwrap().replace("::cunest::", "");
    for field in [
        "Slice<Opaque<8, 4>> samples;",
        "Option<Slice<Slice<Opaque<16, 4>>>> deep;",
        "Opaque<16, 4> whole;",
        "Opaque<4, 4> niche;",
        "Slice<Slice<unsigned char>> row;",
        "Option<Slice<unsigned char>> pair[2];",
        "Box<Slice<unsigned char>> boxed;",
        "Slice<bool> outermost;",
    ] {
        assert!(header.contains(&format!("  {field}")), "{field}");
    }
}

#[test]
fn such_a_field_is_viewed_as_its_layout_and_patched_whole() {
    let mut arena = Arena::build(Host::new(), &signal(2)).unwrap();
    assert_eq!(arena.view().unwrap().root().samples.get(1), Some(Complex(2.0, -1.0)));
    let (mut patch, Signal { samples, row, .. }) = (Patch::new(), signal(5));
    patch.set(place!(<Signal<u8>>.samples), &samples);
    patch.set(place!(<Signal<u8>>.row), &row);
    arena.apply(&patch).unwrap();
    assert_eq!(arena.to_host().unwrap(), Signal { samples, row, ..signal(2) });
    let error = arena.get(place!(<Signal<u8>>.samples[0])).unwrap_err().to_string();
    assert!(error.contains("can only be set or read as a whole"), "{error}");
}

#[test]
fn attributes_reach_into_shared_pointers() {
    use std::sync::Arc;
    #[derive(Debug, PartialEq, DeviceLayout)]
    struct Shared {
        #[layout(pod)]
        samples: Arc<[Complex]>,
        #[layout(with = Ones)]
        one: Arc<Foreign>,
    }
    round_trips(&[Shared { samples: [Complex(1.0, -2.0); 3].into(), one: Foreign(3).into() }]);
}
