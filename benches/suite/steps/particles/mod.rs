//! Each step changes 8 of 1,000,000 particles, removes 2 and adds 3. It then bins them into cells, lists
//! the neighbours of each, and sums a force over each list.

mod flat;
mod nested;

use bytemuck::{Pod, Zeroable};
use cunest::DeviceLayout;
use cunest::cudarc::driver::CudaSlice;
use cunest_example_support::Result;
use fastrand::Rng;
use rayon::prelude::*;

use super::{STEPS, Side, compare, median_step_ms, record};
use crate::gpu::Gpu;
use crate::harness::{Report, expect_equal};
use crate::live::floats;
use crate::rivals::compile;

// As in `physics.cuh`.
const CELLS: usize = 64 * 64 * 64;
const REACH: f32 = 0.0125;
const NESTED_KERNELS: &str = concat!(include_str!("physics.cuh"), include_str!("nested.cu"));

#[derive(Clone, Copy, DeviceLayout, Pod, Zeroable)]
#[repr(C)]
pub struct Body {
    position: [f32; 3],
    velocity: [f32; 3],
}

type Bodies = Vec<Body>;
/// Makes the changes, and works out each body's force.
type Step = Box<dyn FnMut(&Changes, &mut CudaSlice<f32>) -> Result<()>>;

#[derive(Clone, Copy)]
pub struct Changes {
    kicks: [(usize, [f32; 3]); 8],
    removed: [usize; 2],
    added: [Body; 3],
    /// The particles afterwards.
    count: usize,
}

fn body(rng: &mut Rng) -> Body {
    Body { position: floats(rng), velocity: floats(rng) }
}

fn change(bodies: &mut Bodies, rng: &mut Rng) -> Changes {
    let kicks = std::array::from_fn(|_| (rng.usize(..bodies.len()), floats(rng)));
    let removed: [usize; 2] = [1, 2].map(|gone| rng.usize(..=bodies.len() - gone));
    let added: [Body; 3] = std::array::from_fn(|_| body(rng));
    kicks.iter().for_each(|&(index, velocity)| bodies[index].velocity = velocity);
    removed.iter().for_each(|&index| _ = bodies.swap_remove(index));
    bodies.extend(added);
    Changes { kicks, removed, added, count: bodies.len() }
}

pub fn run(report: &mut Report, gpu: &Gpu) -> Result<()> {
    let (stream, rng) = (&gpu.stream, &mut Rng::with_seed(15));
    let first: Bodies = (0..1_000_000).map(|_| body(rng)).collect();
    let mut last: Bodies = first.clone();
    let changes: Vec<Changes> = (0..STEPS).map(|_| change(&mut last, rng)).collect();
    let mut time = |contender: &'static str, mut step: Step, files: &[&str]| -> Result<Side> {
        let mut forces: CudaSlice<f32> = stream.clone_htod(&vec![f32::NAN; last.len()])?;
        let ms: f64 = median_step_ms(gpu, &changes, |changes| step(changes, &mut forces))?;
        let is_right: bool = are_forces(&last, &stream.clone_dtoh(&forces)?);
        expect_equal(contender, "particles", is_right, true)?;
        Ok(record(report, (contender, "particles"), ms, files))
    };
    let our_files: [&str; 2] = [include_str!("nested.rs"), include_str!("nested.cu")];
    let ours: Side = time("cunest", nested::world(stream, &first, last.len())?, &our_files)?;
    let mut time_flat = |contender: &'static str, kernels: &str| -> Result<Option<Side>> {
        let files: [&str; 3] = [include_str!("flat.rs"), include_str!("flat.cuh"), kernels];
        let source: String = [include_str!("physics.cuh"), files[1], kernels].concat();
        let Some(library) = compile(gpu, "particles", &source)? else { return Ok(None) };
        time(contender, flat::world(library, stream, &first, last.len())?, &files).map(Some)
    };
    let by_atomics: Option<Side> = time_flat("flat buffers", include_str!("by_atomics.cu"))?;
    let by_sorting: Option<Side> =
        time_flat("flat buffers, by a sort and a scan", include_str!("by_sorting.cu"))?;
    if let Some(rivals) = by_atomics.zip(by_sorting) {
        compare(report, "particles", ours, rivals.into());
    }
    Ok(())
}

/// Checks some of them, and the newest, against a sum over every particle.
fn are_forces(bodies: &[Body], forces: &[f32]) -> bool {
    let sample = (0..bodies.len()).step_by(4001).chain(bodies.len() - STEPS..bodies.len());
    let is_right = |own: usize| {
        let force = |other: &Body| {
            let gaps = bodies[own].position.iter().zip(other.position).map(|(a, b)| a - b);
            (REACH - gaps.map(|gap| gap * gap).sum::<f32>().sqrt()).max(0.0)
        };
        (bodies.iter().map(force).sum::<f32>() - REACH - forces[own]).abs() < 1e-6
    };
    forces.iter().all(|&force| force >= -1e-6) && sample.par_bridge().all(is_right)
}
