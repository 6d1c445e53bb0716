//! Makes the Arrow array for each type of a schema.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, FixedSizeListArray, GenericListArray,
    GenericStringArray, ListArray, MapArray, OffsetSizeTrait, StructArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, Field as ArrowField, FieldRef, Fields};
use bytemuck::Pod;

use super::numbers::{are_set, names, numbers};
use super::places::Places;
use crate::error::{Error, Result};
use crate::layout::pass::{ArenaBytes, Row};
use crate::schema::{Field, Form, Keyed, Kind, Scalar, Schema, Type, TypeIndex};

/// What Arrow's writers call the entries of a list, and of a map.
const ITEM: &str = "item";
const ENTRIES: &str = "entries";

/// What an array is made of: a value at `offset` in each of some places.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    column: String,
    ty: TypeIndex,
    offset: usize,
    /// The first pool that descriptors here lead to.
    pool: usize,
}

impl Origin {
    pub fn root(schema: &Schema) -> Self {
        Self {
            column: String::new(),
            ty: schema.root,
            offset: 0,
            pool: schema.pools[0].first_child,
        }
    }

    pub fn named(&self, name: &str) -> Self {
        let dot: &str = if self.column.is_empty() { "" } else { "." };
        Self { column: format!("{}{dot}{name}", self.column), ..*self }
    }

    fn at(&self, field: &Field) -> Self {
        let (offset, pool) =
            (self.offset + field.place.offset, self.pool + field.place.pools_before);
        Self { ty: field.ty, offset, pool, ..self.clone() }
    }

    /// The elements of the row that lies here.
    pub fn element(&self, schema: &Schema) -> Result<Self> {
        let pool = &schema.pools[self.pool];
        if pool.shared {
            return Err(self.refusal("its type is recursive, and Arrow's types have a fixed depth"));
        }
        let ty: TypeIndex = pool.element.unwrap_or(schema.root);
        Ok(Self { ty, offset: 0, pool: pool.first_child, ..self.clone() })
    }

    pub fn refusal(&self, reason: impl Display) -> Error {
        let column: &str = if self.column.is_empty() { "(root)" } else { &self.column };
        Error::Column { column: column.to_owned(), row: None, reason: reason.to_string() }
    }

    fn bytes(&self, width: usize) -> Range<usize> {
        self.offset..self.offset + width
    }

    fn made(&self, array: Result<impl Array + 'static, ArrowError>) -> Result<ArrayRef> {
        Ok(Arc::new(array.map_err(|error| self.refusal(error))?))
    }

    fn width(&self, len: usize) -> Result<i32> {
        len.try_into().map_err(|_| self.refusal(format!("Arrow has no array of {len} items")))
    }
}

/// Reads an arena that has been checked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Converter<'a> {
    pub arena: &'a ArenaBytes,
    /// The same bytes, if they are a copy that columns may keep.
    pub download: Option<&'a Buffer>,
}

impl Converter<'_> {
    fn ty(self, ty: TypeIndex) -> &'static Type {
        &self.arena.schema.types[ty]
    }

    pub fn kind(self, origin: &Origin) -> &'static Kind {
        &self.ty(origin.ty).kind
    }

    fn is_nullable(self, ty: TypeIndex) -> bool {
        match self.ty(ty).kind {
            Kind::Enum { optional, .. } => optional,
            Kind::Row { form: Form::Boxed, element, .. } => self.is_nullable(element),
            _ => false,
        }
    }

    pub fn field(self, name: &str, origin: &Origin, array: &ArrayRef) -> FieldRef {
        ArrowField::new(name, array.data_type().clone(), self.is_nullable(origin.ty)).into()
    }

    fn scalar(self, ty: TypeIndex) -> Option<Scalar> {
        match self.ty(ty).kind {
            Kind::Scalar(scalar) | Kind::Limited(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    /// A column that lies end to end keeps the download, unless most of that would be wasted.
    fn gather(self, places: &Places, parts: &[Range<usize>]) -> Result<Vec<Buffer>> {
        if let (Some(whole), [part]) = (self.download, parts)
            && let Some(bytes) = places.end_to_end(part).filter(|it| 2 * it.len() >= whole.len())
        {
            return Ok(vec![whole.slice_with_length(bytes.start, bytes.len())]);
        }
        places.gather(self.arena, parts)
    }

    fn bytes(self, places: &Places, part: Range<usize>) -> Result<Buffer> {
        Ok(self.gather(places, &[part])?.remove(0))
    }

    /// `nulls` are those of an `Option` around the value.
    pub fn array(
        self,
        places: &Places,
        origin: &Origin,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let Type { name, kind, shape, .. } = self.ty(origin.ty);
        let refusal = |reason: String| origin.refusal(reason);
        // An array of nulls would not read back, and Parquet has no struct with no fields.
        let placeholder = |nulls: Option<NullBuffer>| -> ArrayRef {
            Arc::new(BooleanArray::new(BooleanBuffer::new_unset(places.len), nulls))
        };
        match *kind {
            _ if shape.size == 0 => Ok(placeholder(nulls)),
            Kind::Unit => Ok(placeholder(nulls)),
            Kind::Scalar(scalar) | Kind::Limited(scalar, _) => {
                numbers(scalar, self.bytes(places, origin.bytes(shape.size))?, nulls)
                    .map_err(refusal)
            }
            Kind::Opaque => {
                let bytes: Buffer = self.bytes(places, origin.bytes(shape.size))?;
                origin.made(FixedSizeBinaryArray::try_new(origin.width(shape.size)?, bytes, nulls))
            }
            Kind::Array { element, len } => {
                let (width, item) =
                    (origin.width(len)?, Origin { ty: element, offset: 0, ..origin.clone() });
                let held = |place: Option<usize>| (place.map(|at| at + origin.offset), len);
                let items: ArrayRef =
                    self.array(&places.inner(self.ty(element).shape.size, held), &item, None)?;
                origin.made(FixedSizeListArray::try_new(
                    self.field(ITEM, &item, &items),
                    width,
                    items,
                    nulls,
                ))
            }
            Kind::Record { ref fields, .. } => {
                let (fields, columns) = self.columns(places, origin, fields)?;
                origin.made(StructArray::try_new_with_length(fields, columns, nulls, places.len))
            }
            Kind::Enum { optional: true, ref variants, .. } => {
                self.optional(places, origin, &variants[1].fields[0])
            }
            Kind::Enum { ref variants, .. } if variants.iter().any(|it| !it.fields.is_empty()) => {
                Err(refusal(format!("`{name}` is an enum with fields, which has no Arrow column")))
            }
            Kind::Enum { tag, ref variants, .. } => {
                names((tag, variants), &self.bytes(places, origin.bytes(tag.size()))?, nulls)
                    .map_err(refusal)
            }
            Kind::Row { form: Form::Boxed, .. } => {
                let content: Origin = origin.element(self.arena.schema)?;
                self.array(&self.elements(places, origin, Form::Boxed), &content, nulls)
            }
            Kind::Row { form, keyed, .. } => {
                let elements: Places = self.elements(places, origin, form);
                if i32::try_from(elements.len).is_err() {
                    return self.rows::<i64>((places, &elements), (origin, form), nulls);
                }
                let rows: ArrayRef =
                    self.rows::<i32>((places, &elements), (origin, form), nulls)?;
                match rows.as_list_opt().filter(|_| keyed == Some(Keyed::Map)).and_then(as_map) {
                    Some(map) => origin.made(map),
                    None => Ok(rows),
                }
            }
        }
    }

    /// The numbers among `fields` are copied together, so that their elements are read once.
    pub fn columns(
        self,
        places: &Places,
        origin: &Origin,
        fields: &[Field],
    ) -> Result<(Fields, Vec<ArrayRef>)> {
        let has_column =
            |field: &&Field| !field.host_name.is_empty() && self.ty(field.ty).shape.size > 0;
        let parts = (fields.iter().filter(has_column))
            .filter_map(|field| Some(origin.at(field).bytes(self.scalar(field.ty)?.size())));
        let mut copied = self.gather(places, &parts.collect::<Vec<Range<usize>>>())?.into_iter();
        let (mut described, mut columns): (Vec<FieldRef>, Vec<ArrayRef>) = Default::default();
        for field in fields.iter().filter(has_column) {
            let origin: Origin = origin.at(field).named(field.name);
            let column: ArrayRef =
                match self.scalar(field.ty).and_then(|it| Some((it, copied.next()?))) {
                    Some((scalar, bytes)) => {
                        numbers(scalar, bytes, None).map_err(|reason| origin.refusal(reason))?
                    }
                    None => self.array(places, &origin, None)?,
                };
            described.push(self.field(field.name, &origin, &column));
            columns.push(column);
        }
        Ok((described.into(), columns))
    }

    fn optional(self, places: &Places, origin: &Origin, value: &Field) -> Result<ArrayRef> {
        if self.is_nullable(value.ty) {
            return Err(origin.refusal("Arrow has one null for both `None` and `Some(None)`"));
        }
        let are_some = NullBuffer::new(are_set(&self.bytes(places, origin.bytes(1))?));
        let is_some = |at: &usize| self.arena.get::<u8>(at + origin.offset) != 0;
        let present: Places = places.inner(places.stride, |place| (place.filter(is_some), 1));
        self.array(&present, &origin.at(value), Some(are_some).filter(|it| it.null_count() > 0))
    }

    fn row(&self, place: usize, origin: &Origin, form: Form) -> Row<'_> {
        self.arena.first_value(origin.pool).after(place + origin.offset).row(form)
    }

    /// The elements of the row at `origin` in each of `places`.
    pub fn elements(self, places: &Places, origin: &Origin, form: Form) -> Places {
        places.inner(self.arena.schema.pools[origin.pool].stride, |place| match place {
            Some(place) => {
                let Row { first, len, .. } = self.row(place, origin, form);
                (Some(first.offset), len)
            }
            None => (None, usize::from(form == Form::Boxed)),
        })
    }

    fn rows<O: OffsetSizeTrait + Pod>(
        self,
        (places, elements): (&Places, &Places),
        (origin, form): (&Origin, Form),
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let element: Origin = origin.element(self.arena.schema)?;
        let offsets: Vec<O> = places.offsets(|place| self.row(place, origin, form).len)?;
        let offsets: OffsetBuffer<O> = OffsetBuffer::new(offsets.into());
        if self.arena.schema.pools[origin.pool].is_text() {
            return origin.made(GenericStringArray::try_new(
                offsets,
                self.bytes(elements, 0..1)?,
                nulls,
            ));
        }
        let items: ArrayRef = self.array(elements, &element, None)?;
        origin.made(GenericListArray::try_new(
            self.field(ITEM, &element, &items),
            offsets,
            items,
            nulls,
        ))
    }
}

/// `None` unless each entry has a value, and a key that cannot be null.
fn as_map(list: &ListArray) -> Option<Result<MapArray, ArrowError>> {
    let is_pair =
        |entries: &&StructArray| matches!(&entries.fields()[..], [key, _] if !key.is_nullable());
    let entries: &StructArray = list.values().as_struct_opt().filter(is_pair)?;
    let field: FieldRef = ArrowField::new(ENTRIES, entries.data_type().clone(), false).into();
    Some(MapArray::try_new(
        field,
        list.offsets().clone(),
        entries.clone(),
        list.nulls().cloned(),
        false,
    ))
}
