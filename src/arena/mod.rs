//! The owner of a laid-out value, its private state, and the host's access to its bytes.

mod column;
#[cfg(feature = "dlpack")]
mod handover;
mod known;
mod ledger;
mod lent;
mod mirror;
mod one_pass;
mod owner;
mod pool_guard;
mod raw;
mod rebuild;
mod scattered;
mod snapshot;
mod views;

pub(crate) use column::WORTH_A_KERNEL_BYTES;
pub(crate) use known::{RootBytes, Writes};
pub(crate) use ledger::{OffsetHasher, Slack, Slacks};
pub(crate) use lent::Lent;
pub use owner::Arena;
pub use pool_guard::{PoolGuard, PoolGuardMut};
pub(crate) use raw::RawArena;
pub(crate) use scattered::Reader;
pub use views::{BytesGuard, ViewGuard, ViewGuardMut, Viewed};
