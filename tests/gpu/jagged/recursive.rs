//! Paths with `**`, which visit a value and all of its type below it.

use std::collections::VecDeque;

use cunest::{Arena, DeviceLayout, path};
use fastrand::Rng;

use super::fixture::*;

#[derive(DeviceLayout)]
struct Holder {
    tree: Node,
    other: Node,
    forest: Vec<Node>,
}

fn chain(first: i32) -> Node {
    let link = |kids, value| vec![Node { values: vec![value], kids }];
    (first..first + 3).rev().fold(vec![], link).remove(0)
}

fn by_depth(top: &[Node]) -> Rows {
    let (mut pending, mut rows) = (VecDeque::from_iter(top), Rows::new());
    while let Some(node) = pending.pop_front() {
        rows.push(node.values.clone());
        pending.extend(&node.kids);
    }
    rows
}

#[test]
fn every_depth_of_one_field_and_nothing_of_its_neighbours() {
    let Some(rig) = Fixture::new() else { return };
    let forest = seeded_forest(&mut Rng::with_seed(3), 5);
    let holder = Holder { tree: chain(1), other: chain(11), forest };
    let (arena, scratch) = (rig.arena(&holder), &rig.scratch);
    rig.agrees(arena.traverse(path!(Holder.tree.**.values), scratch), &[vec![1], vec![2], vec![3]]);
    rig.agrees(arena.traverse(path!(Holder.other.kids.**.values), scratch), &[vec![12], vec![13]]);
    rig.agrees(arena.traverse(path!(Holder.tree.**.kids.kids.values), scratch), &[vec![3]]);
    rig.agrees(arena.traverse(path!(Holder.forest.**.values), scratch), &by_depth(&holder.forest));
    rig.agrees(arena.traverse(path!(Holder.tree.values), scratch), &[vec![1]]);

    let arena = rig.arena(&chain(1));
    rig.agrees(arena.traverse(path!(Node.**.values), scratch), &[vec![1], vec![2], vec![3]]);
    rig.agrees(arena.traverse(path!(Node.kids.kids.**.values), scratch), &[vec![3]]);
}

#[test]
fn every_depth_is_written_picked_and_shaped() {
    let Some(rig) = Fixture::new() else { return };
    let holders = |first| Holder { tree: chain(first), other: chain(0), forest: vec![] };
    let (mut arena, scratch) = (rig.arena(&vec![holders(10), holders(20)]), &rig.scratch);
    let path = path!(Holder.tree.**.values);
    let rows = arena.edit(scratch).unwrap().traverse(path).unwrap();
    launch!(rig, "add_index", rows.config(), &rows);
    drop(rows);
    let holders = arena.to_host().unwrap();
    assert_eq!(by_depth(std::slice::from_ref(&holders[0].tree)), [[11], [14], [17]]);
    assert_eq!(by_depth(std::slice::from_ref(&holders[1].tree)), [[22], [25], [28]]);
    assert_eq!(holders[1].other, chain(0));

    let picks = rig.upload(&[5u32, 0]);
    let picked = arena.traverse_rows(path, &picks, scratch).unwrap();
    assert_eq!(rig.sums(&picked, 6), [11, -1, -1, -1, -1, 28]);
    let shaped: Arena<Rows, _> = arena.same_shape(path, scratch).unwrap();
    assert_eq!(shaped.to_host().unwrap(), zeros(&[1; 6]));
}

#[test]
fn every_depth_goes_through_enums_boxes_and_other_types() {
    #[derive(DeviceLayout)]
    enum List {
        End,
        More(Vec<i32>, Box<List>),
    }
    #[derive(DeviceLayout)]
    struct Folder {
        files: Vec<File>,
        hidden: Vec<File>,
    }
    #[derive(DeviceLayout)]
    struct File {
        bytes: Vec<i32>,
        folder: Option<Folder>,
    }
    #[derive(DeviceLayout)]
    struct Disk {
        list: List,
        top: Folder,
    }
    let Some(rig) = Fixture::new() else { return };
    let file = |byte, folder| File { bytes: vec![byte], folder };
    let inner = Folder { files: vec![file(3, None)], hidden: vec![] };
    let top = Folder { files: vec![file(1, None)], hidden: vec![file(2, Some(inner))] };
    let list = (1..3).fold(List::End, |list, value| List::More(vec![value], Box::new(list)));
    let (arena, scratch) = (rig.arena(&Disk { list, top }), &rig.scratch);
    let values = arena.traverse(path!(Disk.list.**.(List::More).0), scratch);
    rig.agrees(values, &[vec![2], vec![1], vec![]]);
    rig.agrees(arena.traverse(path!(Disk.top.**.files.bytes), scratch), &[vec![1], vec![3]]);
}

#[test]
fn a_call_that_takes_one_pool_refuses_every_depth() {
    let Some(rig) = Fixture::new() else { return };
    let (mut arena, path) = (rig.arena(&chain(1)), path!(Node.**.values));
    for error in [message(arena.read_pool(path)), message(arena.reserve(path, 9, &rig.scratch))] {
        assert!(error.starts_with("`Node.**.values`: `**` can stand once in a path"), "{error}");
    }
}

/// The GPU finds the rows of a tree with few variants, and the host those of one with many.
macro_rules! numbers_a_tree_by_depth_and_pool {
    ($test:ident: $($variant:ident)+) => {
        #[test]
        fn $test() {
            #[derive(DeviceLayout)]
            enum Tree { Leaf(Vec<i32>), $($variant(Vec<Tree>)),+ }
            const VARIANTS: &[fn(Vec<Tree>) -> Tree] = &[$(Tree::$variant),+];
            fn forest(rng: &mut Rng, depth: usize) -> Vec<Tree> {
                let tree = |_| match rng.usize(..5) {
                    len if depth == 0 || rng.u8(..4) == 0 => Tree::Leaf(row(rng, len)),
                    _ => VARIANTS[rng.usize(..VARIANTS.len())](forest(rng, depth - 1)),
                };
                (0..1 + depth % 2 + depth % 3 * 3).map(tree).collect()
            }
            fn kids(tree: &Tree) -> Option<(usize, &Vec<Tree>)> {
                let variant = [$(matches!(tree, Tree::$variant(_))),+].iter().position(|&is| is)?;
                match tree { Tree::Leaf(_) => None, $(Tree::$variant(kids) => Some((variant, kids))),+ }
            }
            let Some(rig) = Fixture::new() else { return };
            let top = forest(&mut Rng::with_seed(4), 5);
            let (mut rows, mut ancestors, mut counts) = (Rows::new(), Vec::new(), [0; 20]);
            let mut level = vec![(0, &top, vec![])];
            while !level.is_empty() {
                level.sort_by_key(|(pool, ..)| *pool);
                for (pool, trees, above) in std::mem::take(&mut level) {
                    for (place, tree) in trees.iter().enumerate() {
                        let places = [&[place], &above[..]].concat();
                        let values = if let Tree::Leaf(values) = tree { values.clone() } else { vec![] };
                        let digits = |first| places.iter().fold(first, |all: usize, place| all.wrapping_mul(1000).wrapping_add(*place));
                        ancestors.extend((0..values.len()).map(|place| [digits(place), counts[pool]]));
                        rows.push(values);
                        counts[pool] += 1;
                        level.extend(kids(tree).map(|(variant, kids)| (variant + 1, kids, places)));
                    }
                }
            }
            assert!(ancestors.len() > 100);
            let (arena, path) = (rig.arena(&top), path!(Tree.**.(Tree::Leaf).0));
            rig.agrees(arena.traverse(path, &rig.scratch), &rows);
            assert!(ancestry(&rig, arena.traverse(path, &rig.scratch).unwrap()) == ancestors);
            let pool = arena.traverse(path!(Tree.(Tree::Leaf).0), &rig.scratch);
            rig.agrees(pool, &rows);
        }
    };
}
numbers_a_tree_by_depth_and_pool!(a_tree_of_few_variants: A B);
numbers_a_tree_by_depth_and_pool!(a_tree_of_many_variants: A B C D E F G H I J K L);
