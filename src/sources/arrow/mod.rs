//! Builds an arena straight from Arrow record batches and arrays. It needs the feature `arrow`.
//!
//! Start at [`Table`]. [`Arena::to_record_batch`](crate::Arena::to_record_batch) goes the other way.

mod bind;
mod casts;
mod check;
mod chunks;
mod durations;
mod fixed;
mod group;
mod input;
mod leaves;
mod lists;
mod named;
mod numbers;
mod parts;
mod records;
mod units;
mod wrappers;

use std::fmt;
use std::marker::PhantomData;

pub use input::Input;
pub use {arrow_array, arrow_buffer, arrow_schema};

use crate::build::{PlannedValue, Planning, Source};
use crate::error::Result;
use crate::layout::path::Path;
use crate::layout::{DeviceLayout, schema_of};
use bind::Settings;
use input::Chunk;

/// Arrow data read as one `T` for each row. An `Arena<Vec<T>, _>` is built from it, in parallel, with
/// no `T` made on the way.
///
/// ```
/// use std::sync::Arc;
/// use cunest::arrow::Table;
/// use cunest::arrow::arrow_array::{ArrayRef, ListArray, RecordBatch, UInt32Array, types::Int32Type};
/// use cunest::{Arena, DeviceLayout, Host};
///
/// #[derive(DeviceLayout, Debug, PartialEq)]
/// struct A { id: u32, b: Option<Vec<i32>> }
///
/// let id: ArrayRef = Arc::new(UInt32Array::from(vec![7, 8]));
/// let b = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2)]), None]);
/// let batch = RecordBatch::try_from_iter([("id", id), ("b", Arc::new(b))])?;
///
/// let arena = Arena::build(Host::new(), &Table::<A>::new(&batch))?;
/// assert_eq!(arena.to_host()?, [A { id: 7, b: Some(vec![1, 2]) }, A { id: 8, b: None }]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// | Arrow | Rust |
/// |---|---|
/// | Integers, floats, `Boolean` | The same type; others after [`cast_numbers`](Self::cast_numbers) |
/// | Dates, times, timestamps, durations, decimals | The integer that Arrow stores, in the column's unit |
/// | `Utf8` and `Binary`, also large and view | `String`, `Vec<u8>`, or a field-less enum by variant name |
/// | Integers | A field-less enum, by discriminant |
/// | `List`, also large, view and fixed-size | `Vec<T>`, `Box<[T]>` |
/// | Those lists, if each row has `N` values | `[T; N]`, or a struct of `N` numbers of one type, in order |
/// | `FixedSizeBinary` | `Vec<u8>` |
/// | Any binary, if each value has `N` bytes | `[u8; N]`, or a `#[layout(pod)]` field of that size |
/// | `Struct`, a record batch | A struct by field name, or a tuple by position |
/// | `Map` | `Vec<(K, V)>`, or a `Vec` of structs named as the entries are |
/// | `Map`, or a list, if the keys of each row rise | A map, or a set |
/// | Integers that are not zero | `NonZero<T>` |
/// | `Duration` | `std::time::Duration` |
/// | `Dictionary`, `RunEndEncoded` | Whatever their values fit |
/// | Nulls, `Null` | `Option<T>` |
/// | Any of these | `Box<T>`, or a struct with the one field `T` |
///
/// Columns that no field names are not read. A field `f` with no column of its own is made from
/// columns called `f_x` or `f.x`: a struct from plain columns, and a `Vec` of structs from parallel
/// lists. A struct of parallel lists fits a `Vec` of structs too. A field with an
/// [`Adapter`](crate::Adapter) takes a column of the adapter's `Layout`.
///
/// No method here waits or fails. A missing column, a wrong type, a null with no `Option`,
/// parallel lists that disagree, and batches that give one field different units are reported by the
/// build, before anything is allocated, as [`Error::Column`](crate::Error::Column). Only the order
/// of a map's or a set's keys is checked afterwards.
#[must_use]
pub struct Table<'v, T> {
    chunks: Vec<Chunk<'v>>,
    settings: Settings,
    element: PhantomData<fn(T) -> T>,
}

impl<'v, T: DeviceLayout> Table<'v, T> {
    /// Borrows a record batch, an array, or several of either, whose rows follow one another.
    pub fn new<I: Input + ?Sized>(input: &'v I) -> Self {
        let mut chunks: Vec<Chunk<'v>> = Vec::new();
        input.add_to(&mut chunks);
        Self { chunks, settings: Settings::default(), element: PhantomData }
    }

    /// Reads the field at `path` from the column `name`, or from those that start with it:
    /// `.column(path!(Event.muons), "Muon")` takes `Muon_pt` and `Muon_eta`.
    pub fn column<F>(mut self, path: Path<T, F>, name: impl Into<String>) -> Self {
        self.settings.names.push((path.steps.to_vec(), name.into()));
        self
    }

    /// Lets a column of integers, floats or `Boolean`s fit a field of any number type or `bool`. A
    /// float field takes the nearest value, from decimals too. For any other field, a value that is
    /// out of range or not whole is an error, and a decimal must have scale 0.
    pub fn cast_numbers(mut self) -> Self {
        self.settings.cast_numbers = true;
        self
    }
}

impl<T: DeviceLayout> Source for Table<'_, T> {
    type Root = Vec<T>;

    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        chunks::plan(schema_of::<Vec<T>>()?, &self.chunks, &self.settings, planning.guard_bytes)
    }

    fn __can_write_ahead(&self) -> bool {
        false
    }
}

impl<T: DeviceLayout> fmt::Debug for Table<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: usize = self.chunks.iter().map(Chunk::len).sum();
        write!(f, "Table<{}>({rows} rows)", T::layout_name())
    }
}
