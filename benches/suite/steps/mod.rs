//! Whole steps of work on data that lives on the GPU, with cunest and on flat buffers.
//!
//! A step is timed from its first change until the stream is idle. Each side has files of its own,
//! whose lines are counted.

mod particles;
mod serving;

use std::time::Instant;

use cunest::cudarc::driver::sys::CUstream;
use cunest_example_support::Result;
use libloading::{Library, Symbol};

use crate::gpu::Gpu;
use crate::harness::{Limit, Report};
use crate::workloads::Workloads;

const TABLE: &str = "A whole step, ms";
const STEPS: usize = 200;
const STEPS_IN_A_TURN: usize = 20;

pub fn run(report: &mut Report, _: &Workloads, gpu: &Gpu) -> Result<()> {
    serving::run(report, gpu)?;
    particles::run(report, gpu)
}

/// For each of so many `contenders`, the median milliseconds of `step(its number, one of changes)`.
/// They take turns, since the host's speed drifts by more than they differ.
fn median_steps_ms<C>(
    gpu: &Gpu,
    changes: &[C],
    contenders: usize,
    mut step: impl FnMut(usize, &C) -> Result<()>,
) -> Result<Vec<f64>> {
    let mut times: Vec<Vec<f64>> = vec![Vec::new(); contenders];
    for turn in changes.chunks(STEPS_IN_A_TURN) {
        for (nth, times) in times.iter_mut().enumerate() {
            for changes in turn {
                let start: Instant = Instant::now();
                step(nth, changes)?;
                gpu.stream.synchronize()?;
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(times.iter().map(|times| times[times.len() / 2]).collect())
}

#[derive(Clone, Copy)]
struct Side {
    ms: f64,
    lines: f64,
}

fn record(
    report: &mut Report,
    (contender, workload): (&'static str, &'static str),
    ms: f64,
    files: &[&str],
) -> Side {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//");
    let lines: f64 = files.concat().lines().map(str::trim).filter(is_code).count() as f64;
    Side {
        ms: report.record(TABLE, contender, workload, ms),
        lines: report.record("Lines of code", contender, workload, lines),
    }
}

/// Against the fastest of the rivals.
fn compare(report: &mut Report, workload: &'static str, ours: Side, [one, other]: [Side; 2]) {
    let flat: Side = if one.ms <= other.ms { one } else { other };
    report.target("A step ÷ flat buffers", workload, ours.ms / flat.ms, Limit::AtMost(1.0));
    report.target("Its lines ÷ theirs", workload, ours.lines / flat.lines, Limit::AtMost(0.5));
}

/// # Safety
/// `name` takes pointers to a `B` and a `C`, and a stream. All that those point to is as it needs.
unsafe fn call<B, C>(
    (library, name): (&Library, &[u8]),
    (buffers, changes): (&mut B, &C),
    stream: CUstream,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let code: i32 = unsafe {
        let function: Symbol<'_, unsafe extern "C" fn(&mut B, &C, CUstream) -> i32> =
            library.get(name)?;
        function(buffers, changes, stream)
    };
    if code == 0 { Ok(()) } else { Err(format!("a step failed with CUDA error {code}").into()) }
}
