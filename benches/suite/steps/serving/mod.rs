//! Each step replaces a request and adds a token to four. It then takes the softmax of each request's
//! tokens, and the running sum, the top 8 and a filter of that.

mod by_operations;
mod flat;
mod nested;

use cunest_example_support::Result;
use fastrand::Rng;
use rayon::prelude::*;

use super::{STEPS, Side, compare, median_steps_ms, record};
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

    let mut ours = nested::Server::new(&gpu.stream, &first)?;
    let mut operations = by_operations::Server::new(&gpu.stream, &first)?;
    let flat = |step: &'static [u8]| flat::Server::new((library, step), &gpu.stream, &first);
    let mut rivals: [flat::Server<'_>; 2] = [flat(b"serve_fused")?, flat(b"serve_apart")?];
    let ms: Vec<f64> = median_steps_ms(gpu, &changes, 4, |nth, changes| match nth {
        0 => Ok(ours.step(changes)?),
        1 => Ok(operations.step(changes)?),
        _ => rivals[nth - 2].step(changes),
    })?;
    let mut check = |contender: &'static str, served: Served, ms: f64, files: &[&str]| {
        expect_equal(contender, "serving", is_right(&last, &served), true)
            .map(|()| record(report, (contender, "serving"), ms, files))
    };

    let mut served: Served = Default::default();
    for nested::Served { shares, running, best, kept } in ours.served.to_host()? {
        served.iter_mut().zip([shares, running, best, kept]).for_each(|(rows, row)| rows.push(row));
    }
    let ours: Side =
        check("cunest", served, ms[0], &[include_str!("nested.rs"), include_str!("nested.cu")])?;

    let (_, shares, running, best, kept) = operations.graph.resources();
    let served: Served = [shares.to_host()?, running.to_host()?, best.to_host()?, kept.to_host()?];
    let contender: &str = "cunest, with row operations and no kernel";
    check(contender, served, ms[1], &[include_str!("by_operations.rs")])?;

    let files: [&str; 2] = [include_str!("flat.rs"), include_str!("flat.cu")];
    let fused: Side = check("flat buffers", read(gpu, &rivals[0], &last)?, ms[2], &files)?;
    let contender: &str = "flat buffers, a kernel for each result";
    let apart: Side = check(contender, read(gpu, &rivals[1], &last)?, ms[3], &files)?;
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
