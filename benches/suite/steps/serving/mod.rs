//! Each step replaces a request and adds a token to four. It then takes the softmax of each request's
//! tokens, and the running sum, the top 8 and a filter of that.

mod by_operations;
mod flat;
mod nested;

use cunest_example_support::Result;
use fastrand::Rng;
use rayon::prelude::*;

use super::{STEPS, Side, compare, median_step_ms, record};
use crate::gpu::Gpu;
use crate::harness::{Report, expect_equal};
use crate::live::{RequestChanges, Requests, request};
use crate::rivals::compile;

/// The filter keeps the shares from this one up.
const LEAST_SHARE: f32 = 1.0 / 2048.0;

/// The most tokens that a slot has room for, as in `flat.cu`.
const SLOT: usize = 256 * 17;

/// The shares, their running sums, the greatest, and those that are kept.
type Served = [Vec<Vec<f32>>; 4];

pub fn run(report: &mut Report, gpu: &Gpu) -> Result<()> {
    let Some(library) = compile(gpu, "serving", include_str!("flat.cu"))? else { return Ok(()) };
    let rng: &mut Rng = &mut Rng::with_seed(14);
    let first: Requests = (0..4096).map(|_| request(rng)).collect();
    let mut last: Requests = first.clone();
    let changes: Vec<RequestChanges> =
        (0..STEPS).map(|_| RequestChanges::make(&mut last, rng)).collect();

    let mut server = nested::Server::new(&gpu.stream, &first)?;
    let ms: f64 = median_step_ms(gpu, &changes, |changes| Ok(server.step(changes)?))?;
    let mut served: Served = Default::default();
    for nested::Served { shares, running, best, kept } in server.served.to_host()? {
        served.iter_mut().zip([shares, running, best, kept]).for_each(|(rows, row)| rows.push(row));
    }
    expect_equal("cunest", "serving", is_right(&last, &served), true)?;
    let our_files: [&str; 2] = [include_str!("nested.rs"), include_str!("nested.cu")];
    let ours: Side = record(report, ("cunest", "serving"), ms, &our_files);

    let contender: &str = "cunest, with row operations and no kernel";
    let mut server = by_operations::Server::new(&gpu.stream, &first)?;
    let ms: f64 = median_step_ms(gpu, &changes, |changes| Ok(server.step(changes)?))?;
    let (_, shares, running, best, kept) = server.graph.resources();
    let served: Served = [shares.to_host()?, running.to_host()?, best.to_host()?, kept.to_host()?];
    expect_equal(contender, "serving", is_right(&last, &served), true)?;
    record(report, (contender, "serving"), ms, &[include_str!("by_operations.rs")]);

    let mut time_flat = |contender: &'static str, step: &'static [u8]| -> Result<Side> {
        let mut server = flat::Server::new((library, step), &gpu.stream, &first)?;
        let ms: f64 = median_step_ms(gpu, &changes, |changes| server.step(changes))?;
        expect_equal(contender, "serving", is_right(&last, &read(gpu, &server, &last)?), true)?;
        let files: [&str; 2] = [include_str!("flat.rs"), include_str!("flat.cu")];
        Ok(record(report, (contender, "serving"), ms, &files))
    };
    let fused: Side = time_flat("flat buffers", b"serve_fused")?;
    let apart: Side = time_flat("flat buffers, a kernel for each result", b"serve_apart")?;
    compare(report, "serving", ours, [fused, apart]);
    Ok(())
}

fn read(gpu: &Gpu, server: &flat::Server<'_>, requests: &Requests) -> Result<Served> {
    let rows = |output: usize, len: &dyn Fn(usize) -> usize| -> Result<Vec<Vec<f32>>> {
        let all: Vec<f32> = gpu.stream.clone_dtoh(&server.slots[output])?;
        Ok(all.chunks(SLOT).zip(0..).map(|(slot, row)| slot[..len(row)].to_vec()).collect())
    };
    let counts: Vec<u32> = gpu.stream.clone_dtoh(&server.kept_counts)?;
    let (whole, kept) = (|row: usize| requests[row].tokens.len(), |row| counts[row] as usize);
    Ok([rows(1, &whole)?, rows(2, &whole)?, rows(3, &|_| 8)?, rows(4, &kept)?])
}

fn is_right(requests: &Requests, [shares, running, best, kept]: &Served) -> bool {
    let agree = |found: &[f32], wanted: &[f64]| {
        let is_near =
            |(&found, wanted): (&f32, &f64)| (f64::from(found) / wanted - 1.0).abs() < 1e-4;
        found.len() == wanted.len() && found.iter().zip(wanted).all(is_near)
    };
    requests.par_iter().enumerate().all(|(row, request)| {
        let powers = || request.tokens.iter().map(|&token| f64::from(token).exp());
        let sum: f64 = powers().sum();
        let mut wanted: Vec<f64> = powers().map(|power| power / sum).collect();
        let are_shares: bool = agree(&shares[row], &wanted);
        (1..wanted.len()).for_each(|place| wanted[place] += wanted[place - 1]);
        let mut sorted: Vec<f32> = shares[row].clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        are_shares
            && agree(&running[row], &wanted)
            && best[row] == sorted[..8]
            && shares[row].iter().filter(|&&share| share >= LEAST_SHARE).eq(&kept[row])
    })
}
