//! Lets derived code report an unsuitable field once, where rustc would report each use of it.
//!
//! Each function here is called in a constant of its own. If its bound fails, the constant is
//! erroneous, and so is the [`IfPassed`] type through which all other code names the field's type.
//! rustc says nothing more about such a type.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;

use super::DeviceLayout;
use super::types::adapter::Adapter;

/// `T`, unless the constant `PASSED` did not compile.
pub type IfPassed<T, const PASSED: bool> = <Outcome<PASSED> as Forward>::To<T>;

#[derive(Debug)]
pub struct Outcome<const PASSED: bool>;

pub trait Forward {
    type To<T>;
}

impl<const PASSED: bool> Forward for Outcome<PASSED> {
    type To<T> = T;
}

/// Names a field's type without asking that it be well formed.
pub trait FieldType {
    type Of;
}

/// This never asks for any type's `DeviceLayout`, not even as a bound of the field's type, so an
/// impl's `where` clause can use its constant with no cycle.
pub const fn is_shareable<F: FieldType>() -> bool
where
    F::Of: Shareable,
{
    true
}

pub const fn is_skippable<T: SkippedField>() -> bool {
    true
}

pub const fn has_default<T: DefaultField>() -> bool {
    true
}

pub const fn is_pod<T: PodField>() -> bool {
    true
}

pub const fn has_layout<T: DeviceLayout>() -> bool {
    true
}

pub const fn adapts<A: Adapter<T>, T>() -> bool {
    true
}

pub const fn is_row<T: RowField>() -> bool {
    true
}

pub const fn is_row_or_option<T: RowOrOptionField>() -> bool {
    true
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no device layout",
    label = "this type is not `Send + Sync`, and values are packed on several threads",
    note = "own the data, with `Vec` or `Box`; or hold it in an `Arc`, and give an adapter with \
            `#[layout(with = ..)]` or keep it on the host with `#[layout(skip)]`"
)]
pub trait Shareable {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync> Shareable for T {}

/// What `#[layout(pod)]` needs of a field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `bytemuck::Pod`",
    label = "`#[layout(pod)]` needs a type that is valid for any bytes and has no padding",
    note = "derive `bytemuck::Pod` for it, or derive `DeviceLayout` and drop the attribute",
    note = "in a map, a set or a queue, put the item in a struct of its own, and the attribute on its field"
)]
pub trait PodField: Pod + Send + Sync {}
#[diagnostic::do_not_recommend]
impl<P: Pod + Send + Sync> PodField for P {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be skipped",
    label = "a skipped field must be `Default`, which makes it on the way back",
    note = "`Option<_>` gives a type a default"
)]
pub trait SkippedField: Sized + Send + Sync + 'static {
    fn on_the_way_back() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default + Send + Sync + 'static> SkippedField for T {
    fn on_the_way_back() -> Self {
        Self::default()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default",
    label = "a `#[layout(default)]` field must be `Default`, which makes it when a file lacks it",
    note = "`Option<_>` gives a type a default"
)]
pub trait DefaultField {
    fn when_missing() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> DefaultField for T {
    fn when_missing() -> Self {
        Self::default()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have a separate length",
    label = "`len` is for `Vec<T>`, `Box<[T]>` and `String` fields",
    note = "an `Option` of one can take `#[layout(pointer)]`"
)]
pub trait RowField {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sequence",
    label = "`align`, `compact` and `pointer` are for `Vec<T>`, `Box<[T]>`, `String` and options of them",
    note = "to align a struct, put `#[repr(align(N))]` on it"
)]
pub trait RowOrOptionField {}

macro_rules! rows {
    ($(impl[$($generics:tt)*] $ty:ty;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> RowField for $ty {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> RowOrOptionField for $ty {}
    )+};
}

rows! {
    impl[T] Vec<T>;
    impl[T] Box<[T]>;
    impl[] String;
    impl[] Box<str>;
    impl[T] Arc<[T]>;
    impl[] Arc<str>;
    impl[T: Clone] Cow<'_, [T]>;
    impl[] Cow<'_, str>;
}

#[diagnostic::do_not_recommend]
impl<R: RowField> RowOrOptionField for Option<R> {}

/// Stands for a type parameter, which a constant cannot name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter;

/// Gives a value to stand for a const parameter.
pub trait ConstParameter {
    const ANY: Self;
}

macro_rules! const_parameters {
    ($($($ty:ty),+ = $value:expr;)+) => {$($(
        impl ConstParameter for $ty {
            const ANY: Self = $value;
        }
    )+)+};
}

const_parameters! {
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize = 1;
    bool = true;
    char = 'N';
}
