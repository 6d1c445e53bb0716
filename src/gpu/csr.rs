//! Makes descriptors from CSR offsets that are on the GPU.

use std::fmt;
use std::ops::Range;

use cudarc::driver::DevicePtr;

use super::library::Kernel;
use super::params::thread_each;
use super::pools::Pools;
use super::scope::Scope;
use super::span::Span;
use crate::error::{Error, Result};
use crate::schema::{Route, Scalar};

/// What the kernel leaves for each pool, as in `offsets.cu`.
pub(crate) type Verdict = [u64; 3];

/// A device buffer of any element type.
pub(crate) trait DeviceArray {
    fn count(&self) -> usize;
    fn lend<'s>(&'s self, scope: Scope<'s>) -> Result<Span<'s>>;
}

impl<E> DeviceArray for &dyn DevicePtr<E> {
    fn count(&self) -> usize {
        self.len()
    }

    fn lend<'s>(&'s self, scope: Scope<'s>) -> Result<Span<'s>> {
        scope.lend_buffer(*self)
    }
}

impl fmt::Debug for dyn DeviceArray + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceArray({})", self.count())
    }
}

/// The offsets of one pool's rows: one more than there are rows.
#[derive(Clone, Debug)]
pub(crate) struct Offsets<'a> {
    pub span: Span<'a>,
    pub integer: Scalar,
}

impl Scope<'_> {
    pub(crate) fn prepare_to_place_offsets(&self) -> Result<()> {
        self.load(&[Kernel::PlaceOffsets])
    }
}

impl Pools<'_> {
    /// Queues the descriptors of `pool` for every element that its owner has room for. With no
    /// `offsets` there is one, which takes the whole pool. `verdict` is zeros.
    pub fn place_offsets(
        &self,
        pool: usize,
        offsets: Option<&Offsets<'_>>,
        verdict: &Span<'_>,
    ) -> Result<()> {
        let (scope, owner) = (&self.scope, self.schema().pools[pool].owner);
        let (route, form): (Route, _) = (self.route(owner, pool)?, self.form(pool)?);
        let (rows, stride): (u64, u64) =
            (self.capacity(owner), self.schema().pools[owner].stride as u64);
        assert!(route.turns.is_empty() && !self.is_bare(pool) && self.bytes.is_writable);
        assert!(offsets.is_some() || rows == 1);
        let (address, width): (u64, u64) = offsets.map_or((0, 0), |Offsets { span, integer }| {
            (scope.readable(span, (rows as usize + 1) * integer.size()), integer.size() as u64)
        });
        assert!(matches!(width, 0 | 4 | 8));
        let (first, limit) = (self.start(owner) + route.offset as u64, self.limit(pool, offsets));
        let verdict: u64 = scope.writable(verdict, size_of::<Verdict>());
        // SAFETY: the arena is lent for writing, and has a descriptor in each of those elements. The spans
        // hold the offsets and the verdict, and no row is described that would leave the pool.
        unsafe {
            scope.launch(
                Kernel::PlaceOffsets,
                thread_each(rows),
                [&first, &stride, &rows, &form, &address, &width, &limit, &verdict],
            )
        }
    }

    /// The kernel reads offsets with no sign, so a negative one must be past this.
    fn limit(&self, pool: usize, offsets: Option<&Offsets<'_>>) -> u64 {
        let is_i32: bool = offsets.is_some_and(|offsets| offsets.integer == Scalar::I32);
        self.capacity(pool).min(if is_i32 { i32::MAX as u64 } else { u64::MAX })
    }

    /// The elements that the rows of `pool` span, or what is wrong with their offsets.
    pub fn judge_offsets(
        &self,
        pool: usize,
        offsets: Option<&Offsets<'_>>,
        [flipped_row, first, last]: Verdict,
    ) -> Result<Range<usize>> {
        if flipped_row == 0 && first <= last && last <= self.limit(pool, offsets) {
            return Ok(first as usize..last as usize);
        }
        let (row, values): (usize, i128) =
            (if flipped_row == 0 { 0 } else { !flipped_row as usize }, self.capacity(pool).into());
        let (start, end): (i128, i128) = match offsets {
            None => (0, values),
            Some(Offsets { span, integer }) => {
                let pair = row * integer.size()..span.len().min((row + 2) * integer.size());
                let bytes: Vec<u8> = self.scope.fetch(&span.part(pair))?;
                (integer.decode(&bytes), integer.decode(&bytes[bytes.len() - integer.size()..]))
            }
        };
        let path: String = self.schema().pools[pool].path.clone();
        let reason: String = if start.min(end) < 0 {
            format!("row {row} has the negative offset {}", start.min(end))
        } else if start > end {
            format!("the offsets fall from {start} to {end} at row {row}")
        } else if end > values {
            format!("{values} values are given, but the offsets run to {end} at row {row}")
        } else {
            let (len, limit) = ((end - start) as usize, self.descriptor(pool)?.0.max_len());
            return Err(Error::RowTooLong { path, len, limit });
        };
        Err(Error::Lengths { path, reason })
    }
}
