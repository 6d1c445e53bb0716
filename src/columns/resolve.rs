//! Checks what `Columns` was given against the schema and against itself, and makes it a tree.

use std::ops::Range;
use std::sync::Arc;

use super::offsets::{Fault, Offsets};
use super::tree::{Column, ColumnRun, Data, Rows};
use super::{Entry, Given};
use crate::error::{Error, Result};
use crate::layout::pass::Padding;
use crate::plan::Blueprint;
use crate::schema::{Form, Schema, Step, Target, TypeIndex, invalid_when_zero};

/// What was given for the rows at one path, or for the root.
struct Draft<'v> {
    pool: usize,
    /// The descriptor's offset in its owner, and its form.
    slot: (usize, Form),
    offsets: Option<&'v Offsets<'v>>,
    values: Option<&'v dyn Data>,
    fields: Vec<(Target, &'v [Step], &'v dyn Data)>,
    children: Vec<Draft<'v>>,
}

pub(super) fn blueprint<'v>(
    schema: &'static Schema,
    entries: &'v [Entry<'v>],
    guard_bytes: usize,
) -> Result<Blueprint<'v>> {
    let mut root = Draft::new(0, (0, Form::Boxed));
    let mut capacities: Vec<(usize, usize)> = Vec::new();
    for Entry { steps, given } in entries {
        let twice = || schema.wrong_path(steps, "this is given twice");
        match given {
            Given::Capacity(elements) => capacities.push((schema.locate_pool(steps)?.0, *elements)),
            Given::Offsets(offsets) => root
                .rows_at(schema, steps)?
                .offsets
                .replace(offsets)
                .map_or(Ok(()), |_| Err(twice()))?,
            Given::Values(data) => {
                let draft: &mut Draft<'v> = root.rows_at(schema, steps)?;
                check_type(schema, steps, schema.pools[draft.pool].element, &**data)?;
                draft.values.replace(&**data).map_or(Ok(()), |_| Err(twice()))?;
            }
            Given::Field(data) => root.add_field(schema, steps, &**data)?,
        }
    }

    let mut resolver = Resolver { schema, guard_bytes, blank: Vec::new(), trusted: true };
    let column: Arc<Column<'v>> = resolver.column(root, 0..1, Some(1))?;
    let mut blueprint =
        Blueprint::new(schema, Box::new(ColumnRun { column, first: 0 }), guard_bytes)?;
    (blueprint.blank, blueprint.trusted) = (resolver.blank, resolver.trusted);
    if !capacities.is_empty() {
        blueprint.reserve(&capacities)?;
    }
    Ok(blueprint)
}

/// The path's type can differ from what is laid out there, because of a field's attributes.
fn check_type(
    schema: &Schema,
    steps: &[Step],
    laid_out: Option<TypeIndex>,
    data: &dyn Data,
) -> Result<()> {
    let given: &Schema = data.schema()?;
    let is_same = |ty: TypeIndex| {
        let (ours, theirs) = (&schema.types[ty], &given.types[given.root]);
        ours.host_id == theirs.host_id || schema.type_fingerprint(ty) == given.fingerprint
    };
    match laid_out.is_some_and(is_same) {
        true => Ok(()),
        false => Err(schema.wrong_path(
            steps,
            "an attribute lays this out as another type; give the values of the pool above",
        )),
    }
}

impl<'v> Draft<'v> {
    fn new(pool: usize, slot: (usize, Form)) -> Self {
        Self { pool, slot, offsets: None, values: None, fields: Vec::new(), children: Vec::new() }
    }

    /// The draft of the innermost rows that `steps`, short of the last `less`, lead into.
    fn descend(&mut self, schema: &Schema, steps: &[Step], less: usize) -> Result<&mut Self> {
        let mut draft: &mut Self = self;
        for taken in 0..=steps.len() {
            let target: Target = schema.locate(&steps[..taken])?;
            let row: Option<(usize, Form)> = schema.row_at(target);
            if !target.unconditional
                || target.owner != draft.pool
                || row.is_some_and(|(_, form)| form == Form::Boxed)
            {
                return Err(schema.wrong_path(
                    steps,
                    "a column cannot lie in an `Option`, an enum, an array or a `Box`",
                ));
            }
            let Some((pool, form)) = row.filter(|_| taken + less <= steps.len()) else { continue };
            let index: usize = draft
                .children
                .iter()
                .position(|child| child.slot.0 == target.offset)
                .unwrap_or_else(|| {
                    draft.children.push(Self::new(pool, (target.offset, form)));
                    draft.children.len() - 1
                });
            draft = &mut draft.children[index];
        }
        Ok(draft)
    }

    fn rows_at(&mut self, schema: &Schema, steps: &[Step]) -> Result<&mut Self> {
        let draft: &mut Self = self.descend(schema, steps, 0)?;
        match schema.row_at(schema.locate(steps)?) {
            Some(_) => Ok(draft),
            None => Err(schema.wrong_path(steps, "this is not laid out as a row")),
        }
    }

    fn add_field(&mut self, schema: &Schema, steps: &'v [Step], data: &'v dyn Data) -> Result<()> {
        let target: Target = schema.locate(steps)?;
        if schema.types[target.ty].shape.sites > 0 {
            return Err(schema.wrong_path(
                steps,
                "this holds rows, so give its `lengths` or `offsets`, and `values`",
            ));
        }
        check_type(schema, steps, Some(target.ty), data)?;
        let draft: &mut Self = self.descend(schema, steps, 1)?;
        if draft
            .fields
            .iter()
            .any(|(_, other, _)| other.starts_with(steps) || steps.starts_with(other))
        {
            return Err(schema.wrong_path(steps, "this is given twice"));
        }
        draft.fields.push((target, steps, data));
        Ok(())
    }
}

struct Resolver {
    schema: &'static Schema,
    guard_bytes: usize,
    blank: Vec<usize>,
    trusted: bool,
}

impl Resolver {
    /// The column of `draft`'s elements, of which `used` are read. With `exactly`, there must be
    /// just so many.
    fn column<'v>(
        &mut self,
        draft: Draft<'v>,
        used: Range<usize>,
        exactly: Option<usize>,
    ) -> Result<Arc<Column<'v>>> {
        let (schema, pool) = (self.schema, &self.schema.pools[draft.pool]);
        let check_count = |path: String, what: &str, given: usize| -> Result<()> {
            let reason: String = match exactly {
                Some(needed) if given != needed => {
                    format!("{given} {what} are given, but there must be {needed}")
                }
                None if given < used.end => {
                    format!("{given} {what} are given, but the offsets above run to {}", used.end)
                }
                _ => return Ok(()),
            };
            Err(Error::Lengths { path, reason })
        };
        if let Some(values) = draft.values {
            check_count(pool.path.clone(), "values", values.len())?;
            if !draft.fields.is_empty() || !draft.children.is_empty() {
                let reason: String =
                    "its values are given whole, so none of their fields can be given too"
                        .to_owned();
                return Err(Error::Path { path: pool.path.clone(), reason });
            }
            self.trusted &= !pool.is_text();
        } else if !used.is_empty() {
            self.check_zero_is_valid(&draft)?;
        }
        for (_, steps, data) in &draft.fields {
            check_count(schema.path_text(steps), "values", data.len())?;
        }

        let mut rows: Vec<Rows<'v>> = Vec::new();
        for child in draft.children {
            let (offsets, (offset, form), child_pool) =
                (self.offsets_of(&child, draft.pool == 0)?, child.slot, &schema.pools[child.pool]);
            check_count(child_pool.path.clone(), "rows", offsets.rows())?;
            let span: Range<usize> = offsets.at(used.start)..offsets.at(used.end);
            let adjacent: bool = Padding::of(child_pool, self.guard_bytes).is_none()
                && form != Form::Bare
                && !child_pool.shared;
            let column: Arc<Column<'v>> =
                self.column(child, span, offsets.exact.then(|| offsets.at(offsets.rows())))?;
            rows.push(Rows { offset, form, offsets, adjacent, column });
        }
        rows.sort_by_key(|rows| rows.column.pool);

        let is_given: bool = draft.values.is_some() || !draft.fields.is_empty() || !rows.is_empty();
        let blank: bool = !is_given && draft.pool != 0 && !pool.shared && self.guard_bytes == 0;
        self.blank.extend(blank.then_some(draft.pool));
        Ok(Arc::new(Column {
            pool: draft.pool,
            stride: pool.stride,
            sums_up: (draft.values.is_none() || pool.sites == 0)
                && rows.iter().all(|rows| rows.adjacent && rows.column.sums_up),
            values: draft.values.map(Data::as_elements),
            fields: draft
                .fields
                .into_iter()
                .map(|(target, _, data)| (target.offset, data))
                .collect(),
            rows,
            blank,
        }))
    }

    /// The checked offsets of `draft`'s rows. The root's one row needs none: it holds all there is.
    fn offsets_of<'v>(&self, draft: &Draft<'v>, owned_by_root: bool) -> Result<Offsets<'v>> {
        let pool = &self.schema.pools[draft.pool];
        let offsets: Offsets<'v> = match draft.offsets {
            Some(offsets) => offsets.reborrow(),
            None if owned_by_root => Offsets::from_lengths(&[Self::count_of(draft)]),
            None => {
                let reason: String =
                    "something inside these rows is given, but not their `lengths` or `offsets`"
                        .to_owned();
                return Err(Error::Lengths { path: pool.path.clone(), reason });
            }
        };
        let (path, limit) = (pool.path.clone(), draft.slot.1.max_len());
        match offsets.check() {
            Ok(len) if len <= limit => Ok(offsets),
            Ok(len) => Err(Error::RowTooLong { path, len, limit }),
            Err(Fault::Wrong(reason)) => Err(Error::Lengths { path, reason }),
            Err(Fault::Overflow(count)) => {
                Err(Error::Overflow { path, count, item_bytes: pool.stride })
            }
        }
    }

    /// How many elements the first array inside `draft` implies.
    fn count_of(draft: &Draft<'_>) -> usize {
        let data = draft.values.into_iter().chain(draft.fields.iter().map(|(.., data)| *data));
        let rows = draft.children.iter().filter_map(|child| child.offsets).map(Offsets::rows);
        data.map(Data::len).chain(rows).next().unwrap_or(0)
    }

    fn check_zero_is_valid(&self, draft: &Draft<'_>) -> Result<()> {
        let (schema, pool) = (self.schema, &self.schema.pools[draft.pool]);
        let is_given = |offset: usize| {
            (draft.fields.iter()).any(|(field, ..)| {
                (field.offset..field.offset + schema.types[field.ty].shape.size).contains(&offset)
            })
        };
        match invalid_when_zero(
            schema.probes(draft.pool).iter().filter(|probe| !is_given(probe.offset)),
        ) {
            None => Ok(()),
            Some(label) => Err(Error::Path {
                path: pool.path_of(&schema.types, label, false),
                reason: "zero is no valid value here, so values must be given".to_owned(),
            }),
        }
    }
}
