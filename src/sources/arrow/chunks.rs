//! Makes a table's chunks the one row of a root `Vec`.

use std::ops::Range;

use rayon::prelude::*;

use super::bind::{Binder, Destination, Settings};
use super::check::{Checked, Fault};
use super::group::Group;
use super::input::Chunk;
use super::named::Named;
use super::units::{self, NumberColumn};
use crate::build::{PlannedValue, Planning};
use crate::error::{Error, Result};
use crate::layout::pass::{Elements, Measure, WriteCursor, Writer};
use crate::schema::{Form, Kind, Schema, Step};
use crate::sources::columns::tree::{AnyPart, Bounds, Column, Content, Rows, find_first};

/// The pool of a root `Vec`'s elements.
const ROWS: usize = 1;
/// Readers make many small batches, and each is matched and checked on its own.
const CHUNKS_WORTH_SHARING: usize = 8;

struct BoundChunk<'v> {
    part: AnyPart<'v>,
    /// The first value that does not fit.
    fault: Option<Fault>,
    numbers: Vec<NumberColumn<'v>>,
}

pub(super) fn plan<'v>(
    schema: &'static Schema,
    chunks: &[Chunk<'v>],
    settings: &'v Settings,
    guard_bytes: usize,
) -> Result<PlannedValue<'v>> {
    check_names(schema, settings)?;
    let bind = |chunk: &Chunk<'v>, watched: Option<usize>| -> Result<BoundChunk<'v>> {
        let mut binder: Binder<'v> = Binder::new(schema, settings, guard_bytes);
        binder.watched = watched;
        let Checked { part, check } = binder.chunk(*chunk)?;
        let fault: Option<Fault> = check.and_then(|check| find_first(0..chunk.len(), check));
        Ok(BoundChunk { part, fault, numbers: binder.numbers })
    };
    let bound: Vec<Result<BoundChunk<'v>>> = match chunks.len() {
        0..=CHUNKS_WORTH_SHARING => chunks.iter().map(|chunk| bind(chunk, None)).collect(),
        _ => schema
            .descend_in_parallel(|| chunks.par_iter().map(|chunk| bind(chunk, None)).collect()),
    };
    let mut all_numbers: Vec<Vec<NumberColumn<'v>>> = Vec::with_capacity(chunks.len());
    let mut chain = Chain { links: Vec::new(), stride: schema.pools[ROWS].stride };
    let mut rows: usize = 0;
    for (chunk, bound) in chunks.iter().zip(bound) {
        let end: usize = rows.checked_add(chunk.len()).ok_or_else(|| Error::SizeOverflow {
            path: schema.pools[ROWS].path.clone(),
            count: rows as u128 + chunk.len() as u128,
            item_bytes: chain.stride,
        })?;
        let BoundChunk { part, fault, numbers } = bound?;
        if let Some(Fault { index, column, reason }) = fault {
            return Err(Error::Column { column, row: Some(rows + index), reason });
        }
        chain.links.push((rows..end, Column::new(schema, ROWS, Content::Part(part)).run(0)));
        all_numbers.push(numbers);
        rows = end;
    }
    units::check(&all_numbers, |chunk, column| {
        let first: Option<Fault> = bind(&chunks[chunk], Some(column))?.fault;
        Ok(first.map(|fault| chain.links[chunk].0.start + fault.index))
    })?;
    let elements = Column::new(schema, ROWS, Content::Whole(Box::new(chain)));
    let root = Rows::part((schema, guard_bytes), Form::Slice, Bounds::fixed(rows), elements);
    PlannedValue::new(
        schema,
        Column::new(schema, 0, Content::Part(root)).run(0),
        Planning::with_guards(guard_bytes),
    )
}

fn check_names(schema: &Schema, settings: &Settings) -> Result<()> {
    for (index, (steps, _)) in settings.names.iter().enumerate() {
        schema.locate(steps)?;
        if !matches!(steps.last(), Some(Step::Field { .. })) {
            return Err(schema.wrong_path(steps, "only a field can be given a column's name"));
        }
        if settings.names[..index].iter().any(|(earlier, _)| earlier == steps) {
            return Err(schema.wrong_path(steps, "this is given twice"));
        }
    }
    Ok(())
}

impl<'v> Binder<'v> {
    fn chunk(&mut self, chunk: Chunk<'v>) -> Result<Checked<'v>> {
        let to: Destination = self.element_of(ROWS);
        match chunk {
            Chunk::Array(array) => self.bind(&Named::whole(array), to),
            Chunk::Batch(batch) => {
                let group: Group<'v> = Group::of_batch(batch);
                match (group.only_column(), self.kind(to)) {
                    (None, _) | (_, Kind::Record { .. }) => self.group(&group, to),
                    (Some(column), _) => self.bind(&column, to),
                }
            }
        }
    }
}

/// Runs of elements that follow one another.
struct Chain<'v> {
    links: Vec<(Range<usize>, Box<dyn Elements<'v> + 'v>)>,
    stride: usize,
}

impl<'v> Chain<'v> {
    /// The links that `range` reaches into, each with its own numbers for those elements.
    fn pieces(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (&(dyn Elements<'v> + 'v), Range<usize>)> {
        let first: usize = self.links.partition_point(|(rows, _)| rows.end <= range.start);
        (self.links[first..].iter())
            .take_while(move |(rows, _)| rows.start < range.end)
            .filter(|(rows, _)| !rows.is_empty())
            .map(move |(rows, link)| {
                let (start, end) = (range.start.max(rows.start), range.end.min(rows.end));
                (&**link, start - rows.start..end - rows.start)
            })
    }
}

// SAFETY: the pieces tile the range, and each link writes whole elements.
unsafe impl<'v> Elements<'v> for Chain<'v> {
    fn measure(&self, range: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize {
        let mut taken: usize = 0;
        for (link, piece) in self.pieces(range) {
            let took: usize = link.measure(piece.clone(), pool, measure);
            taken += took;
            if took < piece.len() || measure.is_full() {
                break;
            }
        }
        taken
    }

    fn write(&self, range: Range<usize>, mut cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        for (link, piece) in self.pieces(range) {
            let bytes: usize = piece.len() * self.stride;
            link.write(piece, cursor, writer);
            cursor = cursor.after(bytes);
        }
    }
}
