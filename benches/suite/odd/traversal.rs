//! Finding the rows of a tree whose every node can lead to any of 24 pools.

use cunest::{Arena, Device, Memory, Scratch, path};
use cunest_example_support::Result;

use super::shapes::{Expression, expression_of};
use crate::gpu::Gpu;
use crate::harness::Limit::AtMost;
use crate::harness::{Report, expect_equal, median_ms};

const TABLE: &str = "Traversing the enum tree";

pub fn run(report: &mut Report, gpu: &Gpu) -> Result<()> {
    for (name, leaves) in [("2,000 nodes", 1000), ("2,000,000 nodes", 1_000_000)] {
        let value: Expression = expression_of(leaves);
        let arena: Arena<Expression, Device> = Arena::build(Device::new(&gpu.stream)?, &value)?;
        let memory: Device = Device::new(&gpu.stream)?;
        let (mut scratch, mut found): (Scratch<Device>, (usize, usize)) =
            (Scratch::new(memory.clone()), (0, 0));
        let ms: f64 = median_ms(|| {
            scratch.reset()?;
            let path = path!(Expression.**.(Expression::Add).0);
            let totals = arena.traverse(path, &scratch)?.totals()?;
            found = (totals.rows, totals.elements);
            Ok(())
        })?;
        expect_equal("a traversal", name, found, (2 * leaves - 1, value.additions()))?;
        let share: f64 = memory.stats().live_bytes as f64 / arena.size_bytes() as f64;
        report.record(TABLE, "`traverse` and its totals, ms", name, ms);
        report.record(TABLE, "scratch ÷ arena", name, share);
        match leaves {
            1000 => report.target("Traversing the enum tree, ms", name, ms, AtMost(2.0)),
            _ => report.target("Its scratch ÷ arena", name, share, AtMost(1.0)),
        }
    }
    Ok(())
}
