//! Values reach kernels and come back.

use cunest::{Arena, Columns, Error, Fill, GpuMemory, Host, Options, path};

use crate::rig::{Rig, Total, fetch, filled};
use cunest_test_support::kernels::basic::{A, B, Inner, Nothing, Outer, Paged, Rows};
use cunest_test_support::model::{Model, large_worlds};
use cunest_test_support::one_pass::gives_the_bytes_of_a_measured_rebuild;
use cunest_test_support::wide::wide;

on_each_kind!(
    a_kernel_changes_every_row,
    every_byte_is_the_models,
    one_pass_gives_the_bytes_of_a_measured_rebuild,
    many_pools_arrive_whole,
    no_address_is_the_host_values,
    changes_come_back_and_a_clone_stands_alone,
    lengths_alone_give_rows_to_write,
    empty_rows_survive_dirty_memory,
    nothing_at_all_builds_and_launches,
    rows_keep_an_alignment_above_the_drivers,
    too_much_is_an_error_and_the_arena_lives_on,
);

fn a_kernel_changes_every_row<M: GpuMemory>(rig: &Rig<M>) {
    let rows = |added: u32| -> Vec<A> {
        let row = |id| (0..id % 100).map(|i| B { something: (i + added * id) as i32 }).collect();
        (0..100_000).map(|id| A { id, b: row(id) }).collect()
    };
    let mut arena = Arena::build(rig.memory(), &rows(0)).unwrap();
    launch!(rig, rig.stream, "add_id", &arena.on_mut(&rig.stream).unwrap());
    assert!(arena.to_host().unwrap() == rows(1));
}

fn every_byte_is_the_models<M: GpuMemory>(rig: &Rig<M>) {
    let (stream, mut arena) = (&rig.stream, Arena::with_capacity(rig.memory(), 0).unwrap());
    for world in large_worlds() {
        arena.rebuild(&world).unwrap();
        let model = Model::of(&world);
        for arena in [&arena, &arena.try_clone().unwrap()] {
            let (root, len) = (arena.ptr_on(stream).unwrap(), arena.size_bytes());
            let (mut bytes, mut base) = (stream.alloc_zeros(len).unwrap(), Total::new(stream));
            launch!(rig, stream, "copy_bytes", &root, &len, &mut bytes, &mut base.0);
            drop(root);
            model.assert_matches(&fetch(stream, &bytes), base.get() as u64);
            assert!(arena.to_host().unwrap() == world);
        }
    }
}

fn one_pass_gives_the_bytes_of_a_measured_rebuild<M: GpuMemory>(rig: &Rig<M>) {
    gives_the_bytes_of_a_measured_rebuild(rig.memory(), |arena| {
        let bytes = rig.stream.clone_dtoh(&arena.bytes_on(&rig.stream).unwrap()).unwrap();
        rig.stream.synchronize().map(|()| bytes).unwrap()
    });
}

fn many_pools_arrive_whole<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = Arena::with_capacity(rig.memory(), 0).unwrap();
    for value in [wide(0, 3000), wide(1, 3000), wide(2, 700), wide(3, 9000)] {
        arena.rebuild(&value).unwrap();
        arena.check().unwrap();
        assert!(arena.to_host().unwrap() == value);
    }
}

fn no_address_is_the_host_values<M: GpuMemory>(rig: &Rig<M>) {
    let mut value = Outer { inner: Inner { rows: vec![vec![1, 2], vec![3]] } };
    let arena = Arena::build(rig.memory(), &value).unwrap();
    value.inner.rows.iter_mut().for_each(|row| row.fill(-100));
    drop(std::hint::black_box(value));
    let mut total = Total::new(&rig.stream);
    launch!(rig, rig.stream, "sum_outer", &arena.on(&rig.stream).unwrap(), &mut total.0);
    assert_eq!(total.get(), 6);
}

fn changes_come_back_and_a_clone_stands_alone<M: GpuMemory>(rig: &Rig<M>) {
    let rows = |added: f64| -> Vec<Vec<f64>> {
        [16, 7].map(|len| (0..len).map(|i| f64::from(i) / 4.0 + added).collect()).into()
    };
    let mut arena = Arena::build(rig.memory(), &rows(0.0)).unwrap();
    launch!(rig, rig.stream, "add_one_to_doubles", &arena.on_mut(&rig.stream).unwrap());
    let mut clone = arena.try_clone().unwrap();
    launch!(rig, rig.stream, "add_one_to_doubles", &clone.on_mut(&rig.stream).unwrap());
    assert_eq!(arena.to_host().unwrap(), rows(1.0));
    drop(arena);
    launch!(rig, rig.stream, "add_one_to_doubles", &clone.on_mut(&rig.stream).unwrap());
    assert_eq!(clone.to_host().unwrap(), rows(3.0));
    assert_eq!(clone.copy_to(Host::new()).unwrap().to_host().unwrap(), rows(3.0));
}

fn lengths_alone_give_rows_to_write<M: GpuMemory>(rig: &Rig<M>) {
    let lengths = Columns::<Rows>::new().lengths(path!([]), &[2, 0, 3]);
    for (fill, unwritten) in [(Fill::Zero, 0), (Fill::Poison, -1)] {
        let memory = rig.memory_on(&rig.stream, Options::new().fill(fill));
        let mut arena = Arena::build(memory, &filled(100, 77)).unwrap();
        arena.rebuild(&lengths).unwrap();
        assert_eq!(arena.to_host().unwrap(), [vec![unwritten; 2], vec![], vec![unwritten; 3]]);
        launch!(rig, rig.stream, "write_row_number", &arena.on_mut(&rig.stream).unwrap());
        assert_eq!(arena.to_host().unwrap(), [vec![0, 0], vec![], vec![2, 2, 2]]);
    }
}

fn empty_rows_survive_dirty_memory<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = Arena::with_capacity(rig.memory(), 0).unwrap();
    let cases = [(vec![vec![], vec![7]], 7), (vec![vec![]; 3], 0), (vec![vec![1, 2], vec![]], 3)];
    for (rows, sum) in cases {
        arena.rebuild(&filled(100, -1)).unwrap();
        arena.rebuild(&rows).unwrap();
        assert_eq!(rig.sum(&rig.stream, &arena).get(), sum);
        assert_eq!(arena.to_host().unwrap(), rows);
    }
}

fn nothing_at_all_builds_and_launches<M: GpuMemory>(rig: &Rig<M>) {
    let no_rows = Arena::build(rig.memory(), &Rows::new()).unwrap();
    assert_eq!(rig.sum(&rig.stream, &no_rows).get(), 0);
    assert_eq!(no_rows.try_clone().unwrap().to_host().unwrap(), Rows::new());

    let unit = Arena::build(rig.memory(), &Nothing).unwrap();
    let mut ran = Total::new(&rig.stream);
    launch!(rig, rig.stream, "take_nothing", &unit.on(&rig.stream).unwrap(), &mut ran.0);
    assert_eq!((ran.get(), unit.to_host().unwrap()), (1, Nothing));
}

fn rows_keep_an_alignment_above_the_drivers<M: GpuMemory>(rig: &Rig<M>) {
    let rows: Vec<Paged> = (0..20).map(|len| Paged { bytes: vec![1; len] }).collect();
    let memory = rig.memory();
    // Small allocations lie side by side, so most of these do not start on a page.
    let arenas: Vec<_> = (1..=20).map(|n| Arena::build(memory.clone(), &rows[..n])).collect();
    for (arena, count) in arenas.into_iter().map(Result::unwrap).zip(1..) {
        let mut aligned = Total::new(&rig.stream);
        launch!(rig, rig.stream, "count_aligned", &arena.on(&rig.stream).unwrap(), &mut aligned.0);
        assert_eq!(aligned.get(), count);
    }
}

fn too_much_is_an_error_and_the_arena_lives_on<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory_on(&rig.stream, Options::new().budget(1 << 20));
    let mut arena = Arena::build(memory.clone(), &filled(3, 1)).unwrap();
    let allocations = memory.stats().driver_allocations;
    let lengths = |lengths: [usize; 2]| Columns::<Rows>::new().lengths(path!([]), &lengths);
    let error = arena.rebuild(&lengths([usize::MAX, 1])).unwrap_err();
    assert!(matches!(error, Error::SizeOverflow { .. }), "{error}");
    let error = arena.rebuild(&lengths([1 << 20, 1])).unwrap_err();
    assert!(matches!(error, Error::OverBudget { .. }), "{error}");
    assert_eq!(memory.stats().driver_allocations, allocations);
    assert_eq!(rig.sum(&rig.stream, &arena).get(), 30);
}
