//! Every kind of type and attribute, in arenas, in views and in C++.

#![allow(clippy::type_complexity, reason = "deep nesting is what is tested")]

mod attributes;
mod changing;
mod collections;
pub mod common;
mod costs;
mod existing;
mod extremes;
mod fingerprint;
mod generics;
mod grouping;
mod headers;
mod hygiene;
mod in_cpp;
mod inside;
mod kernels;
mod names;
mod recursion;
mod scribble;
mod trees;
mod vectors;
mod views;
mod wide;
mod xgboost;
