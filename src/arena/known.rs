//! What the host knows of an arena's bytes without reading them, and what each kind of write leaves of that.

use std::sync::{Arc, Mutex};

use super::ledger::Ledger;
use super::mirror::Mirror;
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::memory::{Block, lock};
use crate::validate;

/// The most that every card takes as kernel parameters.
pub(super) const MAX_ROOT_BYTES: usize = 4096;

pub(crate) type RootBytes = [u8; MAX_ROOT_BYTES];

/// What an access may change. Every access that writes must say, which keeps [`Known`] true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writes {
    /// No descriptor, and nothing in the root.
    Values,
    /// No descriptor.
    RootValues,
    /// Anything outside the root.
    Rows,
    Everything,
    /// Everything, and the host is not to wait for the root's new lengths unasked.
    RootLengths,
}

/// The host's copy of the root, which is what goes to a kernel by value.
#[derive(Clone, Debug, Default)]
pub(super) enum RootCopy {
    Known(Arc<RootBytes>),
    /// Something may have written the root, so it must be read again.
    #[default]
    Stale,
    /// Kernels set its lengths, and reading them would make the host wait.
    OnGpuOnly,
}

impl RootCopy {
    pub fn of(root: &[u8]) -> Self {
        let (mut bytes, len): (RootBytes, usize) =
            ([0; MAX_ROOT_BYTES], root.len().min(MAX_ROOT_BYTES));
        bytes[..len].copy_from_slice(&root[..len]);
        Self::Known(Arc::new(bytes))
    }
}

/// A graph that was captured by hand can change the bytes unseen, so then none of this is kept.
#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    pub root: RootCopy,
    /// The length of each pool that holds its rows end to end and in order.
    pub flat_lens: Vec<Option<usize>>,
    /// One more such pool and its length, in a value that may yet turn out to have an error.
    pub unchecked_flat_len: Option<(usize, usize)>,
    /// The block's epoch when the value was last valid.
    pub valid_at: Option<u64>,
    /// The block's epoch when no launch had yet been given what the host wrote.
    pub hosts_alone_at: Option<u64>,
    pub ledger: Ledger,
    pub mirror: Mirror,
    /// The pools whose overflow has been returned, though their counters do not yet say so.
    pub reported: Vec<usize>,
}

impl Known {
    /// For a valid value in `block`, whose rows lie as `plan` says.
    pub fn of_build(plan: &Plan, block: &Block, root: RootCopy) -> Self {
        let lens = plan.schema.pools.iter().zip(&*plan.extents).map(|(pool, extent)| {
            (!pool.shared && extent.count * pool.stride == extent.written).then_some(extent.count)
        });
        let (valid_at, hosts_alone_at) = (block.epoch(), block.epoch());
        Self { root, flat_lens: lens.collect(), valid_at, hosts_alone_at, ..Self::default() }
    }

    pub fn declare(&mut self, writes: Writes) {
        self.mirror = Mirror::default();
        if !matches!(writes, Writes::Values | Writes::RootValues) {
            self.flat_lens.clear();
            self.unchecked_flat_len = None;
        }
        match (writes, &self.root) {
            (Writes::RootLengths, _) => self.root = RootCopy::OnGpuOnly,
            (Writes::RootValues | Writes::Everything, RootCopy::Known(_)) => {
                self.root = RootCopy::Stale
            }
            _ => {}
        }
    }

    /// Lets a root whose lengths the GPU has set go by value, after one wait to read it.
    pub fn allow_root_read(&mut self) {
        if matches!(self.root, RootCopy::OnGpuOnly) {
            self.root = RootCopy::Stale;
        }
    }

    /// The first error in `counters` that is due, which then counts as reported.
    pub fn report_overflow(&mut self, plan: &Plan, counters: &[u8]) -> Result<()> {
        validate::check_counters(plan, counters, &mut self.reported)
    }
}

/// The root by value. If need be, `read` gives so many of the arena's first bytes.
pub(super) fn root_by_value(
    (known, block, plan): (&Mutex<Known>, &Block, &Plan),
    read: impl FnOnce(usize) -> Result<Vec<u8>>,
) -> Result<Arc<RootBytes>> {
    let bytes: usize = plan.extents[0].bytes;
    if bytes > MAX_ROOT_BYTES {
        let reason: String = format!("it has {bytes} bytes, and the limit is {MAX_ROOT_BYTES}");
        return Err(Error::RootByValue { reason });
    }
    let mut root: RootCopy = lock(known).root.clone();
    if matches!(root, RootCopy::Stale) {
        root = RootCopy::of(&read(bytes)?);
        if !block.is_captured() {
            lock(known).root = root.clone();
        }
    }
    match root {
        RootCopy::Known(bytes) => Ok(bytes),
        RootCopy::Stale | RootCopy::OnGpuOnly => {
            Err(Error::RootByValue { reason: "only the GPU knows its lengths".to_owned() })
        }
    }
}
