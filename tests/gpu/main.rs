//! Tests on a real GPU.

mod basics;
