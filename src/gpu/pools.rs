//! An arena's pools and descriptors, in the terms that kernels take.

use super::params::{self, Listing, PoolRoom};
use super::scope::Scope;
use super::span::Span;
use crate::build::{COUNTER_BYTES, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::{DescriptorBits, Form, Role, Route, Schema};

/// A plan, in bytes that are lent to a scope.
#[derive(Clone, Debug)]
pub(crate) struct Pools<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) plan: &'a Plan,
    pub(super) bytes: Span<'a>,
    /// A pool whose rows lie in other memory, and that memory.
    outside: Option<(usize, Span<'a>)>,
}

impl<'a> Pools<'a> {
    /// For an arena that starts `shift` bytes into `block`.
    pub fn new(scope: Scope<'a>, plan: &'a Plan, block: Span<'a>, shift: usize) -> Self {
        let bytes: Span<'a> = block.part(shift..shift + plan.size_bytes());
        assert!(scope.readable(&bytes, 0).is_multiple_of(plan.align() as u64));
        Self { scope, plan, bytes, outside: None }
    }

    /// Takes `bytes` for `pool`, which has no room in the arena. Kernels only read them.
    pub fn with_outside(self, pool: usize, bytes: Span<'a>) -> Self {
        assert!(self.plan.extents[pool].bytes == 0 && self.plan.counters.is_none());
        self.scope.readable(&bytes, 0);
        Self { outside: Some((pool, bytes)), ..self }
    }

    pub fn scope(&self) -> Scope<'a> {
        self.scope
    }

    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    pub fn schema(&self) -> &'static Schema {
        self.plan.schema
    }

    /// The whole arena.
    pub fn bytes(&self) -> &Span<'a> {
        &self.bytes
    }

    /// Waits for the stream, and gives every pool's counters, or nothing if there are none.
    pub fn counters(&self) -> Result<Vec<u8>> {
        let fetch = |offset: usize| self.scope.fetch(&self.bytes.part(offset..self.bytes.len()));
        self.plan.counters.map_or(Ok(Vec::new()), fetch)
    }

    /// The address of `pool`, and its bytes.
    fn extent(&self, pool: usize) -> (u64, usize) {
        match (&self.outside, self.plan.extents[pool]) {
            (Some((outside, span)), _) if *outside == pool => (span.address, span.bytes),
            (_, extent) => (self.bytes.address + extent.offset as u64, extent.bytes),
        }
    }

    /// The most elements that `pool` can hold.
    pub(super) fn capacity(&self, pool: usize) -> u64 {
        (self.extent(pool).1 / self.schema().pools[pool].stride) as u64
    }

    pub(super) fn start(&self, pool: usize) -> u64 {
        self.extent(pool).0
    }

    pub fn refusal(&self, pool: usize, reason: &str) -> Error {
        Error::wrong_path(&self.schema().pools[pool].path, reason)
    }

    /// The form of the descriptors of `pool`, if they hold their own lengths.
    pub(super) fn descriptor(&self, pool: usize) -> Result<(Form, DescriptorBits)> {
        match self.schema().pools[pool].role {
            Role::Rows { form, .. } => form.bits().map(|bits| (form, bits)),
            Role::Root | Role::Lengths => None,
        }
        .ok_or_else(|| {
            self.refusal(
                pool,
                "the GPU cannot make or move rows behind a bare pointer, or find them in a recursive type; give it a `len`",
            )
        })
    }

    pub(super) fn is_bare(&self, pool: usize) -> bool {
        self.schema().pools[pool].is_bare()
    }

    /// The bits that are zero in the address of each row of `pool`.
    pub(super) fn align_mask(&self, pool: usize) -> u64 {
        let (types, pool) = (&self.schema().types, &self.schema().pools[pool]);
        pool.element.map_or(1, |ty| types[ty].shape.align).max(pool.row_align) as u64 - 1
    }

    /// Bare pointers are read through slices that their listing makes.
    pub(super) fn form(&self, index: usize) -> Result<params::Form> {
        let (descriptor, bits): (Form, DescriptorBits) = match Form::Slice.bits() {
            Some(bits) if self.is_bare(index) => (Form::Slice, bits),
            _ => self.descriptor(index)?,
        };
        let DescriptorBits { address_mask, length_word, length_shift, length_mask, fixed_length } =
            bits;
        Ok(params::Form {
            address_mask,
            length_word,
            length_shift,
            length_mask,
            fixed_length,
            pool: self.start(index),
            pool_bytes: self.extent(index).1 as u64,
            stride: self.schema().pools[index].stride as u64,
            align_mask: self.align_mask(index),
            longest: self.capacity(index).min(descriptor.max_len() as u64),
        })
    }

    /// Its `counters` are 0 if the arena has none.
    pub(super) fn room(&self, index: usize) -> Result<PoolRoom> {
        let params::Form { pool, pool_bytes, stride, .. } = self.form(index)?;
        let counters = |offset: usize| self.bytes.address + (offset + index * COUNTER_BYTES) as u64;
        Ok(PoolRoom {
            pool,
            pool_bytes,
            written_by_host: self.plan.extents[index].written as u64,
            stride,
            row_align_mask: self.schema().pools[index].row_align as u64 - 1,
            max_length: self.descriptor(index)?.0.max_len() as u64,
            vast_length: (1 << 57) / stride,
            counters: self.plan.counters.map_or(0, counters),
        })
    }

    /// The pool as kernels take new rows from it.
    pub fn room_to_grow(&self, pool: usize) -> Result<PoolRoom> {
        assert!(self.bytes.is_writable);
        let room: PoolRoom = self.room(pool)?;
        if room.counters == 0 {
            let reason: &str = "the arena has no capacity for rows that kernels make; build it with `Columns::capacity`, or call `reserve`";
            let path: String = self.schema().pools[pool].path.clone();
            return Err(Error::Path { path, reason: reason.to_owned(), kind: ErrorKind::Capacity });
        }
        self.scope.graph.inspect(|graph| graph.note_growing(self.bytes.address, self.plan, pool));
        Ok(room)
    }

    /// Where an element of `owner` keeps its descriptors of `pool`.
    pub(super) fn route(&self, owner: usize, pool: usize) -> Result<Route> {
        Route::of(self.schema(), owner, pool)
            .ok_or_else(|| self.refusal(pool, "no element holds such a row"))
    }

    /// The same, for a kernel.
    pub(super) fn listing(&self, owner: usize, pool: usize) -> Result<Listing> {
        let route: Route = self.route(owner, pool)?;
        let route = params::Route::of(&route).map_err(|reason| self.refusal(pool, &reason))?;
        let mut listing = Listing { route, ..Default::default() };
        if self.is_bare(pool) {
            (listing.pool, listing.side_pool) = (self.start(pool), self.start(pool + 1));
            listing.side_entries = self.capacity(pool + 1);
        }
        Ok(listing)
    }
}
