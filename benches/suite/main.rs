//! Every workload against every baseline, in one process. See docs/performance.md.

mod chart;
mod cold;
mod csr;
mod derive;
mod download;
mod exchange;
mod flat;
mod gpu;
mod harness;
mod heap_meter;
mod host;
mod launch;
mod live;
mod maps;
mod odd;
mod on_gpu;
mod patch;
mod rivals;
mod row_kernel;
mod row_operations;
mod scaling;
mod steps;
mod upload;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use cunest_example_support::{Result, exit_with, open_gpu};

use gpu::Gpu;
use harness::Report;
use workloads::Workloads;

type HostSection = fn(&mut Report, &Workloads) -> Result<()>;
type GpuSection = fn(&mut Report, &Workloads, &Gpu) -> Result<()>;

const HOST_SECTIONS: [(&str, HostSection); 5] = [
    ("host", host::run),
    ("scratch", host::scratch),
    ("files", flat::files),
    ("odd", odd::on_the_host),
    ("derive", derive::run),
];
const GPU_SECTIONS: [(&str, GpuSection); 14] = [
    // These come first, since later sections leave the heap in pieces.
    ("odd-gpu", odd::on_the_gpu),
    ("maps", maps::run),
    ("upload", upload::run),
    ("scaling", scaling::run),
    ("download", download::run),
    ("kernel", row_kernel::run),
    ("launch", launch::run),
    ("cold", cold::run),
    ("jagged", on_gpu::run),
    ("flat", flat::run),
    ("exchange", exchange::run),
    ("patch", patch::run),
    ("rows", row_operations::run),
    ("steps", steps::run),
];

#[derive(Parser)]
struct Arguments {
    /// The sections to run [default: all]
    sections: Vec<String>,
    /// Where results.json and chart.svg go
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// The section `cold` passes this to the processes that it starts
    #[arg(long, hide = true)]
    first_call: Option<cold::Call>,
}

fn main() -> ExitCode {
    exit_with(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(call) = arguments.first_call {
        return cold::time_first(call);
    }
    let known: Vec<&str> =
        HOST_SECTIONS.iter().map(|s| s.0).chain(GPU_SECTIONS.iter().map(|s| s.0)).collect();
    if let Some(unknown) = arguments.sections.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(
            format!("there is no section `{unknown}`; choose from {}", known.join(", ")).into()
        );
    }
    let wanted = |name: &str| {
        arguments.sections.is_empty() || arguments.sections.iter().any(|given| given == name)
    };
    let context =
        open_gpu().inspect_err(|reason| println!("Only the host sections run, as {reason}."));
    let gpu: Option<Gpu> = context.ok().map(|context| Gpu::new(&context)).transpose()?;
    let card: Option<String> = gpu.as_ref().map(|gpu| gpu.stream.context().name()).transpose()?;
    let (mut report, workloads) = (Report::new(card), Workloads::default());

    for (_, section) in GPU_SECTIONS.iter().filter(|(name, _)| wanted(name)) {
        gpu.as_ref().map_or(Ok(()), |gpu| section(&mut report, &workloads, gpu))?;
    }
    for (_, section) in HOST_SECTIONS.iter().filter(|(name, _)| wanted(name)) {
        section(&mut report, &workloads)?;
    }

    println!("\n{report}");
    std::fs::create_dir_all(&arguments.out)?;
    std::fs::write(arguments.out.join("results.json"), serde_json::to_string_pretty(&report)?)?;
    chart::draw(&report)
        .map_or(Ok(()), |svg| std::fs::write(arguments.out.join("chart.svg"), svg))?;
    Ok(())
}
