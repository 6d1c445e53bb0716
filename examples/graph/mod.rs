//! Reads a list of edges, and searches it breadth first.

mod columns;
mod doubts;
pub mod edges;
mod fault;
mod header;
mod index;
mod lines;
mod matrix_market;
pub mod search;
mod table;
