//! The [`DeviceLayout`] trait, what its passes work with, and its impls for types we do not derive.

pub(crate) mod codec;
#[allow(missing_docs, reason = "only derived code sees it")]
pub mod field_check;
mod order;
pub(crate) mod pass;
pub(crate) mod path;
pub(crate) mod place;
pub(crate) mod types;
pub mod view;

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use crate::error::Result;
use crate::schema::{Name, Registry, Schema, Shape, TypeIndex};
use pass::{Fallible, Items, Measure, Reach, ReadCursor, WriteCursor, Writer};

/// A type that can be laid out in an [`Arena`](crate::Arena).
///
/// Get it with [`#[derive(DeviceLayout)]`](derive@crate::DeviceLayout), and adjust it with that
/// macro's attributes.
///
/// # Safety
///
/// Never implement this by hand. Its other items are hidden and may change in any release, and the
/// library trusts them to agree with one another about every offset.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no device layout",
    label = "this type cannot go to the GPU as it is",
    note = "derive `DeviceLayout` for it, give an adapter with `#[layout(with = ..)]`, mark a \
            `bytemuck::Pod` type `#[layout(pod)]`, or keep the field on the host with `#[layout(skip)]`"
)]
pub unsafe trait DeviceLayout: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// The type whose fields a [`Path`](crate::Path) names next: the element of a `Vec`, what a `Box`,
    /// an `Option` or an array leads to, or else this type. A root's paths start from it.
    type Element;

    #[doc(hidden)]
    type View<'a>: Copy;

    #[doc(hidden)]
    type ViewMut<'a>;

    #[doc(hidden)]
    fn layout_name() -> Name;

    #[doc(hidden)]
    fn layout_describe(registry: &mut Registry) -> TypeIndex;

    /// Counts the rows that this value holds, whose pools start at `pool`.
    #[doc(hidden)]
    #[inline]
    fn layout_measure<'v>(&'v self, _pool: usize, _measure: &mut Measure<'v>) {}

    /// Starts fetching the rows that a pass is about to read.
    #[doc(hidden)]
    #[inline]
    fn layout_prefetch(&self, _reach: Reach) {}

    /// Writes the `SHAPE.size` bytes at `cursor`, all of them if `SHAPE.dense`. Otherwise the caller
    /// has made them zero.
    #[doc(hidden)]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>);

    #[doc(hidden)]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self>;

    #[doc(hidden)]
    #[inline]
    fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
        *self = Self::layout_read(at)?;
        Ok(())
    }

    /// The order of two values as keys, which depends on their layout alone.
    #[doc(hidden)]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering;

    /// For a `Vec`, a boxed slice or a string: how to pack its elements with no descriptor.
    #[doc(hidden)]
    const ITEMS: Option<Items<Self>> = None;

    #[doc(hidden)]
    fn layout_view(at: ReadCursor<'_>) -> Self::View<'_>;

    /// # Safety
    /// A checked value of this type lies at `at`, in a writable arena, and nothing else refers to
    /// it or to its rows for the lifetime.
    #[doc(hidden)]
    unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_>;
}

/// `T`'s schema, made once for each process.
pub(crate) fn schema_of<T: DeviceLayout>() -> Result<&'static Schema> {
    cached_schema(TypeId::of::<T>(), T::layout_describe)
}

fn cached_schema(id: TypeId, describe: fn(&mut Registry) -> TypeIndex) -> Result<&'static Schema> {
    static SCHEMAS: LazyLock<RwLock<HashMap<TypeId, &'static Schema>>> =
        LazyLock::new(RwLock::default);
    if let Some(schema) = SCHEMAS.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
        return Ok(schema);
    }
    let mut registry = Registry::default();
    let root: TypeIndex = describe(&mut registry);
    let schema = Schema::new(registry, root)?;
    let mut schemas = SCHEMAS.write().unwrap_or_else(PoisonError::into_inner);
    Ok(schemas.entry(id).or_insert_with(|| Box::leak(Box::new(schema))))
}
