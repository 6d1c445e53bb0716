//! Jagged data made and traversed on a real GPU, against plain loops on the CPU.

#[macro_use]
mod rig;

mod allocate;
mod compact;
mod compile;
mod example;
mod graph;
mod lengths;
mod nested;
mod traverse;
