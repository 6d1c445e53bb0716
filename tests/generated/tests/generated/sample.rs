//! Random values and their checksums, for the types that are not generated.

use std::marker::PhantomData;

use renamed::DeviceLayout;
use renamed::vector::*;
use renamed::view::{View, ViewMut};

pub trait Sample: DeviceLayout + PartialEq {
    fn make(dice: &mut Dice) -> Self;
    fn add(value: &Self, sum: &mut Sum);
    fn add_view(value: View<'_, Self>, sum: &mut Sum);
    /// Changes every leaf, as `stir_view` does in place.
    fn stir(value: &mut Self);
    fn stir_view(value: ViewMut<'_, Self>);
}

/// Random choices, which all come out as zero once a value is deep or large enough.
pub struct Dice {
    pub rng: fastrand::Rng,
    depth: usize,
    budget: usize,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), depth: 0, budget: 2000 }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.budget = self.budget.saturating_sub(1);
        if self.depth > 4 || self.budget == 0 { 0 } else { self.rng.usize(..limit) }
    }

    fn deeper<T: Sample>(&mut self) -> T {
        self.depth += 1;
        let value = T::make(self);
        self.depth -= 1;
        value
    }

    fn row<T: Sample, Row: FromIterator<T>>(&mut self) -> Row {
        let len = if self.depth == 0 { self.below(12) } else { self.below(4) };
        (0..len).map(|_| self.deeper()).collect()
    }
}

/// A checksum that depends on order. `check.cuh` has its twin.
#[derive(Default)]
pub struct Sum {
    pub total: u64,
    bare: bool,
}

impl Sum {
    pub fn add(&mut self, word: u64) {
        self.total = (self.total.rotate_left(5) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ 1;
    }

    pub fn leaf(&mut self, leaf: impl bytemuck::NoUninit) {
        bytemuck::bytes_of(&leaf).iter().for_each(|&byte| self.add(byte.into()));
    }

    /// C++ sees only whether such a row has a first element.
    #[allow(dead_code, reason = "a small share may have no such row")]
    pub fn next_row_is_bare(&mut self) {
        self.bare = true;
    }

    fn row<T>(&mut self, row: impl ExactSizeIterator<Item = T>, add: fn(T, &mut Self)) {
        let len = if std::mem::take(&mut self.bare) { row.len().min(1) } else { row.len() };
        self.add(len as u64);
        row.take(len).for_each(|item| add(item, self));
    }
}

/// An impl from the bodies of its five functions.
macro_rules! sample {
    (impl[$($generics:tt)*] $ty:ty: |$dice:pat_param, $value:pat_param, $sum:pat_param|
     $make:expr, $add:expr, $add_view:expr, $stir:expr, $stir_view:expr $(,)?) => {
        impl<$($generics)*> Sample for $ty {
            fn make($dice: &mut Dice) -> Self { $make }
            fn add($value: &Self, $sum: &mut Sum) { $add }
            fn add_view($value: View<'_, Self>, $sum: &mut Sum) { $add_view }
            fn stir($value: &mut Self) { $stir }
            fn stir_view($value: ViewMut<'_, Self>) { $stir_view }
        }
    };
}

macro_rules! leaves {
    ($($ty:ty),+: |$dice:ident| $make:expr) => {$(
        sample!(impl[] $ty: |$dice, value, sum| $make, sum.leaf(*value), sum.leaf(value),
            *value = Self::make(&mut Dice::new(0)), Self::stir(value));
    )+};
}

leaves!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize: |dice| dice.rng.u128(..) as Self);
leaves!(f32, f64: |dice| dice.rng.i32(..) as Self / 7.0);
leaves!(bool: |dice| dice.rng.bool());
leaves!(char: |dice| dice.rng.char(..));
leaves!(Int2, Float2, Double2: |dice| Self::from(<[_; 2]>::make(dice)));
leaves!(UChar3, Float3: |dice| Self::from(<[_; 3]>::make(dice)));
leaves!(Short4, Int4, Float4, Double4: |dice| Self::from(<[_; 4]>::make(dice)));
#[cfg(feature = "half")]
leaves!(half::f16, half::bf16: |dice| Self::from_f32(dice.rng.f32()));
#[cfg(feature = "glam")]
leaves!(glam::Vec2, glam::DVec4: |dice| Self::from_array(Sample::make(dice)));
#[cfg(feature = "glam")]
leaves!(glam::Mat3: |dice| Self::from_cols_array(&Sample::make(dice)));

sample!(impl[] (): |_, _, _| {}, {}, {}, {}, {});
sample!(impl[] PhantomData<std::fs::File>: |_, _, _| PhantomData, {}, {}, {}, {});
sample!(impl[] String: |dice, value, sum|
    (0..dice.below(6)).map(|_| dice.rng.choice(['a', 'z', '\0', 'é', '🦀']).unwrap()).collect(),
    Self::add_view(value, sum),
    sum.row(value.bytes(), u8::add_view),
    Self::stir_view(value),
    value.make_ascii_uppercase(),
);

macro_rules! rows {
    ($($row:ty),+) => {$(
        sample!(impl[T: Sample] $row: |dice, value, sum|
            dice.row(),
            sum.row(value.iter(), T::add),
            sum.row(value.iter(), T::add_view),
            value.iter_mut().for_each(T::stir),
            value.into_iter().for_each(T::stir_view),
        );
    )+};
}
rows!(Vec<T>, Box<[T]>);

sample!(impl[T: Sample, const N: usize] [T; N]: |dice, value, sum|
    std::array::from_fn(|_| T::make(dice)),
    value.iter().for_each(|item| T::add(item, sum)),
    value.iter().for_each(|item| T::add_view(item, sum)),
    value.iter_mut().for_each(T::stir),
    value.into_iter().for_each(T::stir_view),
);
sample!(impl[T: Sample] Box<T>: |dice, value, sum|
    Box::new(dice.deeper()),
    T::add(value, sum),
    T::add_view(value.get(), sum),
    T::stir(value),
    T::stir_view(value.into_mut()),
);
sample!(impl[T: Sample] Option<T>: |dice, value, sum|
    (dice.below(3) > 0).then(|| T::make(dice)),
    sum.row(value.iter(), T::add),
    sum.row(value.into_iter(), T::add_view),
    value.iter_mut().for_each(T::stir),
    value.into_iter().for_each(T::stir_view),
);

macro_rules! tuple {
    ($($ty:ident $index:tt),+) => {
        sample!(impl[$($ty: Sample),+] ($($ty,)+): |dice, value, sum|
            ($($ty::make(dice),)+),
            { $($ty::add(&value.$index, sum);)+ },
            { $($ty::add_view(value.$index, sum);)+ },
            { $($ty::stir(&mut value.$index);)+ },
            { $($ty::stir_view(value.$index);)+ },
        );
    };
}
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
