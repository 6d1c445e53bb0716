//! Writes random type definitions, each with Rust and C++ code that walks its values.
//!
//! `CUNEST_GENERATED_TYPES` sets how many, and `CUNEST_GENERATED_SEED` which.

mod cpp;
mod invent;
mod model;
mod rust;

use std::{env, fs, path::Path};

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn main() {
    let types = setting("CUNEST_GENERATED_TYPES", 12);
    let mut rng = fastrand::Rng::with_seed(setting("CUNEST_GENERATED_SEED", 1));
    let mut source = String::new();
    for number in 0..types.div_ceil(invent::FAMILY_SIZE as u64) {
        let (family, roots) = invent::family(&mut rng);
        source += &format!("mod family{number} {{\nuse crate::prelude::*;\n");
        for (index, root) in roots.iter().enumerate() {
            source += &rust::definition(&family, index);
            source += &format!(
                "#[test]\nfn t{index}() {{ crate::check::all::<{}>({}, r#\"{}\"#) }}\n",
                root.rust(),
                rng.u64(..),
                cpp::program(&family, root)
            );
        }
        source += "}\n";
    }
    let file = Path::new(&env::var_os("OUT_DIR").unwrap()).join("families.rs");
    fs::write(file, source).unwrap();
}
