//! Where rows start and end, counted in elements.

use std::borrow::Cow;

use rayon::prelude::*;

/// An integer type for lengths and offsets: `u32`, `i32`, `u64`, `i64` or `usize`. It is sealed.
pub trait Length: sealed::Integer {}

mod sealed {
    pub trait Integer: bytemuck::Pod + Ord + Send + Sync {
        const SIGNED: bool;
        fn widen(self) -> i128;
        fn minus(self, other: Self) -> Self;
    }
}

macro_rules! lengths {
    ($($ty:ty),+) => {$(
        impl Length for $ty {}
        impl sealed::Integer for $ty {
            const SIGNED: bool = <$ty>::MIN != 0;

            fn widen(self) -> i128 {
                self as i128
            }

            #[inline]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )+};
}
lengths!(u32, i32, u64, i64, usize);

pub(super) enum Bounds<'v> {
    Narrow(&'v [u32]),
    Wide(Cow<'v, [u64]>),
}

pub(super) struct Offsets<'v> {
    pub bounds: Bounds<'v>,
    signed: bool,
    /// They were given as lengths, so nothing may be left over.
    pub exact: bool,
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
        let mut sums: Vec<u64> = Vec::with_capacity(lengths.len() + 1);
        let (mut total, mut fault): (u128, Option<Fault>) = (0, None);
        sums.push(0);
        for (row, length) in lengths.iter().enumerate() {
            match u128::try_from(length.widen()) {
                Ok(length) => total += length,
                Err(_) => drop(fault.get_or_insert_with(|| {
                    Fault::Wrong(format!("row {row} has length {}", length.widen()))
                })),
            }
            sums.push(total as u64);
        }
        let fault: Option<Fault> =
            fault.or((total > isize::MAX as u128).then_some(Fault::Overflow(total)));
        Self { bounds: Bounds::Wide(Cow::Owned(sums)), signed: false, exact: true, fault }
    }

    pub fn borrowed<L: Length>(offsets: &'v [L]) -> Self {
        let bounds: Bounds<'v> = match size_of::<L>() {
            4 => Bounds::Narrow(bytemuck::cast_slice(offsets)),
            _ => Bounds::Wide(Cow::Borrowed(bytemuck::cast_slice(offsets))),
        };
        Self { bounds, signed: L::SIGNED, exact: false, fault: None }
    }

    pub fn reborrow(&self) -> Offsets<'_> {
        let bounds: Bounds<'_> = match &self.bounds {
            Bounds::Narrow(bounds) => Bounds::Narrow(bounds),
            Bounds::Wide(bounds) => Bounds::Wide(Cow::Borrowed(bounds)),
        };
        Offsets { bounds, fault: self.fault.clone(), ..*self }
    }

    pub fn rows(&self) -> usize {
        match &self.bounds {
            Bounds::Narrow(bounds) => bounds.len().saturating_sub(1),
            Bounds::Wide(bounds) => bounds.len().saturating_sub(1),
        }
    }

    #[inline]
    pub fn at(&self, row: usize) -> usize {
        match &self.bounds {
            Bounds::Narrow(bounds) => bounds[row] as usize,
            Bounds::Wide(bounds) => bounds[row] as usize,
        }
    }

    /// Checks that they rise from a start that is not negative, and gives the longest row's length.
    pub fn check(&self) -> Result<usize, Fault> {
        match (&self.fault, &self.bounds, self.signed) {
            (Some(fault), ..) => Err(fault.clone()),
            (None, Bounds::Narrow(bounds), false) => longest_row::<u32>(bounds),
            (None, Bounds::Narrow(bounds), true) => {
                longest_row::<i32>(bytemuck::cast_slice(bounds))
            }
            (None, Bounds::Wide(bounds), false) => longest_row::<u64>(bounds),
            (None, Bounds::Wide(bounds), true) => longest_row::<i64>(bytemuck::cast_slice(bounds)),
        }
    }
}

fn longest_row<L: Length>(offsets: &[L]) -> Result<usize, Fault> {
    const STEP: usize = 64 << 10;
    let first: i128 = offsets
        .first()
        .ok_or_else(|| Fault::Wrong("there are no offsets; n rows need n + 1".to_owned()))?
        .widen();
    if first < 0 {
        return Err(Fault::Wrong(format!("the first offset is {first}")));
    }
    // No branch in the loop, so that it vectorises.
    let survey = |from: usize| -> (bool, L) {
        let part: &[L] = &offsets[from..offsets.len().min(from + STEP + 1)];
        (part.iter().zip(&part[1..])).fold(
            (false, L::zeroed()),
            |(falls, longest), (&start, &end)| {
                (falls | (end < start), longest.max(end.minus(start)))
            },
        )
    };
    let (falls, longest): (bool, L) = match offsets.len() {
        0..=STEP => survey(0),
        len => (0..len)
            .into_par_iter()
            .step_by(STEP)
            .map(survey)
            .reduce(|| (false, L::zeroed()), |a, b| (a.0 | b.0, a.1.max(b.1))),
    };
    match falls.then(|| offsets.windows(2).position(|pair| pair[1] < pair[0])).flatten() {
        None => Ok(longest.widen() as usize),
        Some(row) => {
            let (start, end) = (offsets[row].widen(), offsets[row + 1].widen());
            Err(Fault::Wrong(format!("the offsets fall from {start} to {end} at row {row}")))
        }
    }
}
