//! What can be planned, and so built.

use super::{Plan, PlannedValue};
use crate::error::Result;
use crate::layout::pass::{RootRow, Values};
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
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "an arena cannot be built from `{Self}`",
    note = "pass a reference to a value that has `DeviceLayout`, to a slice of them, or to `Columns`"
)]
pub trait Source {
    /// The type that the arena holds.
    type Root: DeviceLayout;

    /// `PlannedValue` cannot be named outside the crate, which seals the trait.
    #[doc(hidden)]
    fn __plan(&self, guard_bytes: usize) -> Result<PlannedValue<'_>>;
}

impl<T: DeviceLayout> Source for T {
    type Root = T;

    fn __plan(&self, guard_bytes: usize) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(
            schema_of::<T>()?,
            Box::new(Values(std::slice::from_ref(self))),
            guard_bytes,
        )
    }
}

impl<T: DeviceLayout> Source for [T] {
    type Root = Vec<T>;

    fn __plan(&self, guard_bytes: usize) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(schema_of::<Vec<T>>()?, Box::new(RootRow(self)), guard_bytes)
    }
}

impl Source for str {
    type Root = String;

    fn __plan(&self, guard_bytes: usize) -> Result<PlannedValue<'_>> {
        PlannedValue::of_values(
            schema_of::<String>()?,
            Box::new(RootRow(self.as_bytes())),
            guard_bytes,
        )
    }
}

impl Plan {
    /// Measures `value`. It allocates no arena and never touches a GPU.
    ///
    /// # Errors
    /// A size overflows, a row is too long for its descriptor, lengths do not add up, or the value
    /// is past a limit.
    pub fn of<S: Source + ?Sized>(value: &S) -> Result<Self> {
        Ok(value.__plan(0)?.plan)
    }
}
