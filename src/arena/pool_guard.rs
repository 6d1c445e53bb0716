//! Pools as slices, where the host can see them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::known::Writes;
use super::raw::RawArena;
use super::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::layout::DeviceLayout;

/// A pool as a slice, from [`Arena::pool`](crate::Arena::pool) or [`Arena::pool_bytes`](crate::Arena::pool_bytes).
pub struct PoolGuard<'a, E> {
    /// Valid values, in the bytes that `_snapshot` keeps with the host.
    elements: *mut [E],
    _snapshot: Snapshot<'a>,
}

/// A pool as a slice to change, from [`Arena::pool_mut`](crate::Arena::pool_mut).
pub struct PoolGuardMut<'a, E>(PoolGuard<'a, E>, PhantomData<&'a mut [E]>);

// SAFETY: a guard lends `&[E]`, or if it is inside a `PoolGuardMut`, `&mut [E]`.
unsafe impl<E: Send + Sync> Send for PoolGuard<'_, E> {}
// SAFETY: as for `Send`.
unsafe impl<E: Sync> Sync for PoolGuard<'_, E> {}

impl RawArena {
    /// Waits for all work, and lends the first elements of `pool`: as many as `len` says once the
    /// arena is checked. They are `E`s, end to end.
    pub fn lend_elements<E: DeviceLayout>(
        &self,
        pool: usize,
        len: impl FnOnce() -> Result<usize>,
    ) -> Result<PoolGuard<'_, E>> {
        assert!(E::SHAPE.verbatim);
        self.lend_slice(self.snapshot()?, pool, len()?)
    }

    /// The same, to change. Any `E` is a valid element of the pool.
    pub fn lend_elements_mut<E: DeviceLayout>(
        &mut self,
        pool: usize,
        len: impl FnOnce(&Self) -> Result<usize>,
    ) -> Result<PoolGuardMut<'_, E>> {
        self.declare(Writes::Values);
        let guard: PoolGuard<'_, E> = self.lend_elements(pool, || len(self))?;
        self.doubt_keys();
        Ok(PoolGuardMut(guard, PhantomData))
    }

    /// Waits for all work, and lends all the bytes of `pool`, whatever they hold.
    pub fn lend_pool_bytes(&self, pool: usize) -> Result<PoolGuard<'_, u8>> {
        self.lend_slice(self.unchecked_snapshot()?, pool, self.plan()?.extents[pool].bytes)
    }

    fn lend_slice<'a, E>(
        &self,
        snapshot: Snapshot<'a>,
        pool: usize,
        len: usize,
    ) -> Result<PoolGuard<'a, E>> {
        let (extent, shift) = (self.plan()?.extents[pool], self.contents()?.shift);
        let first: *mut E =
            self.block.host().unwrap_or_default().wrapping_add(shift + extent.offset).cast();
        assert!(!first.is_null() && len * size_of::<E>() <= extent.bytes);
        if !first.is_aligned() {
            return Err(Error::unsupported(
                "the driver maps this pool at a host address that is misaligned for its type; use `read_pool`",
            ));
        }
        Ok(PoolGuard {
            elements: std::ptr::slice_from_raw_parts_mut(first, len),
            _snapshot: snapshot,
        })
    }
}

impl<E> Deref for PoolGuard<'_, E> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        // SAFETY: the elements are valid and aligned, and the borrow of the arena rules out writers.
        unsafe { &*self.elements }
    }
}

impl<E> Deref for PoolGuardMut<'_, E> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        &self.0
    }
}

impl<E> DerefMut for PoolGuardMut<'_, E> {
    fn deref_mut(&mut self) -> &mut [E] {
        // SAFETY: the arena is borrowed exclusively, and any `E` is a valid element of the pool.
        unsafe { &mut *self.0.elements }
    }
}

impl<E> fmt::Debug for PoolGuard<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolGuard").field("len", &self.len()).finish_non_exhaustive()
    }
}

impl<E> fmt::Debug for PoolGuardMut<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolGuardMut").field(&self.0).finish()
    }
}
