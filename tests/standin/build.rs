//! Compiles `src/shim/` and `src/nccl_shim/` into the shared libraries that the crate embeds.

use std::{env, path::PathBuf, process::Command};

fn var(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn main() {
    for (name, library) in [("shim", "libcuda.so"), ("nccl_shim", "libnccl.so")] {
        println!("cargo::rerun-if-changed=src/{name}");
        if var("CARGO_CFG_TARGET_OS") == "linux" {
            compile(name, library);
        }
    }
}

fn compile(name: &str, library: &str) {
    let mut rustc = Command::new(var("RUSTC"));
    rustc
        .args([&format!("src/{name}/mod.rs"), "--crate-name", name, "--crate-type=cdylib"])
        .args(["--edition=2024", "--target", &var("TARGET")])
        .args(["-Cpanic=abort", "-Cstrip=symbols"])
        // The loader matches this name against loaded libraries before it searches any folder.
        .arg(format!("-Clink-arg=-Wl,-soname,{library}"))
        .arg("-o")
        .arg(PathBuf::from(var("OUT_DIR")).join(format!("{name}.so")));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "{name} did not compile");
}
