//! Tests on a real GPU. Under compute-sanitizer, leave out the slow ones with `--skip heavy::`.

#[macro_use]
mod rig;

mod checked;
#[cfg(feature = "half")]
mod compiling;
mod examples;
mod exchange;
mod flat;
mod graphs;
mod heavy;
mod jagged;
mod memory;
mod ordering;
mod patch;
mod roots;
mod row_operations;
mod scratch;
mod types;
mod values;
mod waits;
