//! Row operations on a card, against the plain Rust that the host's are tested against.

use std::thread::scope;

use cunest::jagged::Graph;
use cunest::rows::Order;
use cunest::{Arena, Columns, Device, ErrorKind, Memory, Pinned, path};
use cunest_test_support::rig::{Card, Use};
use cunest_test_support::rows::{Bench, each, elements, errors, numbers, value};

use crate::jagged::fixture::{Fixture, launch_in, one_thread};

/// Runs the checks side by side, since each spends its time compiling.
fn on_a_card(checks: &[fn(&Bench<Device>)]) {
    let Some(card) = Card::take(Use::Shared) else { return };
    let context = card.stream().context();
    let run = |check: &fn(&Bench<Device>)| {
        let stream = context.new_stream().unwrap();
        let mut bench = Bench::new(Device::new(&stream).unwrap());
        // Temporaries must not count on memory that starts as zeros.
        stream.memcpy_htod(&vec![0xA5u8; 1 << 24], &mut bench.0.buffer(1 << 24).unwrap()).unwrap();
        bench.0.reset().unwrap();
        check(&bench);
    };
    scope(|threads| checks.iter().for_each(|check| _ = threads.spawn(|| run(check))));
}

#[test]
fn numbers_of_every_type_are_added_and_ordered() {
    macro_rules! check {
        ($($ty:ty),+) => { on_a_card(&[$(|bench| numbers::arithmetic_and_order_agree::<$ty, _>(bench, 2)),+]) };
    }
    check!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64);
    #[cfg(feature = "half")]
    check!(half::f16, half::bf16);
}

#[test]
fn rows_are_scanned_sorted_filtered_and_padded() {
    on_a_card(&[
        |bench| numbers::the_rest_agree::<u8, _>(bench, 4),
        |bench| numbers::the_rest_agree::<f32, _>(bench, 5),
        |bench| numbers::the_rest_agree::<f64, _>(bench, 6),
        |bench| numbers::the_rest_agree::<i128, _>(bench, 7),
        numbers::a_sort_keeps_the_bits_of_every_nan,
        #[cfg(feature = "half")]
        |bench| numbers::the_rest_agree::<half::f16, _>(bench, 8),
    ]);
}

#[test]
fn softmax() {
    on_a_card(&[
        |bench| numbers::softmax_agrees::<f32, _>(bench, 1e-5),
        |bench| numbers::softmax_agrees::<f64, _>(bench, 1e-12),
        #[cfg(feature = "half")]
        |bench| numbers::softmax_agrees::<half::f16, _>(bench, 1e-3),
        #[cfg(feature = "half")]
        |bench| numbers::softmax_agrees::<half::bf16, _>(bench, 8e-3),
    ]);
}

#[test]
fn elements_move_whole_from_rows_of_every_form() {
    on_a_card(&[
        elements::rows_of_every_form_agree,
        elements::elements_move_with_their_rows,
        elements::groups_of_any_size_are_stable,
        elements::keys_of_any_width_are_grouped,
        elements::many_rows_agree_before_and_after_a_patch,
        elements::no_rows_and_empty_rows_give_empty_results,
    ]);
}

#[test]
fn mistakes_are_errors() {
    on_a_card(&[
        errors::indices_keys_and_shapes_are_checked,
        errors::types_paths_and_sizes_are_checked,
    ]);
}

#[test]
fn pinned_rows_and_results() {
    let Some(card) = Card::take(Use::Shared) else { return };
    elements::groups_of_any_size_are_stable(&Bench::new(Pinned::new(card.stream()).unwrap()));
}

#[test]
fn a_row_of_many_tiles_gives_the_same_bits_wherever_it_lies() {
    on_a_card(&[|bench| {
        let mut rng = fastrand::Rng::with_seed(9);
        let mut row: Vec<f32> = (0..150_001).map(|_| rng.f32() * 1e4).collect();
        let arena = bench.arena(&vec![row.clone(), vec![1.0; 77], row.clone()]);
        let rows = arena.rows(path!([]), &bench.0).unwrap();
        let (sums, running, shares) =
            (value(rows.sum()), value(rows.running_sum()), value(rows.softmax()));
        assert!(sums[0] == sums[2] && running[0] == running[2] && shares[0] == shares[2]);
        let exact: f64 = row.iter().copied().map(f64::from).sum();
        for sum in [sums[0], running[0][150_000]] {
            assert!((f64::from(sum) / exact - 1.0).abs() < 1e-5);
        }
        row.sort_by(|a, b| b.total_cmp(a));
        assert!(value(rows.sort::<f32>(Order::Descending))[2] == row);
        assert_eq!(value(rows.top_k::<f32>(20))[2], row[..20]);
    }]);
}

#[test]
fn a_running_sum_is_carried_through_hundreds_of_chunks() {
    on_a_card(&[|bench| {
        let model = vec![vec![1u32; 3000], vec![3; 2 * 256 * 2048 + 5000], vec![2; 2049]];
        let sums = value(bench.arena(&model).rows(path!([]), &bench.0).unwrap().running_sum());
        assert!(
            sums == each(&model, |row| Vec::from_iter((1..=row.len() as u32).map(|n| n * row[0])))
        );
    }]);
}

#[test]
fn an_error_passes_down_a_chain_and_ends_with_the_next_result() {
    on_a_card(&[|bench| {
        let arena = bench.arena(&vec![vec![1, 2]]);
        let rows = arena.rows(path!([]), &bench.0).unwrap();
        let mut taken = rows.take_rows::<i32>(&bench.arena(&vec![1])).unwrap();
        let sums = taken.rows(path!([]), &bench.0).unwrap().sum();
        let message = "this result was made from an arena that has an error; check that one";
        errors::refused(sums, ErrorKind::InvalidData, message);
        rows.write_to(&mut taken).take_rows(&bench.arena(&vec![0])).unwrap();
        assert_eq!(value(taken.rows(path!([]), &bench.0).unwrap().sum()), [3]);
    }]);
}

#[test]
fn a_smaller_result_leaves_zeros_in_the_spare_room() {
    on_a_card(&[|bench| {
        let mut result = bench.arena(&vec![vec![0u8]]);
        for model in [vec![vec![7u8; 333]; 9], vec![vec![1u8; 5]]] {
            let arena = bench.arena(&model);
            arena.rows(path!([]), &bench.0).unwrap().write_to(&mut result).top_k(400).unwrap();
            assert_eq!(result.to_host().unwrap(), model);
        }
        let (stream, pools) = (
            cunest::cudarc::driver::DeviceSlice::stream(&bench.0.buffer::<u8>(0).unwrap()).clone(),
            Vec::from_iter(result.plan().unwrap().pools()),
        );
        let bytes = stream.clone_dtoh(&result.bytes_on(&stream).unwrap()).unwrap();
        for (pool, used) in [(pools[1], 16), (pools[2], 5)] {
            assert!(
                pool.spare > 100
                    && bytes[pool.offset..][used..pool.spare].iter().all(|&byte| byte == 0)
            );
        }
    }]);
}

#[test]
fn a_chain_is_replayed_on_new_values_and_allocates_nothing() {
    let Some(card) = Card::take(Use::Shared) else { return };
    let stream = card.stream().context().new_stream().unwrap();
    let mut bench = Bench::new(Device::new(&stream).unwrap());
    let room =
        Columns::<Vec<Vec<i32>>>::new().capacity(path!(<Vec<i32>>), 50).capacity(path!([]), 20_000);
    let source = Arena::build(bench.0.memory().clone(), &room).unwrap();
    let [mut kept, mut sorted] = [(); 2].map(|()| bench.arena(&Vec::<Vec<i32>>::new()));
    let mut allocations = Vec::new();
    for _ in 0..3 {
        source.rows(path!([]), &bench.0).unwrap().write_to(&mut kept).filter(0..).unwrap();
        kept.rows(path!([]), &bench.0)
            .unwrap()
            .write_to(&mut sorted)
            .sort(Order::Ascending)
            .unwrap();
        bench.0.reset().unwrap();
        allocations.push(bench.0.memory().stats().driver_allocations);
    }
    assert_eq!(allocations[0], allocations[2]);

    let mut graph =
        Graph::capture(&stream, (source, kept, sorted), |(source, kept, sorted), capture| {
            let refusal = source.rows(path!([]), capture)?.sum().unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::Capture);
            source.rows(path!([]), capture)?.write_to(kept).filter(0..)?;
            kept.rows(path!([]), capture)?.write_to(sorted).sort(Order::Ascending)
        })
        .unwrap();
    for lengths in [&[3, 19_000, 0, 40][..], &[], &[700; 9]] {
        let model = Vec::from_iter(
            lengths.iter().map(|&len| Vec::from_iter((0..len).map(|n| n * 7919 % 1000 - 300))),
        );
        graph.resources_mut().0.rebuild_in_place(&model).unwrap();
        graph.replay().unwrap();
        let mut wanted =
            each(&model, |row| Vec::from_iter(row.iter().copied().filter(|&n| n >= 0)));
        wanted.iter_mut().for_each(|row| row.sort());
        assert!(graph.resources().2.to_host().unwrap() == wanted);
    }
}

#[test]
fn taking_more_than_a_graph_has_room_for_is_a_capacity_error() {
    type Element = Option<Box<(Vec<u8>,)>>;
    let Some(card) = Card::take(Use::Shared) else { return };
    let stream = card.stream().context().new_stream().unwrap();
    let bench = Bench::new(Device::new(&stream).unwrap());
    let model: Vec<Vec<Element>> =
        vec![vec![None], vec![Some(Box::new((vec![1],)))], vec![None; 9]];
    let (source, indices) = (bench.arena(&model), bench.arena(&vec![0]));
    let taken = source.rows(path!([]), &bench.0).unwrap().take_rows::<Element>(&indices).unwrap();
    let mut graph = Graph::capture(&stream, (source, indices, taken), |arenas, capture| {
        arenas.0.rows(path!([]), capture)?.write_to(&mut arenas.2).take_rows(&arenas.1)
    })
    .unwrap();
    for (index, wanted) in
        [(1, Err(ErrorKind::Capacity)), (2, Err(ErrorKind::Capacity)), (0, Ok(vec![vec![None]]))]
    {
        graph.resources_mut().1.rebuild_in_place(&vec![index]).unwrap();
        graph.replay().unwrap();
        assert_eq!(graph.resources().2.to_host().map_err(|error| error.kind()), wanted);
    }
}

#[test]
fn rows_that_a_kernel_broke_or_made_overlap_are_errors() {
    const FORGE: &str = r#"
extern "C" __global__ void forge(cunest::Slice<cunest::Slice<int>> rows, unsigned overlaps) {
  for (unsigned row = 1; row < rows.size(); row++) rows[row] = {rows[0].ptr + (overlaps ? 0 : 1 << 30), rows[0].len};
}"#;
    let Some(rig) = Fixture::with_kernels(FORGE) else { return };
    for overlaps in [0u32, 1] {
        let mut arena =
            rig.arena(&Vec::from_iter((0..40).map(|row| vec![1; if row == 0 { 9000 } else { 0 }])));
        launch_in!(rig, "forge", one_thread(), &arena.on_mut(&rig.stream).unwrap(), &overlaps);
        let rows = arena.rows(path!([]), &rig.scratch).unwrap();
        let message = "this result was made from rows that overlap, or lie outside their pool";
        errors::refused(rows.sum(), ErrorKind::InvalidData, message);
        for result in [
            rows.running_sum(),
            rows.sort(Order::Ascending),
            rows.top_k(8),
            rows.top_k(40),
            rows.filter(..),
        ] {
            errors::refused(result, ErrorKind::InvalidData, message);
        }
    }
}

/// Points the second row `shift` elements into the first.
fn shifted(rig: &Fixture, rows: &Vec<Vec<i32>>, shift: u32) -> Arena<Vec<Vec<i32>>, Device> {
    let mut arena = rig.arena(rows);
    launch_in!(rig, "shift", one_thread(), &arena.on_mut(&rig.stream).unwrap(), &shift);
    arena
}

const SHIFT: &str = r#"
extern "C" __global__ void shift(cunest::Slice<cunest::Slice<int>> rows, unsigned by) { rows[1].ptr = rows[0].ptr + by; }"#;

#[test]
fn rows_that_overlap_a_little_are_each_sorted_rightly() {
    let Some(rig) = Fixture::with_kernels(SHIFT) else { return };
    let flat = Vec::from_iter((0..18_000).map(|n| n * 7919 % 10_007));
    let arena = shifted(&rig, &flat.chunks(9000).map(Vec::from).collect(), 100);
    let mut wanted = [flat[..9000].to_vec(), flat[100..9100].to_vec()];
    wanted.iter_mut().for_each(|row| row.sort_by(|a, b| b.cmp(a)));
    let rows = arena.rows(path!([]), &rig.scratch).unwrap();
    assert!(value(rows.sort::<i32>(Order::Descending)) == wanted);
    assert_eq!(value(rows.top_k::<i32>(8)), each(&wanted, |row| row[..8].to_vec()));
}

#[test]
fn a_broken_row_inside_an_element_is_an_error_that_leaves_nothing_behind() {
    let Some(rig) = Fixture::with_kernels(SHIFT) else { return };
    let (model, first) = (vec![vec![7; 300], vec![8]], rig.arena(&vec![0]));
    let (broken, small) = (shifted(&rig, &model, 1 << 30), rig.arena(&vec![vec![1]]));
    let take = |source: &Arena<Vec<Vec<i32>>, Device>, result: &mut Arena<_, _>| {
        let rows = source.rows(path!(<Vec<i32>>), &rig.scratch).unwrap();
        rows.write_to(result).take_rows::<Vec<i32>>(&first).unwrap();
    };
    let mut result = Arena::with_capacity(rig.device.clone(), 0).unwrap();
    take(&rig.arena(&model), &mut result);
    take(&broken, &mut result);
    assert_eq!(result.check_overflow().unwrap_err().kind(), ErrorKind::InvalidData);
    // This error is never read.
    take(&broken, &mut result);
    take(&small, &mut result);
    assert_eq!(result.to_host().unwrap(), [[[1]]]);
    let pool = result.plan().unwrap().pools().last().unwrap();
    let bytes = rig.stream.clone_dtoh(&result.bytes_on(&rig.stream).unwrap()).unwrap();
    assert!(bytes[pool.offset..][4..1200].iter().all(|&byte| byte == 0));
}
