//! The real cudarc path against the stand-in driver, which runs work only when someone waits.

#[macro_use]
mod rig;

mod bytes;
mod calls;
mod capacity;
mod capture;
mod checked;
mod columns;
mod contexts;
mod costs;
mod faults;
mod flat;
mod graphs;
mod heap;
mod jagged;
mod kinds;
mod library;
mod managed;
mod many_pools;
mod one_pass;
mod opening;
mod ordering;
mod others_capture;
mod patch;
mod patch_without_waiting;
#[cfg(feature = "nccl")]
mod ranks;
mod row_operations;
mod scratch;
mod sharing;
mod streamed_save;
#[cfg(feature = "dlpack")]
mod tensors;
mod threads;
mod types;
