//! The parameter of a row operation's kernels, checked against the memory that it names.

use super::work::{MOST_ITEMS, Reduction, RowInput, RowOperation, RowWork};
use crate::error::Result;
use crate::gpu::params::{self, NONE, RowJob};
use crate::gpu::pools::Pools;
use crate::schema::Scalar;

// As in `job.cu`.
const MASK_ROWS: u64 = 1;
const ROW_INDICES: u64 = 2;
pub(super) const DENSE_VALUES: u64 = 3;
const KEYS_INSIDE: u64 = 4;
pub(super) const KEYS_APART: u64 = 5;

/// The part of the parameter that names `result`: a `Vec` with room for `rows` items, which are `Vec`s
/// if there is room for `elements` too.
pub(super) fn job_for(result: &Pools<'_>, rows: u64, elements: Option<u64>) -> Result<RowJob> {
    let mut job = RowJob {
        root: result.bytes.address,
        rows: result.room_to_lay_out(1)?,
        most: NONE,
        per_row: 1,
        flat_total: NONE,
        ..Default::default()
    };
    assert!(result.form(1)?.is_slice() && result.plan.extents[0].bytes == 16);
    assert!(rows <= result.capacity(1).min(MOST_ITEMS));
    if let Some(elements) = elements {
        job.elements = result.room_to_lay_out(2)?;
        assert!(result.form(2)?.is_slice() && job.rows.stride == 16);
        assert!((elements..=MOST_ITEMS).contains(&result.capacity(2)));
    }
    Ok(job)
}

impl RowInput<'_> {
    /// For work that reads `bytes` at the offset in each element, if that is not 0.
    fn param(&self, result: &Pools<'_>, bytes: usize) -> params::RowInput {
        let (level, offset) = (self.level.param, self.offset as u64);
        let (pools, (rows, elements)) = (&self.level.pools, self.level.most());
        assert!(result.scope.can_use(&pools.scope) && rows.max(elements) <= MOST_ITEMS);
        assert!(self.level.picks.is_none() && self.level.later_pools.is_empty());
        let misalignment: u64 = offset | level.form.stride | (level.form.align_mask + 1);
        let is_inside: bool = offset + bytes as u64 <= level.form.stride;
        assert!(bytes == 0 || is_inside && misalignment.is_multiple_of(bytes as u64));
        let counters: u64 = pools.plan.counters.map_or(0, |at| pools.bytes.address + at as u64);
        params::RowInput { level, offset, counters, pools: pools.plan.extents.len() as u64 }
    }
}

impl RowOperation<'_> {
    /// The result's elements, if its rows can start where the source's do.
    fn flat_total(&self) -> Option<u64> {
        let keeps_lengths: bool = matches!(
            self.work,
            RowWork::RunningSum | RowWork::Softmax | RowWork::Sort { most: usize::MAX, .. }
        );
        let total: u64 = self.source.flat_len.filter(|_| keeps_lengths)? as u64;
        (self.source.level.param.table == 0 && total <= self.source.level.most().1).then_some(total)
    }

    /// All of the parameter but its temporaries. `result` is a `Vec`, or a `Vec` of `Vec`s, with
    /// the [capacities](Self::capacities) that the work needs.
    pub(super) fn job(&self, result: &Pools<'_>) -> Result<RowJob> {
        let (rows, elements): (u64, Option<u64>) = self.capacities();
        let mut job = RowJob {
            source: self.source.param(result, self.number.map_or(0, Scalar::size)),
            flat_total: self.flat_total().unwrap_or(NONE),
            ..job_for(result, rows, elements)?
        };
        assert_eq!(elements.map_or(job.rows, |_| job.elements).stride, self.value_bytes());
        if let Some(moved) = self.moved() {
            let align: u64 = (moved.param.form.align_mask + 1) | moved.param.form.stride | 16;
            job.word = 1 << align.trailing_zeros();
        }
        let other = |bytes: usize| self.other.as_ref().expect("it has one").param(result, bytes);
        let bounds = |low: u128, high: u128| -> [u64; 4] { bytemuck::cast([low, high]) };
        match self.work {
            RowWork::Count | RowWork::Reduce(Reduction::Sum | Reduction::Mean) => {}
            RowWork::RunningSum | RowWork::Softmax => {}
            RowWork::Reduce(Reduction::First { descends, empty }) => {
                (job.descends, job.bounds) = (descends.into(), bounds(empty, 0))
            }
            RowWork::Reduce(Reduction::PlaceOfFirst { descends }) => job.descends = descends.into(),
            RowWork::Sort { descends, most, .. } => {
                (job.descends, job.most) = (descends.into(), most as u64)
            }
            RowWork::Filter([low, high]) => job.bounds = bounds(low, high),
            RowWork::Mask => (job.other, job.other_role) = (other(1), MASK_ROWS),
            RowWork::Take => {
                (job.other, job.other_role) = (other(4), ROW_INDICES);
                assert_eq!(job.other.level.form.stride, 4);
            }
            RowWork::Group(groups) => (job.most, job.other_role) = (groups as u64, KEYS_INSIDE),
            RowWork::Pad { width, fill } => {
                assert!(width as u64 <= MOST_ITEMS);
                (job.per_row, job.bounds) = (width as u64, bounds(fill, 0));
            }
            RowWork::Unpad(width) => {
                assert!(width as u64 <= MOST_ITEMS);
                (job.other, job.other_role, job.most) = (other(0), DENSE_VALUES, width as u64);
            }
        }
        Ok(job)
    }
}
