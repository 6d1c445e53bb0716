//! Traversal of deeper pools, of every kind of descriptor, and of recursive types.

use cunest::{Arena, DeviceLayout, path};
use fastrand::Rng;

use crate::jagged::fixture::*;

fn seeded_levels(seed: u64) -> Vec<Vec<Rows>> {
    fn some<T>(rng: &mut Rng, most: usize, item: impl Fn(&mut Rng) -> T) -> Vec<T> {
        (0..rng.usize(0..=most)).map(|_| item(rng)).collect()
    }
    let leaf = |rng: &mut Rng| some(rng, 30, |rng| rng.i32(-9..9));
    some(&mut Rng::with_seed(seed), 300, |rng| some(rng, 6, |rng| some(rng, 5, leaf)))
}

#[test]
fn four_levels_and_each_ancestor() {
    let Some(rig) = Fixture::new() else { return };
    for value in (0..4).map(seeded_levels) {
        let (arena, mut expected, mut rows) = (rig.arena(&value), Vec::new(), Rows::new());
        for (a, outer) in value.iter().enumerate() {
            for (b, middle) in outer.iter().enumerate() {
                for (c, inner) in middle.iter().enumerate() {
                    let places = |d| [((d * 1000 + c) * 1000 + b) * 1000 + a, rows.len()];
                    expected.extend((0..inner.len()).map(places));
                    rows.push(inner.clone());
                }
            }
        }
        rig.agrees(arena.traverse(path!([][][]), &rig.scratch), &rows);
        assert!(ancestry(&rig, arena.traverse(path!([][][]), &rig.scratch).unwrap()) == expected);
    }
}

#[test]
fn every_kind_of_descriptor_and_place() {
    let Some(rig) = Fixture::new() else { return };
    for forms in (0..4).map(seeded_forms) {
        let (arena, scratch) = (rig.arena(&forms), &rig.scratch);
        let rows = |row: fn(&Forms) -> Vec<i32>| forms.iter().map(row).collect::<Rows>();
        rig.agrees(arena.traverse(path!(Forms.compact), scratch), &rows(|f| f.compact.clone()));
        rig.agrees(arena.traverse(path!(Forms.aligned), scratch), &rows(|f| f.aligned.clone()));
        rig.agrees(arena.traverse(path!(Forms.counted), scratch), &rows(|f| f.counted.clone()));
        let optional = rows(|forms| forms.optional.clone().unwrap_or_default());
        rig.agrees(arena.traverse(path!(Forms.optional), scratch), &optional);
        let pairs: Rows = forms.iter().flat_map(|forms| forms.pair.clone()).collect();
        rig.agrees(arena.traverse(path!(Forms.pair), scratch), &pairs);
        let lines = rows(|forms| match &forms.shape {
            Shape::Line { points, .. } => points.clone(),
            _ => vec![],
        });
        rig.agrees(arena.traverse(path!(Forms.shape.(Shape::Line).points), scratch), &lines);
    }
}

#[test]
fn rows_of_a_root_struct_and_boxes() {
    #[derive(DeviceLayout)]
    struct Root {
        flag: u8,
        pair: [Rows; 2],
        boxes: Vec<Option<Box<i32>>>,
        #[layout(pointer)]
        bare: Vec<i32>,
    }
    let Some(rig) = Fixture::new() else { return };
    let pair = [vec![vec![1], vec![]], vec![vec![2, 3]]];
    let boxes = vec![Some(Box::new(4)), None, Some(Box::new(5))];
    let arena = rig.arena(&Root { flag: 1, pair: pair.clone(), boxes, bare: vec![6] });
    rig.agrees(arena.traverse(path!(Root.pair[]), &rig.scratch), &pair.concat());
    let traversal = arena.traverse(path!(Root.pair[]), &rig.scratch).unwrap();
    assert_eq!(ancestry(&rig, traversal), [[0, 0], [0, 2], [1000, 2]]);
    rig.agrees(arena.traverse(path!(Root.boxes[]), &rig.scratch), &[vec![4], vec![], vec![5]]);

    rig.agrees(arena.traverse(path!(Root.bare), &rig.scratch), &[vec![6]]);
    let plain = "`Root.flag`: this is not laid out as a row, so it has no pool";
    assert_eq!(message(arena.traverse(path!(Root.flag), &rig.scratch)), plain);
}

#[test]
fn bare_pointers_are_traversed_but_not_moved() {
    #[derive(DeviceLayout)]
    struct Bare(#[layout(pointer)] Vec<i32>);
    let Some(rig) = Fixture::new() else { return };
    let rows = [vec![vec![]], seeded_rows(1)].concat();
    let mut arena = rig.arena(&rows.iter().cloned().map(Bare).collect::<Vec<_>>());
    rig.agrees(arena.traverse(path!(Bare.0), &rig.scratch), &rows);
    let cleared = message(arena.edit(&rig.scratch).unwrap().clear(path!(Bare.0)));
    for error in [cleared, message(arena.compacted(&rig.scratch))] {
        assert!(
            error.contains("the GPU cannot make or move rows behind a bare pointer"),
            "{error}"
        );
    }
}

#[test]
fn a_recursive_type_goes_depth_by_depth() {
    let Some(rig) = Fixture::new() else { return };
    let forest = seeded_forest(&mut Rng::with_seed(1), 4);
    // Each node, with the places that lead from it to the root and their number.
    let mut nodes: Vec<(&Node, usize, u32)> =
        forest.iter().enumerate().map(|(place, node)| (node, place, 1)).collect();
    let mut next = 0;
    while let Some(&(node, places, depth)) = nodes.get(next) {
        let kid = |(place, kid)| (kid, place * 1000usize.pow(depth) + places, depth + 1);
        nodes.extend(node.kids.iter().enumerate().map(kid));
        next += 1;
    }
    let arena = rig.arena(&forest);
    let rows: Rows = nodes.iter().map(|(node, ..)| node.values.clone()).collect();
    rig.agrees(arena.traverse(path!(Node.values), &rig.scratch), &rows);
    let expected = nodes.iter().flat_map(|&(node, places, depth)| {
        (0..node.values.len()).map(move |place| place * 1000usize.pow(depth) + places)
    });
    let found = ancestry(&rig, arena.traverse(path!(Node.values), &rig.scratch).unwrap());
    assert!(found.into_iter().map(|[places, _]| places).eq(expected));
}

#[test]
fn a_cycle_is_an_error() {
    let Some(rig) = Fixture::new() else { return };
    let leaf = Node { values: vec![1], kids: vec![] };
    let mut arena = rig.arena(&vec![Node { values: vec![], kids: vec![leaf] }]);
    launch!(rig, "close_cycle", one_thread(), &arena.on_mut(&rig.stream).unwrap());
    let expected = "`Node.kids` at index 1 is invalid: the rows from here on overlap";
    assert_eq!(message(arena.traverse(path!(Node.values), &rig.scratch)), expected);
}

#[test]
fn an_arena_of_the_same_shape_takes_results_for_each_element() {
    let Some(rig) = Fixture::new() else { return };
    let rows = seeded_rows(3);
    let mut arena = rig.arena(&rows);
    launch!(rig, "disorder", threads(rows.len()), &arena.on_mut(&rig.stream).unwrap());
    let mut halves: Arena<Vec<Vec<f64>>, _> = arena.same_shape(path!([]), &rig.scratch).unwrap();
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    launch!(rig, "halve", traversal.config(), &traversal, &halves.on_mut(&rig.stream).unwrap());
    let halve = |row: &Vec<i32>| row.iter().map(|&x| f64::from(x) / 2.0).collect::<Vec<_>>();
    assert!(halves.to_host().unwrap().into_iter().eq(disordered(&rows).iter().map(halve)));
}

#[test]
fn the_same_shape_keeps_as_many_levels_as_its_type_has() {
    let Some(rig) = Fixture::new() else { return };
    let arena = rig.arena(&vec![vec![vec![1, 2], vec![]], vec![], vec![vec![3]]]);
    let (path, scratch) = (|| path!([][]), &rig.scratch);
    let all = arena.same_shape::<Vec<Vec<Vec<u8>>>>(path(), scratch).unwrap();
    assert_eq!(all.to_host().unwrap(), [vec![vec![0, 0], vec![]], vec![], vec![vec![0]]]);
    let rows = arena.same_shape::<Vec<String>>(path(), scratch).unwrap();
    assert_eq!(rows.to_host().unwrap(), ["\0\0", "", "\0"]);
    assert_eq!(arena.same_shape::<Vec<u64>>(path(), scratch).unwrap().to_host().unwrap(), [0; 3]);
    let error = message(arena.same_shape::<u8>(path(), scratch));
    assert_eq!(
        error,
        "`Vec<Vec<i32>>[][]`: `u8` cannot take its shape: it is not rows within rows"
    );
    let error = message(arena.same_shape::<Vec<Vec<Vec<Vec<Vec<u8>>>>>>(path(), scratch));
    assert!(error.ends_with("`Vec<Vec<Vec<Vec<Vec<u8>>>>>` has more levels of rows than this"));
    let error = message(arena.same_shape::<Vec<Vec<Vec<Vec<u8>>>>>(path(), scratch));
    assert!(error.ends_with("`Vec<Vec<Vec<Vec<u8>>>>` has more levels of rows than this"));
}
