//! Tests of flat pools, copies and files on a real GPU.

mod copies;
mod edits;
mod files;
mod mixed;
mod pools;
#[cfg(target_os = "linux")]
mod second_context;
