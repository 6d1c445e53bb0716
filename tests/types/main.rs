//! Every kind of type and attribute, in arenas, in views and in C++.

#![allow(clippy::type_complexity, reason = "deep nesting is what is tested")]

mod attributes;
mod changing;
mod common;
mod existing;
mod extremes;
mod fingerprint;
#[cfg(any(feature = "half", feature = "glam"))]
mod foreign;
mod generics;
mod guards;
mod headers;
mod hygiene;
mod invalid;
mod kernels;
mod names;
mod recursion;
mod scribble;
mod shapes;
mod views;
mod xgboost;
