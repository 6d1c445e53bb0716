//! Rows from values and their keys, which are in device buffers.

use cudarc::driver::DevicePtr;

use super::given::fits;
use crate::arena::{Arena, Lent, RawArena, Writes};
use crate::build::{Plan, bytes_of};
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::{MOST_ITEMS, Scope, Span};
use crate::layout::pass::Extent;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::GpuMemory;
use crate::ops::jagged::Workspace;
use crate::ops::reuse::{has_room, reuse_or_replace};
use crate::ops::rows::Integer;
use crate::schema::{Scalar, Schema, Step};

impl<E: DeviceLayout, M: GpuMemory> Arena<Vec<Vec<E>>, M> {
    /// Replaces the value with `row_count` rows. Each has the `values` whose key is that row's number,
    /// in their order. It is [`Rows::group`](crate::rows::Rows::group) for keys and values that are in
    /// two buffers, such as those of a scratch, of cudarc, or from another arena's [`pool_on`](Self::pool_on).
    ///
    /// The arena can start as [`with_capacity`](Self::with_capacity) gives it, and grows as a `Vec`
    /// does. Only then does the call wait or allocate. So after one call with as many rows and values,
    /// it can be captured in a graph. See [the manual](crate::jagged#keys-then-rows).
    ///
    /// ```no_run
    /// use cunest::{Arena, Device, Scratch};
    ///
    /// let stream = cunest::open_gpu(0)?.default_stream();
    /// let (keys, values) = (stream.clone_htod(&[2u32, 0, 2])?, stream.clone_htod(&[0.5f32, 1.5, 2.5])?);
    /// let device = Device::new(&stream)?;
    /// let mut rows = Arena::with_capacity(device.clone(), 0)?;
    /// rows.rebuild_grouped(3, &keys, &values, &Scratch::new(device))?;
    /// assert_eq!(rows.to_host()?, [vec![1.5], vec![], vec![0.5, 2.5]]);
    /// # Ok::<(), cunest::Error>(())
    /// ```
    ///
    /// # Errors
    /// The buffers differ in length; `E` holds rows, or Rust lays it out otherwise than C++; there are
    /// 2³¹ or more rows or values; a buffer or the workspace is of another context; or the arena must
    /// grow inside a graph. Those change nothing. If memory runs out or a driver call fails, the arena
    /// keeps its old value or has none.
    ///
    /// Only the GPU sees a key that names no row. That is a `NoSuchPlace` from
    /// [`check_overflow`](Self::check_overflow), and from any call that reads the value on the host.
    /// If none has returned it before the next grouping, the next such call does, once.
    pub fn rebuild_grouped<K: Integer>(
        &mut self,
        row_count: usize,
        keys: &impl DevicePtr<K>,
        values: &impl DevicePtr<E>,
        workspace: &impl Workspace,
    ) -> Result<()> {
        let (scope, schema) = (workspace.__scope()?, schema_of::<Vec<Vec<E>>>()?);
        fits::<E>(schema, &[Step::Inner], schema.pools[2].element.unwrap_or(schema.root))?;
        if keys.len() != values.len() {
            let reason: String =
                format!("there are {} keys for {} values", keys.len(), values.len());
            return Err(Error::refused(ErrorKind::InvalidInput, reason));
        }
        let plan: Plan = plan_for(&self.raw, schema, [row_count, keys.len()])?;
        let (keys, values) = (scope.lend_buffer(keys)?, scope.lend_buffer(values)?);
        group((&mut self.raw, &plan), scope, row_count, (&keys, K::SCALAR), &values)
    }
}

/// With room for so many rows and values. A pool that must grow at least doubles.
fn plan_for(arena: &RawArena, schema: &'static Schema, counts: [usize; 2]) -> Result<Plan> {
    let mut extents: Vec<Extent> = Plan::root_alone(schema);
    for (pool, count) in (1..).zip(counts) {
        let stride: usize = schema.pools[pool].stride;
        let had: usize = arena.plan().map_or(0, |old| old.extents[pool].bytes / stride);
        if count.max(had) > MOST_ITEMS as usize {
            let reason: String = format!(
                "that needs room for {} rows or values, and a grouping takes {MOST_ITEMS}",
                count.max(had)
            );
            return Err(Error::refused(ErrorKind::Limit, reason));
        }
        let room: usize =
            if count <= had { had } else { (2 * had).clamp(count, MOST_ITEMS as usize) };
        extents[pool].bytes = bytes_of(schema, pool, room)?;
    }
    Plan::new(schema, extents, 0, true)
}

fn group(
    (arena, plan): (&mut RawArena, &Plan),
    scope: Scope<'_>,
    rows: usize,
    (keys, key): (&Span<'_>, Scalar),
    values: &Span<'_>,
) -> Result<()> {
    if keys.len() > 0 && !keys.address().is_multiple_of(key.size() as u64) {
        let reason: String = format!(
            "the keys are at {:#x}, which is not a multiple of {}",
            keys.address(),
            key.size()
        );
        return Err(Error::refused(ErrorKind::InvalidInput, reason));
    }
    arena.heap().card()?.check_context(scope.stream())?;
    let is_reused: bool = has_room(arena, plan);
    let mut old_counters: Vec<u8> = Vec::new();
    if !is_reused && arena.has_value() {
        scope.refuse_capture("growing an arena")?;
        old_counters = arena.lend(scope)?.counters()?;
    }
    reuse_or_replace(arena, plan, scope)?;
    let mut is_changed: bool = !is_reused;
    let outcome: Result<()> = arena.inherit_errors(old_counters).and_then(|()| {
        let lent: Lent<'_> = arena.lend_mut(scope, Writes::Everything)?;
        is_changed = true;
        [1, 2].into_iter().for_each(|pool| lent.forget_rows(pool));
        lent.pools.group(rows as u64, (keys, key), values)
    });
    if outcome.is_err() && is_changed {
        arena.lose_value();
    }
    outcome?;
    if !scope.is_for_graph() {
        let first_row: u64 = arena.base()? + arena.plan()?.extents[1].offset as u64;
        arena.note_root(bytemuck::bytes_of(&[first_row, rows as u64]));
        arena.note_unchecked_flat_len(2, keys.len() / key.size());
    }
    Ok(())
}
