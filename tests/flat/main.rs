//! Tests of pools as flat arrays, on the host.

mod graph;
mod in_place;
mod parts;
