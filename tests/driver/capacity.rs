//! Growing, reserving and shrinking, and running out.

use cunest::{Arena, Columns, Device, Error, GpuMemory, Options, path};
use cunest_standin::{Config, Kind};

use crate::rig::{MIB, Rig, Rows, blank, run, small};

on_each_kind!(
    capacity_doubles_and_never_shrinks_by_itself,
    reserving_and_shrinking_keep_the_value,
    growth_is_exact_where_doubling_would_pass_the_budget,
    a_refused_value_leaves_the_old_one,
    running_out_gives_the_figures,
);

fn capacity_doubles_and_never_shrinks_by_itself<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, mut capacities) = (Arena::with_capacity(rig.memory(), 0).unwrap(), vec![]);
    for kib in (1..=20).chain([1]) {
        arena.rebuild(&blank(kib << 10)).unwrap();
        capacities.push(arena.capacity_bytes() >> 10);
        assert_eq!(rig.standin.live(rig.kind()).count, 1);
    }
    capacities.dedup();
    assert_eq!(capacities, [1, 2, 4, 8, 16, 32]);
}

fn reserving_and_shrinking_keep_the_value<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    rig.add(&rig.new_stream(), &mut arena, 1);
    arena.reserve_bytes(MIB).unwrap();
    arena.reserve_bytes(1000).unwrap();
    assert_eq!([arena.capacity_bytes(), rig.standin.live(rig.kind()).bytes], [MIB; 2]);
    rig.add(&rig.new_stream(), &mut arena, 1);
    arena.shrink_to_fit().unwrap();
    assert_eq!(rig.standin.live(rig.kind()).bytes, arena.size_bytes());
    rig.sum(&rig.stream, &arena);
    assert_eq!((rig.sums(), arena.to_host().unwrap()), (vec![30], small(3)));
}

fn growth_is_exact_where_doubling_would_pass_the_budget<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory_with(Options::new().budget(10_000));
    let mut arena = Arena::build(memory, &blank(4000)).unwrap();
    arena.rebuild(&blank(5000)).unwrap();
    assert_eq!(arena.capacity_bytes(), 5000);
}

fn a_refused_value_leaves_the_old_one<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = Arena::build(rig.memory_with(Options::new().budget(1000)), &small(1)).unwrap();
    rig.standin.reset_counts();
    let message = arena.rebuild(&blank(2000)).unwrap_err().to_string();
    assert_eq!(message, "over budget: asked for 2000 bytes with 552 live, and the budget is 1000");
    let endless = Columns::<Rows>::new().lengths(path!([]), &[usize::MAX, 1]);
    assert!(matches!(arena.rebuild(&endless), Err(Error::SizeOverflow { .. })));
    assert_eq!((rig.allocations(), arena.to_host().unwrap()), (0, small(1)));
}

fn running_out_gives_the_figures<M: GpuMemory>(rig: &Rig<M>) {
    run(Config { capacity: MIB, ..rig.config }, rig.new, |rig| {
        let mut arena = rig.build(&small(1));
        // Mapping this much takes more of the card than it has, even as pinned memory.
        let error = arena.rebuild(&blank(1024 * MIB)).unwrap_err();
        let name = format!("{:?}", rig.kind()).to_lowercase();
        let free = cunest::cudarc::driver::result::mem_get_info().unwrap().0;
        let figures = format!("1073741824 bytes, the card has {free} free, and this handle holds");
        assert_eq!(error.to_string(), format!("out of {name} memory: asked for {figures} 552"));
        assert_eq!(arena.to_host().unwrap(), small(1));
        arena.rebuild(&blank(4096)).unwrap();
    });
}

#[test]
fn memory_whose_free_is_still_queued_is_waited_for() {
    run(Config { capacity: 3 * MIB, ..Config::default() }, Device::with_options, |rig| {
        let mut arena = Arena::with_capacity(rig.memory(), 2 * MIB).unwrap();
        let memory = arena.memory().clone();
        arena.rebuild(&small(1)).unwrap();
        rig.sum(&rig.new_stream(), &arena);
        drop(arena);
        let _larger = Arena::build(memory, &blank(2 * MIB + 4096)).unwrap();
        assert_eq!((rig.sums(), rig.standin.live(Kind::Device).count), (vec![10], 1));
    });
}
