//! An arena to Arrow with cunest, and Arrow to Parquet with arrow-rs.

use std::fs;
use std::path::Path;

use cunest::arrow::arrow_array::RecordBatch;
use cunest::{Arena, Memory};

use super::pairs::Pair;
use crate::Result;
use crate::parquet::arrow::ArrowWriter;

/// Writes the one column `pairs`, which has a list for each event.
pub fn pairs(pairs: &Arena<Vec<Vec<Pair>>, impl Memory>, file: &Path) -> Result<()> {
    let lists = pairs.to_record_batch()?.column(0).clone();
    let batch: RecordBatch = RecordBatch::try_from_iter([("pairs", lists)])?;
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None)?;
    writer.write(&batch)?;
    Ok(fs::write(file, writer.into_inner()?)
        .map_err(|error| format!("{}: {error}", file.display()))?)
}

pub fn refuse_to_replace(input: &Path, out: &Path) -> Result<()> {
    match same_file::is_same_file(input, out) {
        Ok(true) => {
            Err(format!("{}: this is the input; give --out another file", out.display()).into())
        }
        _ => Ok(()),
    }
}
