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

use super::{STEPS, Side, compare, median_steps_ms, record};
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
    let our_files: Vec<&str> = vec![include_str!("nested.rs"), include_str!("nested.cu")];
    let mut contenders: Vec<(&str, Step, Vec<&str>)> =
        vec![("cunest", nested::world(stream, &first, last.len())?, our_files)];
    for (name, kernels) in [
        ("flat buffers", include_str!("by_atomics.cu")),
        ("flat buffers, by a sort and a scan", include_str!("by_sorting.cu")),
    ] {
        let files: Vec<&str> = vec![include_str!("flat.rs"), include_str!("flat.cuh"), kernels];
        let source: String = [include_str!("physics.cuh"), files[1], kernels].concat();
        if let Some(library) = compile(gpu, "particles", &source)? {
            contenders.push((name, flat::world(library, stream, &first, last.len())?, files));
        }
    }
    let unknown = |_| Ok(stream.clone_htod(&vec![f32::NAN; last.len()])?);
    let mut forces: Vec<CudaSlice<f32>> = contenders.iter().map(unknown).collect::<Result<_>>()?;
    let times: Vec<f64> = median_steps_ms(gpu, &changes, contenders.len(), |nth, changes| {
        contenders[nth].1(changes, &mut forces[nth])
    })?;
    let mut sides: Vec<Side> = Vec::new();
    for (((name, _, files), forces), ms) in contenders.iter().zip(&forces).zip(times) {
        expect_equal(name, "particles", are_forces(&last, &stream.clone_dtoh(forces)?), true)?;
        sides.push(record(report, (name, "particles"), ms, files));
    }
    if let [ours, by_atomics, by_sorting] = sides[..] {
        compare(report, "particles", ours, [by_atomics, by_sorting]);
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
