//! The rows that a path leads to, with their type erased, and the checks that all operations share.

use crate::arena::RawArena;
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::{DeviceArray, MOST_ITEMS, Scope};
use crate::layout::DeviceLayout;
use crate::layout::codec::described;
use crate::memory::{Kind, Memory};
use crate::ops::jagged::Capture;
use crate::ops::jagged::Workspace;
use crate::schema::{Form, Role, Route, Schema, Step, Target, TypeIndex};
use crate::scratch::Scratch;

mod sealed {
    pub trait Sealed {}
}

/// A [`Scratch`] in any kind of memory, or a graph's [`Capture`]. The trait is sealed.
pub trait RowWorkspace: sealed::Sealed {
    /// `None` on the host.
    #[doc(hidden)]
    fn __gpu(&self) -> Result<Option<Scope<'_>>>;
}

impl<M: Memory> sealed::Sealed for Scratch<M> {}
impl<M: Memory> RowWorkspace for Scratch<M> {
    fn __gpu(&self) -> Result<Option<Scope<'_>>> {
        self.stream.as_ref().map(|_| self.scope()).transpose()
    }
}

impl sealed::Sealed for Capture {}
impl RowWorkspace for Capture {
    fn __gpu(&self) -> Result<Option<Scope<'_>>> {
        self.__scope().map(Some)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source<'a> {
    pub arena: &'a RawArena,
    pub schema: &'static Schema,
    steps: &'static [Step],
    pub pool: usize,
    /// Of the value that the path names, in each element.
    pub offset: usize,
    ty: TypeIndex,
    /// Where the pool lies, if that is not in the arena.
    pub outside: Option<&'a dyn DeviceArray>,
}

impl<'a> Source<'a> {
    pub fn new(arena: &'a RawArena, steps: &'static [Step]) -> Result<Self> {
        let schema: &'static Schema = arena.plan()?.schema;
        let field: Target = schema.locate(steps)?;
        let is_in_a_row: bool = matches!(schema.pools[field.owner].role, Role::Rows { form, .. } if form != Form::Boxed);
        let (pool, offset, ty): (usize, usize, TypeIndex) = match schema.locate_pool(steps) {
            Ok((pool, _)) => (pool, 0, schema.pools[pool].element.unwrap_or(field.ty)),
            Err(_) if is_in_a_row && field.unconditional => (field.owner, field.offset, field.ty),
            Err(_) => {
                let reason: &str =
                    "this is neither a row, nor a field that lies in every element of a row";
                return Err(schema.wrong_path(steps, reason));
            }
        };
        let source = Self { arena, schema, steps, pool, offset, ty, outside: None };
        match schema.pools[pool].shared {
            true => Err(source.refusal("row operations do not take the rows of a recursive type")),
            false => Ok(source),
        }
    }

    pub fn refusal(&self, reason: &str) -> Error {
        self.schema.wrong_path(self.steps, reason)
    }

    pub fn path(&self) -> String {
        self.schema.path_text(self.steps)
    }

    /// `None` if the work is the host's.
    pub fn scope<'w>(&self, workspace: &'w dyn RowWorkspace) -> Result<Option<Scope<'w>>> {
        if self.arena.heap().kind == Kind::Host {
            return Ok(None);
        }
        let reason: &str = "an arena in a GPU's memory needs a scratch in a GPU's memory";
        workspace.__gpu()?.map(Some).ok_or_else(|| Error::refused(ErrorKind::InvalidInput, reason))
    }

    /// Refuses a path whose values are not laid out as `V`.
    pub fn expect_values<V: DeviceLayout>(&self) -> Result<()> {
        let ty = &self.schema.types[self.ty];
        match ty.host_id == described::<V>() && !self.schema.pools[self.pool].is_text() {
            true => Ok(()),
            false => Err(self.refusal(&format!(
                "this is laid out as `{}`, not as `{}`",
                ty.name,
                V::layout_name()
            ))),
        }
    }

    /// Refuses a result whose elements, of type `E`, are not those of the rows.
    pub fn expect_elements<E: DeviceLayout>(&self) -> Result<()> {
        let ty = &self.schema.types[self.schema.pools[self.pool].element.unwrap_or(self.ty)];
        match ty.host_id == described::<E>() {
            true => Ok(()),
            false => Err(self.refusal(&format!(
                "these rows hold `{}`, but the result is for `{}`",
                ty.name,
                E::layout_name()
            ))),
        }
    }

    pub fn expect_one_row(&self) -> Result<()> {
        match Route::of(self.schema, 0, self.pool).is_some_and(|route| route.rows == 1) {
            true => Ok(()),
            false => Err(self.refusal(
                "only the elements of a single row, which the root holds, can be grouped",
            )),
        }
    }

    /// Refuses room for more rows or elements than 32 bits can count with a margin.
    pub fn expect_at_most(&self, count: u64) -> Result<()> {
        if count <= MOST_ITEMS {
            return Ok(());
        }
        let reason: String = format!(
            "that needs room for {count} rows or elements, and row operations take {MOST_ITEMS}"
        );
        Err(Error::Path { path: self.path(), reason, kind: ErrorKind::Limit })
    }
}
