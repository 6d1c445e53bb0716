//! An arena whose numbers other libraries may hold.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::arena::{Arena, RawArena};
use crate::error::Result;
use crate::gpu::Column;
use crate::layout::DeviceLayout;
use crate::layout::path::Path;
use crate::memory::{Block, Memory};
use crate::schema::{Form, Role, Schema, Step, Target};
use crate::sources::columns::{Length, integer_of};
use crate::tensors::{Element, Owner, Tensor};

/// An arena that lends its numbers as [`Tensor`]s, from [`Arena::into_shared`].
///
/// Their consumers may write those numbers, so this has no way to read, change or move the value.
/// The memory is freed once this and every tensor are gone.
pub struct Shared<T, M> {
    arena: Arc<RawArena>,
    memory: M,
    root: PhantomData<fn(T) -> T>,
}

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Gives the arena up, so that its pools can be [exported as tensors](crate::dlpack). It needs the
    /// feature `dlpack`, and does not wait.
    pub fn into_shared(mut self) -> Shared<T, M> {
        self.raw.end_guards();
        Shared { memory: self.memory().clone(), arena: Arc::new(self.raw), root: PhantomData }
    }
}

impl<T: DeviceLayout, M: Memory> Shared<T, M> {
    /// The numbers at `path`, in place. For a row, they are the elements of all such rows, end to end.
    /// For a field, they are that field of each element of its pool, as a tensor with a stride.
    ///
    /// It waits only [to learn the pool's length](crate::flat#when-a-pool-is-flat) after a launch that
    /// could change rows, and not even then if you have asked for its [`offsets`](Self::offsets).
    ///
    /// # Errors
    /// Those of [a flat pool](crate::flat#errors). [`Path`](crate::Error::Path) is for anything but
    /// numbers, or arrays or structs of one number type, and for a field that not every element has.
    pub fn values(&self, path: Path<T::Element, impl Sized>) -> Result<Tensor> {
        let (plan, steps) = (self.arena.plan()?, path.steps);
        let (schema, Target { owner, offset, ty, .. }) = (plan.schema, locate(plan.schema, steps)?);
        let element: Element = (Element::of(schema, ty).filter(|_| !schema.pools[owner].is_text()))
            .ok_or_else(|| schema.wrong_path(steps, Element::WHAT_FITS))?;
        let column = Column {
            offset: plan.extents[owner].offset + offset,
            stride: schema.pools[owner].stride,
            width: element.bytes(),
            count: self.arena.flat_len(owner)?,
        };
        // With no elements, a field's offset may be past the arena's end.
        let column: Column =
            if column.count == 0 { Column { offset: 0, ..column } } else { column };
        Ok(Tensor::new(Owner::Arena(self.arena.clone()), column, element))
    }

    /// The CSR offsets of the rows at `path`, or of those that hold the field at `path`: where each
    /// starts, and then where the last ends. They are made in new memory of the arena's kind, so keep
    /// the tensor if you need it again. It waits for the arena's launches.
    ///
    /// # Errors
    /// As for [`Arena::offsets`], or too little memory.
    pub fn offsets<O: Length>(&self, path: Path<T::Element, impl Sized>) -> Result<Tensor> {
        let schema: &Schema = self.arena.plan()?.schema;
        let pool: usize = locate(schema, path.steps)?.owner;
        if !matches!(schema.pools[pool].role, Role::Rows { form, .. } if form != Form::Boxed) {
            return Err(schema
                .wrong_path(path.steps, "this is neither a row, nor a field of a row's elements"));
        }
        let (block, width): (Block, usize) =
            (self.arena.offsets_in_block::<O>(pool)?, size_of::<O>());
        let column = Column { offset: 0, stride: width, width, count: block.len() / width };
        let element = Element { number: integer_of::<O>(), axes: Vec::new() };
        Ok(Tensor::new(Owner::Block(Arc::new(block)), column, element))
    }

    /// The arena again, with whatever consumers wrote to it, unless a tensor of its
    /// [`values`](Self::values) is still alive. It does not wait, but if any was exported, the arena's
    /// next use waits for all work in its context.
    ///
    /// # Errors
    /// It gives itself back while such a tensor, or an export of one, is alive.
    pub fn try_into_arena(self) -> Result<Arena<T, M>, Self> {
        match Arc::try_unwrap(self.arena) {
            Ok(mut arena) => {
                arena.take_back();
                Ok(Arena::from_raw(arena, self.memory))
            }
            Err(arena) => Err(Self { arena, ..self }),
        }
    }

    /// The memory handle.
    pub fn memory(&self) -> &M {
        &self.memory
    }
}

/// The elements of the row at `steps`, or else the field there.
fn locate(schema: &Schema, steps: &[Step]) -> Result<Target> {
    let field: Target = schema.locate(steps)?;
    match schema.locate_pool(steps) {
        Ok((pool, _)) => Ok(schema.element_of(pool)),
        Err(_) if field.unconditional => Ok(field),
        Err(_) => Err(schema.wrong_path(steps, "this lies in an option, a variant or an array")),
    }
}

impl<T: DeviceLayout, M> fmt::Debug for Shared<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared<{}>({} tensors)", T::layout_name(), Arc::strong_count(&self.arena) - 1)
    }
}
