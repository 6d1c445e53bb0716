//! Matches an Arrow array with a type of the schema.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_run_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::casts;
use super::check::{self, Check, Checked};
use super::group::Group;
use super::lists::{List, Strings, keyed};
use super::named::Named;
use super::numbers;
use super::parts::{Key, Optional};
use super::units::NumberColumn;
use crate::error::{Error, Result};
use crate::schema::{Field, Form, Keyed, Kind, Scalar, Schema, Step, Type, TypeIndex};
use crate::sources::columns::tree::{AnyPart, Bounds, Column, Content, Rows};

/// A recursive type could otherwise be unwrapped for ever.
const MAX_LEVELS: usize = 512;

#[derive(Default)]
pub(super) struct Settings {
    /// Field paths, each with its column's name.
    pub names: Vec<(Vec<Step>, String)>,
    pub cast_numbers: bool,
}

/// A place that takes a column.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub ty: TypeIndex,
    /// The first pool that descriptors here lead to.
    pub pool: usize,
}

impl Destination {
    pub fn at(self, field: &Field) -> Self {
        Self { ty: field.ty, pool: self.pool + field.place.pools_before }
    }
}

pub(super) struct Binder<'v> {
    pub schema: &'static Schema,
    pub settings: &'v Settings,
    guard_bytes: usize,
    /// The fields that lead to the present destination: each one's struct, and its name in Rust.
    pub trail: Vec<(TypeIndex, &'static str)>,
    /// The columns so far whose integers could have a unit.
    pub numbers: Vec<NumberColumn<'v>>,
    /// Every value of this one of `numbers` fails its check, which finds the first that is read.
    pub watched: Option<usize>,
    levels: usize,
}

impl<'v> Binder<'v> {
    pub fn new(schema: &'static Schema, settings: &'v Settings, guard_bytes: usize) -> Self {
        Self {
            schema,
            settings,
            guard_bytes,
            trail: Vec::new(),
            numbers: Vec::new(),
            watched: None,
            levels: 0,
        }
    }

    pub fn ty(&self, to: Destination) -> &'static Type {
        &self.schema.types[to.ty]
    }

    pub fn kind(&self, to: Destination) -> &'static Kind {
        &self.ty(to).kind
    }

    pub fn element_of(&self, pool: usize) -> Destination {
        let pool = &self.schema.pools[pool];
        Destination { ty: pool.element.unwrap_or(self.schema.root), pool: pool.first_child }
    }

    /// Runs `bind` one level further in.
    pub fn nested<R>(
        &mut self,
        column: &str,
        bind: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if self.levels == MAX_LEVELS {
            return Err(Error::TooDeep { path: column.to_owned(), limit: MAX_LEVELS });
        }
        self.levels += 1;
        let schema: &Schema = self.schema;
        let bound: Result<R> = schema.descend(|| bind(self));
        self.levels -= 1;
        bound
    }

    /// `column`, which may have nulls, as the type at `to`.
    pub fn bind(&mut self, column: &Named<'v>, to: Destination) -> Result<Checked<'v>> {
        check_len(column)?;
        self.nested(&column.name, |binder| match binder.kind(to) {
            Kind::Enum { optional: true, .. } if column.array.data_type().is_null() => {
                Ok(binder.join([]))
            }
            Kind::Enum { optional: true, variants, .. } => {
                let value: &Field = &variants[1].fields[0];
                Ok(optional(column.nulls(), value, binder.valid(column, to.at(value))?))
            }
            _ if binder.hands_on_nulls(column, to) => binder.wrapper(column, to, Self::bind),
            _ => Ok(binder.valid(column, to)?.after(binder.no_nulls(column, to))),
        })
    }

    pub fn no_nulls(&self, column: &Named<'v>, to: Destination) -> Check<'v> {
        let nulls: NullBuffer = column.nulls()?;
        let reason: String = format!("a null does not fit `{}`; use an `Option`", self.ty(to).name);
        check::no_nulls(&column.name, Some(nulls), reason)
    }

    /// The entries of `column` that are not null.
    fn valid(&mut self, column: &Named<'v>, to: Destination) -> Result<Checked<'v>> {
        if column.array.data_type().is_null() || self.ty(to).shape.size == 0 {
            return Ok(self.join([]));
        }
        self.nested(&column.name, |binder| {
            if let Some((key, values)) = encoding(column.array) {
                return Ok(keyed(key, binder.valid(&column.holding(values), to)?));
            }
            match binder.direct(column, to)? {
                Some(checked) => Ok(checked),
                None => binder.wrapper(column, to, Self::valid),
            }
        })
    }

    /// `None` if the types do not match.
    fn direct(&mut self, column: &Named<'v>, to: Destination) -> Result<Option<Checked<'v>>> {
        let (array, ty): (&'v dyn Array, &'static Type) = (column.array, self.ty(to));
        Ok(match (&ty.kind, array.as_struct_opt()) {
            (Kind::Enum { optional: true, .. }, _) => Some(self.bind(column, to)?),
            (Kind::Row { form: Form::Boxed, .. }, _) => None,
            (Kind::Record { .. } | Kind::Row { text: false, .. }, Some(fields)) => {
                Some(self.group(&Group::of_struct(column, fields), to)?)
            }
            (&Kind::Scalar(scalar), _) => self.number(column, scalar),
            (&Kind::Limited(scalar, limit), _) => {
                self.number(column, scalar).map(|Checked { part, check }| Checked {
                    part,
                    check: check::both(check, casts::within(column, scalar, limit)),
                })
            }
            (Kind::Enum { tag, variants, .. }, _) => {
                numbers::tags(column, (&ty.name, *tag, variants))
            }
            (&Kind::Row { text, keyed, .. }, _) => match List::of(column).filter(|_| !text) {
                Some(list) => {
                    let element: Destination = self.element_of(to.pool);
                    let elements: Checked<'v> = match (keyed, array.as_map_opt()) {
                        (Some(Keyed::Map), Some(map)) => {
                            self.by_position(&Group::of_struct(column, map.entries()), element)?
                        }
                        _ => self.bind(&list.values, element)?,
                    };
                    Some(self.rows(&column.name, to, list.bounds, elements))
                }
                None => self.strings(column, to, text),
            },
            (Kind::Array { .. } | Kind::Record { .. } | Kind::Opaque, _) => {
                self.fixed(column, to)?.or_else(|| self.duration(column, to))
            }
            (Kind::Unit, _) => None,
        })
    }

    fn number(&mut self, column: &Named<'v>, scalar: Scalar) -> Option<Checked<'v>> {
        numbers::exact(column.array, scalar)
            .or_else(|| casts::cast(column, scalar).filter(|_| self.settings.cast_numbers))
            .map(|checked| checked.after(self.note_numbers(column, scalar)))
    }

    fn note_numbers(&mut self, column: &Named<'v>, scalar: Scalar) -> Check<'v> {
        let data_type: &'v DataType = column.array.data_type();
        // These take a column's values, and not the integers that stand for them.
        if matches!(scalar, Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 | Scalar::Bool) {
            return None;
        }
        let mut fields: Vec<(TypeIndex, &'static str)> = Vec::new();
        for &field in &self.trail {
            let outer_level: Option<usize> = fields.iter().position(|outer| outer.0 == field.0);
            fields.truncate(outer_level.unwrap_or(fields.len()));
            fields.push(field);
        }
        let is_watched: bool = self.watched == Some(self.numbers.len());
        self.numbers.push(NumberColumn { name: column.name.clone(), data_type, fields });
        is_watched.then(|| check::each(&column.name, |_| Some(String::new())))?
    }

    /// Rows of `elements`, for the descriptor at `to`.
    pub fn rows(
        &self,
        column: &str,
        to: Destination,
        bounds: Bounds<'v>,
        elements: Checked<'v>,
    ) -> Checked<'v> {
        let Kind::Row { form, .. } = *self.kind(to) else {
            unreachable!("the destination is a row's")
        };
        let (limit, lengths): (usize, Bounds<'v>) = (form.max_len(), bounds.clone());
        let fits: Check<'v> = check::searching(column, move |rows| {
            let row: usize = lengths.first_longer(rows, limit)?;
            let len: usize = lengths.row(row).len();
            Some((row, format!("a row has length {len}, but its descriptor holds at most {limit}")))
        });
        let check: Check<'v> = check::in_rows(bounds.clone(), elements.check);
        let values = Column::new(self.schema, to.pool, Content::Part(elements.part));
        let part: AnyPart<'v> = Rows::part((self.schema, self.guard_bytes), form, bounds, values);
        Checked { part, check }.after(fits.filter(|_| limit < usize::MAX))
    }

    fn strings(&self, column: &Named<'v>, to: Destination, text: bool) -> Option<Checked<'v>> {
        let Strings { bounds, bytes, at, is_text } =
            Strings::of(column.array).filter(|_| self.is_byte(self.element_of(to.pool).ty))?;
        let is_utf8: Check<'v> = check::each(&column.name, move |row| {
            str::from_utf8(at(row)).is_err().then(|| "these bytes are not UTF-8".to_owned())
        });
        Some(self.rows(&column.name, to, bounds, bytes).after(is_utf8.filter(|_| text && !is_text)))
    }

    pub fn is_byte(&self, ty: TypeIndex) -> bool {
        matches!(self.schema.types[ty].kind, Kind::Scalar(Scalar::U8))
    }

    /// The fields of the struct at `to` that need a column.
    pub fn fields_of(&self, to: Destination) -> Vec<&'static Field> {
        let Kind::Record { fields, .. } = self.kind(to) else { return Vec::new() };
        let needs_column = |field: &&Field| -> bool {
            !field.host_name.is_empty() && self.schema.types[field.ty].shape.size > 0
        };
        fields.iter().filter(needs_column).collect()
    }

    pub fn mismatch(&self, column: &Named<'v>, to: Destination) -> Error {
        let (found, ty): (&DataType, &Type) = (column.array.data_type(), self.ty(to));
        let hint: &str = match ty.kind {
            Kind::Scalar(scalar) | Kind::Limited(scalar, _)
                if casts::cast(column, scalar).is_some() =>
            {
                "; `cast_numbers` would convert it"
            }
            _ => "",
        };
        column.error(format!("its type is {found}, which does not fit `{}`{hint}", ty.name))
    }
}

pub(super) fn optional<'v>(
    nulls: Option<NullBuffer>,
    field: &Field,
    value: Checked<'v>,
) -> Checked<'v> {
    let check: Check<'v> = check::where_valid(nulls.clone(), value.check);
    Checked::new(Optional { nulls, offset: field.place.offset, value: value.part }, check)
}

/// Nulls and runs can claim any length, and arrow-rs panics if `nulls` cannot have a bit for each.
fn check_len(column: &Named<'_>) -> Result<()> {
    let len: usize = column.array.len();
    let mut bits: Vec<u8> = Vec::new();
    let fits: bool = len <= u32::MAX as usize || bits.try_reserve_exact(len / 8).is_ok();
    // An allocation that nothing uses could be optimised into one that never fails.
    drop(std::hint::black_box(bits));
    if !fits {
        return Err(column.error(format!("it has {len} entries, which no memory here can hold")));
    }
    encoding(column.array).map_or(Ok(()), |(_, values)| check_len(&column.holding(values)))
}

/// The keys and values of a dictionary, or of a run-end encoded array.
fn encoding(array: &dyn Array) -> Option<(Key<'_>, &dyn Array)> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return Some((Key::Each(numbers::indices(dictionary.keys())?), &**dictionary.values()));
    }
    downcast_run_array!(
        array => Some((Key::Each(Arc::new(|row| array.get_physical_index(row))), &**array.values())),
        _ => None
    )
}
