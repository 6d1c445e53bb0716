//! What row operations refuse, which is the same in every kind of memory.

use std::fmt::Debug;

use cunest::rows::Order;
use cunest::{Arena, DeviceLayout, ErrorKind, Memory, path};

use super::Bench;

/// A GPU reports some mistakes only when the result is read.
#[track_caller]
pub fn refused<T: DeviceLayout + Debug, M: Memory>(
    result: cunest::Result<Arena<T, M>>,
    kind: ErrorKind,
    message: &str,
) {
    let error = result.and_then(|arena| arena.to_host()).unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (kind, message.to_owned()));
}

pub fn indices_keys_and_shapes_are_checked<M: Memory>(bench: &Bench<M>) {
    use ErrorKind::{InvalidInput, NoSuchPlace};
    let arena = bench.arena(&vec![vec![1, 2], vec![], vec![3; 100]]);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    let taken = rows.take_rows::<i32>(&bench.arena(&vec![2, 3, u32::MAX]));
    refused(taken, NoSuchPlace, "`take_rows` was given an index past the last row, at position 1");
    for (key, rows) in [(5, 5), (-1, 5), (i32::MAX, 5), (300, 300), (-1, 300)] {
        let grouped = bench
            .arena(&vec![4, 0, key, 900])
            .rows(path!(i32), &bench.0)
            .unwrap()
            .group::<i32>(rows);
        refused(grouped, NoSuchPlace, "`group` has no row for the key of element 2");
    }
    for (lengths, row) in
        [(&[2, 0, 99][..], 2), (&[2, 1, 100], 1), (&[2, 0], 2), (&[2, 0, 100, 0], 3)]
    {
        let mask = bench.arena(&Vec::from_iter(lengths.iter().map(|&len| vec![true; len])));
        let kept = rows.filter_by::<i32>(mask.rows(path!([]), &bench.0).unwrap());
        refused(
            kept,
            InvalidInput,
            &format!("the mask has another shape than the rows, at row {row}"),
        );
    }
    for len in [149, 151] {
        let cut = rows.unpad(&bench.arena(&vec![0; len]), 50);
        refused(cut, InvalidInput, "the dense matrix does not have `width` values for each row");
    }
}

pub fn types_paths_and_sizes_are_checked<M: Memory>(bench: &Bench<M>) {
    use ErrorKind::{InvalidInput, Limit};
    #[derive(DeviceLayout)]
    struct Node {
        id: u32,
        weight: Option<f32>,
        kids: Vec<Node>,
    }
    #[derive(DeviceLayout)]
    struct Top {
        id: u32,
        weights: Vec<Option<f32>>,
        tree: Node,
    }
    let top = bench.arena(&Top {
        id: 1,
        weights: vec![],
        tree: Node { id: 1, weight: None, kids: vec![] },
    });
    let message = |error: cunest::Error| error.to_string();
    assert_eq!(
        top.rows(path!(Top.id), &bench.0).map_err(message).unwrap_err(),
        "`Top.id`: this is neither a row, nor a field that lies in every element of a row"
    );
    assert_eq!(
        top.rows(path!(Top.tree.kids.kids.id), &bench.0).map_err(message).unwrap_err(),
        "`Top.tree.kids.kids.id`: row operations do not take the rows of a recursive type"
    );
    let options = top.rows(path!(Top.weights[]), &bench.0).unwrap().sum();
    refused(
        options,
        InvalidInput,
        "`Top.weights[]`: this is laid out as `Option<f32>`, not as `f32`",
    );

    let boxes = bench.arena(&vec![Box::new((1u8,))]);
    assert!(boxes.rows(path!(<Box<(u8,)>>.0), &bench.0).is_err());
    let (long, often) = (bench.arena(&vec![vec![0u8; 1 << 16]]), bench.arena(&vec![0; 1 << 16]));
    let mut result = bench.arena(&vec![vec![7u8]]);
    let refusal = long.rows(path!([]), &bench.0).unwrap().write_to(&mut result).take_rows(&often);
    assert_eq!(refusal.unwrap_err().kind(), Limit);
    assert!(!result.has_value() || result.to_host().unwrap() == [[7]]);

    let arena = bench.arena(&vec![vec![1, 2], vec![3]]);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    let floats = rows.sort::<f32>(Order::Ascending);
    refused(
        floats,
        InvalidInput,
        "`Vec<i32>[]`: these rows hold `i32`, but the result is for `f32`",
    );
    let message =
        "`Vec<i32>[]`: only the elements of a single row, which the root holds, can be grouped";
    refused(rows.group::<i32>(4), InvalidInput, message);
    let message = "`Vec<i32>[]`: that needs room for 2147483648 rows or elements, and row operations take 2147483647";
    refused(rows.pad(1 << 30, 0), Limit, message);
}
