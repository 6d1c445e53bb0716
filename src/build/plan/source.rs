//! What can be planned, and so built.

use std::sync::Arc;

use super::{Plan, PlannedValue, Planning};
use crate::error::Result;
use crate::layout::pass::{Collection, RootCollection, RootRow, Values};
use crate::layout::{DeviceLayout, schema_of};

/// What an [`Arena`](crate::Arena) can be built from.
///
/// | Source | Builds |
/// |---|---|
/// | Any `T: DeviceLayout` | `T` |
/// | `[T]` | `Vec<T>` |
/// | `str` | `String` |
/// | [`Columns<T>`](crate::Columns): lengths, or offsets and values | `T` |
/// | `arrow::Table<T>`, with the feature `arrow` | `Vec<T>` |
///
/// [`SourceOf`] adds slices of references. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "an arena cannot be built from `{Self}`",
    note = "pass a reference to a value that has `DeviceLayout`, to a slice of them, or to `Columns`"
)]
pub trait Source {
    /// The type that the arena holds.
    type Root: DeviceLayout;

    /// `PlannedValue` cannot be named outside the crate, which seals the trait.
    #[doc(hidden)]
    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>>;

    /// False if it is always measured whole before any of it is written.
    #[doc(hidden)]
    fn __can_write_ahead(&self) -> bool {
        true
    }
}

impl<T: DeviceLayout> Source for T {
    type Root = T;

    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(
            schema_of::<T>()?,
            Box::new(Values(std::slice::from_ref(self))),
            planning,
        )
    }
}

impl<T: DeviceLayout> Source for [T] {
    type Root = Vec<T>;

    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(schema_of::<Vec<T>>()?, Box::new(RootRow(self)), planning)
    }
}

impl Source for str {
    type Root = String;

    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(
            schema_of::<String>()?,
            Box::new(RootRow(self.as_bytes())),
            planning,
        )
    }
}

/// What an [`Arena`](crate::Arena) of `T` can be built from: a [`Source`] of `T`, or for a `Vec<E>` a
/// slice of `&E` or of `Arc<E>`. No element is cloned. The trait is sealed.
///
/// ```
/// use std::sync::Arc;
/// use cunest::{Arena, Host};
///
/// let library = [Arc::new(vec![1, 2]), Arc::new(vec![3])];
/// let batch: Vec<&Vec<i32>> = vec![&library[1], &library[0]];
/// let mut arena = Arena::build(Host::new(), &batch[..])?;
/// assert_eq!(arena.to_host()?, [vec![3], vec![1, 2]]);
/// arena.rebuild(&library[..])?;
/// # Ok::<(), cunest::Error>(())
/// ```
///
/// A slice of `Arc<E>` can also build a `Vec<Arc<E>>`, so with `build` say which you mean, as in
/// `Arena::<Vec<E>, _>::build`.
#[diagnostic::on_unimplemented(
    message = "an arena of `{T}` cannot be built from `{Self}`",
    note = "pass a reference to a value that has `DeviceLayout`, to a slice of them, or to `Columns`"
)]
pub trait SourceOf<T> {
    #[doc(hidden)]
    fn __plan_as(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>>;

    #[doc(hidden)]
    fn __can_write_ahead(&self) -> bool {
        true
    }
}

impl<S: Source + ?Sized> SourceOf<S::Root> for S {
    fn __plan_as(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        self.__plan(planning)
    }

    fn __can_write_ahead(&self) -> bool {
        Source::__can_write_ahead(self)
    }
}

macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        impl<'v, E: DeviceLayout> Collection<'v> for &'v [$pointer] {
            type Item = &'v E;
            const IS_KEYED: bool = false;

            fn items(self) -> impl ExactSizeIterator<Item = &'v E> {
                self.iter().map(|pointer| &**pointer)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<E: DeviceLayout> SourceOf<Vec<E>> for [$pointer] {
            fn __plan_as(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
                let root = Box::new(RootCollection(self));
                PlannedValue::of_values(schema_of::<Vec<E>>()?, root, planning)
            }
        }
    )+};
}
pointers!(&E, Arc<E>);

impl Plan {
    /// Measures `value`. It allocates no arena and never touches a GPU.
    ///
    /// # Errors
    /// A size overflows, a row is too long for its descriptor, lengths do not add up, or the value
    /// is past a limit.
    pub fn of<S: Source + ?Sized>(value: &S) -> Result<Self> {
        Ok(value.__plan(Planning::with_guards(0))?.plan)
    }
}
