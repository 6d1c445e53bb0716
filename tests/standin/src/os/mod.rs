//! What the stand-in needs from the operating system.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

pub(crate) use platform::{HostPages, load_shim, reserve_addresses};

/// The libraries that the build script makes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shim {
    Driver,
    Nccl,
}
