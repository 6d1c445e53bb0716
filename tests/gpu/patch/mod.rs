//! Patches on a card, mixed with its kernels.

mod loops;

use cunest::jagged::Graph;
use cunest::{Arena, Device, GpuMemory, Header, Patch, Pinned, Program, Scratch, path, place};
use cunest_test_support::patches::world::{Bare, Extra, Wide, World};
use cunest_test_support::patches::{KERNELS, Run, Seen, Step, agree, fitted};
use cunest_test_support::rig::{Card, Code, Use};

use crate::jagged::fixture::{Fixture, Rows, launch_in, seeded_rows, sums};
use crate::rig::Stream;

/// `None` with no card.
pub fn agree_with_kernels<X: Extra, M: GpuMemory>(
    new: fn(&Stream) -> cunest::Result<M>,
    run: Run,
) -> Option<Seen> {
    let source = format!("using Root = {};{KERNELS}", cunest::cuda_type::<World<X>>().unwrap());
    let code = Code::of(Header::of::<World<X>>(), |header| Program::new(header, source))?;
    let card = Card::take(Use::Shared)?;
    let (stream, module) = (card.stream(), card.load(code));
    let (shorten, allocate) =
        (module.checked("shorten").unwrap(), module.checked("allocate").unwrap());
    // The kernels run on another stream than the patches.
    let other = stream.context().new_stream().unwrap();
    let scratch = Scratch::new(Device::new(&other).unwrap());
    let kernels = |arena: &mut Arena<World<X>, M>, step: Step| match step {
        Step::Shorten { row, len } => {
            // SAFETY: the row exists, and one thread changes it.
            unsafe { shorten.launch(&other, 1, (arena, row, len)) }.map(|()| true)
        }
        Step::Allocate { row, len } => {
            let editor = arena.edit(&scratch)?;
            let values = editor.allocator(path!(<World<X>>.rows[]))?;
            // SAFETY: as above.
            unsafe { allocate.launch(&other, 1, (editor.ptr()?, &values, row, len)) }?;
            drop((values, editor));
            fitted(arena)
        }
    };
    Some(agree(new(stream).unwrap(), run, Some(&kernels)))
}

#[test]
fn random_patches_and_kernels_agree_with_a_rust_value() {
    let run = |seed, ballast, headroom| Run { seed, rounds: 150, ballast, headroom };
    let all = [
        agree_with_kernels::<Wide, _>(Device::new, run(1, 9000, None)),
        agree_with_kernels::<Wide, _>(Device::new, run(2, 0, Some(1.0))),
        agree_with_kernels::<Bare, _>(Device::new, run(3, 0, None)),
        agree_with_kernels::<Bare, _>(Pinned::new, run(4, 0, None)),
    ];
    assert!(all.into_iter().flatten().all(|seen| seen.allocations > 0), "{all:?}");
}

#[test]
fn elements_with_no_rows_agree_with_a_rust_value() {
    let Some(card) = Card::take(Use::Shared) else { return };
    cunest_test_support::patches::plain::agree(Device::new(card.stream()).unwrap(), 400);
}

#[test]
fn large_patches_of_rows_of_any_length_are_traversed_compacted_and_cloned() {
    let Some(rig) = Fixture::new() else { return };
    let mut model: Rows = (0..6).flat_map(seeded_rows).collect();
    let mut arena = rig.arena(&model);
    for round in 0..4 {
        let (mut patch, new_rows) = (Patch::new(), seeded_rows(100 + round as u64));
        for (row, new) in (0..model.len()).zip(new_rows.iter().cycle()) {
            match (round, row % 3) {
                (0, _) | (3, 0) => {
                    patch.push(place!(Rows[row]), &-1);
                    model[row].push(-1);
                }
                (1, 0) | (3, 1) => {
                    patch.set(place!(Rows[row]), new);
                    model[row].clone_from(new);
                }
                (2, 0) => {
                    patch.push(place!(Rows), new);
                    model.push(new.clone());
                }
                _ => {}
            }
        }
        arena.apply(&patch).unwrap();
        rig.agrees(arena.traverse(path!([]), &rig.scratch), &model);
    }
    assert!(arena.get(place!(Rows)).unwrap() == model);
    assert!(arena.try_clone().unwrap().to_host().unwrap() == model);
    assert!(arena.compacted(&rig.scratch).unwrap().read_pool(path!([])).unwrap() == model.concat());
}

#[test]
fn bare_rows_that_patches_made_are_traversed() {
    #[derive(cunest::DeviceLayout)]
    struct Pointer(#[layout(pointer)] Vec<i32>);
    let Some(rig) = Fixture::new() else { return };
    let (mut arena, mut patch) =
        (rig.arena(&vec![Pointer(vec![1]), Pointer(vec![]), Pointer(vec![2, 3])]), Patch::new());
    patch.push(place!(<Vec<Pointer>>[0].0), &4);
    patch.push(place!(<Vec<Pointer>>), &Pointer(vec![5]));
    patch.truncate(place!(<Vec<Pointer>>[2].0), 1);
    arena.apply(&patch).unwrap();
    rig.agrees(
        arena.traverse(path!(Pointer.0), &rig.scratch),
        &[vec![1, 4], vec![], vec![2], vec![5]],
    );
}

#[test]
fn a_graph_is_replayed_through_patches_and_their_collections() {
    let Some(rig) = Fixture::new() else { return };
    let mut model: Rows = vec![vec![1; 1000]; 40];
    let mut arena = rig.arena(&model);
    arena.reserve_headroom(1.5).unwrap();
    let resources = (arena, rig.filled::<i64>(40, 0));
    let mut graph = Graph::capture(&rig.stream, resources, |(arena, totals), capture| {
        let rows = arena.traverse(path!([]), capture)?;
        launch_in!(rig, "sum", rows.config(), &rows, &mut *totals);
        Ok(())
    })
    .unwrap();
    for round in 0..100 {
        let (row, mut patch) = (round * 7 % 40, Patch::new());
        model[row] = vec![round as i32; 1001 + round];
        patch.set(place!(Rows[row]), &model[row]);
        graph.resources_mut().0.apply(&patch).unwrap();
        graph.replay().unwrap();
        assert_eq!(rig.read::<i64>(&graph.resources().1), sums(&model));
    }
}
