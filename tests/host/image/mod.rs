//! Tests of `save`, `load` and `migrate` on the host.

#[cfg(target_os = "linux")]
mod access;
mod damage;
mod files;
mod migrate;
mod round_trip;
mod schema;
