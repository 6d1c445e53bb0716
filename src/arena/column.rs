//! Moves one field of many elements between an arena and the host, and no other byte.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use rayon::prelude::*;

use super::known::Writes;
use super::raw::{RawArena, extend_by};
use crate::error::{ErrorKind, Result};
use crate::gpu::{Column, Scope, Span};
use crate::layout::DeviceLayout;
use crate::layout::pass::copy_bytes;
use crate::memory::{Block, Heap};

/// Fewer bytes than this are quicker to download than to launch a kernel on.
pub(crate) const WORTH_A_KERNEL_BYTES: usize = 64 << 10;
/// Elements that are worth a task of their own.
const GRAIN: usize = 32 << 10;

impl RawArena {
    /// Waits for all work, and adds the column's bytes to `values`. Any bytes must be a valid `E`.
    pub fn read_column<E: DeviceLayout>(&self, column: Column, values: &mut Vec<E>) -> Result<()> {
        let count: usize = column.bytes().checked_div(size_of::<E>()).unwrap_or(column.count);
        assert!(E::SHAPE.plain && count * size_of::<E>() == column.bytes());
        // SAFETY: `gather` fills all that it is given, and any bytes are valid for a plain type.
        unsafe { extend_by(values, count, |bytes| self.gather(column, bytes)) }
    }

    fn gather(&self, column: Column, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (start, Column { stride, width, .. }) = (self.start_of(column)?, column);
        if column.is_contiguous() {
            return self.block.read(start, to);
        }
        if self.is_host_visible() {
            let snapshot = self.unchecked_snapshot()?;
            let from: &[u8] = snapshot.bytes().bytes(column.offset, column.end() - column.offset);
            let pairs = from.par_chunks(stride).zip(to.par_chunks_mut(width)).with_min_len(GRAIN);
            pairs.for_each(|(from, to)| copy_bytes(&from[..width], to));
            return Ok(());
        }
        let scope: Scope<'_> = Scope::of(self.heap())?;
        let Some(mut packed) = self.packing(column)? else {
            scope.refuse_capture("a copy of a field")?;
            return scope.download_column(self.lend_to_copy(scope)?.bytes(), column, to);
        };
        scope.copy_column(
            (self.lend_to_copy(scope)?.bytes(), column),
            (&scope.lend_mut(&mut packed)?.0, column.packed()),
        )?;
        packed.read(0, to)
    }

    /// Stores `from`, which holds valid values, in a column that holds no descriptor, after all work
    /// on the arena.
    pub fn write_column(&mut self, column: Column, from: &[u8]) -> Result<()> {
        assert_eq!(from.len(), column.bytes());
        let is_in_root: bool = column.offset < self.plan()?.extents[0].bytes;
        self.declare(if is_in_root { Writes::RootValues } else { Writes::Values });
        self.doubt_keys();
        self.scatter(column, from).inspect_err(|_| self.distrust())
    }

    fn scatter(&mut self, column: Column, from: &[u8]) -> Result<()> {
        let (start, Column { stride, width, .. }) = (self.start_of(column)?, column);
        if column.is_contiguous() {
            return self.block.write(start, from);
        }
        if self.is_host_visible() {
            return self.block.overwrite(start..start + column.end() - column.offset, |to| {
                let pairs =
                    from.par_chunks(width).zip(to.par_chunks_mut(stride)).with_min_len(GRAIN);
                pairs.for_each(|(from, to)| copy_bytes(from, &mut to[..width]));
                Ok(())
            });
        }
        let heap: std::sync::Arc<Heap> = self.heap().clone();
        let scope: Scope<'_> = Scope::of(&heap)?;
        let Some(mut packed) = self.packing(column)? else {
            scope.refuse_capture("a copy of a field")?;
            return scope.upload_column(
                from,
                self.lend_mut(scope, Writes::Values)?.pools.bytes(),
                column,
            );
        };
        packed.write(0, from)?;
        let from: Span<'_> = scope.lend(&packed)?;
        scope.copy_column(
            (&from, column.packed()),
            (self.lend_mut(scope, Writes::Values)?.pools.bytes(), column),
        )
    }

    /// The column's offset in the block, given that it lies in the arena.
    fn start_of(&self, column: Column) -> Result<usize> {
        let contents = self.contents()?;
        assert!(
            column.width <= column.stride
                && (column.bytes() == 0 || column.end() <= contents.plan.size_bytes())
        );
        Ok(if column.bytes() == 0 { 0 } else { contents.shift + column.offset })
    }

    /// The copy engine moves narrow rows slowly, so a kernel packs them into a block of their own.
    fn packing(&self, column: Column) -> Result<Option<Block>> {
        let is_large: bool = column.end() - column.offset >= WORTH_A_KERNEL_BYTES;
        match is_large && Scope::of(self.heap())?.can_copy_columns()? {
            true => self.spare_block(column.bytes()),
            false => Ok(None),
        }
    }

    /// Device memory beside the arena's, unless there is none to spare.
    pub fn spare_block(&self, bytes: usize) -> Result<Option<Block>> {
        match Block::new(self.heap(), bytes) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            Ok(block) => block.fence_allocation().map(|()| Some(block)),
            Err(error) => Err(error),
        }
    }
}

impl Block {
    /// Waits for all work, and gives the whole of a block of device memory.
    pub fn read_all<P: Pod>(&self) -> Result<Vec<P>> {
        assert!(self.host().is_none());
        let mut values: Vec<P> = Vec::new();
        // SAFETY: `read` fills all that it is given, and any bytes are a `P`.
        unsafe {
            extend_by(&mut values, self.len() / size_of::<P>(), |bytes| self.read(0, bytes))
        }?;
        Ok(values)
    }
}
