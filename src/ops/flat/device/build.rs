//! Fills a new arena from device arrays.

use std::ops::Range;
use std::sync::Arc;

use super::given::GivenPool;
use crate::arena::{RawArena, Writes};
use crate::build::{Plan, bytes_of};
use crate::error::Result;
use crate::gpu::{Column, Offsets, Pools, Scope, Span, Verdict};
use crate::layout::pass::Extent;
use crate::memory::{Block, Heap, Kind};
use crate::schema::{Form, Route, Schema};

/// The arena, and the elements that the rows of each pool span. The pool `outside` gets no room, and
/// its rows lie in the one array that is given for it.
pub(super) fn build(
    heap: &Arc<Heap>,
    schema: &'static Schema,
    given: &[GivenPool<'_>],
    outside: Option<usize>,
) -> Result<(RawArena, Vec<Range<usize>>)> {
    let scope: Scope<'_> = Scope::of(heap)?;
    scope.refuse_capture("making an arena")?;
    let mut extents: Vec<Extent> = Plan::root_alone(schema);
    for pool in (1..given.len()).filter(|&pool| Some(pool) != outside) {
        let count: usize = given[pool].len.unwrap_or(0);
        let bytes: usize = bytes_of(schema, pool, count)?;
        extents[pool] = Extent { offset: 0, bytes, written: bytes, count };
    }
    let plan: Plan = Plan::new(schema, extents, 0, false)?;
    scope.prepare_to_place_offsets()?;
    let mut arena =
        RawArena::filled_by((heap, scope), (&plan, 0), |to| fill(scope, &plan, given, to))?;

    let mut pools: Pools<'_> = arena.lend_mut(scope, Writes::Everything)?.pools;
    if let Some(pool) = outside {
        pools = pools.with_outside(pool, given[pool].parts[0].0.lend(scope)?);
    }
    let spans: Vec<Range<usize>> = place_rows(heap, pools, given)?;
    let mut is_flat: Vec<bool> = vec![true; given.len()];
    for pool in (1..given.len()).filter(|&pool| given[pool].is_reached) {
        is_flat[pool] = is_flat[schema.pools[pool].owner] && spans[pool].start == 0;
        if is_flat[pool] {
            arena.flat_len_or(pool, || Ok(spans[pool].end))?;
        }
        // Elements that no row has may hold rows, which then are not live.
        is_flat[pool] &= Some(spans[pool].end) == given[pool].len;
    }
    Ok((arena, spans))
}

/// Queues every byte but those of the descriptors.
fn fill(scope: Scope<'_>, plan: &Plan, given: &[GivenPool<'_>], to: &Span<'_>) -> Result<()> {
    let mut zeros_from: usize = 0;
    for (pool, extent) in plan.extents.iter().enumerate().filter(|(_, extent)| extent.bytes > 0) {
        let stride: usize = plan.schema.pools[pool].stride;
        let is_written = |route: &&Route| {
            given[route.pool].is_reached && matches!(route.form, Form::Slice | Form::Compact)
        };
        let descriptors = Route::all(plan.schema, pool).iter().filter(is_written);
        let written: usize = descriptors.map(|route| route.form.shape().size).sum::<usize>()
            + given[pool].parts.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        // The root is cheaper to zero with the gap after it.
        if written == stride && pool > 0 {
            scope.fill(&to.part(zeros_from..extent.offset), 0)?;
            zeros_from = extent.range().end;
        }
    }
    scope.fill(&to.part(zeros_from..to.len()), 0)?;
    for (pool, extent) in plan.extents.iter().enumerate().filter(|(_, extent)| extent.bytes > 0) {
        for (array, bytes) in &given[pool].parts {
            let (stride, offset) = (plan.schema.pools[pool].stride, extent.offset + bytes.start);
            let column = Column { offset, stride, width: bytes.len(), count: extent.count };
            let from: Span<'_> = array.lend(scope)?;
            match column.is_contiguous() {
                true => scope.copy(&from, &to.part(offset..column.end())),
                false => scope.copy_column((&from, column.packed()), (to, column)),
            }?;
        }
    }
    Ok(())
}

/// Writes the descriptors, and waits to learn which elements they span.
fn place_rows(
    heap: &Arc<Heap>,
    pools: Pools<'_>,
    given: &[GivenPool<'_>],
) -> Result<Vec<Range<usize>>> {
    const EACH: usize = size_of::<Verdict>();
    let mut block: Block = Block::of_kind(heap, Kind::Device, EACH * given.len())?;
    let scope: Scope<'_> = pools.scope();
    let verdicts: Span<'_> = scope.lend_mut(&mut block)?.0;
    scope.fill(&verdicts, 0)?;
    let mut placed: Vec<(usize, Option<Offsets<'_>>)> = Vec::new();
    for pool in (1..given.len()).filter(|&pool| given[pool].is_reached) {
        let offsets: Option<Offsets<'_>> = match given[pool].offsets {
            Some((array, integer)) => Some(Offsets { span: array.lend(scope)?, integer }),
            None => None,
        };
        pools.place_offsets(
            pool,
            offsets.as_ref(),
            &verdicts.part(pool * EACH..(pool + 1) * EACH),
        )?;
        placed.push((pool, offsets));
    }
    let (verdicts, mut spans): (Vec<Verdict>, _) =
        (scope.fetch(&verdicts)?, vec![0..0; given.len()]);
    for (pool, offsets) in placed {
        spans[pool] = pools.judge_offsets(pool, offsets.as_ref(), verdicts[pool])?;
    }
    Ok(spans)
}
