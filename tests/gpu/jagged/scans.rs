//! Scans of rows in a kernel, and what a warp or a block scans and sorts.

use cunest::jagged::Graph;
use cunest::path;
use fastrand::Rng;

use super::fixture::*;

#[test]
fn a_scan_keeps_the_order_of_its_operands_in_any_launch() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    for rows in [cut_rows(), vec![], seeded_rows(1), seeded_rows(4), seeded_rows(6)] {
        let arena = rig.arena(&rows);
        let all = Vec::from_iter(0..rows.len() as u32);
        let some = Vec::from_iter(all.iter().rev().step_by(2).chain(all.get(2)).copied());
        let numbers = rig.upload(&some);
        let whole = arena.traverse(path!([]), &rig.scratch).unwrap();
        let picked = arena.traverse_rows(path!([]), &numbers, &rig.scratch).unwrap();
        for (traversal, numbers) in [(whole, all), (picked, some)] {
            let wanted = Vec::from_iter(numbers.into_iter().flat_map(|row| {
                hashes(&rows[row as usize]).zip(0..).map(move |(hash, place)| [hash, row, place])
            }));
            for config in [traversal.config(), blocks_of(32, 1), blocks_of(96, 7)] {
                let mut found = rig.filled::<[u32; 3]>(wanted.len(), 0xFF);
                launch!(rig, "hash_prefixes", config, &traversal, &mut found);
                assert!(rig.read::<[u32; 3]>(&found) == wanted, "{config:?}");
            }
        }
    }
}

#[test]
fn a_scan_may_overwrite_its_elements() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    let rows = cut_rows();
    for config in [None, Some(blocks_of(32, 3)), Some(blocks_of(256, 100))] {
        let mut arena = rig.arena(&rows);
        {
            let editor = arena.edit(&rig.scratch).unwrap();
            let traversal = editor.traverse(path!([])).unwrap();
            launch!(rig, "add_up_in_place", config.unwrap_or(traversal.config()), &traversal);
        }
        assert!(arena.to_host().unwrap().into_iter().eq(rows.iter().map(|row| running(row))));
    }
}

#[test]
fn grids_that_outnumber_the_card_scan_one_vast_row() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    let rows = vec![row(&mut Rng::with_seed(3), 2_000_000)];
    let (arena, wanted) = (rig.arena(&rows), Vec::from_iter(hashes(&rows[0])));
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    // A card runs fewer than 6,000 blocks at once, and each of these warps has a second tile.
    for config in [traversal.config(), blocks_of(32, 6000)] {
        let mut found = rig.filled::<[u32; 3]>(wanted.len(), 0xFF);
        launch!(rig, "hash_prefixes", config, &traversal, &mut found);
        assert!(rig.read::<[u32; 3]>(&found).iter().map(|found| &found[0]).eq(&wanted));
    }
}

#[track_caller]
fn assert_doubling(found: &[f32], rows: &Rows) {
    let exact: Vec<i32> = rows.iter().flat_map(|row| running(row)).collect();
    let is_near = |(&found, &exact): (&f32, &i32)| (found - exact as f32 * 0.1).abs() < 0.5;
    assert!(found.iter().zip(&exact).all(is_near));
    for (round, sums) in found.chunks(exact.len()).enumerate() {
        let scaled = found[..exact.len()].iter().map(|sum| sum * (1 << round) as f32);
        assert!(sums.iter().copied().eq(scaled), "round {round}");
    }
}

#[test]
fn any_number_of_scans_and_reductions_give_the_same_bits() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    let rows = cut_rows();
    let (arena, elements) = (rig.arena(&rows), rows.concat().len());
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    let mut firsts = Vec::new();
    for (rounds, config) in [(6, traversal.config()), (2, traversal.config()), (5, threads(300))] {
        let mut found = rig.filled::<f32>(rounds * elements, 0xFF);
        let mut totals = rig.filled::<i32>(rows.len(), 0xFF);
        let count = rounds as i32;
        launch!(rig, "scan_and_reduce_copies", config, &traversal, &count, &mut found, &mut totals);
        let found = rig.read::<f32>(&found);
        assert_doubling(&found, &rows);
        assert!(rig.read::<i32>(&totals).into_iter().map(i64::from).eq(sums(&rows)));
        firsts.push(found[..elements].to_vec());
    }
    assert!(firsts.iter().all(|first| *first == firsts[0]));
}

#[test]
fn scans_are_replayed_on_new_values() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    let mut rows = cut_rows();
    let found = rig.filled::<f32>(2 * rows.concat().len(), 0xFF);
    let resources = (rig.arena(&rows), found, rig.filled::<i32>(rows.len(), 0xFF));
    let mut graph = Graph::capture(&rig.stream, resources, |(arena, found, totals), capture| {
        let rows = arena.traverse(path!([]), capture)?;
        launch!(rig, "scan_and_reduce_copies", rows.config(), &rows, &2i32, found, totals);
        Ok(())
    })
    .unwrap();
    for _ in 0..3 {
        rows.rotate_left(2);
        graph.resources_mut().0.rebuild_in_place(&rows).unwrap();
        graph.replay().unwrap();
        assert_doubling(&rig.read(&graph.resources().1), &rows);
    }
}

#[test]
fn warps_and_blocks_scan_in_the_order_of_their_threads() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    for (by_block, threads) in [(0u32, 64), (1, 32), (1, 96), (1, 1024)] {
        let (rng, most) = (&mut Rng::with_seed(5), if by_block == 1 { threads } else { 32 });
        let rows: Rows = [most, 0, 1, most - 1, most].map(|len| row(rng, len as usize)).into();
        let (arena, wanted) =
            (rig.arena(&rows), Vec::from_iter(rows.iter().flat_map(|row| hashes(row))));
        let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
        let mut found = rig.filled::<u32>(wanted.len(), 0xFF);
        launch!(rig, "hash_by_team", blocks_of(threads, 2), &traversal, &by_block, &mut found);
        assert_eq!(rig.read::<u32>(&found), wanted);
    }
}

#[test]
fn warps_and_blocks_sort_rows_of_any_length_in_place() {
    let Some(rig) = Fixture::with_kernels(SCANS) else { return };
    let rng = &mut Rng::with_seed(8);
    let lengths = (0..70).chain([127, 128, 129, 1000, 2048, 2049]);
    let rows: Rows = lengths.flat_map(|len| [row(rng, len), row(rng, len)]).collect();
    for (by_block, threads) in [(0u32, 64), (1, 96), (1, 256)] {
        let mut arena = rig.arena(&rows);
        {
            let editor = arena.edit(&rig.scratch).unwrap();
            let traversal = editor.traverse(path!([])).unwrap();
            launch!(rig, "sort_by_team", blocks_of(threads, 9), &traversal, &by_block);
        }
        for (number, (mut found, row)) in
            arena.to_host().unwrap().into_iter().zip(&rows).enumerate()
        {
            let key = |x: &i32| if number % 2 == 1 { -(x / 10) } else { *x };
            assert!(found.is_sorted_by_key(key), "row {number}");
            let mut wanted = row.clone();
            wanted.sort();
            found.sort();
            assert_eq!(found, wanted);
        }
    }
}
