//! Matches a struct's fields with a group's columns.

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::bind::{Binder, Destination, optional};
use super::check::{self, Check, Checked};
use super::group::Group;
use super::lists::List;
use super::named::Named;
use crate::error::{Error, Result};
use crate::schema::{Field, Form, Kind, Step};
use crate::sources::columns::tree::{AnyPart, Bounds, Fields};

/// What a group gives, and the columns that it was read from.
type Gathered<'v> = (Checked<'v>, Vec<Named<'v>>);

impl<'v> Binder<'v> {
    /// The columns of `group` together, as the type at `to`.
    pub fn group(&mut self, group: &Group<'v>, to: Destination) -> Result<Checked<'v>> {
        self.gather(group, to).map(|(checked, _)| checked)
    }

    fn gather(&mut self, group: &Group<'v>, to: Destination) -> Result<Gathered<'v>> {
        self.nested(&group.name, |binder| match binder.kind(to) {
            Kind::Record { .. } => binder.record(group, to),
            Kind::Row { form: Form::Boxed, .. } => {
                let (content, read) = binder.gather(group, binder.element_of(to.pool))?;
                Ok((binder.rows(&group.name, to, Bounds::fixed(1), content), read))
            }
            Kind::Row { .. } if binder.takes_group(to) => binder.parallel_lists(group, to),
            Kind::Enum { optional: true, variants, .. } => {
                let field: &Field = &variants[1].fields[0];
                let (value, read) = binder.gather(group, to.at(field))?;
                let is_row: bool = matches!(binder.kind(to.at(field)), Kind::Row { form, .. } if *form != Form::Boxed);
                let lists = read.iter().filter(|_| is_row);
                let agree: Check<'v> = lists.map(not_null_alone).fold(None, check::both);
                Ok((optional(null_in_all(&read), field, value.after(agree)), read))
            }
            _ => Err(Error::Column {
                column: group.name.clone(),
                row: None,
                reason: format!("it is a struct, which does not fit `{}`", binder.ty(to).name),
            }),
        })
    }

    /// Whether several columns can make up the type at `to`.
    pub fn takes_group(&self, to: Destination) -> bool {
        match self.kind(to) {
            Kind::Enum { optional: true, variants, .. } => {
                self.takes_group(to.at(&variants[1].fields[0]))
            }
            Kind::Row { .. } => !self.fields_of(self.element_of(to.pool)).is_empty(),
            kind => matches!(kind, Kind::Record { .. }),
        }
    }

    fn record(&mut self, group: &Group<'v>, to: Destination) -> Result<Gathered<'v>> {
        let fields: Vec<&'static Field> = self.fields_of(to);
        let (mut parts, mut read) = (Vec::new(), Vec::new());
        for (position, &field) in fields.iter().enumerate() {
            let (part, columns): Gathered<'v> = self.in_field(to, field, |binder| {
                let to: Destination = to.at(field);
                let is_newtype: bool = fields.len() == 1 && is_numbered(field);
                if is_newtype && binder.wraps(group, field, to)? {
                    return binder.gather(group, to);
                }
                if let Some(column) = binder.find(group, &fields, position)? {
                    return Ok((binder.bind(&column, to)?, vec![column]));
                }
                let names: Vec<&'v str> = binder.names_of(field);
                let mut within = names.iter().map(|name| group.within(name));
                (within.find(|within| !within.is_empty() || binder.names_more()))
                    .filter(|_| binder.takes_group(to))
                    .map_or_else(
                        || Err(group.missing(names[0])),
                        |within| binder.gather(&within, to),
                    )
            })?;
            parts.push((field, part));
            read.extend(columns);
        }
        Ok((self.join(parts), read))
    }

    /// A map's entries, whose two columns each writer names in its own way.
    pub fn by_position(&mut self, group: &Group<'v>, to: Destination) -> Result<Checked<'v>> {
        let Kind::Record { fields, .. } = self.kind(to) else { return self.group(group, to) };
        let mut parts: Vec<(&'static Field, Checked<'v>)> = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let column: Named<'v> = group.column(position);
            parts.push((
                field,
                self.in_field(to, field, |binder| binder.bind(&column, to.at(field)))?,
            ));
        }
        Ok(self.join(parts))
    }

    /// Whether a newtype's field is the whole group, and not one column of it.
    fn wraps(&self, group: &Group<'v>, field: &Field, to: Destination) -> Result<bool> {
        let is_named: bool = self.given_name().is_some() || group.find(field.name)?.is_some();
        let is_struct: bool = matches!(self.kind(to), Kind::Record { .. });
        Ok(!is_named && (is_struct || self.takes_group(to) && group.width() != Some(1)))
    }

    /// A row of structs, from one list for each field.
    fn parallel_lists(&mut self, group: &Group<'v>, to: Destination) -> Result<Gathered<'v>> {
        let element: Destination = self.element_of(to.pool);
        let fields: Vec<&'static Field> = self.fields_of(element);
        let (mut lists, mut parts): (Vec<List<'v>>, Vec<_>) = (Vec::new(), Vec::new());
        let (mut no_nulls, mut agree): (Check<'v>, Check<'v>) = (None, None);
        for (position, &field) in fields.iter().enumerate() {
            let (list, values) = self.in_field(element, field, |binder| {
                let column: Named<'v> = (binder.find(group, &fields, position)?)
                    .ok_or_else(|| group.missing(binder.names_of(field)[0]))?;
                let list: List<'v> =
                    List::of(&column).filter(List::is_in_order).ok_or_else(|| {
                        column.error(format!(
                            "its type is {}, but a part of `{}` must be a list that is not a view",
                            column.array.data_type(),
                            binder.ty(to).name
                        ))
                    })?;
                let values: Checked<'v> = binder.bind(&list.values, element.at(field))?;
                Ok((list, values))
            })?;
            let (values, agrees) = match lists.first() {
                Some(lead) => list.beside(lead, values),
                None => (values, None),
            };
            no_nulls = check::both(no_nulls, self.no_nulls(&list.column, to));
            agree = check::both(agree, agrees);
            parts.push((field, values));
            lists.push(list);
        }
        let rows = self.rows(&lists[0].column.name, to, lists[0].bounds.clone(), self.join(parts));
        Ok((rows.after(agree).after(no_nulls), lists.into_iter().map(|list| list.column).collect()))
    }

    /// The column of `fields[position]`, which ends the trail.
    fn find(
        &self,
        group: &Group<'v>,
        fields: &[&Field],
        position: usize,
    ) -> Result<Option<Named<'v>>> {
        for name in self.names_of(fields[position]) {
            if let Some(column) = group.find(name)? {
                return Ok(Some(column));
            }
        }
        match self.given_name() {
            Some(whole_name) => group.without_prefix().find(whole_name),
            None => {
                let is_tuple: bool = fields.iter().all(|field| is_numbered(field))
                    && group.width() == Some(fields.len());
                Ok(is_tuple.then(|| group.column(position)))
            }
        }
    }

    /// What the column of `field`, which ends the trail, may be called.
    fn names_of(&self, field: &Field) -> Vec<&'v str> {
        self.given_name().map_or_else(|| vec![field.name, field.host_name], |name| vec![name])
    }

    fn given_name(&self) -> Option<&'v str> {
        let is_here =
            |steps: &[Step]| field_names(steps).eq(self.trail.iter().map(|&(_, name)| name));
        self.settings.names.iter().find(|(steps, _)| is_here(steps)).map(|(_, name)| name.as_str())
    }

    /// Whether a field inside the present one was given a name.
    fn names_more(&self) -> bool {
        self.settings.names.iter().any(|(steps, _)| {
            let names: Vec<&str> = field_names(steps).collect();
            names.len() > self.trail.len()
                && names.iter().zip(&self.trail).all(|(name, field)| *name == field.1)
        })
    }

    pub fn in_field<R>(
        &mut self,
        owner: Destination,
        field: &Field,
        bind: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.trail.push((owner.ty, field.host_name));
        let bound: Result<R> = bind(self);
        self.trail.pop();
        bound
    }

    pub fn join(
        &self,
        fields: impl IntoIterator<Item = (&'static Field, Checked<'v>)>,
    ) -> Checked<'v> {
        let (mut parts, mut all): (Vec<(usize, AnyPart<'v>)>, Check<'v>) = (Vec::new(), None);
        for (field, Checked { part, check }) in fields {
            parts.push((field.place.offset, part));
            all = check::both(all, check);
        }
        Checked { part: Fields::join(self.schema, parts), check: all }
    }
}

fn field_names(steps: &[Step]) -> impl Iterator<Item = &'static str> {
    steps.iter().filter_map(|step| match step {
        Step::Field { name, .. } => Some(*name),
        Step::Inner | Step::EveryDepth => None,
    })
}

pub(super) fn is_numbered(field: &Field) -> bool {
    field.host_name.starts_with(|first: char| first.is_ascii_digit())
}

/// The rows in which all of `columns` are null.
fn null_in_all(columns: &[Named<'_>]) -> Option<NullBuffer> {
    let valid = columns.iter().map(|column| column.nulls().map(NullBuffer::into_inner));
    let valid: Vec<BooleanBuffer> = valid.collect::<Option<_>>()?;
    valid.into_iter().reduce(|some, more| &some | &more).map(NullBuffer::new)
}

fn not_null_alone<'v>(column: &Named<'v>) -> Check<'v> {
    let reason: &str = "it is null, but the columns beside it are not";
    check::no_nulls(&column.name, column.nulls(), reason.to_owned())
}
