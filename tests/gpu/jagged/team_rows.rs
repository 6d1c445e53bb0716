//! What a warp or a block does with one whole row.

use cunest::cudarc::driver::LaunchConfig;
use cunest::path;
use fastrand::Rng;

use super::fixture::*;

/// Whether a block has each row, and the launch.
fn teams() -> [(u32, LaunchConfig); 4] {
    [(0, 64), (1, 32), (1, 96), (1, 1024)]
        .map(|(by_block, threads)| (by_block, blocks_of(threads, 7)))
}

/// Lengths around the ends of stretches and tiles, with rising, falling and equal rows among them.
fn rows() -> Rows {
    let rng = &mut Rng::with_seed(9);
    let edges = [32, 64, 96, 192, 256, 768, 2048, 8192].into_iter().flat_map(|n| [n - 1, n, n + 1]);
    let mut rows: Rows =
        (0..10).chain(edges).chain([260, 270, 20_000]).map(|len| row(rng, len)).collect();
    rows.extend([(0..3000).collect(), (0..3000).rev().collect(), vec![4; 1000]]);
    rows
}

#[test]
fn teams_reduce_and_scan_rows_of_any_length() {
    let Some(rig) = Fixture::with_kernels(TEAM_ROWS) else { return };
    let rows = rows();
    let arena = rig.arena(&rows);
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    let wanted = Vec::from_iter(rows.iter().flat_map(|row| hashes(row)));
    for (by_block, config) in teams() {
        let mut totals = rig.filled::<i64>(rows.len(), 0xFF);
        let mut found = rig.filled::<u32>(wanted.len(), 0xFF);
        launch!(rig, "reduce_and_scan", config, &traversal, &by_block, &mut totals, &mut found);
        assert_eq!(rig.read::<i64>(&totals), Vec::from_iter(sums(&rows).iter().map(|x| x << 32)));
        assert!(rig.read::<u32>(&found) == wanted, "{config:?}");
    }
}

#[test]
fn teams_map_filter_and_scan_a_row_in_place() {
    let Some(rig) = Fixture::with_kernels(TEAM_ROWS) else { return };
    let rows = rows();
    let chained = |row: &Vec<i32>| {
        let mut left = running(&Vec::from_iter(row.iter().map(|x| x % 7).filter(|&x| x != 3)));
        left.resize(row.len(), i32::MIN);
        left
    };
    for (by_block, config) in teams() {
        let mut arena = rig.arena(&rows);
        {
            let editor = arena.edit(&rig.scratch).unwrap();
            launch!(rig, "chain_in_place", config, &editor.traverse(path!([])).unwrap(), &by_block);
        }
        assert!(arena.to_host().unwrap().into_iter().eq(rows.iter().map(chained)), "{config:?}");
    }
}

#[test]
fn teams_pick_the_greatest_numbers_and_structs_and_write_nothing_else() {
    let Some(rig) = Fixture::with_kernels(TEAM_ROWS) else { return };
    const UNWRITTEN: i32 = 0x5555_5555;
    let rows = rows();
    let arena = rig.arena(&rows);
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    let mut room = rig.filled::<[i32; 10]>(rows.concat().len(), 0);
    for (by_block, config) in teams() {
        let mut out = rig.filled::<[i32; 64]>(rows.len(), 0x55);
        launch!(rig, "pick", config, &traversal, &by_block, &mut room, &mut out);
        for (row, found) in rows.iter().zip(rig.read::<[i32; 64]>(&out)) {
            let context = format!("{} elements, {config:?}", row.len());
            let mut sorted = row.clone();
            sorted.sort();
            for (first, k) in [(0, 32), (32, 1), (33, 8)] {
                let wanted = sorted.iter().rev().chain([UNWRITTEN].iter().cycle()).take(k);
                assert!(found[first..first + k].iter().eq(wanted), "{k} of {context}");
            }
            assert_eq!(found[63] as usize, row.len().min(32));
            sorted.retain(|x| x % 2 == 0);
            for picked in found[41..56].chunks(5) {
                let wanted = sorted.iter().chain([UNWRITTEN].iter().cycle()).take(5);
                assert!(picked.iter().map(|x| x / 10).eq(wanted.map(|x| x / 10)), "{context}");
                let copies = |among: &[i32], x: i32| among.iter().filter(|&&y| x == y).count();
                let is_own = |&x: &i32| x == UNWRITTEN || copies(picked, x) <= copies(row, x);
                assert!(picked.iter().all(is_own), "{context}");
            }
        }
    }
}

#[test]
fn a_row_may_lie_in_shared_memory_and_its_sum_repeats_wherever_it_came_from() {
    let Some(rig) = Fixture::with_kernels(TEAM_ROWS) else { return };
    let twice = row(&mut Rng::with_seed(2), 1000);
    let rows = vec![twice.clone(), vec![], vec![5], twice];
    let arena = rig.arena(&rows);
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    let mut out = rig.filled::<f32>(rows.len(), 0xFF);
    launch!(rig, "sum_in_shared_memory", blocks_of(64, 2), &traversal, &mut out);
    let found = rig.read::<f32>(&out);
    assert!(
        found.iter().zip(sums(&rows)).all(|(found, sum)| (found - sum as f32 * 0.1).abs() < 0.01)
    );
    assert_eq!(found[0], found[3]);
}
