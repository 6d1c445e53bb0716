//! Copies an arena in device memory and fixes up its pointers, without the host seeing a byte.
//!
//! It treats every place where an element could lie, live or not, so it follows no pointer and is
//! safe on bytes that were never checked.

use std::ops::Range;

use cudarc::driver::LaunchConfig;

use super::library::Kernel;
use super::params::{self, Address, Addresses, Descriptors, thread_each};
use super::scope::Scope;
use super::span::Span;
use crate::build::Plan;
use crate::error::Result;
use crate::schema::Route;

/// As in `Addresses`.
const TABLE_LEN: usize = 64;
const POOLS_IN_A_LAUNCH: usize = 32;

/// A pool whose elements hold descriptors.
#[derive(Debug)]
struct Holder {
    /// Its bytes, with the gap before the next pool.
    range: Range<usize>,
    stride: u64,
    count: u64,
    /// The words among an element's first 64 that always hold an address.
    mask: u64,
    /// The addresses that one launch can move many of.
    table: Vec<Address>,
    /// All the others, which take a launch each.
    others: Vec<params::Route>,
}

/// Where the addresses lie in the arenas of one plan.
#[derive(Debug)]
pub(crate) struct Relocation {
    holders: Vec<Holder>,
    size: usize,
}

impl Relocation {
    /// `None` if kernels cannot find every descriptor, or there is no NVRTC.
    pub fn new(scope: &Scope<'_>, plan: &Plan) -> Result<Option<Self>> {
        let pools = (0..plan.extents.len()).filter(|&pool| plan.schema.pools[pool].child_pools > 0);
        let holders: Option<Vec<Holder>> = pools.map(|pool| Holder::new(plan, pool)).collect();
        let Some(holders) = holders.filter(|_| plan.guard_bytes == 0) else { return Ok(None) };
        let mut kernels: Vec<Kernel> = Vec::new();
        kernels.extend(holders.iter().any(|holder| holder.mask != 0).then_some(Kernel::CopyMoved));
        kernels.extend(
            holders.iter().any(|holder| !holder.others.is_empty()).then_some(Kernel::MoveRoute),
        );
        kernels.extend(
            holders.iter().any(|holder| !holder.table.is_empty()).then_some(Kernel::MoveAddresses),
        );
        Ok(scope.try_load(&kernels)?.then_some(Self { holders, size: plan.size_bytes() }))
    }

    /// Queues a copy of the arena `from` to `to`, unless the bytes are already there, and adds
    /// `delta` to its addresses.
    pub fn run(
        &self,
        scope: &Scope<'_>,
        from: Option<&Span<'_>>,
        to: &Span<'_>,
        delta: u64,
    ) -> Result<()> {
        let target: u64 = scope.writable(to, self.size);
        let source: u64 = from.map_or(target, |from| scope.readable(from, self.size));
        assert!((source | target).is_multiple_of(16));
        if let Some(from) = from {
            // The plain copies go first, so that the card is busy while the host launches the rest.
            let masked = || self.holders.iter().filter(|holder| holder.mask != 0);
            let ends = masked().map(|holder| holder.range.start).chain([self.size]);
            let starts = [0].into_iter().chain(masked().map(|holder| holder.range.end));
            for (start, end) in starts.zip(ends) {
                scope.copy(&from.part(start..end), &to.part(start..end))?;
            }
        }
        for Holder { range, stride, count, mask, others, .. } in
            self.holders.iter().filter(|holder| !holder.range.is_empty())
        {
            let (from, first) = (source + range.start as u64, target + range.start as u64);
            let (words, stride_words) = (range.len() as u64 / 8, stride / 8);
            // SAFETY: both spans have the plan's size, so they have this range and its `count` elements.
            unsafe {
                if *mask != 0 {
                    scope.launch(
                        Kernel::CopyMoved,
                        thread_each(words.div_ceil(2)),
                        [&from, &first, &words, &stride_words, mask, &delta],
                    )?;
                }
                for &route in others {
                    let descriptors =
                        Descriptors { first, stride: *stride, count: count * route.rows, route };
                    scope.launch(
                        Kernel::MoveRoute,
                        thread_each(descriptors.count),
                        [&descriptors, &delta],
                    )?;
                }
            }
        }
        let are_alike =
            |one: &Holder, other: &Holder| (one.stride, &one.table) == (other.stride, &other.table);
        for pools in
            self.holders.chunk_by(are_alike).flat_map(|alike| alike.chunks(POOLS_IN_A_LAUNCH))
        {
            // SAFETY: `to` has the plan's size, and so those pools.
            unsafe { move_tables(scope, pools, target, delta) }?;
        }
        Ok(())
    }
}

/// The pools have one type of element, as the many of a recursive enum do.
///
/// # Safety
/// They lie in an arena at `base`, which is ordered for `scope` to write.
unsafe fn move_tables(scope: &Scope<'_>, pools: &[Holder], base: u64, delta: u64) -> Result<()> {
    let (stride, most): (u64, u64) =
        (pools[0].stride, pools.iter().map(|pool| pool.count).max().unwrap_or(0));
    for part in pools[0].table.chunks(TABLE_LEN).filter(|_| most > 0) {
        // The threads of a large element share it, so that neighbours read neighbouring words.
        let team_shift: u64 = (stride / 64).clamp(1, 32).min(part.len() as u64).ilog2().into();
        let mut addresses =
            Addresses { stride, team_shift, len: part.len() as u64, ..Default::default() };
        addresses.table.as_flattened_mut()[..part.len()].copy_from_slice(part);
        for (elements, pool) in addresses.pools.iter_mut().zip(pools) {
            *elements = [base + pool.range.start as u64, pool.count];
        }
        let mut config: LaunchConfig = thread_each(most << team_shift);
        config.grid_dim.1 = pools.len() as u32;
        // SAFETY: the caller's promise, and each row of blocks has its pool.
        unsafe { scope.launch(Kernel::MoveAddresses, config, [&addresses, &delta]) }?;
    }
    Ok(())
}

impl Holder {
    /// `None` if the kernels cannot find the pool's descriptors.
    fn new(plan: &Plan, index: usize) -> Option<Self> {
        let (pool, extent) = (&plan.schema.pools[index], plan.extents[index]);
        if pool.row_align > 1 && !pool.row_align.is_multiple_of(pool.stride) {
            return None;
        }
        let count: usize = extent.bytes / pool.stride;
        let end: usize = plan
            .extents
            .get(index + 1)
            .map_or(extent.offset + count * pool.stride, |next| next.offset);
        let (mut mask, mut table, mut others): (u64, Vec<Address>, Vec<params::Route>) =
            Default::default();
        for route in Route::all(plan.schema, index) {
            match words_of(route) {
                Some(words) => mask |= words,
                None => {
                    let route = params::Route::of(route).ok()?;
                    route
                        .address()
                        .map_or_else(|| others.push(route), |address| table.push(address));
                }
            }
        }
        Some(Self {
            range: extent.offset..end,
            stride: pool.stride as u64,
            count: count as u64,
            mask,
            table,
            others,
        })
    }
}

fn words_of(route: &Route) -> Option<u64> {
    if route.is_conditional() {
        return None;
    }
    (0..route.rows).try_fold(0, |mask: u64, row| {
        Some(mask | 1u64.checked_shl(u32::try_from(route.find(&[], row)? / 8).ok()?)?)
    })
}
