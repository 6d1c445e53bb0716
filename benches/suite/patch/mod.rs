//! Small changes to values that live on the GPU, against rebuilding them.
//!
//! A step is timed from the first change that is recorded until the stream is idle. Before it, a launch
//! has had the arena by pointer, so the host knows nothing of its rows.

use std::time::Instant;

use cunest::{Arena, Device, DeviceLayout, Patch, Plan, place};
use cunest_example_support::Result;
use fastrand::Rng;

use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal, median_ms};
use crate::live::{
    Mesh, Particle, RequestChanges, Requests, Scene, floats, mesh, particle, request, token,
};
use crate::workloads::{Rows, Workloads};

const TABLE: &str = "A step of changes, ms";
const TARGET: &str = "A patch, ms";
const STEPS: usize = 1000;

type Particles = Vec<Particle>;

/// Records one step's changes, whose values are already made.
type Recorder<T> = Box<dyn Fn(&mut Patch<T>)>;

struct Contest<'c> {
    report: &'c mut Report,
    gpu: &'c Gpu,
    rng: Rng,
}

struct Times {
    median: f64,
    mean: f64,
}

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    let mut contest = Contest { report, gpu, rng: Rng::with_seed(12) };
    contest.particles()?;
    contest.serving()?;
    contest.scene()?;
    contest.short(workloads.short())
}

impl Contest<'_> {
    /// `step` changes the model, off the clock, and says how to record the same.
    fn time<T: DeviceLayout + PartialEq>(
        &mut self,
        (workload, steps): (&'static str, usize),
        mut model: T,
        step: fn(&mut T, &mut Rng) -> Recorder<T>,
    ) -> Result<Times> {
        let (stream, mut patch) = (&self.gpu.stream, Patch::<T>::new());
        cunest::preload_kernels(stream)?;
        let mut arena: Arena<T, Device> = Arena::build(Device::new(stream)?, &model)?;
        let rebuild: f64 = self.rebuild_ms(&mut arena, &model)?;
        let (mut times, mut most): (Vec<f64>, usize) = (Vec::new(), 0);
        for _ in 0..steps {
            let record: Recorder<T> = step(&mut model, &mut self.rng);
            drop(arena.ptr_on_mut(stream)?);
            stream.synchronize()?;
            let start: Instant = Instant::now();
            patch.clear();
            record(&mut patch);
            arena.apply(&patch)?;
            stream.synchronize()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
            most = most.max(arena.capacity_bytes());
        }
        expect_equal("a patch", workload, &arena.to_host()?, &model)?;
        let capacity: f64 = most as f64 / Plan::of(&model)?.size_bytes() as f64;
        self.report.target("Most capacity ÷ a fresh build", workload, capacity, Limit::AtMost(4.0));
        times.sort_by(f64::total_cmp);
        let (median, mean): (f64, f64) =
            (times[steps / 2], times.iter().sum::<f64>() / steps as f64);
        self.report.record(TABLE, "patch, median", workload, median);
        self.report.record(TABLE, "patch, mean with growth and collection", workload, mean);
        self.report.record(TABLE, "warm rebuild", workload, rebuild);
        Ok(Times { median, mean })
    }

    fn rebuild_ms<T: DeviceLayout>(&self, arena: &mut Arena<T, Device>, value: &T) -> Result<f64> {
        median_ms(|| {
            arena.rebuild(value)?;
            Ok(self.gpu.stream.synchronize()?)
        })
    }

    fn particles(&mut self) -> Result<()> {
        let mut particles =
            |count: usize| -> Particles { (0..count).map(|_| particle(&mut self.rng)).collect() };
        let (some, ten_times) = (particles(1_000_000), particles(10_000_000));
        self.get(&some)?;
        let usual: f64 = self.time(("particles", STEPS), some, change_particles)?.median;
        let larger: f64 = self.time(("particles × 10", STEPS), ten_times, change_particles)?.median;
        self.report.target(TARGET, "particles", usual, Limit::AtMost(0.1));
        self.report.target(
            "A patch on ten times the arena ÷ on the arena",
            "particles",
            larger / usual,
            Limit::AtMost(1.2),
        );
        Ok(())
    }

    fn get(&mut self, particles: &Particles) -> Result<()> {
        let stream = &self.gpu.stream;
        let mut arena = Arena::build(Device::new(stream)?, particles)?;
        drop(arena.on_mut(stream)?);
        let ms: f64 = median_ms(|| {
            let index: usize = self.rng.usize(..particles.len());
            expect_equal(
                "get",
                "particles",
                &arena.get(place!(Particles[index]))?,
                &particles[index],
            )
        })?;
        self.report.record(TABLE, "`get` of one element", "particles", ms);
        self.report.target("`get`, ms", "particles", ms, Limit::AtMost(0.05));
        Ok(())
    }

    fn serving(&mut self) -> Result<()> {
        let requests: Requests = (0..4096).map(|_| request(&mut self.rng)).collect();
        let few: f64 = self.time(("serving", STEPS), requests.clone(), change_requests)?.median;
        let all: f64 = self.time(("a token each", STEPS), requests, add_tokens)?.mean;
        self.report.target(TARGET, "serving", few, Limit::AtMost(0.1));
        self.report.target(TARGET, "a token each, mean", all, Limit::AtMost(0.3));
        Ok(())
    }

    fn scene(&mut self) -> Result<()> {
        let scene = Scene { meshes: (0..64).map(|_| mesh(&mut self.rng)).collect() };
        let mut alone: Arena<Mesh, Device> =
            Arena::build(Device::new(&self.gpu.stream)?, &scene.meshes[0])?;
        let rebuild: f64 = self.rebuild_ms(&mut alone, &scene.meshes[0])?;
        let patch: f64 = self.time(("scene", STEPS / 4), scene, replace_mesh)?.median;
        self.report.record(TABLE, "warm rebuild of that mesh alone", "scene", rebuild);
        self.report.target(
            "A patch ÷ a rebuild of its mesh alone",
            "scene",
            patch / rebuild,
            Limit::AtMost(1.5),
        );
        Ok(())
    }

    fn short(&mut self, rows: &Rows) -> Result<()> {
        let ms: f64 = self.time(("short", STEPS / 4), rows.clone(), replace_rows)?.median;
        self.report.target(TARGET, "short", ms, Limit::AtMost(1.2));
        Ok(())
    }
}

/// Changes 8, removes 2 and adds 3.
fn change_particles(particles: &mut Particles, rng: &mut Rng) -> Recorder<Particles> {
    let kicks: [(usize, [f32; 3]); 8] =
        std::array::from_fn(|_| (rng.usize(..particles.len()), floats(rng)));
    let removed: [usize; 2] = [1, 2].map(|gone| rng.usize(..=particles.len() - gone));
    let added: [Particle; 3] = std::array::from_fn(|_| particle(rng));
    kicks.iter().for_each(|&(index, velocity)| particles[index].velocity = velocity);
    removed.iter().for_each(|&index| drop(particles.swap_remove(index)));
    particles.extend_from_slice(&added);
    Box::new(move |patch| {
        kicks
            .iter()
            .for_each(|(index, velocity)| patch.set(place!(Particles[*index].velocity), velocity));
        removed.iter().for_each(|&index| patch.swap_remove(place!(Particles), index));
        added.iter().for_each(|particle| patch.push(place!(Particles), particle));
    })
}

fn change_requests(requests: &mut Requests, rng: &mut Rng) -> Recorder<Requests> {
    let RequestChanges { replaced, new, tokens } = RequestChanges::make(requests, rng);
    Box::new(move |patch| {
        patch.set(place!(Requests[replaced]), &new);
        tokens.iter().for_each(|(index, token)| patch.push(place!(Requests[*index].tokens), token));
    })
}

fn add_tokens(requests: &mut Requests, rng: &mut Rng) -> Recorder<Requests> {
    let tokens: Vec<f32> = requests.iter().map(|_| token(rng)).collect();
    requests.iter_mut().zip(&tokens).for_each(|(request, &token)| request.tokens.push(token));
    Box::new(move |patch| {
        tokens
            .iter()
            .enumerate()
            .for_each(|(index, token)| patch.push(place!(Requests[index].tokens), token));
    })
}

fn replace_mesh(scene: &mut Scene, rng: &mut Rng) -> Recorder<Scene> {
    let (index, new): (usize, Mesh) = (rng.usize(..scene.meshes.len()), mesh(rng));
    scene.meshes[index] = new.clone();
    Box::new(move |patch| patch.set(place!(Scene.meshes[index]), &new))
}

/// Replaces 40,000 at random.
fn replace_rows(rows: &mut Rows, rng: &mut Rng) -> Recorder<Rows> {
    let mut change = |_| {
        (rng.usize(..rows.len()), (0..rng.usize(0..=15)).map(|_| rng.i32(-1000..1000)).collect())
    };
    let changes: Vec<(usize, Vec<i32>)> = (0..40_000).map(&mut change).collect();
    changes.iter().for_each(|(index, row)| rows[*index].clone_from(row));
    Box::new(move |patch| {
        changes.iter().for_each(|(index, row)| patch.set(place!(Rows[*index]), row))
    })
}
