//! An arena with its type erased: a block, its contents, and what is known of those.
//!
//! Only this folder sees the fields. All other code reads, or says what it [`Writes`].

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::known::{self, Known, MAX_ROOT_BYTES, RootBytes, RootCopy, Writes};
use super::ledger::Ledger;
use crate::build::{COUNTER_BYTES, Plan};
use crate::error::{Error, Result};
use crate::memory::{Block, Heap, Hint, lock};
use crate::validate::{ERRORS_OFFSET, Guards};

#[derive(Clone, Debug)]
pub(super) struct Contents {
    pub plan: Plan,
    /// Bytes from the block's start to the arena's.
    pub shift: usize,
    pub guards: Option<Arc<Guards>>,
}

/// The room that pools were given for rows that kernels make. It outlasts the value, as a `Vec`'s does.
#[derive(Clone, Debug, Default)]
pub(super) struct Reserved {
    /// For each pool, or empty if there is none.
    pub bytes: Vec<usize>,
    /// All of it was given before the present value was built.
    pub is_left_over: bool,
    /// Patches are to move no pool for as long as the value fits.
    pub is_headroom: bool,
}

#[derive(Debug)]
pub(crate) struct RawArena {
    pub(super) block: Block,
    /// If there are contents, all their bytes are initialised.
    pub(super) contents: Option<Contents>,
    pub(super) known: Mutex<Known>,
    pub(super) reserved: Reserved,
    /// The capacity that the user asked for, which collecting garbage does not give up.
    pub asked_bytes: usize,
}

impl RawArena {
    pub fn with_capacity(heap: &Arc<Heap>, bytes: usize) -> Result<Self> {
        let (known, reserved) = Default::default();
        Ok(Self {
            block: Block::new(heap, bytes)?,
            contents: None,
            known,
            reserved,
            asked_bytes: 0,
        })
    }

    pub fn heap(&self) -> &Arc<Heap> {
        &self.block.heap
    }

    pub fn capacity_bytes(&self) -> usize {
        self.block.len()
    }

    pub fn is_host_visible(&self) -> bool {
        self.block.host().is_some()
    }

    pub(super) fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().ok_or(Error::NoValue)
    }

    pub fn plan(&self) -> Result<&Plan> {
        self.contents().map(|contents| &contents.plan)
    }

    pub fn guards(&self) -> Result<Option<&Guards>> {
        self.contents().map(|contents| contents.guards.as_deref())
    }

    pub fn has_value(&self) -> bool {
        self.contents.is_some()
    }

    /// For when work that was to replace the value has failed part-way.
    pub fn lose_value(&mut self) {
        self.contents = None;
    }

    /// The root's address as kernels see it.
    pub fn base(&self) -> Result<u64> {
        self.contents().map(|contents| self.block.address() + contents.shift as u64)
    }

    /// Accounts for guards that were forgotten, which the exclusive borrow shows all open ones to be.
    pub fn end_guards(&mut self) {
        self.block.reclaim();
    }

    /// Starts an access that writes.
    pub fn declare(&mut self, writes: Writes) {
        self.end_guards();
        lock(&self.known).declare(writes);
    }

    /// Lets a root whose lengths the GPU has set go by value, after one wait to read it.
    pub fn allow_root_read(&self) {
        lock(&self.known).allow_root_read();
    }

    /// Makes the next read check the contents.
    pub(super) fn check_again(&self) {
        lock(&self.known).valid_at = None;
    }

    /// The same, after a write that may have left anything.
    pub(super) fn distrust(&self) {
        let known: &mut Known = &mut lock(&self.known);
        (known.valid_at, known.hosts_alone_at) = (None, None);
    }

    /// Valid values can still put keys out of order.
    pub(super) fn doubt_keys(&self) {
        if self.plan().is_ok_and(|plan| plan.schema.has_keys()) {
            self.distrust();
        }
    }

    pub fn with_ledger<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> R {
        work(&mut lock(&self.known).ledger)
    }

    pub(super) fn hint(&self, hint: Hint) -> Result<()> {
        let end = |contents: &Contents| contents.shift + contents.plan.size_bytes();
        self.block.hint(hint, self.contents.as_ref().map_or(0, end))
    }

    /// The root as a kernel takes it by value. It waits if that must be read again.
    pub fn root_by_value(&self) -> Result<Arc<RootBytes>> {
        known::root_by_value((&self.known, &self.block, self.plan()?), |bytes| {
            self.read_range(0..bytes)
        })
    }

    /// The root's bytes, if they need not be read.
    pub fn known_root(&self) -> Option<Vec<u8>> {
        let bytes: usize = self.plan().ok()?.extents[0].bytes;
        let is_current: bool = bytes <= MAX_ROOT_BYTES && !self.block.is_captured();
        match &lock(&self.known).root {
            RootCopy::Known(root) if is_current => Some(root[..bytes].to_vec()),
            _ => None,
        }
    }

    /// The length of `pool`, if the host knows that it holds its rows end to end and in order.
    pub fn known_flat_len(&self, pool: usize) -> Option<usize> {
        let known: Option<usize> = lock(&self.known).flat_lens.get(pool).copied().flatten();
        known.filter(|_| !self.block.is_captured())
    }

    /// The length of `pool` if it is flat, which `find` works out unless it is known.
    pub fn flat_len_or(&self, pool: usize, find: impl FnOnce() -> Result<usize>) -> Result<usize> {
        if let Some(len) = self.known_flat_len(pool) {
            return Ok(len);
        }
        let (len, pools) = (find()?, self.plan()?.extents.len());
        let lens: &mut Vec<Option<usize>> = &mut lock(&self.known).flat_lens;
        lens.resize(pools, None);
        lens[pool] = Some(len);
        Ok(len)
    }

    /// Notes that queued work lays `len` elements end to end in `pool`, whatever error it then leaves.
    pub fn note_unchecked_flat_len(&mut self, pool: usize, len: usize) {
        lock(&self.known).unchecked_flat_len = Some((pool, len));
    }

    /// That length, which serves only to lend the pool to more work on the GPU.
    pub fn unchecked_flat_len(&self, pool: usize) -> Option<usize> {
        let (noted, len): (usize, usize) = lock(&self.known).unchecked_flat_len?;
        (noted == pool && !self.block.is_captured()).then_some(len)
    }

    /// Waits for all work, and fetches these bytes of the arena alone.
    pub fn read_range(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let Contents { plan, shift, .. } = self.contents()?;
        assert!(range.end <= plan.size_bytes());
        let mut bytes: Vec<u8> = Vec::new();
        // SAFETY: `read` fills all that it is given.
        unsafe {
            extend_by(&mut bytes, range.len(), |to| self.block.read(shift + range.start, to))
        }?;
        Ok(bytes)
    }

    pub(super) fn read_counters(&self) -> Result<Vec<u8>> {
        let plan: &Plan = self.plan()?;
        plan.counters.map_or(Ok(Vec::new()), |offset| self.read_range(offset..plan.size_bytes()))
    }

    /// Waits for all work, and gives any overflow that is due.
    pub fn check_overflow(&self) -> Result<()> {
        self.report_overflow(&self.read_counters()?)
    }

    /// The same, for counters that have been read.
    pub fn report_overflow(&self, counters: &[u8]) -> Result<()> {
        lock(&self.known).report_overflow(self.plan()?, counters)
    }

    pub fn forget_overflow(&mut self) -> Result<()> {
        let mut counters: Vec<u8> = self.read_counters()?;
        counters.chunks_exact_mut(COUNTER_BYTES).for_each(|pool| pool[ERRORS_OFFSET..].fill(0));
        self.write_counters(&counters)
    }

    /// Gives an arena that has taken nothing from its pools the errors in another's `counters`.
    pub fn inherit_errors(&mut self, mut counters: Vec<u8>) -> Result<()> {
        counters.chunks_exact_mut(COUNTER_BYTES).for_each(|pool| pool[..ERRORS_OFFSET].fill(0));
        match counters.iter().any(|&byte| byte != 0) {
            true => self.write_counters(&counters),
            false => Ok(()),
        }
    }

    /// Replaces the counters of every pool, if the arena has any.
    pub fn write_counters(&mut self, counters: &[u8]) -> Result<()> {
        let Contents { plan, shift, .. } = self.contents()?;
        let Some(start) = plan.counters.map(|offset| shift + offset) else { return Ok(()) };
        self.declare(Writes::Rows);
        self.block.write(start, counters)?;
        lock(&self.known).reported.clear();
        Ok(())
    }
}

/// Adds `count` values to `values`, whose bytes `fill` writes.
///
/// # Safety
/// When `fill` succeeds, it has written that many valid values.
pub(super) unsafe fn extend_by<E>(
    values: &mut Vec<E>,
    count: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<()>,
) -> Result<()> {
    values.reserve_exact(count);
    let spare: *mut MaybeUninit<u8> = values.spare_capacity_mut().as_mut_ptr().cast();
    // SAFETY: the vector has room for that many bytes, and the caller vouches for what they become.
    unsafe {
        fill(std::slice::from_raw_parts_mut(spare, count * size_of::<E>()))?;
        values.set_len(values.len() + count);
    }
    Ok(())
}
