//! A batch pipeline on several threads and streams, which allocates nothing once it is warm.
//!
//! Each worker rebuilds one arena for every batch, and takes its temporaries from a `Scratch`. On
//! `Device` it does not wait for its kernels, so it packs the next batch while they run.

pub mod stages;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use cunest::{Arena, Device, Host, Managed, Memory, Pinned, Scratch};
use cunest_example_support::{Chosen, MemoryFlag, Result, exit_with};

use stages::{Batch, OnGpu, OnHost, Stages};

/// Each worker goes round this many different batches.
const SHAPES: usize = 8;
const MOST_ROWS: usize = 10_000;

/// Runs batches through two kernels, on several threads and streams.
#[derive(Parser)]
struct Arguments {
    /// Workers, each with a stream of its own
    #[arg(long, default_value = "4")]
    threads: NonZeroUsize,
    /// Batches for each worker, after its warm-up
    #[arg(long, default_value = "1000")]
    batches: usize,
    #[command(flatten)]
    memory: MemoryFlag,
}

#[derive(Debug)]
pub struct Report {
    time: Duration,
    peak_bytes: usize,
    pub driver_allocations: u64,
}

fn main() -> ExitCode {
    exit_with(run(&Arguments::parse()))
}

fn run(Arguments { threads, batches, memory }: &Arguments) -> Result<()> {
    let chosen: &Chosen = &memory.choose()?;
    let reports: Vec<Report> = std::thread::scope(|scope| {
        let start = |seed: usize| scope.spawn(move || worker(chosen, seed as u64, *batches));
        let workers: Vec<_> = (0..threads.get()).map(start).collect();
        let reports = workers.into_iter().map(|worker| worker.join().expect("a worker panicked"));
        reports.collect::<Result<_>>()
    })?;
    println!("\nworker  batches        ms  peak bytes  driver allocations after warm-up");
    for (index, Report { time, peak_bytes, driver_allocations }) in reports.iter().enumerate() {
        let ms: f64 = 1000.0 * time.as_secs_f64();
        println!("{index:6}{batches:9}{ms:10.1}{peak_bytes:12}{driver_allocations:34}");
    }
    println!("\nevery worker's score is right");
    Ok(())
}

pub fn worker(chosen: &Chosen, seed: u64, batches: usize) -> Result<Report> {
    let (Chosen::Device(first) | Chosen::Pinned(first) | Chosen::Managed(first)) = chosen else {
        return pipeline(Host::new(), &OnHost, seed, batches);
    };
    let stream = first.context().new_stream()?;
    let stages = OnGpu::new(&stream)?;
    match chosen {
        Chosen::Pinned(_) => pipeline(Pinned::new(&stream)?, &stages, seed, batches),
        Chosen::Managed(_) => pipeline(Managed::new(&stream)?, &stages, seed, batches),
        _ => pipeline(Device::new(&stream)?, &stages, seed, batches),
    }
}

fn pipeline<M: Memory>(
    memory: M,
    stages: &impl Stages<M>,
    seed: u64,
    count: usize,
) -> Result<Report> {
    let mut random = fastrand::Rng::with_seed(seed);
    let batches: Vec<Batch> = (0..SHAPES).map(|_| random_batch(&mut random)).collect();

    let mut arena = Arena::with_capacity(memory.clone(), 0)?;
    let mut scratch = Scratch::new(memory.clone());
    let mut score = Arena::build(memory.clone(), &0u64)?;
    let mut score_of = |count: usize| -> Result<u64> {
        score.rebuild(&0)?;
        for batch in batches.iter().cycle().take(count) {
            arena.rebuild(batch)?;
            stages.add_score(&arena, batch.len(), &scratch, &mut score)?;
            scratch.reset()?;
        }
        Ok(score.to_host()?)
    };

    score_of(2 * SHAPES)?;
    let (start, warm) = (Instant::now(), memory.stats());
    let found: u64 = score_of(count)?;
    let (time, stats) = (start.elapsed(), memory.stats());

    let scores: Vec<u64> = batches.iter().map(plain_score).collect();
    let expected: u64 = scores.iter().cycle().take(count).sum();
    if found != expected {
        return Err(format!("the score is {found}, but a plain loop gives {expected}").into());
    }
    let driver_allocations: u64 = stats.driver_allocations - warm.driver_allocations;
    Ok(Report { time, peak_bytes: stats.peak_bytes, driver_allocations })
}

fn random_batch(random: &mut fastrand::Rng) -> Batch {
    (0..random.usize(1..=MOST_ROWS))
        .map(|_| (0..random.usize(..32)).map(|_| random.u32(..1000)).collect())
        .collect()
}

fn plain_score(batch: &Batch) -> u64 {
    let sum = |row: &[u32]| -> u64 { row.iter().copied().map(u64::from).sum() };
    batch.windows(2).map(|rows| sum(&rows[0]).abs_diff(sum(&rows[1]))).sum()
}
