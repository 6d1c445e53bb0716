//! Finds whether a pool is a CSR array, and how long, from the descriptors that lead to it.

use crate::arena::{RawArena, WORTH_A_KERNEL_BYTES};
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::gpu::{Pools, Scope, Span};
use crate::layout::pass::{ArenaBytes, Extent};
use crate::memory::Kind;
use crate::schema::{Form, Pool, Route};

/// The descriptors of one pool, in the flat pool that owns them.
pub(super) struct Descriptors<'a> {
    arena: &'a RawArena,
    plan: &'a Plan,
    route: Route,
    owner: usize,
    owner_len: usize,
}

impl RawArena {
    /// The number of elements in `pool`, if its rows lie end to end and in order from its start.
    pub(in crate::ops) fn flat_len(&self, pool: usize) -> Result<usize> {
        self.flat_len_or(pool, || {
            if pool == 0 {
                return self.check_overflow().map(|()| 1);
            }
            let descriptors: Descriptors<'_> = self.descriptors(pool)?;
            let found: Option<usize> = match descriptors.is_for_gpu()? {
                true => descriptors.on_gpu(Scope::of(self.heap())?, None)?,
                false => None,
            };
            found.map_or_else(|| descriptors.on_host(|_| ()), Ok)
        })
    }

    pub(super) fn descriptors(&self, pool: usize) -> Result<Descriptors<'_>> {
        let plan: &Plan = self.plan()?;
        let Pool { path, owner, shared, .. } = &plan.schema.pools[pool];
        let Some(route) = Route::of(plan.schema, *owner, pool).filter(|_| !shared) else {
            let reason: &str = "it belongs to a recursive type, whose rows are in no one order";
            return Err(Error::NotFlat { path: path.clone(), reason: reason.to_owned() });
        };
        Ok(Descriptors {
            arena: self,
            plan,
            route,
            owner: *owner,
            owner_len: self.flat_len(*owner)?,
        })
    }
}

impl Descriptors<'_> {
    pub fn rows(&self) -> usize {
        self.owner_len * self.route.rows
    }

    fn owner_stride(&self) -> usize {
        self.plan.schema.pools[self.owner].stride
    }

    /// Whether a kernel can read these descriptors, and that is worth a launch.
    pub fn is_for_gpu(&self) -> Result<bool> {
        let is_many: bool = self.owner_len * self.owner_stride() >= WORTH_A_KERNEL_BYTES;
        let heap = self.arena.heap();
        Ok(is_many
            && heap.kind == Kind::Device
            && Scope::of(heap)?.can_find_offsets(&self.route)?)
    }

    /// The pool's length, if a kernel finds every row, empty or not, where CSR would have it. It
    /// writes `offsets` of so many bytes each.
    pub fn on_gpu(
        &self,
        scope: Scope<'_>,
        offsets: Option<(&Span<'_>, usize)>,
    ) -> Result<Option<usize>> {
        let Some(mut verdict) = self.arena.spare_block(16)? else { return Ok(None) };
        let pools: Pools<'_> = self.arena.lend_to_copy(scope)?;
        let verdict: Span<'_> = scope.lend_mut(&mut verdict)?.0;
        let len: Option<usize> =
            pools.find_offsets(self.route.pool, self.owner_len, offsets, &verdict)?;
        len.map(|len| self.note(len)).transpose()
    }

    /// Spares the next call from finding the pool's length again.
    pub fn note(&self, len: usize) -> Result<usize> {
        self.arena.flat_len_or(self.route.pool, || Ok(len))
    }

    /// The pool's length. `visit` is shown where each row ends.
    pub fn on_host(&self, visit: impl FnMut(usize)) -> Result<usize> {
        let (arena, plan, pool) = (self.arena, self.plan, self.route.pool);
        let first: usize = plan.extents[self.owner].offset;
        if arena.is_host_visible() {
            return self.walk(arena.unchecked_snapshot()?.bytes(), first, visit);
        }
        let len: usize = self.owner_len * self.owner_stride();
        let root: Option<Vec<u8>> = (self.owner == 0).then(|| arena.known_root()).flatten();
        let mut bytes: Vec<u8> = root.map_or_else(|| arena.read_range(first..first + len), Ok)?;
        // An arena of the owner's elements alone, and the lengths of bare pointers after them.
        let mut extents: Vec<Extent> = plan.extents.to_vec();
        if self.route.form == Form::Bare {
            bytes.extend(arena.read_range(extents[pool + 1].range())?);
            extents[pool + 1].offset = len;
        }
        ArenaBytes::lend(&bytes, arena.base()?, plan.schema, extents.into(), |bytes| {
            self.walk(bytes, 0, visit)
        })
    }

    fn walk(
        &self,
        bytes: &ArenaBytes,
        first: usize,
        mut visit: impl FnMut(usize),
    ) -> Result<usize> {
        let (Route { pool, form, rows, .. }, step) = (&self.route, self.owner_stride());
        let (extent, stride) = (self.plan.extents[*pool], self.plan.schema.pools[*pool].stride);
        let (start, room) = (bytes.base + extent.offset as u64, extent.bytes / stride);
        let mut end: usize = 0;
        for index in 0..self.owner_len {
            let element: usize = first + index * step;
            for row in 0..*rows {
                // The element is not borrowed whole, since a tensor's consumer may be writing its numbers.
                let offset: Option<usize> =
                    self.route.find_by(|at, len| bytes.bytes(element + at, len), row);
                match offset.map(|offset| bytes.descriptor(element + offset, *pool, *form)) {
                    None | Some((_, Some(0))) => {}
                    Some((address, Some(len)))
                        if address == start + (end * stride) as u64 && len <= room - end =>
                    {
                        end += len;
                    }
                    Some((address, len)) => {
                        let found: usize = address.wrapping_sub(start) as usize;
                        return Err(self.stray(index * rows + row, (found, len), end * stride));
                    }
                }
                visit(end);
            }
        }
        Ok(end)
    }

    /// Why `row`, which starts `found` bytes into the pool, is not at `wanted`.
    #[cold]
    fn stray(&self, row: usize, (found, len): (usize, Option<usize>), wanted: usize) -> Error {
        let (pool, extent) =
            (&self.plan.schema.pools[self.route.pool], self.plan.extents[self.route.pool]);
        let path: String = pool.path.clone();
        if len
            .is_none_or(|len| found.saturating_add(len.saturating_mul(pool.stride)) > extent.bytes)
        {
            let reason: String = "the row does not lie in its pool".to_owned();
            return Error::Invalid { path, index: row / self.route.rows, reason };
        }
        let cause: &str = if self.plan.guard_bytes > 0 {
            "guard bytes follow each row"
        } else if pool.row_align > 1 && found == wanted.next_multiple_of(pool.row_align) {
            "`#[layout(align)]` pads each row"
        } else {
            "rows were moved or shortened, or have spare capacity; `compacted` puts them in order"
        };
        let reason: String = format!("row {row} starts at byte {found}, not {wanted}; {cause}");
        Error::NotFlat { path, reason }
    }
}
