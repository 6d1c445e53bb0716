//! Pools as cudarc's device buffers.

use crate::arena::{Arena, Lent, RawArena, Writes};
use crate::error::Result;
use crate::launch::{PoolBuffer, PoolBufferMut};
use crate::layout::DeviceLayout;
use crate::layout::path::Path;
use crate::memory::{GpuMemory, Stream};
use crate::schema::Step;

/// Where some elements start in their arena, and how many they are.
type Elements = (usize, usize);

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// The elements of the pool at `path` in place, for work on `stream` that only reads: the values
    /// of a CSR array, whose [`offsets_on`](Self::offsets_on) give its rows.
    ///
    /// It waits only [to learn the pool's length](crate::flat#when-a-pool-is-flat) after a launch
    /// that could change rows. After [`rebuild_grouped`](Self::rebuild_grouped) it knows that length, and
    /// so does not report a bad key.
    ///
    /// # Errors
    /// Those of [a flat pool](crate::flat#errors) and of [`ptr_on`](Self::ptr_on), or the elements
    /// are not plain: of the same bytes as in Rust, and valid whatever those hold.
    pub fn pool_on<'a, E: DeviceLayout>(
        &'a self,
        path: Path<T::Element, impl DeviceLayout<Element = E>>,
        stream: &'a impl Stream,
    ) -> Result<PoolBuffer<'a, E>> {
        let elements: Elements = self.raw.elements::<E>(path.steps)?;
        Ok(PoolBuffer::new(&self.lend_on(stream)?, elements))
    }

    /// Like [`pool_on`](Self::pool_on), for work that writes the elements.
    ///
    /// # Errors
    /// As for [`pool_on`](Self::pool_on).
    pub fn pool_on_mut<'a, E: DeviceLayout>(
        &'a mut self,
        path: Path<T::Element, impl DeviceLayout<Element = E>>,
        stream: &'a impl Stream,
    ) -> Result<PoolBufferMut<'a, E>> {
        let elements: Elements = self.raw.elements::<E>(path.steps)?;
        Ok(PoolBuffer::new(&self.lend_mut_on(stream, Writes::Values)?, elements).into_mut())
    }

    /// Two pools at once, each as from [`pool_on_mut`](Self::pool_on_mut), for a call that reads one
    /// and writes the other.
    ///
    /// # Errors
    /// As for [`pool_on`](Self::pool_on), or both paths lead to the same pool.
    pub fn pool_pair_on_mut<'a, A: DeviceLayout, B: DeviceLayout>(
        &'a mut self,
        first: Path<T::Element, impl DeviceLayout<Element = A>>,
        second: Path<T::Element, impl DeviceLayout<Element = B>>,
        stream: &'a impl Stream,
    ) -> Result<(PoolBufferMut<'a, A>, PoolBufferMut<'a, B>)> {
        if self.raw.pool_at(first.steps)? == self.raw.pool_at(second.steps)? {
            return Err(self.raw.wrong_path(second.steps, "one pool cannot be lent twice"));
        }
        let (first, second) =
            (self.raw.elements::<A>(first.steps)?, self.raw.elements::<B>(second.steps)?);
        let arena: Lent<'a> = self.lend_mut_on(stream, Writes::Values)?;
        Ok((PoolBuffer::new(&arena, first).into_mut(), PoolBuffer::new(&arena, second).into_mut()))
    }

    /// The bytes of any pool as they lie, with their padding and spare capacity, for work on `stream`
    /// that only reads. It does not wait.
    ///
    /// # Errors
    /// Those of [`ptr_on`](Self::ptr_on), or the path leads to no pool.
    pub fn pool_bytes_on<'a, F>(
        &'a self,
        path: Path<T::Element, F>,
        stream: &'a impl Stream,
    ) -> Result<PoolBuffer<'a, u8>> {
        let bytes: Elements = self.raw.bytes_of(self.raw.pool_at(path.steps)?)?;
        Ok(PoolBuffer::new(&self.lend_on(stream)?, bytes))
    }

    /// Like [`pool_bytes_on`](Self::pool_bytes_on), for work that writes. What it writes is checked
    /// before the host reads it.
    ///
    /// # Errors
    /// As for [`pool_bytes_on`](Self::pool_bytes_on), or the elements hold rows.
    pub fn pool_bytes_on_mut<'a, F>(
        &'a mut self,
        path: Path<T::Element, F>,
        stream: &'a impl Stream,
    ) -> Result<PoolBufferMut<'a, u8>> {
        let pool: usize = self.raw.pool_at(path.steps)?;
        if self.plan()?.schema.pools[pool].child_pools > 0 {
            let reason: &str = "this holds descriptors, which only a kernel may write";
            return Err(self.raw.wrong_path(path.steps, reason));
        }
        let elements: Elements = self.raw.bytes_of(pool)?;
        Ok(PoolBuffer::new(&self.lend_mut_on(stream, Writes::Values)?, elements).into_mut())
    }

    /// All [`size_bytes`](Self::size_bytes) of the arena, to send with its
    /// [`manifest`](Self::manifest) from `stream`. It does not wait.
    ///
    /// # Errors
    /// As for [`ptr_on`](Self::ptr_on).
    pub fn bytes_on<'a>(&'a self, stream: &'a impl Stream) -> Result<PoolBuffer<'a, u8>> {
        Ok(PoolBuffer::new(&self.lend_on(stream)?, (0, self.size_bytes())))
    }
}

impl RawArena {
    fn bytes_of(&self, pool: usize) -> Result<Elements> {
        self.plan().map(|plan| (plan.extents[pool].offset, plan.extents[pool].bytes))
    }

    fn elements<E: DeviceLayout>(&self, steps: &[Step]) -> Result<Elements> {
        let pool: usize = self.pool_of::<E>(steps)?;
        if !E::SHAPE.plain {
            let reason: &str =
                "its elements are not plain numbers or dense structs of them; take its bytes";
            return Err(self.wrong_path(steps, reason));
        }
        let len: usize = self.unchecked_flat_len(pool).map_or_else(|| self.flat_len(pool), Ok)?;
        Ok((self.bytes_of(pool)?.0, len))
    }
}
