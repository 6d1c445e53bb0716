//! What a row operation does, and the room that its result needs.

use crate::gpu::scan::Level;
use crate::schema::Scalar;

/// Kernels count rows and elements in 32 bits, and add two such counts or take one from another.
pub(crate) const MOST_ITEMS: u64 = i32::MAX as u64;

/// Some rows, and where in each of their elements the operation looks.
#[derive(Clone, Debug)]
pub(crate) struct RowInput<'a> {
    pub level: Level<'a>,
    pub offset: usize,
    /// Their elements in all, if the rows are known to lie end to end whenever the work runs.
    pub flat_len: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reduction {
    Sum,
    Mean,
    /// The number that sorts first. An empty row gives the bits `empty`.
    First {
        descends: bool,
        empty: u128,
    },
    PlaceOfFirst {
        descends: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum RowWork {
    Count,
    Reduce(Reduction),
    RunningSum,
    Softmax,
    /// The first `most` of each row, as elements or else as places.
    Sort {
        descends: bool,
        most: usize,
        gives_places: bool,
    },
    /// The elements whose keys lie between these two, or are one of them.
    Filter([u128; 2]),
    /// The other input has a byte for each element.
    Mask,
    /// The other input is one row of 32-bit row numbers.
    Take,
    /// The source is one row, whose numbers say which of so many rows each element goes to.
    Group(usize),
    Pad {
        width: usize,
        fill: u128,
    },
    /// The other input is one row, with so many values for each row.
    Unpad(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct RowOperation<'a> {
    pub work: RowWork,
    /// What lies at the source's offset, if the work reads it.
    pub number: Option<Scalar>,
    pub source: RowInput<'a>,
    pub other: Option<RowInput<'a>>,
}

impl RowOperation<'_> {
    /// The most items of the result's own row, and the most elements in those if they are rows.
    /// Rows that are taken can have any number, so they need no room to start with.
    pub fn capacities(&self) -> (u64, Option<u64>) {
        let (rows, elements): (u64, u64) = self.source.level.most();
        let cut_to = |most: usize| Some(elements.min(rows.saturating_mul(most as u64)));
        match self.work {
            RowWork::Count | RowWork::Reduce(_) => (rows, None),
            RowWork::Pad { width, .. } => (rows.saturating_mul(width as u64), None),
            RowWork::Sort { most, .. } | RowWork::Unpad(most) => (rows, cut_to(most)),
            RowWork::Take => (self.other.as_ref().map_or(0, |other| other.level.most().1), Some(0)),
            RowWork::Group(groups) => (groups as u64, Some(elements)),
            RowWork::RunningSum | RowWork::Softmax | RowWork::Filter(_) | RowWork::Mask => {
                (rows, Some(elements))
            }
        }
    }

    /// The rows whose elements the result holds, if it holds no new numbers.
    pub fn moved(&self) -> Option<&Level<'_>> {
        match self.work {
            RowWork::Sort { gives_places: false, .. }
            | RowWork::Filter(_)
            | RowWork::Mask
            | RowWork::Take
            | RowWork::Group(_) => Some(&self.source.level),
            RowWork::Unpad(_) => self.other.as_ref().map(|other| &other.level),
            _ => None,
        }
    }

    /// The size of each value of the result.
    pub(super) fn value_bytes(&self) -> u64 {
        let number: Scalar = self.number.unwrap_or(Scalar::U32);
        let is_single: bool = matches!(number, Scalar::F16 | Scalar::Bf16 | Scalar::F32);
        let bytes: usize = match self.work {
            RowWork::Reduce(Reduction::Sum) | RowWork::RunningSum => number.size().max(4),
            RowWork::Reduce(Reduction::Mean) => 8 >> usize::from(is_single),
            RowWork::Reduce(Reduction::First { .. }) | RowWork::Softmax | RowWork::Pad { .. } => {
                number.size()
            }
            _ => size_of::<u32>(),
        };
        self.moved().map_or(bytes as u64, |level| level.param.form.stride)
    }
}
