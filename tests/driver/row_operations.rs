//! What the host does for row operations. Their kernels are faked, so these tests show ordering,
//! failed calls and leaks alone.

use cunest::{Arena, Device, DeviceLayout, GpuMemory, Result, Scratch, path};
use cunest_standin::{Config, Launch};

use crate::faults::{busy_arena, for_each_call};
use crate::jagged::{LEVEL_WORDS, fake_kernels};
use crate::rig::{Rig, Rows};

on_each_kind!(a_failed_call_leaves_the_old_result_the_new_one_or_none);

// Words of `RowJob`.
const SOURCE_POOL: usize = 5;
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
    for name in ["fold_short", "sum_result", "write_short", "adopt_rows"] {
        rig.standin.register_kernel(&format!("cunest_{name}"), &[], |_| ());
    }
    rig.standin.register_kernel("cunest_fold_chunks", &[8 * JOB_WORDS], finish(1));
    rig.standin.register_kernel("cunest_write_chunks", &[8 * JOB_WORDS], finish(0));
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
