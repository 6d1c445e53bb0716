//! Jagged data made and traversed on a real GPU, against plain loops on the CPU.

#[macro_use]
pub mod fixture;

mod allocate;
mod compact;
mod graph;
mod lengths;
mod nested;
mod overflow;
mod recursive;
mod reductions;
mod room;
mod scans;
mod team_rows;
mod traverse;
