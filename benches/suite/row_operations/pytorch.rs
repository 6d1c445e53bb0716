//! The rivals in PyTorch and cuSPARSE, which a Python process times on the same rows.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};

use cunest_example_support::Result;

use super::TABLE;
use crate::harness::Report;
use crate::workloads::Rows;

pub const SPMV: &str = "sum, cuSPARSE";
pub const SOFTMAXES: [&str; 2] = ["softmax, PyTorch by scatter", "softmax, PyTorch nested"];
pub const PAD: &str = "pad, PyTorch nested";

/// Records their times. If `$PYTHON` or `python3` has no PyTorch for CUDA, it says so.
pub fn run(report: &mut Report, workloads: &[(&'static str, &Rows)]) -> Result<()> {
    let python: OsString = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
    let probe =
        Command::new(&python).args(["-c", "import torch; assert torch.version.cuda"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        println!("PyTorch and cuSPARSE are skipped, as {python:?} does not have them; set PYTHON.");
        return Ok(());
    }
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(&python));
    command.args(["-c", include_str!("pytorch.py")]);
    for (name, rows) in workloads {
        let (own, lengths): (PathBuf, Vec<u32>) =
            (folder.path().join(name), rows.iter().map(|row| row.len() as u32).collect());
        std::fs::create_dir(&own)?;
        std::fs::write(own.join("lengths"), bytemuck::cast_slice(&lengths))?;
        std::fs::write(own.join("values"), bytemuck::cast_slice(&rows.concat()))?;
        command.arg(own);
    }
    let Output { status, stdout, stderr } = command.output()?;
    if !status.success() {
        return Err(format!("PyTorch failed:\n{}", String::from_utf8_lossy(&stderr)).into());
    }
    let text: String = String::from_utf8(stdout)?;
    for (lines, (workload, _)) in text.split("workload ").skip(1).zip(workloads) {
        for (name, ms) in lines.lines().filter_map(|line| line.split_once(' ')) {
            let contender: &'static str = match name {
                "spmv" => SPMV,
                "scattered-softmax" => SOFTMAXES[0],
                "nested-softmax" => SOFTMAXES[1],
                "nested-pad" => PAD,
                _ => return Err(format!("PyTorch printed `{name} {ms}`").into()),
            };
            report.record(TABLE, contender, workload, ms.parse()?);
        }
    }
    Ok(())
}
