//! The real cudarc path against the stand-in driver, which runs work only when someone waits.

#[macro_use]
mod rig;

mod calls;
mod capacity;
mod costs;
mod faults;
mod managed;
mod ordering;
mod scratch;
mod threads;
