//! Tests on a real GPU. Under compute-sanitizer, leave out the slow ones with `--skip heavy::`.

#[macro_use]
mod rig;

#[path = "../model/mod.rs"]
mod model;

mod graphs;
mod heavy;
mod ordering;
mod roots;
mod scratch;
mod types;
mod values;
