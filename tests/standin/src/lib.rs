//! A stand-in for the CUDA driver, as strict as the real one is allowed to be.
//!
//! - Stream work runs only when someone waits for it, and then only what that wait depends on,
//!   newest first where order leaves a choice. Polling never makes progress.
//! - Device addresses fault on the host, are only 256-aligned, and are reused once freed.
//! - New memory holds [`JUNK`]. Freeing never waits.
//! - A pool keeps all that it took for a request that failed. Prefetched pages take device memory.
//! - Streams capture graphs, and a call that the capture modes forbid ruins the capture.
//! - Misuse is recorded in [`StandIn::violations`].
//!
//! cudarc loads one driver for each process, so a test binary uses either this or a real GPU.
//!
//! ```
//! use cudarc::driver::{LaunchConfig, PushKernelArg};
//! use cunest_standin::{Config, StandIn};
//!
//! let Some(standin) = StandIn::new(Config::default()) else { return Ok(()) };
//! let double = standin.kernel(&[8], |launch| {
//!     let address = launch.param::<u64>(0);
//!     launch.write(address, 2 * launch.read::<u32>(address));
//! });
//! let stream = standin.context().default_stream();
//! let mut value = stream.clone_htod(&[21u32])?;
//! unsafe { stream.launch_builder(&double).arg(&mut value).launch(LaunchConfig::for_num_elems(1)) }?;
//! assert_eq!(stream.clone_dtoh(&value)?, [42]);
//! drop(value);
//! standin.assert_clean();
//! # Ok::<(), cudarc::driver::DriverError>(())
//! ```

mod config;
mod driver;
mod launch;
mod nccl;
mod os;
mod standin;

// The build script compiles the shims; naming them here puts them under clippy and rustfmt.
#[cfg(clippy)]
mod nccl_shim;
#[cfg(clippy)]
mod shim;

pub use config::Config;
pub use driver::{Kind, Usage};
pub use launch::{Launch, Plain};
pub use nccl::use_nccl;
pub use standin::StandIn;

/// Every byte of new memory.
pub const JUNK: u8 = 0xFF;
