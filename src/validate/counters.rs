//! The counters in which kernels report that a pool was too small. See `allocate.cuh`.

use crate::build::{COUNTER_BYTES, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::{Pool, Role};

/// Where a pool's errors start in its counters. Before them are the bytes that kernels have taken.
pub(crate) const ERRORS_OFFSET: usize = 8;
/// Where the host marks a pool's errors as reported, which lets new rows clear them.
pub(crate) const REPORTED_OFFSET: usize = 60;
/// A bit of the same word as a [`RowFault`].
const COLLECTED_UNEVENLY: usize = 128;

/// What a row operation found wrong, as a bit of its result's counters. See `rows/job.cu`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RowFault {
    FailedInput = 2,
    Index = 4,
    Key = 8,
    Mask = 16,
    Dense = 32,
    BrokenRows = 64,
}

impl RowFault {
    /// Causes come before what they may lead to.
    const ALL: [Self; 6] =
        [Self::FailedInput, Self::BrokenRows, Self::Index, Self::Key, Self::Mask, Self::Dense];

    /// The error, where `position` is that of the first index, key or row at fault.
    pub fn at(self, position: usize) -> Error {
        use ErrorKind::{InvalidData, InvalidInput, NoSuchPlace};
        let (kind, reason): (ErrorKind, String) = match self {
            Self::FailedInput => (
                InvalidData,
                "this result was made from an arena that has an error; check that one".to_owned(),
            ),
            Self::BrokenRows => (
                InvalidData,
                "this result was made from rows that overlap, or lie outside their pool".to_owned(),
            ),
            Self::Index => (
                NoSuchPlace,
                format!("`take_rows` was given an index past the last row, at position {position}"),
            ),
            Self::Key => {
                (NoSuchPlace, format!("`group` has no row for the key of element {position}"))
            }
            Self::Mask => (
                InvalidInput,
                format!("the mask has another shape than the rows, at row {position}"),
            ),
            Self::Dense => (
                InvalidInput,
                "the dense matrix does not have `width` values for each row".to_owned(),
            ),
        };
        Error::refused(kind, reason)
    }
}

/// The bytes of `pool` that the host and kernels have taken, from the counters of all pools, if there are any.
pub(crate) fn bytes_taken(plan: &Plan, pool: usize, counters: &[u8]) -> usize {
    let grown: Option<&[u8; 8]> =
        counters.get(pool * COUNTER_BYTES..).and_then(<[u8]>::first_chunk);
    let extent = plan.extents[pool];
    extent
        .written
        .wrapping_add(grown.map_or(0, |word| usize::from_le_bytes(*word)))
        .min(extent.bytes)
}

/// The bytes that a pool should have had, by its counters, or 0 if it had enough.
pub(crate) fn bytes_needed(counters: &[u8]) -> usize {
    bytemuck::pod_read_unaligned(&counters[ERRORS_OFFSET..][..8])
}

/// The first error in `counters`, which is the arena from `plan.counters` on. Outer pools come first.
///
/// `reported` has the pools whose errors were returned before, and gains those that have one now.
/// An error about rows that have since been replaced is returned only once.
pub(crate) fn check_counters(
    plan: &Plan,
    counters: &[u8],
    reported: &mut Vec<usize>,
) -> Result<()> {
    let mut outcome: Result<()> = Ok(());
    for (pool, bytes) in counters.chunks_exact(COUNTER_BYTES).enumerate() {
        let Some(error) = error_of(plan, pool, bytes) else { continue };
        let [is_marked, is_replaced]: [u16; 2] =
            bytemuck::pod_read_unaligned(&bytes[REPORTED_OFFSET..]);
        let is_news: bool = is_marked == 0 && !reported.contains(&pool);
        reported.extend(is_news.then_some(pool));
        if is_news || is_replaced == 0 {
            outcome = outcome.and(Err(error));
        }
    }
    outcome
}

fn error_of(plan: &Plan, index: usize, counters: &[u8]) -> Option<Error> {
    let pool: &Pool = &plan.schema.pools[index];
    let Role::Rows { form, .. } = pool.role else { return None };
    let [_, needed, too_long, refused, fullest, rows, lengths, flags]: [usize; 8] =
        bytemuck::pod_read_unaligned(counters);
    let path = || pool.path.clone();
    Some(if let Some(fault) = RowFault::ALL.iter().find(|&&fault| flags & fault as usize != 0) {
        fault.at(fullest)
    } else if flags & COLLECTED_UNEVENLY != 0 {
        let reason: &str = "`collect` was given another number of elements when it asked again";
        Error::Lengths { path: path(), reason: reason.to_owned() }
    } else if flags as u32 != 0 {
        let reason: String = "the lengths came from rows that a kernel had broken".to_owned();
        Error::Lengths { path: path(), reason }
    } else if rows != lengths {
        Error::Lengths {
            path: path(),
            reason: format!("{lengths} lengths are given for {rows} rows"),
        }
    } else if too_long != 0 {
        Error::RowTooLong { path: path(), len: too_long, limit: form.max_len() }
    } else if needed != 0 {
        let capacity: usize = plan.extents[index].bytes / pool.stride;
        Error::Capacity { path: path(), needed: needed.div_ceil(pool.stride), capacity }
    } else if refused != 0 {
        Error::RowFull { path: path(), row: fullest & 0xFFFF_FFFF, needed: fullest >> 32, refused }
    } else {
        return None;
    })
}
