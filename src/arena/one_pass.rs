//! A rebuild that gives up the old value first, to write the new one while it measures it.

use super::owner::Arena;
use super::raw::RawArena;
use crate::build::{OnePass, Plan, PlannedValue, Planning, SourceOf};
use crate::error::{ErrorKind, Result};
use crate::layout::DeviceLayout;
use crate::layout::pass::Extent;
use crate::memory::Memory;

/// When pools must grow, each gets this part of its size on top, so that like values fit from then on.
const MARGIN_DIVISOR: usize = 16;

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Like [`rebuild`](Self::rebuild), for a loop over large values of about one size. It writes each
    /// part as soon as it has measured it, and so reads the value from memory once.
    ///
    /// Every pool keeps its place and its size, as for [`rebuild_in_place`](Self::rebuild_in_place). If
    /// one is too small, the value is written again, into pools that have a sixteenth to spare. That room
    /// is zeros, and the next `rebuild` gives it up. An adapter may run twice as often as for `rebuild`.
    ///
    /// It can gain where the root, or a field of it, is a row of many elements that hold rows: 16 MiB or
    /// more in all, in up to 16 pools, with no recursive type. Other values are measured first, and so are
    /// [`Columns`](crate::Columns) and Arrow tables.
    ///
    /// # Errors
    /// As for `rebuild`, but unless the value is measured first, an error in measuring or too little
    /// memory also leaves the arena [with no value](Self::has_value).
    pub fn rebuild_in_one_pass<S: SourceOf<T> + ?Sized>(&mut self, value: &S) -> Result<()> {
        let guard_bytes: usize = self.raw.heap().options.guard_bytes.into();
        let old: Option<Plan> = self.raw.plan().ok().cloned();
        let planned: PlannedValue<'_> = match old.as_ref().filter(|_| value.__can_write_ahead()) {
            Some(old) if old.guard_bytes == guard_bytes && OnePass::suits(old) => {
                let (block, shift) = self.raw.make_room_to_build(old)?;
                block.write_ahead(old, shift, |pass| {
                    value.__plan_as(Planning { guard_bytes, ahead: Some(pass) })
                })?
            }
            _ => value.__plan_as(Planning::with_guards(guard_bytes))?,
        };
        self.raw.write_into_pools(old.as_ref(), planned)
    }
}

impl RawArena {
    /// What `planned` has written ahead lies in this block, in the pools of `old`.
    fn write_into_pools(
        &mut self,
        old: Option<&Plan>,
        mut planned: PlannedValue<'_>,
    ) -> Result<()> {
        let tight: Plan = planned.plan.clone();
        if tight.counters.is_some() {
            // The source gives capacities of its own.
            planned.forget_what_is_written();
            return self.rebuild(planned);
        }
        let had = |pool: usize| old.map_or(0, |old| old.extents[pool].bytes);
        let mut extents: Vec<Extent> = tight.extents.to_vec();
        let fits: bool = extents.iter().enumerate().all(|(pool, new)| new.bytes <= had(pool));
        for (index, (extent, pool)) in
            extents.iter_mut().zip(&tight.schema.pools).enumerate().skip(1)
        {
            let margin: usize = extent.bytes / MARGIN_DIVISOR / pool.grid() * pool.grid();
            let wished: usize = (extent.bytes + margin).max(self.room_of(index));
            extent.bytes = had(index).max(if fits { 0 } else { wished });
        }
        let has_counters: bool =
            old.map_or(!self.reserved.bytes.is_empty(), |old| old.counters.is_some());
        let roomy: Plan = Plan::new(tight.schema, extents, tight.guard_bytes, has_counters)?;
        if !fits {
            planned.forget_what_is_written();
            match self.make_room_to_build(&roomy).map(drop) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    return self.rebuild(planned);
                }
                outcome => outcome?,
            }
        }
        (planned.plan, self.reserved.is_left_over) = (roomy, true);
        self.write_value(&planned)
    }
}
