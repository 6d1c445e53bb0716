//! Arenas built from Arrow.

mod casts;
mod errors;
mod even_rows;
mod files;
mod names;
mod nesting;
mod out;
mod random;
mod standard;
mod types;
mod units;
