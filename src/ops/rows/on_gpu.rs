//! Sizes a result's arena, and queues the operation that fills it.

use super::source::Source;
use crate::arena::{Lent, RawArena, Writes};
use crate::build::{COUNTER_BYTES, Plan, bytes_of};
use crate::error::Result;
use crate::gpu::{Level, MOST_ITEMS, Pools, RowInput, RowOperation, RowWork, Scope};
use crate::layout::pass::Extent;
use crate::ops::reuse::reuse_or_replace;
use crate::schema::{Scalar, Schema};
use crate::validate::bytes_needed;

/// One operation, with its types erased.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request<'a> {
    pub work: RowWork,
    pub number: Option<Scalar>,
    pub source: Source<'a>,
    pub other: Option<Source<'a>>,
}

fn input<'a>(source: Source<'a>, scope: Scope<'a>) -> Result<RowInput<'a>> {
    let mut pools: Pools<'a> = source.arena.lend(scope)?.pools;
    if let Some(values) = source.outside {
        pools = pools.with_outside(source.pool, values.lend(scope)?);
    }
    let level: Level<'a> = pools.level(source.pool)?;
    source.expect_at_most(level.most().0.max(level.most().1))?;
    let flat_len: Option<usize> =
        source.arena.known_flat_len(source.pool).filter(|_| !scope.is_for_graph());
    Ok(RowInput { level, offset: source.offset, flat_len })
}

impl<'a> Request<'a> {
    /// `result` is for the type of `schema`.
    pub fn run(
        self,
        scope: Scope<'a>,
        result: &mut RawArena,
        schema: &'static Schema,
    ) -> Result<()> {
        let Self { work, number, source, other } = self;
        let other_input = other.map(|other| input(other, scope)).transpose()?;
        let operation =
            RowOperation { work, number, source: input(source, scope)?, other: other_input };
        let extents: Vec<Extent> = self.least_room(&operation, schema)?;
        let mut is_changed: bool = false;
        let outcome: Result<()> =
            self.fill((&operation, scope), (result, schema), extents, &mut is_changed);
        if outcome.is_err() && is_changed {
            result.lose_value();
        } else if outcome.is_ok() && !scope.is_for_graph() {
            result.allow_root_read();
        }
        outcome
    }

    /// Runs the operation until its result fits, and notes when the old value is gone.
    fn fill(
        &self,
        (operation, scope): (&RowOperation<'_>, Scope<'_>),
        (result, schema): (&mut RawArena, &'static Schema),
        mut extents: Vec<Extent>,
        is_changed: &mut bool,
    ) -> Result<()> {
        loop {
            // A loop whose pools take turns to be the larger one must settle.
            for (extent, old) in
                extents.iter_mut().zip(result.plan().iter().flat_map(|plan| &*plan.extents))
            {
                extent.bytes = extent.bytes.max(old.bytes);
            }
            for (extent, pool) in extents.iter().zip(&schema.pools) {
                self.source.expect_at_most((extent.bytes / pool.stride) as u64)?;
            }
            let plan: Plan = Plan::new(schema, extents.clone(), 0, true)?;
            *is_changed |= !reuse_or_replace(result, &plan, scope)?;
            let lent: Lent<'_> = result.lend_mut(scope, Writes::Everything)?;
            *is_changed = true;
            (1..extents.len()).for_each(|pool| lent.forget_rows(pool));
            operation.run(&lent.pools)?;
            let is_sized: bool = !matches!(self.work, RowWork::Take) || scope.is_for_graph();
            if is_sized || !grow_to_need(schema, &mut extents, &lent.pools.counters()?) {
                return Ok(());
            }
        }
    }

    fn least_room(
        &self,
        operation: &RowOperation<'_>,
        schema: &'static Schema,
    ) -> Result<Vec<Extent>> {
        let (mut extents, (rows, elements)) = (Plan::root_alone(schema), operation.capacities());
        for (pool, count) in (1..).zip([rows].into_iter().chain(elements)) {
            self.source.expect_at_most(count)?;
            extents[pool].bytes = bytes_of(schema, pool, count as usize)?;
        }
        let moved: Source<'_> = match (self.work, self.other) {
            (RowWork::Unpad(_), Some(dense)) => dense,
            _ if operation.moved().is_some() => self.source,
            _ => return Ok(extents),
        };
        if schema.pools.iter().any(|pool| pool.shared || pool.is_bare()) {
            let reason: &str = "the GPU cannot move elements that hold their own kind, or a bare pointer with no `len`";
            return Err(moved.refusal(reason));
        }
        // The pools below the elements are alike in both arenas.
        let (theirs, mut pending): (&Plan, Vec<(usize, usize)>) =
            (moved.arena.plan()?, vec![(2, moved.pool)]);
        while let Some((pool, from)) = pending.pop().filter(|_| !matches!(self.work, RowWork::Take))
        {
            let children =
                (schema.pools[pool].first_child..).zip(moved.schema.pools[from].first_child..);
            for (child, original) in children.take(schema.pools[pool].child_pools) {
                extents[child].bytes = theirs.extents[original].bytes;
                pending.push((child, original));
            }
        }
        Ok(extents)
    }
}

/// Says whether `counters` show any pool to be too small.
fn grow_to_need(schema: &Schema, extents: &mut [Extent], counters: &[u8]) -> bool {
    let mut has_grown: bool = false;
    for (pool, counters) in counters.chunks_exact(COUNTER_BYTES).enumerate().skip(2) {
        let (needed, had): (usize, usize) = (bytes_needed(counters), extents[pool].bytes);
        if needed > had {
            let most: usize = (MOST_ITEMS as usize).saturating_mul(schema.pools[pool].stride);
            (extents[pool].bytes, has_grown) = (needed.max(most.min(2 * had)), true);
        }
    }
    has_grown
}
