//! Turns checked rows back into `Vec`s, in parallel where they are large.

use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::copy::{GRAIN_BYTES, copy_bytes, copy_in_parallel};
use super::heap_growth::grow_heap;
use super::{ArenaBytes, Fallible, ReadCursor, Row};
use crate::layout::DeviceLayout;

impl ArenaBytes {
    /// How many elements of `pool` come, with all that they hold, to about [`GRAIN_BYTES`].
    #[inline]
    fn grain(&self, pool: usize) -> usize {
        if self.len() < 2 * GRAIN_BYTES {
            return usize::MAX;
        }
        self.grains.get_or_init(|| self.all_grains())[pool]
    }

    fn all_grains(&self) -> Vec<usize> {
        let pools = &self.schema.pools;
        let mut with_descendants: Vec<usize> =
            self.extents.iter().map(|extent| extent.bytes).collect();
        for pool in (1..pools.len()).rev() {
            with_descendants[pools[pool].owner] += with_descendants[pool];
        }
        (0..pools.len())
            .map(|pool| {
                let count: usize = (self.extents[pool].bytes / pools[pool].stride).max(1);
                GRAIN_BYTES.div_ceil((with_descendants[pool] / count).max(1))
            })
            .collect()
    }

    /// Runs `read`, which makes values of `T`, on a stack that has room for them.
    #[inline(always)]
    pub(crate) fn reading<T: DeviceLayout, R>(&self, read: impl FnOnce() -> R) -> R {
        // With an adapter, the value that is laid out can be the larger of the two.
        let bytes: usize =
            const { if T::SHAPE.size > size_of::<T>() { T::SHAPE.size } else { size_of::<T>() } };
        self.schema.descend_holding(bytes, read)
    }
}

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn element<T: DeviceLayout>(self, index: usize) -> ReadCursor<'a> {
        self.first.after(index * T::SHAPE.stride())
    }

    /// The value of an element, if that was read ahead as the top of a subtree.
    #[inline(always)]
    pub(crate) fn read_ahead<T: DeviceLayout>(self, index: usize) -> Option<Box<T>> {
        if T::SHAPE.child_pools == 0 {
            return None;
        }
        self.first.arena.subtrees.take(self.element::<T>(index).offset)
    }

    #[inline(always)]
    fn value<T: DeviceLayout>(self, index: usize) -> Fallible<T> {
        match self.read_ahead(index) {
            Some(value) => Ok(*value),
            None => T::layout_read(self.element::<T>(index)),
        }
    }

    #[inline]
    pub(crate) fn read<T: DeviceLayout>(self) -> Fallible<Vec<T>> {
        let mut elements: Vec<T> = Vec::with_capacity(self.len);
        self.read_into(&mut elements)?;
        Ok(elements)
    }

    /// Makes `elements` equal to the row, reusing it and the rows of the elements that it has.
    #[inline]
    pub(crate) fn read_into<T: DeviceLayout>(self, elements: &mut Vec<T>) -> Fallible<()> {
        if T::SHAPE.plain && T::SHAPE.size > 0 {
            self.copy_into(elements);
            return Ok(());
        }
        elements.truncate(self.len);
        if self.len == 0 {
            return Ok(());
        }
        let (arena, grain) = (self.first.arena, self.first.arena.grain(self.pool));
        if self.len > grain {
            return arena.schema.descend_in_parallel(|| self.read_in_parallel(elements, grain));
        }
        arena.reading::<T, _>(|| {
            self.reread(0, elements)?;
            elements.reserve(self.len - elements.len());
            for index in elements.len()..self.len {
                elements.push(self.value(index)?);
            }
            Ok(())
        })
    }

    fn reread<T: DeviceLayout>(self, start: usize, elements: &mut [T]) -> Fallible<()> {
        (elements.iter_mut().zip(start..))
            .try_for_each(|(element, index)| element.layout_read_into(self.element::<T>(index)))
    }

    #[inline]
    fn copy_into<T: DeviceLayout>(self, elements: &mut Vec<T>) {
        let from: &[u8] =
            self.first.arena.bytes(self.first.offset, self.len.saturating_mul(size_of::<T>()));
        elements.clear();
        elements.reserve(self.len);
        // SAFETY: the vector has room for `from.len()` bytes, and any bytes are valid for a plain
        // type, whose stride is its size.
        unsafe {
            let to: &mut [MaybeUninit<u8>] =
                std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), from.len());
            if from.len() < 8 * GRAIN_BYTES {
                copy_bytes(from, to);
            } else {
                self.first.arena.schema.descend_in_parallel(|| copy_in_parallel(from, to));
            }
            elements.set_len(self.len);
        }
    }

    #[inline(never)]
    fn read_in_parallel<T: DeviceLayout>(
        self,
        elements: &mut Vec<T>,
        grain: usize,
    ) -> Fallible<()> {
        let (arena, old_len) = (self.first.arena, elements.len());
        let parts: Vec<Mutex<&mut [T]>> = elements.chunks_mut(grain).map(Mutex::new).collect();
        in_parallel(parts.len(), &|part| {
            arena.reading::<T, _>(|| self.reread(part * grain, &mut own(&parts[part])))
        })?;
        drop(parts);

        elements.reserve(self.len - old_len);
        let room = elements.spare_capacity_mut()[..self.len - old_len].chunks_mut(grain);
        let parts: Vec<Mutex<Filled<'_, T>>> =
            room.map(|room| Mutex::new(Filled { room, len: 0 })).collect();
        in_parallel(parts.len(), &|part| {
            arena.reading::<T, _>(|| self.fill(old_len + part * grain, &mut own(&parts[part])))
        })?;
        parts.into_iter().for_each(std::mem::forget);
        // SAFETY: every part was filled, and has given up its elements.
        unsafe { elements.set_len(self.len) };
        Ok(())
    }

    fn fill<T: DeviceLayout>(self, start: usize, part: &mut Filled<'_, T>) -> Fallible<()> {
        // A local count keeps threads off the cache line that neighbouring parts share.
        let mut filled = Filled { room: std::mem::take(&mut part.room), len: 0 };
        let quarter: usize = filled.room.len().div_ceil(4);
        while filled.len < filled.room.len() {
            if T::SHAPE.child_pools > 0 && filled.len.is_multiple_of(quarter) {
                grow_heap();
            }
            filled.room[filled.len].write(self.value(start + filled.len)?);
            filled.len += 1;
        }
        *part = filled;
        Ok(())
    }
}

/// It is not generic, since rayon's code for each element type would slow a user's build.
fn in_parallel(parts: usize, read: &(dyn Fn(usize) -> Fallible<()> + Sync)) -> Fallible<()> {
    (0..parts).into_par_iter().try_for_each(read)
}

/// Each part is locked once, by its own task.
fn own<T>(part: &Mutex<T>) -> MutexGuard<'_, T> {
    part.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Owns the first `len` of `room`, so that an error or a panic elsewhere leaks none of them.
struct Filled<'s, T> {
    room: &'s mut [MaybeUninit<T>],
    len: usize,
}

impl<T> Drop for Filled<'_, T> {
    fn drop(&mut self) {
        for element in &mut self.room[..self.len] {
            // SAFETY: `len` counts the elements that were written.
            unsafe { element.assume_init_drop() };
        }
    }
}
