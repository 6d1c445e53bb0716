//! Follows a field path through a schema.

use std::ops::Range;

use super::{Field, Form, Kind, Schema, TypeIndex};
use crate::error::{Error, Result};

/// One move along a field path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    /// A field of a struct, or of an enum's variant, by its Rust name.
    Field { variant: Option<&'static str>, name: &'static str },
    /// From a row to the rows that are its elements. In a place, to the element at an index.
    Inner,
    /// From a value to itself and to every value of its type that it holds, however deep.
    EveryDepth,
}

impl Step {
    /// Into the value of an `Option`. No variant of a user's enum can have this name.
    pub const SOME: Self = Self::Field { variant: Some("?"), name: "0" };

    /// A field, from names as they are written in source.
    pub const fn field(variant: Option<&'static str>, name: &'static str) -> Self {
        const fn unraw(name: &str) -> &str {
            if matches!(name.as_bytes(), [b'r', b'#', ..]) { name.split_at(2).1 } else { name }
        }
        let variant: Option<&str> =
            if let Some(variant) = variant { Some(unraw(variant)) } else { None };
        Self::Field { variant, name: unraw(name) }
    }
}

/// Where a path ends: at a place in each element of a pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub owner: usize,
    pub offset: usize,
    pub ty: TypeIndex,
    /// The first pool that descriptors here lead to.
    pub pool: usize,
    /// The place is there exactly once in every element: not in a variant or an array.
    pub unconditional: bool,
}

impl Schema {
    /// The place that `steps` lead to. With no steps, that is the root itself.
    pub(crate) fn locate(&self, steps: &[Step]) -> Result<Target> {
        self.follow(self.element_of(0), steps, 0..steps.len(), &mut |_| ())
    }

    /// Where that `part` of `steps` leads from `target`. `enter` is told of each pool on the way.
    pub(super) fn follow(
        &self,
        mut target: Target,
        steps: &[Step],
        part: Range<usize>,
        enter: &mut dyn FnMut(usize),
    ) -> Result<Target> {
        for step in &steps[part] {
            let (variant, name): (Option<&str>, &str) = match *step {
                Step::Field { variant, name } => (variant, name),
                Step::Inner => {
                    let reason: &str = "`[]` follows a field that is not laid out as a row";
                    target = self
                        .enter_row(target, enter)
                        .map_err(|_| self.wrong_path(steps, reason))?;
                    continue;
                }
                Step::EveryDepth => {
                    let reason: &str = "`**` can stand once in a path, for a traversal or `same_shape`; other calls take one pool";
                    return Err(self.wrong_path(steps, reason));
                }
            };
            target = self.fields_of(target, enter);
            let fields: &[Field] = match (&self.types[target.ty].kind, variant) {
                (Kind::Record { fields, .. }, None) => fields,
                (Kind::Enum { variants, .. }, Some(wanted)) => {
                    target.unconditional = false;
                    variants
                        .iter()
                        .find(|variant| variant.host_name == wanted)
                        .map_or(&[], |variant| &variant.fields)
                }
                _ => &[],
            };
            let field: &Field =
                fields.iter().find(|field| field.is_named(name)).ok_or_else(|| {
                    self.wrong_path(steps, &format!("`{name}` is skipped or behind an adapter"))
                })?;
            target = target.at(field);
        }
        Ok(target)
    }

    /// The pool of the rows that `steps` lead to, and the place of their descriptors.
    pub(crate) fn locate_pool(&self, steps: &[Step]) -> Result<(usize, Target)> {
        self.pool_at(self.locate(steps)?, steps)
    }

    pub(super) fn pool_at(&self, target: Target, steps: &[Step]) -> Result<(usize, Target)> {
        let target: Target = self.look_through(target, None);
        match self.row_at(target) {
            Some((pool, _)) => Ok((pool, target)),
            None => Err(self.wrong_path(steps, "this is not laid out as a row, so it has no pool")),
        }
    }

    /// The pool whose descriptor is exactly at `target`.
    pub(crate) fn row_at(&self, target: Target) -> Option<(usize, Form)> {
        match self.types[target.ty].kind {
            Kind::Row { form, .. } => Some((target.pool, form)),
            _ => None,
        }
    }

    /// An error about the path `steps`.
    pub(crate) fn wrong_path(&self, steps: &[Step], reason: &str) -> Error {
        Error::wrong_path(self.path_text(steps), reason)
    }

    pub(crate) fn path_text(&self, steps: &[Step]) -> String {
        let mut path: String = self.pools[0].prefix(&self.types);
        for step in steps {
            match step {
                Step::Field { variant: Some(variant), name } => {
                    path += &format!(".{variant}.{name}")
                }
                Step::Field { variant: None, name } => path += &format!(".{name}"),
                Step::Inner => path += "[]",
                Step::EveryDepth => path += ".**",
            }
        }
        path
    }

    pub(crate) fn element_of(&self, pool: usize) -> Target {
        let ty: TypeIndex = self.pools[pool].element.unwrap_or(self.root);
        Target {
            owner: pool,
            offset: 0,
            ty,
            pool: self.pools[pool].first_child,
            unconditional: true,
        }
    }

    /// The elements of the row at `target`, or else what is there.
    fn enter_row(&self, target: Target, enter: &mut dyn FnMut(usize)) -> Result<Target, Target> {
        let target: Target = self.look_through(target, Some(enter));
        let (pool, _) = self.row_at(target).ok_or(target)?;
        enter(pool);
        Ok(self.element_of(pool))
    }

    /// The struct or enum whose field a step from `target` would name.
    pub(super) fn fields_of(&self, target: Target, enter: &mut dyn FnMut(usize)) -> Target {
        let (Ok(target) | Err(target)) = self.enter_row(target, enter);
        self.look_through(target, Some(enter))
    }

    /// Steps into options, arrays and boxes, which paths do not spell.
    fn look_through(
        &self,
        mut target: Target,
        mut enter_box: Option<&mut dyn FnMut(usize)>,
    ) -> Target {
        loop {
            target = match &self.types[target.ty].kind {
                Kind::Array { element, .. } => {
                    Target { ty: *element, unconditional: false, ..target }
                }
                Kind::Enum { variants, optional: true, .. } => {
                    Target { unconditional: false, ..target.at(&variants[1].fields[0]) }
                }
                Kind::Row { form: Form::Boxed, .. } => {
                    let Some(enter) = &mut enter_box else { return target };
                    enter(target.pool);
                    self.element_of(target.pool)
                }
                _ => return target,
            };
        }
    }
}

impl Target {
    pub(super) fn at(self, field: &Field) -> Self {
        Self {
            offset: self.offset + field.place.offset,
            pool: self.pool + field.place.pools_before,
            ty: field.ty,
            ..self
        }
    }
}
