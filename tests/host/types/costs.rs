//! How often a build looks at each part of a value, which an adapter can count.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cunest::{Adapter, Arena, DeviceLayout, Host};

/// It is laid out as so many bytes.
struct Counted(usize, AtomicUsize);

impl Adapter<Counted> for Counted {
    type Layout = Vec<u8>;
    type Error = Infallible;

    fn to_layout(Counted(len, calls): &Counted) -> Vec<u8> {
        calls.fetch_add(1, Relaxed);
        vec![1; *len]
    }

    fn from_layout(bytes: Vec<u8>) -> Result<Counted, Infallible> {
        Ok(Counted(bytes.len(), 0.into()))
    }
}

#[derive(DeviceLayout)]
struct Flat(#[layout(with = Counted)] Counted);

#[derive(DeviceLayout)]
struct Node {
    before: Flat,
    kids: [Vec<Node>; 2],
    after: Flat,
}

fn flat(len: usize) -> Flat {
    Flat(Counted(len, 0.into()))
}

fn node(len: usize, kids: [Vec<Node>; 2]) -> Node {
    Node { before: flat(len), kids, after: flat(len / 2) }
}

fn flats(root: &Node) -> Vec<&Flat> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        found.extend([&node.before, &node.after]);
        pending.extend(node.kids.iter().flatten());
    }
    found
}

#[track_caller]
fn runs_each_adapter_at_most_three_times<T: DeviceLayout>(value: &T, flats: fn(&T) -> Vec<&Flat>) {
    let back = Arena::build(Host::new(), value).unwrap().to_host().unwrap();
    assert!(flats(&back).iter().map(|flat| flat.0.0).eq(flats(value).iter().map(|flat| flat.0.0)));
    let calls = Vec::from_iter(flats(value).iter().map(|flat| flat.0.1.load(Relaxed)));
    let (least, most) = (calls.iter().min().unwrap(), calls.iter().max().unwrap());
    assert!(*least >= 2 && *most <= 3, "from {least} to {most} calls");
}

#[test]
fn in_a_row_of_any_sizes() {
    let mut rng = fastrand::Rng::with_seed(1);
    for most in [10, 20_000, 160_000, 900_000] {
        let value = Vec::from_iter((0..60).map(|_| flat(rng.usize(..most))));
        runs_each_adapter_at_most_three_times(&value, |value| value.iter().collect());
    }
}

#[test]
fn in_a_deep_list_of_light_nodes_or_heavy_ones() {
    for len in [200, 1200, 4000] {
        let longer = |list| node(len, [vec![node(0, [vec![], vec![]])], vec![list]]);
        let list = (0..1500).fold(node(len, [vec![], vec![]]), |list, _| longer(list));
        runs_each_adapter_at_most_three_times(&list, flats);
    }
}

#[test]
fn in_a_tree() {
    fn tree(depth: usize, rng: &mut fastrand::Rng) -> Node {
        let len = if rng.u8(..200) == 0 { 500_000 } else { rng.usize(..3000) };
        let mut kids = || Vec::from_iter((0..depth.min(2)).map(|_| tree(depth - 1, rng)));
        node(len, [kids(), kids()])
    }
    runs_each_adapter_at_most_three_times(&tree(6, &mut fastrand::Rng::with_seed(2)), flats);
}
