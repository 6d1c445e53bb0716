//! Jagged data made and traversed on the GPU.

use cunest_example_support::Result;

use crate::gpu::Gpu;
use crate::harness::Report;
use crate::workloads::Workloads;

pub fn run(_: &mut Report, _: &Workloads, _: &Gpu) -> Result<()> {
    Ok(())
}
