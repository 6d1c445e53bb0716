//! What the host does for row operations. Their kernels are faked, so these tests show ordering,
//! failed calls and leaks alone.

use cunest::{Arena, Device, DeviceLayout, ErrorKind, GpuMemory, Result, Scratch, path};
use cunest_standin::{Config, Launch};

use crate::faults::{busy_arena, for_each_call};
use crate::jagged::{LEVEL_WORDS, fake_kernels};
use crate::rig::{Rig, Rows};

on_each_kind!(a_failed_call_leaves_the_old_result_the_new_one_or_none);

// Words of `RowJob`.
const SOURCE_POOL: usize = 5;
const MOST: usize = 2 * (LEVEL_WORDS + 3) + 1;
const ROOT: usize = 2 * (LEVEL_WORDS + 3) + 8;
const RESULT_POOL: usize = ROOT + 2;
const JOB_WORDS: usize = RESULT_POOL + 2 * 8 + 16;

fn fake<M: GpuMemory>(rig: &Rig<M>) {
    // The result of a reduction is the source's first number, and any other result is empty.
    let finish = |len: u64| {
        move |launch: &Launch<'_>| {
            let job: [u64; JOB_WORDS] = launch.param(0);
            launch.write(job[ROOT], [job[RESULT_POOL], len]);
            if len == 1 {
                launch.write(job[RESULT_POOL], launch.read::<i32>(job[SOURCE_POOL]));
            }
        }
    };
    fake_kernels(&rig.standin);
    for name in
        ["fold_short", "sum_result", "write_short", "adopt_rows", "split_tiles", "fill_buckets"]
    {
        rig.standin.register_kernel(&format!("cunest_{name}"), &[], |_| ());
    }
    rig.standin.register_kernel("cunest_fold_chunks", &[8 * JOB_WORDS], finish(1));
    rig.standin.register_kernel("cunest_write_chunks", &[8 * JOB_WORDS], finish(0));
    // A grouping gives empty rows.
    rig.standin.register_kernel("cunest_join_buckets", &[8 * JOB_WORDS], |launch| {
        let job: [u64; JOB_WORDS] = launch.param(0);
        let (rows, elements) = (job[RESULT_POOL], job[RESULT_POOL + 8]);
        launch.write(job[ROOT], [rows, job[MOST]]);
        (0..job[MOST]).for_each(|row| launch.write(rows + 16 * row, [elements, 0]));
        launch.write(job[RESULT_POOL + 7], (16 * job[MOST]).wrapping_sub(job[RESULT_POOL + 2]));
    });
}

/// `work` gives `new`, in an arena that held `old`, and then again in the pools that it has.
fn fail_each_call<M: GpuMemory, U: DeviceLayout + PartialEq>(
    rig: &Rig<M>,
    [old, new]: [U; 2],
    work: impl Fn(&Arena<Rows, M>, &Scratch<M>, &mut Arena<U, M>) -> Result<()>,
) {
    for is_reused in [false, true] {
        for_each_call(rig, |rig, faulty| {
            fake(rig);
            let (mut scratch, stream) = (Scratch::new(rig.memory()), rig.new_stream());
            scratch.set_stream(&stream).unwrap();
            let (source, mut result) = (busy_arena(rig), Arena::build(rig.memory(), &old).unwrap());
            if is_reused {
                work(&source, &scratch, &mut result).unwrap();
            }
            match faulty.run(|| work(&source, &scratch, &mut result)) {
                Some(()) => assert!(result.to_host().unwrap() == new),
                None if !result.has_value() => {}
                None => assert!(result.to_host().unwrap() == *if is_reused { &new } else { &old }),
            }
            work(&source, &scratch, &mut result).unwrap();
            assert!(result.to_host().unwrap() == new);
        });
    }
}

fn a_failed_call_leaves_the_old_result_the_new_one_or_none<M: GpuMemory>(rig: &Rig<M>) {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    // The source's numbers are 0 until a kernel on another stream has run.
    fail_each_call(rig, [vec![7, 7], vec![1]], |source, scratch, result| {
        source.rows(path!([]), scratch)?.write_to(result).sum()
    });
}

#[test]
fn so_does_one_while_elements_move_with_their_own_rows() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let Some(rig) = &Rig::new(Config::default(), Device::with_options) else { return };
    fail_each_call(rig, [vec![vec![vec![7]]], vec![]], |source, scratch, result| {
        let indices = Arena::build(source.memory().clone(), &vec![0])?;
        source.rows(path!(<Vec<i32>>), scratch)?.write_to(result).take_rows::<Vec<i32>>(&indices)
    });
}

#[test]
fn so_does_one_while_buffers_are_grouped() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let Some(rig) = &Rig::new(Config::default(), Device::with_options) else { return };
    fail_each_call(
        rig,
        [vec![vec![7]], vec![vec![]; 300]],
        |_, scratch, result: &mut Arena<Rows, _>| {
            result.rebuild_grouped(
                300,
                &scratch.buffer::<u32>(5)?,
                &scratch.buffer::<i32>(5)?,
                scratch,
            )
        },
    );
}

#[test]
fn grouped_rows_and_their_pool_go_to_a_kernel_with_no_wait() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let Some(rig) = &Rig::new(Config::default(), Device::with_options) else { return };
    fake(rig);
    let (scratch, mut arena) =
        (Scratch::new(rig.memory()), Arena::with_capacity(rig.memory(), 0).unwrap());
    let (keys, values) = (scratch.buffer::<u32>(5).unwrap(), scratch.buffer::<i32>(5).unwrap());
    arena.rebuild_grouped(300, &keys, &values, &scratch).unwrap();
    rig.standin.reset_counts();
    arena.rebuild_grouped(290, &keys, &values, &scratch).unwrap();
    let kernel = rig.standin.kernel(&[16, 4], |launch| {
        let root: [u64; 2] = launch.param(0);
        assert_eq!((root[1], launch.read::<u64>(root[0] + 16 * 289 + 8)), (290, 0));
    });
    crate::rig::launch(&rig.stream, &kernel, &arena.on(&rig.stream).unwrap(), 0);
    assert_eq!(arena.pool_on(path!([]), &rig.stream).unwrap().len(), 5);
    assert_eq!(rig.standin.blocking_waits(), 0);

    // The faked rows are empty, which the host finds once a kernel may have changed them.
    drop(arena.on_mut(&rig.stream).unwrap());
    assert_eq!(arena.pool_on(path!([]), &rig.stream).unwrap().len(), 0);
}

#[test]
fn a_grouping_that_is_refused_changes_nothing() {
    let Some(rig) = &Rig::new(Config::default(), Device::with_options) else { return };
    let (scratch, old) = (Scratch::new(rig.memory()), vec![vec![7]]);
    let mut arena = Arena::build(rig.memory(), &old).unwrap();
    let keys = scratch.buffer::<u32>(5).unwrap();
    let mut refusal = |rows: usize, values: usize| {
        let values = scratch.buffer::<i32>(values).unwrap();
        let error = arena.rebuild_grouped(rows, &keys, &values, &scratch).unwrap_err();
        assert_eq!(arena.to_host().unwrap(), old);
        (error.kind(), error.to_string())
    };
    assert_eq!(refusal(3, 4), (ErrorKind::InvalidInput, "there are 5 keys for 4 values".into()));
    let message = "that needs room for 2147483648 rows or values, and a grouping takes 2147483647";
    assert_eq!(refusal(1 << 31, 5), (ErrorKind::Limit, message.into()));

    let mut nested = Arena::build(rig.memory(), &vec![vec![String::new()]]).unwrap();
    let bytes = rig.stream.alloc_zeros::<u64>(15).unwrap();
    // SAFETY: no `String` is ever read from the view.
    let values = unsafe { bytes.transmute::<String>(5) }.unwrap();
    let error = nested.rebuild_grouped(3, &keys, &values, &scratch).unwrap_err().to_string();
    assert!(error.contains("this holds rows") && nested.has_value(), "{error}");
}
