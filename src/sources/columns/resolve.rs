//! Checks that the given arrays add up, and makes them a tree.

use std::ops::Range;
use std::sync::Arc;

use super::data::Data;
use super::fill::Preparation;
use super::given::{Entry, FieldValues, Given, GivenRows, Whole};
use super::offsets::Fault;
use super::tree::{AnyPart, Bounds, Column, Content, Fields, Rows, find_first};
use crate::build::{PlannedValue, Planning};
use crate::error::{Error, Result};
use crate::schema::{Pool, Schema, Segment};

pub(super) fn plan<'v>(
    schema: &'static Schema,
    entries: &'v [Entry<'v>],
    guard_bytes: usize,
) -> Result<PlannedValue<'v>> {
    let mut root: GivenRows<'v> = GivenRows::root();
    let mut capacities: Vec<(usize, usize)> = Vec::new();
    for entry in entries {
        root.add(schema, entry)?;
        if let Given::Capacity(elements) = entry.given {
            capacities.push((schema.locate_pool(&entry.steps)?.0, elements));
        }
    }
    let mut resolver =
        Resolver { schema, guard_bytes, blank: Vec::new(), preparations: Vec::new() };
    let only_root = Used { bounds: Bounds::fixed(1), rows: 0..1, total: Some(1) };
    let column: Arc<Column<'v>> = resolver.column(&root, &only_root)?;
    let mut planned = PlannedValue::new(schema, column.run(0), Planning::with_guards(guard_bytes))?;
    (planned.blank, planned.before_jobs) = (resolver.blank, resolver.preparations);
    if !capacities.is_empty() {
        planned.reserve(&capacities)?;
    }
    Ok(planned)
}

/// The rows of one path that the value has.
struct Used<'v> {
    bounds: Bounds<'v>,
    rows: Range<usize>,
    /// How many elements each array must have, if none may be left over.
    total: Option<usize>,
}

impl Used<'_> {
    fn elements(&self) -> Range<usize> {
        self.bounds.span(self.rows.clone())
    }

    fn check_count(&self, path: impl FnOnce() -> String, what: &str, given: usize) -> Result<()> {
        let reason: String = match (self.total, self.elements().end) {
            (Some(needed), _) if given != needed => {
                format!("{given} {what} are given, but there must be {needed}")
            }
            (None, end) if given < end => {
                format!("{given} {what} are given, but the offsets run to {end}")
            }
            _ => return Ok(()),
        };
        Err(Error::Lengths { path: path(), reason })
    }
}

struct Resolver<'v> {
    schema: &'static Schema,
    guard_bytes: usize,
    blank: Vec<usize>,
    preparations: Vec<Preparation<'v>>,
}

impl<'v> Resolver<'v> {
    fn column(&mut self, node: &GivenRows<'v>, used: &Used<'v>) -> Result<Arc<Column<'v>>> {
        let pool: &Pool = &self.schema.pools[node.pool];
        let has_parts: bool = !node.fields.is_empty() || !node.children.is_empty();
        if node.whole.is_none() && !used.elements().is_empty() {
            self.check_zero_is_valid(node)?;
        }
        let content: Content<'v> = match node.whole {
            Some(_) if has_parts => {
                let reason: &str = "its elements are given whole, so no part of them can be too";
                return Err(Error::wrong_path(pool.path.clone(), reason));
            }
            Some(Whole::Values(values)) => {
                used.check_count(|| pool.path.clone(), "values", values.len())?;
                check_text(pool, values, used)?;
                Content::Whole(values.elements())
            }
            Some(Whole::Fill(filler)) => {
                let (elements, preparation) =
                    filler.elements(used.bounds.clone(), used.rows.clone());
                self.preparations.push(preparation);
                Content::Whole(elements)
            }
            None if has_parts || node.pool == 0 => Content::Part(self.parts(node, used)?),
            // Guards or other paths' rows lie among these.
            None if pool.shared || self.guard_bytes > 0 => Content::Unset,
            None => {
                self.blank.push(node.pool);
                Content::Blank
            }
        };
        Ok(Column::new(self.schema, node.pool, content))
    }

    fn parts(&mut self, node: &GivenRows<'v>, owners: &Used<'v>) -> Result<AnyPart<'v>> {
        let mut parts: Vec<(usize, AnyPart<'v>)> = Vec::new();
        for &FieldValues { target, steps, data } in &node.fields {
            owners.check_count(|| self.schema.path_text(steps), "values", data.len())?;
            parts.push((target.offset, data.field()));
        }
        for child in &node.children {
            let used: Used<'v> = self.rows_of(child, owners, node.pool == 0)?;
            let column: Arc<Column<'v>> = self.column(child, &used)?;
            let layout: (&Schema, usize) = (self.schema, self.guard_bytes);
            parts.push((child.offset, Rows::part(layout, child.form, used.bounds, column)));
        }
        Ok(Fields::join(self.schema, parts))
    }

    /// A row that the root owns needs no offsets: it holds all there is.
    fn rows_of(&self, node: &GivenRows<'v>, owners: &Used<'v>, in_root: bool) -> Result<Used<'v>> {
        let (pool, rows): (&Pool, Range<usize>) =
            (&self.schema.pools[node.pool], owners.elements());
        let used: Used<'v> = match node.offsets {
            Some(offsets) => {
                let count: usize = offsets.rows().map_err(|fault| error_of(fault, pool))?;
                owners.check_count(|| pool.path.clone(), "rows", count)?;
                let bounds = offsets.check(rows.clone()).map_err(|fault| error_of(fault, pool))?;
                Used { bounds, rows, total: offsets.total() }
            }
            None => {
                let len: Option<usize> = if in_root { self.count_of(node)? } else { None };
                let reason: &str =
                    "something inside these rows is given, but not their `lengths` or `offsets`";
                let len: usize =
                    len.ok_or_else(|| error_of(Fault::Wrong(reason.to_owned()), pool))?;
                Used { bounds: Bounds::fixed(len), rows, total: Some(len) }
            }
        };
        let limit: usize = node.form.max_len();
        used.bounds.first_longer(used.rows.clone(), limit).map_or(Ok(()), |row| {
            let len: usize = used.bounds.row(row).len();
            Err(Error::RowTooLong { path: pool.path.clone(), len, limit })
        })?;
        Ok(used)
    }

    /// How many elements the first array inside `node` implies.
    fn count_of(&self, node: &GivenRows<'_>) -> Result<Option<usize>> {
        if let Some(Whole::Values(values)) = node.whole {
            return Ok(Some(values.len()));
        }
        if let Some(field) = node.fields.first() {
            return Ok(Some(field.data.len()));
        }
        match node.children.iter().find_map(|child| Some((child.pool, child.offsets?))) {
            Some((pool, offsets)) => {
                offsets.rows().map(Some).map_err(|fault| error_of(fault, &self.schema.pools[pool]))
            }
            // The child that lacks its offsets is the one to blame.
            None => Ok((!node.children.is_empty()).then_some(0)),
        }
    }

    fn check_zero_is_valid(&self, node: &GivenRows<'_>) -> Result<()> {
        let (schema, pool) = (self.schema, &self.schema.pools[node.pool]);
        let is_given = |offset: usize| -> bool {
            node.fields.iter().any(|FieldValues { target, .. }| {
                offset.wrapping_sub(target.offset) < schema.types[target.ty].shape.size
            })
        };
        let mut zeroed = pool.tree.checked.iter().filter(|segment| !is_given(segment.offset));
        zeroed.find_map(Segment::invalid_when_zero).map_or(Ok(()), |label| {
            Err(Error::wrong_path(
                pool.path_of(&schema.types, label, false),
                "zero is no valid value here, so values must be given",
            ))
        })
    }
}

fn error_of(fault: Fault, pool: &Pool) -> Error {
    let path: String = pool.path.clone();
    match fault {
        Fault::Wrong(reason) => Error::Lengths { path, reason },
        Fault::Overflow(count) => Error::SizeOverflow { path, count, item_bytes: pool.stride },
    }
}

fn check_text(pool: &Pool, values: &dyn Data, used: &Used<'_>) -> Result<()> {
    if !pool.is_text() {
        return Ok(());
    }
    let bytes: &[u8] = values
        .elements()
        .verbatim()
        .ok_or_else(|| Error::wrong_path(pool.path.clone(), "text must be given as `u8`s"))?;
    let first_broken = |mut rows: Range<usize>| -> Option<usize> {
        match bytes[used.bounds.span(rows.clone())].is_ascii() {
            true => None,
            false => rows.find(|&row| str::from_utf8(&bytes[used.bounds.row(row)]).is_err()),
        }
    };
    find_first(used.rows.clone(), first_broken).map_or(Ok(()), |row| {
        Err(Error::Lengths { path: pool.path.clone(), reason: format!("row {row} is not UTF-8") })
    })
}
