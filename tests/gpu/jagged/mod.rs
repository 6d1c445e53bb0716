//! Jagged data made and traversed on a real GPU, against plain loops on the CPU.

#[macro_use]
pub mod fixture;

mod allocate;
mod collect;
mod compact;
mod graph;
mod grouped;
mod lengths;
mod nested;
mod overflow;
mod recursive;
mod reductions;
mod room;
mod scans;
mod team_rows;
mod traverse;
