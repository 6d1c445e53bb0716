//! Applies a patch: in place if it fits, and otherwise to a copy with more room.

use super::changes::Changes;
use super::collect::{collected, move_home};
use super::garbage::LiveBytes;
use super::record::Patch;
use super::room::{Ready, Shortage};
use super::{settle, uniform};
use crate::arena::{Arena, RawArena, Writes};
use crate::error::{ErrorKind, Result};
use crate::layout::DeviceLayout;
use crate::memory::Memory;
use crate::schema::Schema;

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Makes the changes of `patch` in order, as they would be made to the Rust value. The time it
    /// takes depends on the patch, and on average not on the size of the arena.
    ///
    /// It waits for the arena's launches if it must read the arena to check a place. On
    /// [`Device`](crate::Device) the writes may still be queued when it returns. See
    /// [the manual](crate::patch).
    ///
    /// # Errors
    /// [`Error::Patch`](crate::Error::Patch) names a change that cannot be made, and the arena holds
    /// its old value. It does too after an overflow that kernels left, which is returned as by
    /// [`check_overflow`](Self::check_overflow). After a failed driver call it holds its old value
    /// or [none](Self::has_value).
    pub fn apply(&mut self, patch: &Patch<T>) -> Result<()> {
        let (changes, schema): (&Changes, &Schema) = (&patch.changes, self.raw.plan()?.schema);
        if let Some(mistake) = &changes.mistake {
            return Err(mistake.clone().into());
        }
        if changes.list.is_empty() {
            return Ok(());
        }
        let memory: M = self.memory().clone();
        self.raw.end_guards();
        let is_reshaped: bool = match try_in_place(&mut self.raw, changes)? {
            Ok(is_reshaped) => is_reshaped,
            Err(shortage) => {
                grow_and_apply(&mut self.raw, &memory, changes, shortage).map(|()| true)?
            }
        };
        if is_reshaped {
            shrink_if_due(&mut self.raw, &memory, schema);
        }
        Ok(())
    }
}

/// The patch has been made, so failing to give memory back is no error of its. A try costs a
/// collection, so the next one waits until the value has halved.
fn shrink_if_due(arena: &mut RawArena, memory: &impl Memory, schema: &Schema) {
    let (live, unshrunk): (LiveBytes, Option<usize>) =
        arena.with_ledger(|ledger| (LiveBytes(ledger.live.clone()), ledger.unshrunk_bytes));
    let bytes: usize = live.0.iter().sum();
    if arena.capacity_bytes() <= live.allowance(arena, schema)
        || unshrunk.is_some_and(|unshrunk| 2 * bytes >= unshrunk)
    {
        return;
    }
    match collected(arena, memory, None) {
        Ok(smaller) => {
            arena.replace_with(smaller);
            arena.note_own_room();
        }
        Err(_) => arena.with_ledger(|ledger| ledger.unshrunk_bytes = Some(bytes)),
    }
}

/// Says whether any row has changed its length or its place, unless the patch does not fit.
fn try_in_place(arena: &mut RawArena, changes: &Changes) -> Result<Result<bool, Shortage>> {
    let prepared: Result<Ready<'_>, Shortage> =
        uniform::prepare(arena, changes)?.map_or_else(|| settle::prepare(arena, changes), Ok)?;
    let Ready { rounds, writes, root, slacks, live } = match prepared {
        Ok(ready) => ready,
        Err(shortage) => return Ok(Err(shortage)),
    };
    let schema: &Schema = arena.plan()?.schema;
    arena.write_pieces(&rounds, writes).map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory if arena.has_value() => changes.blame(schema, 0, error),
        _ => error,
    })?;
    root.inspect(|root| arena.note_root(root));
    arena.with_ledger(|ledger| (ledger.slacks, ledger.live) = (slacks, live.0));
    Ok(Ok(matches!(writes, Writes::Rows | Writes::Everything)))
}

/// `arena` is untouched until the copy holds the new value.
fn grow_and_apply(
    arena: &mut RawArena,
    memory: &impl Memory,
    changes: &Changes,
    mut shortage: Shortage,
) -> Result<()> {
    let schema: &Schema = arena.plan()?.schema;
    let roomy: RawArena = loop {
        let mut roomy: RawArena = collected(arena, memory, Some(&shortage)).map_err(|error| {
            let pool: usize = shortage.is_short.iter().position(|&is_short| is_short).unwrap_or(0);
            match error.kind() {
                ErrorKind::OutOfMemory | ErrorKind::Limit => {
                    changes.blame(schema, changes.first_to_fill(schema, pool), error)
                }
                _ => error,
            }
        })?;
        match try_in_place(&mut roomy, changes)? {
            Ok(_) => break roomy,
            // The demand was an estimate. This is exact, since the next copy will be laid out alike.
            Err(exact) => {
                shortage
                    .demand
                    .iter_mut()
                    .zip(exact.taken)
                    .for_each(|(demand, taken)| *demand = taken.max(*demand));
            }
        }
    };
    if !move_home(&roomy, arena, memory, &shortage.is_short).unwrap_or(false) {
        arena.replace_with(roomy);
        arena.note_own_room();
    }
    Ok(())
}
