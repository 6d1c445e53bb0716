//! The ways to give an arena new contents.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::known::{Known, MAX_ROOT_BYTES, RootBytes, RootCopy};
use super::mirror::Mirror;
use super::raw::{Contents, RawArena, Reserved};
use crate::build::{Plan, PlannedValue, Schedule};
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::{Relocation, ScatterKernel, Scope, Span};
use crate::layout::pass::{ArenaBytes, Extent, copy_in_parallel};
use crate::memory::{Block, Heap, Hint, HostBuffer, lock};
use crate::validate::{self, Guards};

impl RawArena {
    /// Writes a new value, with the room that its pools were given before.
    pub fn rebuild(&mut self, mut planned: PlannedValue<'_>) -> Result<()> {
        let tight: &Plan = &planned.plan;
        if self.reserved.bytes.is_empty() && tight.counters.is_none() {
            return self.write_value(&planned);
        }
        let mut extents: Vec<Extent> = tight.extents.to_vec();
        let mut reserved =
            Reserved { bytes: Vec::new(), is_left_over: tight.counters.is_none(), ..self.reserved };
        for (pool, extent) in extents.iter_mut().enumerate() {
            // A capacity that the source gives is meant as it stands.
            let given: Option<usize> = Some(extent.bytes).filter(|&bytes| bytes > extent.written);
            let room: usize = given.or(self.reserved.bytes.get(pool).copied()).unwrap_or(0);
            extent.bytes = extent.bytes.max(room);
            reserved.bytes.push(room);
        }
        let roomy: Plan = Plan::new(tight.schema, extents, tight.guard_bytes, true)?;
        let is_larger: bool = roomy.size_bytes() > tight.size_bytes();
        match self.make_room_to_build(&roomy).map(drop) {
            Ok(()) => (planned.plan, self.reserved) = (roomy, reserved),
            // The value matters more than the room, whose loss an editor will report.
            Err(error) if is_larger && error.kind() == ErrorKind::OutOfMemory => {
                return self.write_value(&planned).map(|()| self.reserved = Reserved::default());
            }
            Err(error) => return Err(error),
        }
        self.write_value(&planned)
    }

    /// Notes that `pool` is to keep room for `bytes`.
    pub fn keep_room(&mut self, pool: usize, bytes: usize) {
        let reserved: &mut Reserved = &mut self.reserved;
        reserved.bytes.resize(reserved.bytes.len().max(pool + 1), 0);
        (reserved.bytes[pool], reserved.is_left_over) = (reserved.bytes[pool].max(bytes), false);
    }

    /// Notes that every pool is to keep its room, and its place.
    pub fn keep_headroom(&mut self) -> Result<()> {
        let extents = self.plan()?.extents.clone();
        (1..extents.len()).for_each(|pool| self.keep_room(pool, extents[pool].bytes));
        self.reserved.is_headroom = true;
        Ok(())
    }

    pub fn has_headroom(&self) -> bool {
        self.reserved.is_headroom
    }

    /// Whether the pools have room that only earlier values asked for.
    pub fn has_left_over_room(&self) -> bool {
        let has_room = |plan: &Plan| {
            plan.counters.is_some() || plan.extents.iter().any(|pool| pool.bytes > pool.written)
        };
        self.reserved.is_left_over && self.plan().is_ok_and(has_room)
    }

    /// Notes that patches have made room, which is left over unless the user asked for some too.
    pub fn note_own_room(&mut self) {
        self.reserved.is_left_over |= self.reserved.bytes.is_empty();
    }

    /// The room that `pool` is to keep.
    pub fn room_of(&self, pool: usize) -> usize {
        self.reserved.bytes.get(pool).copied().unwrap_or(0)
    }

    /// Takes the place of this arena, but keeps the note of its room.
    pub fn replace_with(&mut self, moved: Self) {
        let reserved: Reserved = std::mem::take(&mut self.reserved);
        *self = Self { reserved, asked_bytes: self.asked_bytes, ..moved };
    }

    /// Writes a new value just as it is planned.
    pub fn write_value(&mut self, planned: &PlannedValue<'_>) -> Result<()> {
        let plan: &Plan = &planned.plan;
        let old_root: RootCopy = lock(&self.known).root.clone();
        let (block, shift) = self.make_room_to_build(plan)?;
        planned.before_jobs.iter().for_each(|work| work());
        let mut root: Arc<RootBytes> = match old_root {
            RootCopy::Known(bytes) => bytes,
            RootCopy::Stale | RootCopy::OnGpuOnly => Arc::new([0; MAX_ROOT_BYTES]),
        };
        let root_bytes: usize = plan.extents[0].bytes.min(MAX_ROOT_BYTES);
        let root_copy: &mut [u8] = &mut Arc::make_mut(&mut root)[..root_bytes];
        block.pack(&Schedule::of(planned), shift, root_copy, &ScatterKernel)?;
        self.adopt(plan, shift, Known::of_build(plan, &self.block, RootCopy::Known(root)));
        self.note_guards().inspect_err(|_| self.lose_value())?;
        if !planned.sorts_keys {
            self.check_keys()?;
        }
        self.hint(Hint::AfterBuild)
    }

    fn note_guards(&mut self) -> Result<()> {
        if self.plan()?.guard_bytes > 0 {
            let guards: Guards = Guards::find(self.snapshot()?.bytes())?;
            self.contents.as_mut().ok_or(Error::NoValue)?.guards = Some(Arc::new(guards));
        }
        Ok(())
    }

    /// Gives up the contents for a block that holds `plan`, and says where in it that starts.
    pub fn make_room(&mut self, plan: &Plan) -> Result<(&mut Block, usize)> {
        if shift_in(&self.block, plan) + plan.size_bytes() > self.block.len() {
            let block: Block =
                larger_block(self.heap(), plan.allocation_bytes(), 2 * self.block.len())?;
            plan.check_base(block.address() + shift_in(&block, plan) as u64)?;
            self.block = block;
        }
        let shift: usize = shift_in(&self.block, plan);
        plan.check_base(self.block.address() + shift as u64)?;
        (self.contents, *lock(&self.known)) = (None, Known::default());
        Ok((&mut self.block, shift))
    }

    /// The same, but a build that is refused keeps the contents.
    pub fn make_room_to_build(&mut self, plan: &Plan) -> Result<(&mut Block, usize)> {
        self.block.refuse_build_in_capture()?;
        self.make_room(plan)
    }

    fn adopt(&mut self, plan: &Plan, shift: usize, known: Known) {
        self.contents = Some(Contents { plan: plan.clone(), shift, guards: None });
        *lock(&self.known) = known;
    }

    /// Takes on a valid value that was written at `shift`, with its rows as `plan` says.
    pub fn adopt_written(&mut self, plan: &Plan, shift: usize) -> Result<()> {
        self.adopt(plan, shift, Known::default());
        let root = RootCopy::of(&self.read_range(0..plan.extents[0].bytes.min(MAX_ROOT_BYTES))?);
        *lock(&self.known) = Known::of_build(plan, &self.block, root);
        self.hint(Hint::AfterBuild)
    }

    /// A new arena whose bytes `fill` queues on `scope`, every one of them. They are checked before
    /// the host uses them. It has `wished_bytes` of capacity if there is memory for that.
    pub fn filled_by(
        (heap, scope): (&Arc<Heap>, Scope<'_>),
        (plan, wished_bytes): (&Plan, usize),
        fill: impl FnOnce(&Span<'_>) -> Result<()>,
    ) -> Result<Self> {
        let mut arena = Self::with_room_for(heap, plan, wished_bytes)?;
        arena.refill(scope, plan, fill).map(|()| arena)
    }

    /// An arena with no value yet, and `wished_bytes` of capacity if there is memory for that.
    pub fn with_room_for(heap: &Arc<Heap>, plan: &Plan, wished_bytes: usize) -> Result<Self> {
        let block: Block = larger_block(heap, plan.allocation_bytes(), wished_bytes)?;
        Ok(Self { block, ..Self::with_capacity(heap, 0)? })
    }

    /// Like [`Self::filled_by`], in this arena's allocation if that is large enough.
    pub fn refill(
        &mut self,
        scope: Scope<'_>,
        plan: &Plan,
        fill: impl FnOnce(&Span<'_>) -> Result<()>,
    ) -> Result<()> {
        let (block, shift) = self.make_room(plan)?;
        block.reclaim();
        block.fence_allocation()?;
        fill(&scope.lend_mut(block)?.0.part(shift..shift + plan.size_bytes()))?;
        self.adopt(plan, shift, Known::default());
        Ok(())
    }

    /// The same from the host, with a valid value. `parts` is given the root's address, and gives the
    /// bytes that are not zero, each with its offset. They come in order, with the root first.
    pub fn refill_from_host<'p>(
        &mut self,
        plan: &Plan,
        parts: impl FnOnce(u64) -> Vec<(usize, Cow<'p, [u8]>)>,
    ) -> Result<()> {
        let (block, shift) = self.make_room(plan)?;
        let (parts, range) =
            (parts(block.address() + shift as u64), shift..shift + plan.size_bytes());
        if block.host().is_some() {
            block.reclaim();
            block.overwrite(range, |to| {
                let mut end: usize = 0;
                for (offset, bytes) in &parts {
                    to[end..*offset].fill(MaybeUninit::new(0));
                    end = offset + bytes.len();
                    copy_in_parallel(bytes, &mut to[*offset..end]);
                }
                to[end..].fill(MaybeUninit::new(0));
                Ok(())
            })?;
        } else {
            let heap: Arc<Heap> = block.heap.clone();
            let scope: Scope<'_> = Scope::of(&heap)?;
            scope.fill(&scope.lend_mut(block)?.0.part(range), 0)?;
            parts.iter().try_for_each(|(offset, bytes)| block.write(shift + offset, bytes))?;
        }
        let known: Known = Known::of_build(plan, &self.block, RootCopy::of(&parts[0].1));
        self.adopt(plan, shift, Known { flat_lens: Vec::new(), ..known });
        self.hint(Hint::AfterBuild)
    }

    /// A deep copy in `heap`, of at least `least_bytes`. With a `relocation` both are `Device`
    /// memory, and the host sees no byte.
    pub fn copy_to(
        &self,
        heap: &Arc<Heap>,
        least_bytes: usize,
        relocation: Option<&Relocation>,
    ) -> Result<Self> {
        let Contents { plan, guards, .. } = self.contents()?;
        let mut copy = Self::with_capacity(heap, plan.allocation_bytes().max(least_bytes))?;
        let (block, shift) = copy.make_room(plan)?;
        let root: RootCopy = match relocation {
            Some(relocation) => self.move_on_gpu(relocation, block, shift)?,
            None => store_relocated(self.snapshot()?.bytes(), block, shift)?,
        };
        let mut known = Known { root, mirror: Mirror::default(), ..lock(&self.known).clone() };
        let is_valid: bool = relocation.is_none()
            || known.valid_at.is_some() && known.valid_at == self.block.epoch();
        let is_hosts_alone: bool =
            known.hosts_alone_at.is_some() && known.hosts_alone_at == self.block.epoch();
        known.valid_at = copy.block.epoch().filter(|_| is_valid);
        known.hosts_alone_at = copy.block.epoch().filter(|_| is_hosts_alone);
        if self.block.is_captured() {
            known.flat_lens.clear();
            known.unchecked_flat_len = None;
        }
        copy.contents = Some(Contents { plan: plan.clone(), shift, guards: guards.clone() });
        (*lock(&copy.known), copy.reserved) = (known, self.reserved.clone());
        copy.hint(Hint::AfterBuild).map(|()| copy)
    }

    /// Also works out the copy's root, so that its first launch need not wait.
    fn move_on_gpu(
        &self,
        relocation: &Relocation,
        block: &mut Block,
        shift: usize,
    ) -> Result<RootCopy> {
        let (Contents { plan, shift: own_shift, .. }, heap) =
            (self.contents()?, block.heap.clone());
        let scope: Scope<'_> = Scope::of(&heap)?;
        let to: Span<'_> = scope.lend_mut(block)?.0.part(shift..shift + plan.size_bytes());
        let delta: u64 = to.address().wrapping_sub(self.base()?);
        if self.heap().card()?.check_context(scope.stream()).is_ok() {
            relocation.run(&scope, Some(self.lend_to_copy(scope)?.bytes()), &to, delta)?;
        } else {
            scope.copy_across(&self.block, *own_shift, &to)?;
            relocation.run(&scope, None, &to, delta)?;
        }
        let is_on_gpu_only: bool = matches!(lock(&self.known).root, RootCopy::OnGpuOnly);
        Ok(match self.known_root() {
            Some(mut root) => {
                validate::relocate_root(plan.schema, &mut root, delta);
                RootCopy::of(&root)
            }
            None if is_on_gpu_only => RootCopy::OnGpuOnly,
            None => RootCopy::Stale,
        })
    }

    /// Checks on the host bytes whose addresses are those of an arena at `old_base`, and fixes those up.
    pub fn relocate_through_host(&mut self, old_base: u64) -> Result<()> {
        let Contents { plan, shift, .. } = self.contents()?.clone();
        let bytes: Vec<u8> = self.read_range(0..plan.size_bytes())?;
        lock(&self.known).root =
            ArenaBytes::lend(&bytes, old_base, plan.schema, plan.extents, |arena| {
                validate::check(arena)?;
                store_relocated(arena, &mut self.block, shift)
            })?;
        Ok(())
    }
}

/// Writes the checked `arena` at `shift`, with its pointers fixed up, and gives its root.
fn store_relocated(arena: &ArenaBytes, block: &mut Block, shift: usize) -> Result<RootCopy> {
    let (from, base) = (arena.bytes(0, arena.len()), block.address() + shift as u64);
    let root_of = |bytes: &[u8]| RootCopy::of(&bytes[..arena.extents[0].bytes]);
    if block.host().is_some() {
        return block
            .overwrite(shift..shift + from.len(), |to| relocated(arena, to, base).map(root_of));
    }
    let mut buffer = HostBuffer::new(from.len())?;
    let bytes: &[u8] = relocated(arena, buffer.as_uninit(), base)?;
    block.write(shift, bytes).map(|()| root_of(bytes))
}

fn relocated<'t>(arena: &ArenaBytes, to: &'t mut [MaybeUninit<u8>], base: u64) -> Result<&'t [u8]> {
    copy_in_parallel(arena.bytes(0, arena.len()), to);
    // SAFETY: the copy has initialised every byte.
    let bytes: &mut [u8] = unsafe { &mut *(std::ptr::from_mut(to) as *mut [u8]) };
    validate::relocate(arena, bytes, base).map(|()| &*bytes)
}

/// A block of `wished` bytes, or of `needed` if that is more or memory is short.
fn larger_block(heap: &Arc<Heap>, needed: usize, wished: usize) -> Result<Block> {
    match Block::new(heap, needed.max(wished)) {
        Err(error) if wished > needed && error.kind() == ErrorKind::OutOfMemory => {
            Block::new(heap, needed)
        }
        outcome => outcome,
    }
}

fn shift_in(block: &Block, plan: &Plan) -> usize {
    (block.address() as usize).wrapping_neg() % plan.align()
}
