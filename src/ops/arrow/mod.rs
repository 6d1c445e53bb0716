//! An arena as an Arrow record batch.

mod arrays;
mod numbers;
mod places;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Fields, Schema as ArrowSchema};

use crate::arena::Arena;
use crate::error::Result;
use crate::layout::DeviceLayout;
use crate::memory::Memory;
use crate::schema::{Form, Kind};
use arrays::{Converter, Origin};
use places::Places;

/// The name of the one column, if the elements are not structs.
const ONLY_COLUMN: &str = "values";

impl<T: DeviceLayout, M: Memory> Arena<Vec<T>, M> {
    /// Waits for the arena's launches, checks what they left, and copies the value into a record
    /// batch with a row for each `T`. It needs the feature `arrow`.
    ///
    /// Each field of a struct is a column, and any other `T` is the one column `values`.
    /// [`Table`](crate::arrow::Table) reads the batch back. The manual's page on flat data says
    /// what each type becomes.
    ///
    /// ```
    /// use cunest::{Arena, DeviceLayout, Host, arrow::Table};
    ///
    /// #[derive(DeviceLayout, Debug, PartialEq)]
    /// struct A { id: u32, b: Vec<f32> }
    ///
    /// let rows = vec![A { id: 7, b: vec![0.5, 1.5] }, A { id: 8, b: vec![] }];
    /// let batch = Arena::build(Host::new(), &rows)?.to_record_batch()?;
    /// assert_eq!((batch.num_rows(), batch.num_columns()), (2, 2));
    /// assert_eq!(Arena::build(Host::new(), &Table::<A>::new(&batch))?.to_host()?, rows);
    /// # Ok::<(), cunest::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`check`](Self::check); [`Column`](crate::Error::Column) for a type or a value that
    /// Arrow has no form for; or too little host memory.
    pub fn to_record_batch(&self) -> Result<RecordBatch> {
        let snapshot = self.raw.snapshot()?;
        let (arena, download) = (snapshot.bytes(), snapshot.download());
        let converter = Converter { arena, download: download.as_ref() };
        let root: Origin = Origin::root(arena.schema);
        let (rows, element): (Places, Origin) =
            (converter.elements(&Places::root(), &root, Form::Slice), root.element(arena.schema)?);
        let (fields, columns): (Fields, Vec<ArrayRef>) = match converter.kind(&element) {
            Kind::Record { fields, .. } => converter.columns(&rows, &element, fields)?,
            _ => {
                let only: Origin = element.named(ONLY_COLUMN);
                let column: ArrayRef = converter.array(&rows, &only, None)?;
                (vec![converter.field(ONLY_COLUMN, &only, &column)].into(), vec![column])
            }
        };
        let options: RecordBatchOptions = RecordBatchOptions::new().with_row_count(Some(rows.len));
        RecordBatch::try_new_with_options(ArrowSchema::new(fields).into(), columns, &options)
            .map_err(|error| root.refusal(error))
    }
}
