//! How long a wide type takes to compile with `DeviceLayout`, against `Clone` and `PartialEq`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Instant, SystemTime};

use cunest_example_support::Result;

use crate::harness::{Limit, Report, median_of};
use crate::workloads::Workloads;

const TABLE: &str = "Compiling a wide type, s";
const FIELD_TYPES: [&str; 5] = ["u32", "Vec<f32>", "String", "Option<u64>", "[f32; 3]"];

const WITH_CLONE: [&str; 2] =
    ["Clone, PartialEq", "pub fn copy(value: &Wide) -> bool { value.clone() == *value }"];
const WITH_LAYOUT: [&str; 2] = [
    "cunest::DeviceLayout",
    "pub fn copy(value: &Wide) -> cunest::Result<Wide> {
         cunest::Arena::build(cunest::Host::new(), value)?.to_host()
     }",
];

pub fn run(report: &mut Report, _: &Workloads) -> Result<()> {
    let Some(library) = newest_library()? else {
        println!("The section `derive` is skipped, as it runs only under `cargo bench`.");
        return Ok(());
    };
    let types = || FIELD_TYPES.iter().cycle().zip(0..200);
    let fields: String = types().map(|(ty, nth)| format!("f{nth}: {ty},")).collect();
    let variants: String = types().map(|(ty, nth)| format!("V{nth}({ty}),")).collect();
    for (name, kind, body, level) in [
        ("200 fields", "struct", &fields, 3),
        ("200 variants", "enum", &variants, 3),
        ("200 fields, debug", "struct", &fields, 0),
        ("200 variants, debug", "enum", &variants, 0),
    ] {
        let seconds = |[traits, user]: [&str; 2]| -> Result<f64> {
            let source: String = format!("#[derive({traits})] pub {kind} Wide {{ {body} }} {user}");
            median_of(|| compile(&library, &source, level))
        };
        let theirs: f64 =
            report.record(TABLE, "`Clone` and `PartialEq`", name, seconds(WITH_CLONE)?);
        let ours: f64 = report.record(TABLE, "`DeviceLayout`", name, seconds(WITH_LAYOUT)?);
        report.target(
            "Compiling ÷ `Clone` and `PartialEq`",
            name,
            ours / theirs,
            Limit::AtMost(10.0),
        );
    }
    Ok(())
}

/// The build of cunest that lies beside this program.
fn newest_library() -> Result<Option<PathBuf>> {
    let mut found: Vec<(SystemTime, PathBuf)> = Vec::new();
    for entry in std::env::current_exe()?.with_file_name("").read_dir()? {
        let path: PathBuf = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("libcunest-") && name.ends_with(".rlib") {
            found.push((path.metadata()?.modified()?, path));
        }
    }
    Ok(found.into_iter().max().map(|(_, path)| path))
}

fn compile(library: &Path, source: &str, level: u8) -> Result<f64> {
    let folder: tempfile::TempDir = tempfile::tempdir()?;
    std::fs::write(folder.path().join("wide.rs"), source)?;
    let mut command = Command::new("rustc");
    command.args(["--edition=2024", "--crate-type=lib", &format!("-Copt-level={level}")]);
    command.arg(format!("--extern=cunest={}", library.display()));
    command.arg("-L").arg(library.with_file_name("")).arg("--out-dir").arg(folder.path());
    let start: Instant = Instant::now();
    let Output { status, stderr, .. } = command.arg(folder.path().join("wide.rs")).output()?;
    match status.success() {
        true => Ok(start.elapsed().as_secs_f64()),
        false => Err(format!("rustc failed:\n{}", String::from_utf8_lossy(&stderr)).into()),
    }
}
