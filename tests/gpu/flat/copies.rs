use cunest::{Arena, Device, DeviceLayout, Error, Host, Memory, Pinned};
use cunest_test_support::rig::{Card, Use};

use crate::flat::edits::Edits;
use crate::flat::mixed::{copies_on_the_gpu, mixed};
use cunest_test_support::every_kind;
use cunest_test_support::graph::graph;

#[test]
fn pointers_are_fixed_up_on_the_gpu() {
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let stream = card.stream().clone();
    let other = stream.context().new_stream().unwrap();
    copies_on_the_gpu(&graph(200_000), &stream, &stream);
    copies_on_the_gpu(&mixed(), &stream, &other);
    copies_on_the_gpu(&(Some(vec![7u8; 2 << 20]), Box::new(1u8)), &stream, &other);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Odd(u64, #[layout(compact)] Vec<Odd>, u64);
    let leaves = (0..50_001).map(|n| Odd(n, vec![], n)).collect();
    copies_on_the_gpu(&Odd(1, leaves, 2), &stream, &stream);
}

#[test]
fn so_are_those_of_many_fields_and_variants() {
    #[derive(Clone, DeviceLayout, Debug, PartialEq)]
    struct Four<T>(T, T, T, T);
    #[derive(Clone, DeviceLayout, Debug, PartialEq)]
    #[repr(i16)]
    enum Term {
        Number(u64, u64) = 255,
        Text(String) = -1,
        Pair(Box<Term>, Box<Term>) = 511,
    }
    fn four<T>(mut make: impl FnMut() -> T) -> Four<T> {
        Four(make(), make(), make(), make())
    }
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let (stream, mut rng) = (card.stream().clone(), fastrand::Rng::with_seed(1));
    let mut term = || match rng.u64(..3) {
        0 => Term::Number(7, 8),
        1 => Term::Text("text".into()),
        _ => Term::Pair(Box::new(Term::Number(1, 2)), Box::new(Term::Text("a".into()))),
    };
    let wide = Vec::from_iter((0..500).map(|_| four(|| four(|| four(|| (vec![1u8], term()))))));
    copies_on_the_gpu(&wide, &stream, &stream);
}

#[test]
fn a_clone_has_its_own_root_and_keeps_what_a_kernel_did() {
    let (shorten, stray) =
        ("root[4].edges[0] = 77; root[4].edges.len = 1;", "root[9].edges.ptr += 1 << 28;");
    let Some(edits) = Edits::compile(&[shorten, stray]) else { return };
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let stream = card.stream().clone();
    let mut nodes = graph(100_000);
    let source = Arena::build(Device::new(&stream).unwrap(), &nodes).unwrap();
    let mut clone = source.try_clone().unwrap();
    edits.run(&mut clone, &card, shorten);
    assert!(source.to_host().unwrap() == nodes);
    nodes[4].edges = vec![77];
    assert!(clone.try_clone().unwrap().to_host().unwrap() == nodes);

    edits.run(&mut clone, &card, stray);
    let broken = clone.try_clone().unwrap();
    assert!(matches!(broken.to_host(), Err(Error::Invalid { index: 9, .. })));
}

#[test]
fn images_and_copies_reach_every_kind_of_memory() {
    fn reaches<T: DeviceLayout + PartialEq>(value: &T, memory: impl Memory) {
        let image = Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap();
        let loaded = Arena::<T, _>::load_from_bytes(memory, &image).unwrap();
        loaded.check().unwrap();
        assert!(loaded.try_clone().unwrap().save_to_bytes().unwrap() == image);
        assert!(loaded.copy_to(Host::new()).unwrap().to_host().unwrap() == *value);
    }
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let stream = card.stream().clone();
    let many = Vec::from_iter((0..1000).map(|_| every_kind::value()));
    reaches(&many, Device::new(&stream).unwrap());
    reaches(&many, Pinned::new(&stream).unwrap());
    reaches(&graph(500_000), Device::new(&stream).unwrap());
}
