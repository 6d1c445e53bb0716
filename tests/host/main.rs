//! Tests that need nothing, or only compilers. None loads a driver.

mod columns;
mod compiling;
mod cxx;
mod errors;
mod examples;
mod flat;
mod heap;
mod image;
mod jagged;
mod kernels;
mod kinds;
mod layout;
mod one_pass;
mod patch;
mod reading;
mod rig;
mod room;
mod rows;
mod scratch;
#[cfg(feature = "dlpack")]
mod tensors;
mod traits;
mod types;

use cunest::DeviceLayout;

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct A {
    id: u32,
    b: Vec<B>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct B {
    something: i32,
}

/// Rows of these lengths, whose values count up from 0.
fn rows(lengths: &[i32]) -> Vec<A> {
    let row = |(&len, id)| A { id, b: (0..len).map(|something| B { something }).collect() };
    lengths.iter().zip(1..).map(row).collect()
}
