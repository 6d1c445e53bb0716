//! Lengths and offsets as users give them.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::tree::{Bounds, find_first};
use crate::schema::Scalar;

/// An integer type for lengths and offsets: `u32`, `i32`, `u64`, `i64` or `usize`. It is sealed.
pub trait Length: sealed::Integer {}

mod sealed {
    pub trait Integer: bytemuck::Pod + TryFrom<usize> + Ord + Send + Sync {
        const SIGNED: bool;
        fn widen(self) -> i128;
    }
}

macro_rules! lengths {
    ($($ty:ty),+) => {$(
        impl Length for $ty {}
        impl sealed::Integer for $ty {
            const SIGNED: bool = <$ty>::MIN != 0;

            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )+};
}
lengths!(u32, i32, u64, i64, usize);

pub(crate) fn integer_of<L: Length>() -> Scalar {
    match (size_of::<L>(), L::SIGNED) {
        (4, false) => Scalar::U32,
        (4, true) => Scalar::I32,
        (_, false) => Scalar::U64,
        (_, true) => Scalar::I64,
    }
}

/// Lengths are summed in stretches of this many.
const STRETCH: usize = 64 << 10;

enum Integers<'v> {
    Narrow(&'v [u32]),
    Wide(Cow<'v, [u64]>),
}

pub(super) struct Offsets<'v> {
    integers: Integers<'v>,
    signed: bool,
    /// They were given as lengths, so nothing may be left over.
    exact: bool,
    /// Found while summing lengths, and reported once the path is known.
    fault: Option<Fault>,
}

#[derive(Clone)]
pub(super) enum Fault {
    Wrong(String),
    /// The lengths add up to this, which no size can hold.
    Overflow(u128),
}

impl<'v> Offsets<'v> {
    pub fn from_lengths<L: Length>(lengths: &[L]) -> Self {
        let mut sums: Vec<u64> = vec![0; lengths.len() + 1];
        let fault: Option<Fault> = add_up(lengths, &mut sums[1..]).err();
        Self { fault, ..Self::from_sums(sums) }
    }

    /// `sums` rise from zero.
    pub fn from_sums(sums: Vec<u64>) -> Self {
        Self { integers: Integers::Wide(Cow::Owned(sums)), signed: false, exact: true, fault: None }
    }

    pub fn borrowed<L: Length>(offsets: &'v [L]) -> Self {
        let integers: Integers<'v> = match size_of::<L>() {
            4 => Integers::Narrow(bytemuck::cast_slice(offsets)),
            _ => Integers::Wide(Cow::Borrowed(bytemuck::cast_slice(offsets))),
        };
        let fault: Option<Fault> = (offsets.is_empty())
            .then(|| Fault::Wrong("there are no offsets; n rows need n + 1".to_owned()));
        Self { integers, signed: L::SIGNED, exact: false, fault }
    }

    pub fn rows(&self) -> Result<usize, Fault> {
        match (&self.fault, &self.integers) {
            (Some(fault), _) => Err(fault.clone()),
            (None, Integers::Narrow(all)) => Ok(all.len() - 1),
            (None, Integers::Wide(all)) => Ok(all.len() - 1),
        }
    }

    /// How many elements there must be, if no more are allowed.
    pub fn total(&self) -> Option<usize> {
        match &self.integers {
            Integers::Wide(sums) if self.exact => sums.last().map(|&total| total as usize),
            _ => None,
        }
    }

    /// Checks that the offsets of `rows`, which exist, rise from a start that is not negative.
    pub fn check(&self, rows: Range<usize>) -> Result<Bounds<'_>, Fault> {
        match (&self.integers, self.signed) {
            _ if self.exact => {}
            (Integers::Narrow(all), false) => check_rise::<u32>(all, rows)?,
            (Integers::Narrow(all), true) => check_rise::<i32>(bytemuck::cast_slice(all), rows)?,
            (Integers::Wide(all), false) => check_rise::<u64>(all, rows)?,
            (Integers::Wide(all), true) => check_rise::<i64>(bytemuck::cast_slice(all), rows)?,
        }
        Ok(match &self.integers {
            Integers::Narrow(all) => Bounds::Narrow(all),
            Integers::Wide(all) => Bounds::Wide(all),
        })
    }
}

/// Writes where each row ends.
fn add_up<L: Length>(lengths: &[L], ends: &mut [u64]) -> Result<(), Fault> {
    let is_negative = |row: &usize| lengths[*row] < L::zeroed();
    if L::SIGNED
        && let Some(row) = find_first(0..lengths.len(), |mut rows| rows.find(is_negative))
    {
        return Err(Fault::Wrong(format!("row {row} has length {}", lengths[row].widen())));
    }
    let sum = |stretch: &[L]| -> u128 { stretch.iter().map(|length| length.widen() as u128).sum() };
    let sums: Vec<u128> = match lengths.len() {
        0..=STRETCH => vec![sum(lengths)],
        _ => lengths.par_chunks(STRETCH).map(sum).collect(),
    };
    let (mut starts, mut total): (Vec<u64>, u128) = (Vec::with_capacity(sums.len()), 0);
    for sum in sums {
        starts.push(total as u64);
        total += sum;
    }
    if total > isize::MAX as u128 {
        return Err(Fault::Overflow(total));
    }
    let scan = |(stretch, ends): (usize, &mut [u64])| {
        let mut end: u64 = starts[stretch];
        for (row_end, length) in ends.iter_mut().zip(&lengths[stretch * STRETCH..]) {
            end += length.widen() as u64;
            *row_end = end;
        }
    };
    match lengths.len() {
        0..=STRETCH => scan((0, ends)),
        _ => ends.par_chunks_mut(STRETCH).enumerate().for_each(scan),
    }
    Ok(())
}

fn check_rise<L: Length>(offsets: &[L], rows: Range<usize>) -> Result<(), Fault> {
    let (first_row, first): (usize, i128) = (rows.start, offsets[rows.start].widen());
    if first < 0 {
        return Err(Fault::Wrong(format!("row {first_row} starts at {first}")));
    }
    let falls_at = |mut rows: Range<usize>| -> Option<usize> {
        // No branch in this loop, so that it vectorises.
        let pairs = offsets[rows.clone()].iter().zip(&offsets[rows.start + 1..]);
        let falls: bool = pairs.fold(false, |falls, (start, end)| falls | (end < start));
        falls.then(|| rows.find(|&row| offsets[row + 1] < offsets[row]))?
    };
    find_first(rows, falls_at).map_or(Ok(()), |row| {
        let (start, end): (i128, i128) = (offsets[row].widen(), offsets[row + 1].widen());
        Err(Fault::Wrong(format!("the offsets fall from {start} to {end} at row {row}")))
    })
}
