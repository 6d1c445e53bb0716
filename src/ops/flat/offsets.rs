//! A pool's CSR offsets, on the host or on the GPU.

use cudarc::driver::{CudaSlice, DeviceRepr};

use super::rows::Descriptors;
use crate::arena::{Arena, RawArena};
use crate::error::{Error, Result};
use crate::gpu::Scope;
use crate::layout::DeviceLayout;
use crate::layout::path::Path;
use crate::memory::{Block, Current, GpuMemory, Memory, Stream};
use crate::sources::columns::Length;

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Where each row of the pool at `path` starts, and then where the last ends. It waits for the
    /// arena's launches.
    ///
    /// There is a row for each element of the pool above, or for each item if the field is an array.
    /// `None` and other variants count as empty rows.
    ///
    /// # Errors
    /// [`NotFlat`](Error::NotFlat) or the others of [a flat pool](crate::flat#errors), or
    /// [`Lengths`](Error::Lengths) if `O` cannot hold the last offset.
    pub fn offsets<O: Length>(&self, path: Path<T::Element, impl Sized>) -> Result<Vec<O>> {
        self.raw.offsets(self.raw.pool_at(path.steps)?)
    }
}

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// The same [`offsets`](Self::offsets) in a new device buffer of `stream`. It waits for the
    /// arena's launches and for `stream`, so keep the buffer for as long as the rows stay the same.
    ///
    /// # Errors
    /// As for [`offsets`](Self::offsets), or the stream is of another context.
    pub fn offsets_on<O: Length + DeviceRepr>(
        &self,
        path: Path<T::Element, impl Sized>,
        stream: &impl Stream,
    ) -> Result<CudaSlice<O>> {
        let (pool, stream) = (self.raw.pool_at(path.steps)?, stream.__cudarc());
        let scope: Scope<'_> = Scope::on(self.raw.heap(), stream)?;
        scope.refuse_capture("making offsets")?;
        let descriptors: Descriptors<'_> = self.raw.descriptors(pool)?;
        // cudarc's calls leave their context current.
        let _current = Current::enter(stream.context())?;
        let (mut offsets, found) = scope.new_buffer::<O, _>(descriptors.rows() + 1, |offsets| {
            match descriptors.is_for_gpu()? {
                true => descriptors.on_gpu(scope, Some((offsets, size_of::<O>()))),
                false => Ok(None),
            }
        })?;
        match found {
            Some(len) => self.raw.narrow::<O>(pool, len).map(drop)?,
            None => {
                let made: Vec<O> = self.raw.offsets_by_host(pool, &descriptors)?;
                stream.memcpy_htod(&made, &mut offsets)?;
                stream.synchronize()?;
            }
        }
        Ok(offsets)
    }
}

impl RawArena {
    pub(super) fn offsets<O: Length>(&self, pool: usize) -> Result<Vec<O>> {
        let descriptors: Descriptors<'_> = self.descriptors(pool)?;
        match self.offsets_by_gpu::<O>(pool, &descriptors)? {
            Some(block) => block.read_all(),
            None => self.offsets_by_host(pool, &descriptors),
        }
    }

    /// The same in a block of the arena's memory.
    #[cfg(feature = "dlpack")]
    pub(in crate::ops) fn offsets_in_block<O: Length>(&self, pool: usize) -> Result<Block> {
        let descriptors: Descriptors<'_> = self.descriptors(pool)?;
        if let Some(block) = self.offsets_by_gpu::<O>(pool, &descriptors)? {
            return Ok(block);
        }
        let offsets: Vec<O> = self.offsets_by_host(pool, &descriptors)?;
        let mut block: Block = Block::new(self.heap(), size_of_val(&offsets[..]))?;
        block.write(0, bytemuck::cast_slice(&offsets)).map(|()| block)
    }

    /// `None` if they are the host's to find.
    fn offsets_by_gpu<O: Length>(
        &self,
        pool: usize,
        descriptors: &Descriptors<'_>,
    ) -> Result<Option<Block>> {
        if descriptors.is_for_gpu()?
            && let Some(mut block) = self.spare_block((descriptors.rows() + 1) * size_of::<O>())?
        {
            let scope: Scope<'_> = Scope::of(self.heap())?;
            let found: Option<usize> = descriptors
                .on_gpu(scope, Some((&scope.lend_mut(&mut block)?.0, size_of::<O>())))?;
            if let Some(len) = found {
                return self.narrow::<O>(pool, len).map(|_| Some(block));
            }
        }
        Ok(None)
    }

    fn offsets_by_host<O: Length>(
        &self,
        pool: usize,
        descriptors: &Descriptors<'_>,
    ) -> Result<Vec<O>> {
        let mut offsets: Vec<O> = Vec::with_capacity(descriptors.rows() + 1);
        offsets.push(O::zeroed());
        let len: usize = descriptors.on_host(|end| offsets.extend(O::try_from(end).ok()))?;
        self.narrow::<O>(pool, descriptors.note(len)?).map(|_| offsets)
    }

    fn narrow<O: Length>(&self, pool: usize, len: usize) -> Result<O> {
        let path: &str = &self.plan()?.schema.pools[pool].path;
        O::try_from(len).map_err(|_| Error::Lengths {
            path: path.to_owned(),
            reason: format!(
                "`{}` offsets cannot count its {len} elements",
                std::any::type_name::<O>()
            ),
        })
    }
}
