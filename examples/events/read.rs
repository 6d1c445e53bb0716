//! Parquet to Arrow with arrow-rs, and Arrow to an arena with cunest.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::Result;
use crate::parquet::arrow::ProjectionMask;
use crate::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use cunest::arrow::Table;
use cunest::arrow::arrow_array::RecordBatch;
use cunest::arrow::arrow_schema::SchemaRef;
use cunest::{Arena, Memory, Plan, path};

use super::pairs::Event;

const FIELDS: [&str; 4] = ["pt", "eta", "phi", "charge"];

pub fn events<M: Memory>(memory: M, file: &Path) -> Result<Arena<Vec<Event>, M>> {
    let build = || -> Result<Arena<Vec<Event>, M>> {
        // The Parquet reader panics on some kinds of damage.
        let (batches, muons) = catch_unwind(AssertUnwindSafe(|| batches(file)))
            .map_err(|_| "the Parquet reader gave up; the file is damaged")??;
        Ok(Arena::build(memory, &table(&batches, muons.as_deref()))?)
    };
    Ok(build().map_err(|error| format!("{}: {error}", file.display()))?)
}

/// `muons` is the name of their column, or the start of their columns' names. With none, each field
/// is a list column of its own name.
fn table<'v>(batches: &'v [RecordBatch], muons: Option<&str>) -> Table<'v, Event> {
    // Files hold doubles as often as floats, and charges of any width.
    let table: Table<'v, Event> = Table::new(batches).cast_numbers();
    match muons {
        Some(name) => table.column(path!(Event.muons), name),
        None => table
            .column(path!(Event.muons.pt), "pt")
            .column(path!(Event.muons.eta), "eta")
            .column(path!(Event.muons.phi), "phi")
            .column(path!(Event.muons.charge), "charge"),
    }
}

/// The muons' columns alone, since NanoAOD has a thousand others, and what they are called.
fn batches(file: &Path) -> Result<(Vec<RecordBatch>, Option<String>)> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(file)?)
        .map_err(|error| format!("it cannot be read as Parquet ({error})"))?;
    let schema: SchemaRef = reader.schema().clone();
    let collections: Vec<&str> =
        schema.fields().iter().map(|column| collection_of(column.name())).collect();
    let muons: Option<&str> = muons_among(&collections);
    // This finds a wrong or missing column before any data is read, even if there are no rows.
    Plan::of(&table(&[RecordBatch::new_empty(schema.clone())], muons))?;

    let is_wanted = |name: &str| muons.map_or(FIELDS.contains(&name), |muons| name == muons);
    let wanted = (0..collections.len()).filter(|&column| is_wanted(collections[column]));
    let mask: ProjectionMask = ProjectionMask::roots(reader.parquet_schema(), wanted);
    let expected: i64 = reader.metadata().file_metadata().num_rows();
    let batches: Vec<RecordBatch> =
        (reader.with_projection(mask).with_batch_size(64 << 10).build()?)
            .collect::<std::result::Result<_, _>>()
            .map_err(|error| format!("its data cannot be read ({error})"))?;
    match batches.iter().map(RecordBatch::num_rows).sum::<usize>() {
        rows if rows as i64 == expected => Ok((batches, muons.map(str::to_owned))),
        rows => Err(format!("it is damaged: it has {rows} rows, but says {expected}").into()),
    }
}

/// A file of muons alone need not say so: Awkward Array writes a bare list as a column with an empty
/// name, and a record of lists as a column for each field.
fn muons_among<'n>(collections: &[&'n str]) -> Option<&'n str> {
    let is_muons = |name: &&str| ["muon", "muons"].contains(&name.to_lowercase().as_str());
    match collections.iter().copied().find(is_muons) {
        Some(name) => Some(name),
        None if collections == [""] => Some(""),
        None if collections.contains(&"pt") => None,
        None => Some("muons"),
    }
}

/// `Muon` for `Muon_pt`, and any other name as it is.
fn collection_of(column: &str) -> &str {
    match column.rsplit_once(['_', '.']) {
        Some((collection, field)) if FIELDS.contains(&field) => collection,
        _ => column,
    }
}
