//! Rows that a thread collects, with no length known ahead.

use cunest::{Error, path};

use crate::jagged::fixture::*;
use crate::jagged::lengths::blank;

#[test]
fn a_short_row_is_made_once_and_a_long_one_twice() {
    let Some(rig) = Fixture::with_kernels(COLLECT) else { return };
    let lengths =
        Vec::from_iter((0..300u32).chain([5000]).map(|len| len * 7 % 300 + len / 300 * len));
    let wanted: Rows =
        lengths.iter().zip(0..).map(|(&len, row)| (row..).take(len as usize).collect()).collect();
    let total = lengths.iter().sum::<u32>() as usize;
    for capacity in [total, total / 2] {
        let mut arena = blank(&rig.device, lengths.len(), capacity);
        let mut outcomes = rig.filled::<i32>(lengths.len(), 0x55);
        {
            let editor = arena.edit(&rig.scratch).unwrap();
            let (root, room) = (editor.root().unwrap(), editor.allocator(path!([])).unwrap());
            launch!(
                rig,
                "collect_counts",
                threads(lengths.len()),
                &root,
                &room,
                &rig.upload(&lengths),
                &mut outcomes
            );
        }
        match arena.check_overflow() {
            Err(Error::Capacity { needed, .. }) => assert!(needed == total && capacity < total),
            outcome => assert!(outcome.is_ok() && capacity == total),
        }
        arena.forget_overflow().unwrap();
        let outcomes = rig.read::<i32>(&outcomes);
        assert_eq!(outcomes.contains(&-1), capacity < total);
        for ((row, wanted), outcome) in arena.to_host().unwrap().iter().zip(&wanted).zip(outcomes) {
            match outcome {
                -1 => assert!(row.is_empty() && !wanted.is_empty()),
                runs => assert_eq!((row, runs), (wanted, if row.len() > 128 { 2 } else { 1 })),
            }
        }
    }
}

#[test]
fn compact_and_aligned_rows_are_made_from_those_that_they_replace() {
    let Some(rig) = Fixture::with_kernels(COLLECT) else { return };
    let form = |len: i32| Forms {
        compact: (0..len).collect(),
        aligned: (-len..len).collect(),
        ..Forms::default()
    };
    let mut forms = Vec::from_iter((0..200).map(form));
    let mut arena = rig.arena(&forms);
    arena.reserve_headroom(3.0).unwrap();
    {
        let editor = arena.edit(&rig.scratch).unwrap();
        let compact = editor.allocator(path!(Forms.compact)).unwrap();
        let (aligned, root) =
            (editor.allocator(path!(Forms.aligned)).unwrap(), editor.root().unwrap());
        launch!(rig, "collect_forms", threads(forms.len()), &root, &compact, &aligned);
    }
    for Forms { compact, aligned, .. } in &mut forms {
        *compact = compact.iter().filter(|&x| x % 2 != 0).flat_map(|&x| [x, x]).collect();
        aligned.retain(|x| x % 2 == 0);
    }
    assert!(arena.to_host().unwrap() == forms);
}

#[test]
fn elements_of_any_size_are_collected() {
    let Some(rig) = Fixture::with_kernels(COLLECT) else { return };
    macro_rules! check {
        ($($kernel:literal, $bytes:literal, $rows:literal;)+) => {$({
            let mut arena = rig.arena(&vec![Vec::<[u8; $bytes]>::new(); $rows]);
            arena.reserve(path!([]), $rows * $rows / 2, &rig.scratch).unwrap();
            {
                let editor = arena.edit(&rig.scratch).unwrap();
                launch!(rig, $kernel, threads($rows), &editor.root().unwrap(), &editor.allocator(path!([])).unwrap());
            }
            let element = |first: usize| std::array::from_fn::<u8, $bytes, _>(|byte| (first + byte) as u8);
            let wanted = Vec::from_iter((0..$rows).map(|row| Vec::from_iter((row..2 * row).map(element))));
            assert!(arena.to_host().unwrap() == wanted, $kernel);
        })+};
    }
    check! { "collect_1", 1, 520; "collect_12", 12, 50; "collect_600", 600, 5; }
}

#[test]
fn a_second_run_of_another_length_stays_in_its_row_and_is_an_error() {
    let Some(rig) = Fixture::with_kernels(COLLECT) else { return };
    let (mut arena, mut outcomes) = (blank(&rig.device, 3, 600), rig.filled::<i32>(3, 0x55));
    {
        let editor = arena.edit(&rig.scratch).unwrap();
        let (root, room) = (editor.root().unwrap(), editor.allocator(path!([])).unwrap());
        launch!(
            rig,
            "collect_unevenly",
            threads(3),
            &root,
            &room,
            &rig.upload(&[900u32, 200, 150]),
            &mut outcomes
        );
    }
    assert_eq!(rig.read::<i32>(&outcomes), [0, 1, 0]);
    let expected =
        "`Vec<i32>[]`: `collect` was given another number of elements when it asked again";
    assert_eq!(message(arena.to_host()), expected);
    arena.forget_overflow().unwrap();
    assert_eq!(arena.to_host().unwrap(), [vec![0; 200], vec![1; 200], vec![2; 150]]);
}
