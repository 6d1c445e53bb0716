//! What can be measured on any machine.

use cunest::{Arena, Host, Scratch};
use cunest_example_support::Result;

use crate::csr::Nested;
use crate::harness::{Limit, Report, expect_equal, median_ms};
use crate::workloads::{Workloads, for_each_workload};

const TABLE: &str = "On the host, ms";

pub fn run(report: &mut Report, workloads: &Workloads) -> Result<()> {
    for_each_workload!(workloads, |name, value| compare(report, name, value))
}

fn compare<V: Nested>(report: &mut Report, name: &'static str, value: &V) -> Result<()> {
    let mut vecs: V::Vecs = V::Vecs::default();
    let baseline: f64 = median_ms(|| {
        value.refill(&mut vecs);
        Ok(())
    })?;
    expect_equal("flattening", name, &V::unflatten(&V::bytes_of(&vecs)), value)?;
    report.record(TABLE, "flatten into reused `Vec`s, one thread", name, baseline);

    let mut arena = Arena::build(Host::new(), value)?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ours: f64 = one_thread.install(|| median_ms(|| Ok(arena.rebuild(value)?)))?;
    expect_equal("cunest", name, &arena.to_host()?, value)?;
    report.record(TABLE, "cunest `Host` rebuild, one thread", name, ours);
    report.record(
        TABLE,
        "cunest `Host` rebuild, all threads",
        name,
        median_ms(|| Ok(arena.rebuild(value)?))?,
    );
    report.target(
        "`Host` rebuild ÷ flattening, one thread",
        name,
        ours / baseline,
        Limit::AtMost(1.2),
    );
    Ok(())
}

/// Nanoseconds for a buffer of one value, with its share of a reset.
pub fn buffer_ns(scratch: &mut Scratch<impl cunest::Memory>) -> Result<f64> {
    const BUFFERS: usize = 1000;
    let ms: f64 = median_ms(|| {
        for _ in 0..BUFFERS {
            std::hint::black_box(scratch.buffer::<f32>(std::hint::black_box(1))?);
        }
        Ok(scratch.reset()?)
    })?;
    Ok(ms * 1e6 / BUFFERS as f64)
}

pub fn scratch(report: &mut Report, _: &Workloads) -> Result<()> {
    report.target(
        "A `Scratch` buffer, ns",
        "`Host`",
        buffer_ns(&mut Scratch::new(Host::new()))?,
        Limit::AtMost(50.0),
    );
    Ok(())
}
