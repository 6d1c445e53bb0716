//! Inputs of the examples with their known answers, for any kinds of memory.

pub mod countries;
#[cfg(feature = "arrow")]
pub mod events;

use std::io::Write;

use cunest_example_support::flate2::{Compression, write::GzEncoder};

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
