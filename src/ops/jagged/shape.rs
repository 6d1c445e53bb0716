//! New arenas whose shape comes from the GPU.

use cudarc::driver::DevicePtr;

use super::workspace::{DeviceLength, Workspace, lengths_in};
use crate::arena::{Arena, Lent, RawArena, Writes};
use crate::build::{Plan, Planning, Source, bytes_of};
use crate::error::Result;
use crate::gpu::{Lengths, Level, Pools, Scope, Tiles};
use crate::layout::pass::Extent;
use crate::layout::path::Path;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::GpuMemory;
use crate::ops::reuse::reuse_or_replace;
use crate::path;
use crate::schema::{Form, Role, Route, Schema, Segment, Step};
use crate::sources::columns::Columns;

impl<E: DeviceLayout, M: GpuMemory> Arena<Vec<Vec<E>>, M> {
    /// A zeroed row for each of `lengths`, which a kernel has counted. It waits for their total,
    /// and reads back nothing else.
    ///
    /// # Errors
    /// The size overflows; too little memory; the lengths or the workspace are of another context;
    /// NVRTC is missing; a graph is being captured; or a driver call fails.
    pub fn from_lengths<L: DeviceLength>(
        memory: M,
        lengths: &impl DevicePtr<L>,
        workspace: &impl Workspace,
    ) -> Result<Self> {
        let scope: Scope<'_> = workspace.__scope()?;
        scope.refuse_capture("sizing an arena")?;
        let elements: usize = lengths_in(scope, lengths)?.total()?;
        let blank: Columns<'_, Vec<Vec<E>>> =
            Columns::new().lengths(path!(<Vec<E>>), &[lengths.len()]).capacity(path!([]), elements);
        let mut arena = Self::with_capacity(memory, 0)?;
        // With no guards, which the new rows would overwrite.
        arena.raw.rebuild(blank.__plan(Planning::with_guards(0))?)?;
        arena.edit(workspace)?.set_lengths(path!([]), lengths)?;
        Ok(arena)
    }
}

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// A zeroed `U` in the same memory, with an element for each element at `path`.
    ///
    /// `U` is rows within rows, and takes the lengths of as many innermost levels as it has. For the
    /// path `Event.tracks.hits`, a `Vec<Vec<Vec<R>>>` has the shape of the events, a `Vec<Vec<R>>`
    /// has a row for each track, and a `Vec<R>` has all the hits.
    ///
    /// It is sized by this arena's capacity, so it waits only as [`traverse`](Self::traverse) does.
    /// The first use of its root by value waits to read that root.
    ///
    /// # Errors
    /// Those of `traverse`; `U` has another form, or more levels than the path; too little memory;
    /// or a graph is being captured.
    pub fn same_shape<U: DeviceLayout>(
        &self,
        path: Path<T::Element, impl Sized>,
        workspace: &impl Workspace,
    ) -> Result<Arena<U, M>> {
        workspace.__scope()?.refuse_capture("making an arena")?;
        let mut arena = Arena::with_capacity(self.memory().clone(), 0)?;
        self.same_shape_into(path, &mut arena, workspace).map(|()| arena)
    }

    /// Like [`same_shape`](Self::same_shape), into an arena that you have, whose value it replaces.
    ///
    /// If that arena's pools are large enough, as they are after an earlier call for a source with
    /// the same capacity, it allocates nothing and moves no pool, and can be captured in a graph.
    /// Otherwise the arena grows as for [`rebuild`](Self::rebuild).
    ///
    /// # Errors
    /// As for `same_shape`. Only a failed driver call, or too little memory in the workspace, can
    /// leave `result` with another value than it had.
    pub fn same_shape_into<U: DeviceLayout>(
        &self,
        path: Path<T::Element, impl Sized>,
        result: &mut Arena<U, impl GpuMemory>,
        workspace: &impl Workspace,
    ) -> Result<()> {
        let (scope, schema) = (workspace.__scope()?, schema_of::<U>()?);
        let source: Lent<'_> = self.raw.lend(scope)?;
        let innermost: Level<'_> = source.rows_at(path.steps)?;
        let is_recursive: bool = path.steps.contains(&Step::EveryDepth)
            || source.pools.schema().pools[innermost.pool()].shared;
        let above: Vec<usize> = pools_above(&source.pools, innermost.pool(), is_recursive, schema)?;
        let levels = above.into_iter().map(|pool| source.pools.level(pool)).chain([Ok(innermost)]);
        let levels: Vec<Tiles<'_>> = levels.map(|level| level?.scan()).collect::<Result<_>>()?;

        // The root's row counts the outermost rows, or the elements if there are no such.
        let has_rows: bool = schema.pools.len() > 2;
        let (rows, elements): (u64, u64) = levels[0].level().most();
        let mut pools: Vec<(u64, Lengths<'_>)> =
            vec![(if has_rows { rows } else { elements }, Lengths::count_of(&levels[0], has_rows))];
        pools.extend(
            levels
                .iter()
                .filter(|_| has_rows)
                .map(|tiles| (tiles.level().most().1, Lengths::like(tiles.level()))),
        );
        let plan: Plan = plan_for(schema, pools.iter().map(|(capacity, _)| *capacity))?;
        let arena: &mut RawArena = &mut result.raw;
        let is_reused: bool = reuse_or_replace(arena, &plan, scope)?;
        let lent: Lent<'_> = arena.lend_mut(scope, Writes::Everything)?;
        if is_reused {
            scope.fill(lent.pools.bytes(), 0)?;
        }
        (1..).zip(&pools).try_for_each(|(pool, (_, lengths))| lent.set_lengths(pool, lengths))?;
        drop(lent);
        if !scope.is_for_graph() {
            arena.allow_root_read();
        }
        Ok(())
    }
}

/// The pools above `pool`, outermost first, whose lengths the inner rows of `copy` take too.
fn pools_above(
    pools: &Pools<'_>,
    pool: usize,
    is_recursive: bool,
    copy: &'static Schema,
) -> Result<Vec<usize>> {
    let (root, depth) = (copy.root_name(), copy.pools.len() - 1);
    let is_nested = |index: usize| {
        copy.pools[index].owner == index - 1
            && !copy.pools[index].shared
            && !matches!(copy.pools[index].role, Role::Rows { form: Form::Boxed | Form::Bare, .. })
            && copy.pools[index - 1].child_pools == 1
            && copy.pools[index - 1].tree.checked.iter().any(Segment::is_descriptor)
    };
    if depth == 0 || !(1..=depth).all(is_nested) {
        let reason: String = format!("`{root}` cannot take its shape: it is not rows within rows");
        return Err(pools.refusal(pool, &reason));
    }
    let chain: Vec<usize> = if is_recursive { vec![pool] } else { pools.schema().chain(pool) };
    // A row for each row is always possible, even around the root's own.
    let has_levels: bool = is_recursive || depth <= chain.len().max(2);
    let Some(first) = chain.len().checked_sub(depth - 1).filter(|_| has_levels) else {
        return Err(pools.refusal(pool, &format!("`{root}` has more levels of rows than this")));
    };
    for pair in chain[first..].windows(2) {
        if Route::of(pools.schema(), pair[0], pair[1]).is_some_and(|route| route.rows != 1) {
            let reason: String =
                format!("`{root}` has no level for the array that holds these rows");
            return Err(pools.refusal(pair[1], &reason));
        }
    }
    Ok(chain[first..].iter().copied().filter(|&above| above != pool).collect())
}

/// Empty pools, each inside the last, with room for so many elements however they form rows.
fn plan_for(schema: &'static Schema, capacities: impl Iterator<Item = u64>) -> Result<Plan> {
    let (mut extents, mut rows): (Vec<Extent>, usize) = (Plan::root_alone(schema), 1);
    for (index, elements) in (1..).zip(capacities) {
        let (pool, elements) = (&schema.pools[index], elements as usize);
        let padding: usize = rows.saturating_mul(pool.row_align - 1).div_ceil(pool.stride);
        extents[index].bytes = bytes_of(schema, index, elements.saturating_add(padding))?;
        rows = elements;
    }
    Plan::new(schema, extents, 0, true)
}
