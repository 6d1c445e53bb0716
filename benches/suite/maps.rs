//! A batch with two small maps in each element, against the same data in `Vec`s.

use std::collections::{BTreeMap, HashMap};

use cunest::{Arena, Device, DeviceLayout};
use cunest_example_support::Result;
use fastrand::Rng;

use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal, median_ms};
use crate::workloads::Workloads;

const TABLE: &str = "Rebuilding a batch with maps, ms";

#[derive(DeviceLayout, PartialEq)]
struct Request<Biases, Counts> {
    name: String,
    biases: Biases,
    counts: Counts,
    tokens: Vec<i32>,
}

pub fn run(report: &mut Report, _: &Workloads, gpu: &Gpu) -> Result<()> {
    for (name, size) in [("requests", (4096, 4096)), ("records", (500_000, 16))] {
        let vecs: f64 = rebuild_ms::<Vec<_>, Vec<_>>(gpu, name, size)?;
        report.record(TABLE, "`Vec`s of pairs", name, vecs);
        for (contender, target, ms) in [
            (
                "`HashMap`s",
                "`HashMap`s ÷ `Vec`s",
                rebuild_ms::<HashMap<_, _>, HashMap<_, _>>(gpu, name, size)?,
            ),
            (
                "`BTreeMap`s",
                "`BTreeMap`s ÷ `Vec`s",
                rebuild_ms::<BTreeMap<_, _>, BTreeMap<_, _>>(gpu, name, size)?,
            ),
        ] {
            report.record(TABLE, contender, name, ms);
            report.target(target, name, ms / vecs, Limit::AtMost(1.3));
        }
    }
    Ok(())
}

fn rebuild_ms<Biases, Counts>(
    gpu: &Gpu,
    name: &str,
    (count, most_tokens): (usize, usize),
) -> Result<f64>
where
    Biases: DeviceLayout + PartialEq + FromIterator<(u32, f32)>,
    Counts: DeviceLayout + PartialEq + FromIterator<(u32, u32)>,
{
    let rng: &mut Rng = &mut Rng::with_seed(5);
    let request = |nth: usize| Request {
        name: format!("request {nth}"),
        biases: (0..rng.usize(0..=8)).map(|_| (rng.u32(..), rng.f32())).collect(),
        counts: (0..rng.usize(0..=8)).map(|_| (rng.u32(..), rng.u32(..))).collect(),
        tokens: vec![1; rng.usize(16..=most_tokens)],
    };
    let batch: Vec<Request<Biases, Counts>> = (0..count).map(request).collect();
    let mut arena = Arena::build(Device::new(&gpu.stream)?, &batch)?;
    let ms: f64 = median_ms(|| {
        arena.rebuild(&batch)?;
        Ok(gpu.stream.synchronize()?)
    })?;
    expect_equal("a rebuild", name, &arena.to_host()?, &batch).map(|()| ms)
}
