//! Maps, sets and other collections: their bytes, their views, and the calls that could disorder keys.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use cunest::{
    Arena, Columns, DeviceLayout, ErrorKind, Host, MapEntry, Patch, Scratch, path, place,
};

use super::common::round_trips;

fn image<T: DeviceLayout>(value: &T) -> Vec<u8> {
    Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap()
}

#[test]
fn equal_maps_give_equal_bytes_at_any_size() {
    for len in [0, 1, 2, 16, 17, 1000, 60_000] {
        let entries =
            || (0..len).map(|n: i32| ((n - 5).to_string(), HashSet::<i32>::from([n, -n, 7])));
        let [first, second]: [HashMap<_, _>; 2] = [entries().collect(), entries().rev().collect()];
        let ordered: BTreeMap<_, _> = entries().map(|(k, v)| (k, BTreeSet::from_iter(v))).collect();
        assert!(image(&first) == image(&second) && image(&first) == image(&ordered));
        round_trips(&[vec![first, HashMap::new(), second]]);
    }
}

#[test]
fn a_deep_tree_of_maps_round_trips() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    enum Json {
        Text(String),
        Object(HashMap<u32, Json>),
    }
    let text = |key| (key, Json::Text("x".repeat(300)));
    let deeper =
        |inner, level: u32| Json::Object((0..20).map(text).chain([(level % 20, inner)]).collect());
    round_trips(&[(0..300).fold(Json::Text(String::new()), deeper)]);
}

#[test]
fn keys_go_by_their_layout_and_not_by_their_ord() {
    let set = BTreeSet::from([1u32, 3, 2].map(Reverse));
    let arena = Arena::build(Host::new(), &set).unwrap();
    assert!(arena.view().unwrap().root().iter().eq([1, 2, 3]));
    round_trips(&[set]);
}

#[test]
fn views_find_keys_and_change_values() {
    let map: HashMap<String, BTreeSet<(u8, i8)>> =
        (0..50).map(|n| (format!("k{n}"), [(n, -1), (n, 1)].into())).collect();
    let mut arena =
        Arena::build(Host::new(), &(map, BTreeMap::from([(2u8, 1f64), (1, 2.0)]))).unwrap();
    let view = arena.view().unwrap();
    let map = view.root().0;
    for n in 0..50 {
        let set = map.find(format!("k{n}").as_str()).unwrap();
        assert_eq!(
            (set.find(&(n, -1)), set.contains(&(n, 0)), set.len()),
            (Some((n, -1)), false, 2)
        );
    }
    assert!(map.contains(&"k7".to_owned()) && !map.contains("k") && !map.contains("l"));
    assert!(map.iter().map(|(key, _)| key).take(3).eq(["k0", "k1", "k10"]));
    drop(view);
    let mut view = arena.view_mut().unwrap();
    let mut map = view.root_mut().1;
    *map.find_mut(&2).unwrap() += 10.0;
    map.iter_mut().for_each(|(key, value)| *value *= f64::from(key));
    drop(view);
    assert_eq!(arena.to_host().unwrap().1, [(1, 2.0), (2, 22.0)].into());
}

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Document {
    weights: HashMap<u32, f32>,
    recent: VecDeque<String>,
}

fn document(keys: &[u32]) -> Document {
    let weights = keys.iter().map(|&key| (key, key as f32 / 2.0)).collect();
    Document { weights, recent: keys.iter().map(u32::to_string).collect() }
}

#[test]
fn paths_and_patches_reach_maps() {
    let mut arena = Arena::build(Host::new(), &vec![document(&[4, 2]), document(&[6])]).unwrap();
    assert_eq!(arena.read_field(path!(Document.weights.key)).unwrap(), [2, 4, 6]);
    assert_eq!(
        arena.read_pool(path!(Document.weights)).unwrap()[0],
        MapEntry { key: 2, value: 1.0 }
    );
    let scratch = Scratch::new(Host::new());
    let sums = arena.rows(path!(Document.weights.value), &scratch).unwrap().sum().unwrap();
    assert_eq!(sums.to_host().unwrap(), [3.0, 3.0]);

    let (mut patch, new) = (Patch::new(), document(&[9, 1, 5, 3]));
    patch.set(place!(<Vec<Document>>[0].weights), &new.weights);
    patch.set(place!(<Vec<Document>>[0].recent), &new.recent);
    patch.push(place!(<Vec<Document>>), &new);
    arena.apply(&patch).unwrap();
    arena.check().unwrap();
    assert_eq!(arena.get(place!(<Vec<Document>>[0].weights)).unwrap(), new.weights);
    assert_eq!(arena.to_host().unwrap(), [new.clone(), document(&[6]), new]);
}

#[test]
fn safe_calls_cannot_hide_keys_that_are_out_of_order() {
    let build = || Arena::build(Host::new(), &vec![document(&[4, 2])]).unwrap();
    let [mut by_field, mut in_place] = [build(), build()];
    by_field.write_field(path!(Document.weights.key), &[4, 2]).unwrap();
    in_place.pool_mut(path!(Document.weights)).unwrap()[1].key = 2;
    for arena in [by_field, in_place] {
        assert_eq!(arena.view().unwrap_err().kind(), ErrorKind::InvalidData);
        assert_eq!(
            arena.get(place!(<Vec<Document>>[0])).unwrap_err().kind(),
            ErrorKind::InvalidData
        );
    }
    let from = |keys: &[u32]| {
        let columns = Columns::<Document>::new();
        Arena::build(Host::new(), &columns.field(path!(Document.weights.key), keys))
    };
    assert_eq!(from(&[1, 2]).unwrap().to_host().unwrap().weights, [(1, 0.0), (2, 0.0)].into());
    assert_eq!(from(&[2, 1]).unwrap_err().kind(), ErrorKind::InvalidData);
    let zeros = Columns::<Vec<Vec<NonZero<u8>>>>::new().lengths(path!([]), &[1]);
    assert!(
        Arena::build(Host::new(), &zeros).unwrap_err().to_string().contains("zero is no valid")
    );
}

#[test]
fn no_key_is_lost_in_silence() {
    #[derive(DeviceLayout, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Hidden(u32, #[layout(skip)] u8);
    for len in [2, 200_000] {
        let keys: BTreeSet<_> = (0..len).map(|n| Hidden(n, 0)).chain([Hidden(1, 1)]).collect();
        let error = Arena::build(Host::new(), &keys).unwrap_err().to_string();
        assert!(error.contains("differ only in what is not laid out"), "{error}");
    }

    #[derive(DeviceLayout, Debug, Eq)]
    struct Parity(u8);
    impl PartialEq for Parity {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 2 == other.0 % 2
        }
    }
    impl std::hash::Hash for Parity {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
    #[derive(DeviceLayout, Debug)]
    struct Holder {
        set: HashSet<Parity>,
    }
    let mut arena =
        Arena::build(Host::new(), &Holder { set: [Parity(0), Parity(1)].into() }).unwrap();
    arena.write_field(path!(Holder.set.0), &[0, 2]).unwrap();
    assert!(arena.to_host().unwrap_err().to_string().contains("only 1 of a row's 2 keys"));
}

#[test]
fn heaps_atomics_and_spent_ranges() {
    let value = (BinaryHeap::from([1u8, 3, 2]), AtomicI32::new(-4));
    let (heap, atomic) = Arena::build(Host::new(), &value).unwrap().to_host().unwrap();
    assert_eq!((heap.into_sorted_vec(), atomic.load(Relaxed)), (vec![1, 2, 3], -4));
    let mut spent = 1..=1;
    spent.next();
    assert_eq!(Arena::build(Host::new(), &spent).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_borrowed_batch_is_the_arena_of_its_values() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Mesh(u8, Vec<Vec<u32>>);
    for (count, len) in [(0, 0), (3, 2), (20_000, 5), (3, 100_000)] {
        let meshes = || Vec::from_iter((0..count).map(|n| Mesh(1, vec![vec![n; len], vec![]])));
        let (owned, shared) = (meshes(), Vec::from_iter(meshes().into_iter().map(Arc::new)));
        let mut arena = Arena::build(Host::new(), &Vec::from_iter(&owned)[..]).unwrap();
        let bytes = arena.as_bytes().unwrap().to_vec();
        arena.rebuild(&owned).unwrap();
        assert!(*arena.as_bytes().unwrap() == bytes);
        arena.rebuild(&shared[..]).unwrap();
        assert!(*arena.as_bytes().unwrap() == bytes && arena.to_host().unwrap() == owned);
    }
}

#[test]
fn lookups_that_cpp_would_misread_do_not_compile() {
    type Root = (BTreeSet<(String, u32)>, BTreeMap<u32, u32>, BTreeSet<(u32, String)>);
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let compile = |expression: &str| {
        let source = format!(
            "__device__ bool f({}& r, char* text) {{ return {expression}; }}",
            cunest::cuda_type::<Root>().unwrap()
        );
        cunest::Program::new(cunest::Header::of::<Root>(), source).to_ptx(80)
    };
    compile("r._0.contains({{text, 3}, 1}) && r._1.find(1)->value && r._2.find({1, {text, 3}})")
        .unwrap();
    for misread in [
        r#"r._0.contains({"owl", 3})"#,
        "r._0.find({text, 3})",
        r#"r._2.contains({3, "owl"})"#,
        "r._1.contains(5.7)",
        "r._1[1].value",
    ] {
        assert!(matches!(compile(misread), Err(cunest::Error::Compile { .. })), "{misread}");
    }
}

#[test]
fn a_slice_finds_a_row_key() {
    let keys: BTreeSet<Vec<i8>> = [vec![], vec![-1, 5], vec![1], vec![1, 0]].into();
    let arena = Arena::build(Host::new(), &keys).unwrap();
    let view = arena.view().unwrap();
    let set = view.root();
    assert!(keys.iter().all(|key| set.contains(&key[..])) && !set.contains(&[1, 1][..]));
    assert_eq!((&set).into_iter().count(), 4);
}
