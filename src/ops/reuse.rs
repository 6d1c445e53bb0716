//! Makes an arena ready to take a result from the GPU, in the pools that it has if those will do.

use crate::arena::RawArena;
use crate::build::Plan;
use crate::error::Result;
use crate::gpu::Scope;

/// Whether the pools of `arena` have the room of those of `plan`, for rows that kernels make.
pub(super) fn has_room(arena: &RawArena, plan: &Plan) -> bool {
    arena.plan().is_ok_and(|old| {
        let mut extents = old.extents.iter().zip(&*plan.extents);
        old.counters.is_some()
            && old.guard_bytes == 0
            && extents.all(|(old, new)| old.bytes >= new.bytes)
    })
}

/// Says whether the pools of `arena` already had the room of those of `plan`. If not, they now are
/// those, and all zeros.
pub(super) fn reuse_or_replace(
    arena: &mut RawArena,
    plan: &Plan,
    scope: Scope<'_>,
) -> Result<bool> {
    if has_room(arena, plan) {
        return Ok(true);
    }
    scope.refuse_capture("growing an arena")?;
    arena.heap().card()?.check_context(scope.stream())?;
    arena.refill(scope, plan, |bytes| scope.fill(bytes, 0)).map(|()| false)
}
