//! The real cudarc path against the stand-in driver, which runs work only when someone waits.

#[macro_use]
mod rig;

#[path = "../model/mod.rs"]
mod model;

mod bytes;
mod calls;
mod capacity;
mod capture;
mod costs;
mod faults;
mod managed;
mod opening;
mod ordering;
mod scratch;
mod threads;
