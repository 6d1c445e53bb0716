//! Source that nvcc takes, under NVRTC. `scripts/check-toolkits` runs these on other versions of it.

mod c_names;
mod cards;
mod macros;
mod operators;
mod toolkit;

use cunest::{Header, Program};

fn program(source: &str) -> Program {
    Program::new(Header::of::<Vec<f32>>(), source)
}

#[track_caller]
fn ptx(program: Program) -> String {
    program.to_ptx(80).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn complaint(program: Program) -> String {
    program.to_ptx(80).expect_err("it compiled").to_string()
}
