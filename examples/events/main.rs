//! Finds muon pairs in collisions.
fn main() {}
