//! The type that a reduction adds up in, and any number of reductions in one kernel.

use cunest::jagged::Graph;
use cunest::path;

use super::fixture::*;

#[test]
fn an_int_identity_does_not_make_float_sums_whole() {
    let Some(rig) = Fixture::with_kernels(REDUCTIONS) else { return };
    let arena = rig.arena(&vec![vec![0.5f32, 0.25], vec![1.5, 1.5], vec![0.25; 3001]]);
    let rows = arena.traverse(path!([]), &rig.scratch).unwrap();
    let [mut typed, mut generic] = [0; 2].map(|_| rig.filled::<f32>(3, 0xFF));
    launch!(rig, "sum_floats_from_an_int", rows.config(), &rows, &mut typed, &mut generic);
    assert_eq!([rig.read::<f32>(&typed), rig.read(&generic)], [[0.75, 3.0, 750.25]; 2]);
}

#[test]
fn an_int_identity_does_not_cut_wide_sums_and_keeps_its_sign() {
    let Some(rig) = Fixture::with_kernels(REDUCTIONS) else { return };
    let arena = rig.arena(&vec![vec![1 << 30; 4], vec![]]);
    let rows = arena.traverse(path!([]), &rig.scratch).unwrap();
    let mut out = rig.filled::<[i64; 4]>(2, 0x55);
    launch!(rig, "sum_wide_from_an_int", rows.config(), &rows, &mut out);
    assert_eq!(rig.read::<[i64; 4]>(&out), [[1 << 32, 1 << 32, 1 << 32, 3], [0, 0, 0, -1]]);
}

#[track_caller]
fn assert_doubling(found: &[f32], rows: &Rows) {
    for (&found, exact) in found.iter().zip(sums(rows)) {
        assert!((f64::from(found) - exact as f64 * 0.1).abs() < 0.5, "{found} for {exact}");
    }
    for (round, sums) in found.chunks(rows.len()).enumerate() {
        let scaled: Vec<f32> =
            found[..rows.len()].iter().map(|sum| sum * (1 << round) as f32).collect();
        assert_eq!(sums, scaled, "round {round}");
    }
}

#[test]
fn copies_of_a_traversal_reduce_any_number_of_times_to_the_same_bits() {
    let Some(rig) = Fixture::with_kernels(REDUCTIONS) else { return };
    for rows in [cut_rows(), seeded_rows(1), seeded_rows(4)] {
        let arena = rig.arena(&rows);
        let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
        for (rounds, config) in
            [(2, traversal.config()), (11, traversal.config()), (7, threads(300)), (4, threads(1))]
        {
            let mut found = rig.filled::<f32>(rounds * rows.len(), 0xFF);
            launch!(
                rig,
                "sum_copies",
                config,
                &traversal,
                &traversal,
                &(rounds as i32),
                &mut found
            );
            assert_doubling(&rig.read(&found), &rows);
        }
    }
}

#[test]
fn reductions_of_several_launches_share_a_traversal_in_a_graph() {
    let Some(rig) = Fixture::with_kernels(REDUCTIONS) else { return };
    let rows = cut_rows();
    let [first, second] = [0; 2].map(|_| rig.filled::<f32>(3 * rows.len(), 0xFF));
    let resources = (rig.arena(&rows), first, second);
    let mut graph = Graph::capture(&rig.stream, resources, |(arena, first, second), capture| {
        let rows = arena.traverse(path!([]), capture)?;
        for sums in [first, second] {
            launch!(rig, "sum_copies", rows.config(), &rows, &rows, &3i32, sums);
        }
        Ok(())
    })
    .unwrap();
    for _ in 0..3 {
        graph.replay().unwrap();
        assert_doubling(&rig.read(&graph.resources().1), &rows);
        assert_doubling(&rig.read(&graph.resources().2), &rows);
    }
}

#[test]
fn results_may_take_over_128_bytes_together() {
    let Some(rig) = Fixture::with_kernels(REDUCTIONS) else { return };
    let rows = cut_rows();
    let arena = rig.arena(&rows);
    let traversal = arena.traverse(path!([]), &rig.scratch).unwrap();
    let [mut first, mut third] = [0; 2].map(|_| rig.filled::<i32>(rows.len(), 0x55));
    let mut second = rig.filled::<[i32; 32]>(rows.len(), 0x55);
    launch!(
        rig,
        "sum_wide_results",
        traversal.config(),
        &traversal,
        &mut first,
        &mut second,
        &mut third
    );
    let (first, second, third) =
        (rig.read::<i32>(&first), rig.read::<[i32; 32]>(&second), rig.read::<i32>(&third));
    for (index, row) in rows.iter().enumerate() {
        let sum: i32 = row.iter().sum();
        let wide: [i32; 32] = std::array::from_fn(|word| sum + (word * row.len()) as i32);
        assert_eq!((first[index], second[index], third[index]), (sum, wide, -sum));
    }
}
