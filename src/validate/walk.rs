//! Visits the live elements and rows of an arena that is not yet trusted.

use crate::error::{Error, Result};
use crate::layout::pass::{ArenaBytes, Extent};
use crate::schema::{
    Form, MAX_DEPTH, Pool, Segment, SegmentKind, check_bool, check_char, find_variant,
};

/// Neighbouring elements of one pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub pool: usize,
    /// Bytes from the start of the arena.
    pub offset: usize,
    pub len: usize,
}

/// A row that lies inside its pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoundRow {
    /// An offset of 0 marks an empty row whose address is null.
    pub elements: Stretch,
    /// Where its descriptor is.
    pub descriptor: usize,
}

/// What is wrong at one place in an element.
pub(super) struct Fault<'s> {
    segment: &'s Segment,
    reason: String,
}

/// Why a visitor refuses a row.
pub(crate) type Verdict = std::result::Result<(), String>;

/// Checks the elements of `stretch`, the first of which is number `first_index` of its pool, and
/// shows `visit` their rows.
#[inline]
pub(super) fn scan(
    arena: &ArenaBytes,
    stretch: Stretch,
    first_index: usize,
    visit: &mut impl FnMut(FoundRow) -> Verdict,
) -> Result<()> {
    let pool = &arena.schema.pools[stretch.pool];
    let segments: &[Segment] = &pool.tree.checked;
    for index in 0..stretch.len {
        if let Err(fault) = check_all(
            arena,
            segments,
            stretch.offset + index * pool.stride,
            pool.first_child,
            visit,
        ) {
            let is_descriptor: bool = fault.segment.is_descriptor();
            let path: String =
                pool.path_of(&arena.schema.types, &fault.segment.label, is_descriptor);
            return Err(Error::Invalid { path, index: first_index + index, reason: fault.reason });
        }
    }
    Ok(())
}

#[inline(always)]
fn check_all<'s>(
    arena: &ArenaBytes,
    segments: &'s [Segment],
    start: usize,
    first_child: usize,
    visit: &mut impl FnMut(FoundRow) -> Verdict,
) -> std::result::Result<(), Box<Fault<'s>>> {
    for segment in segments {
        let offset: usize = start + segment.offset;
        let verdict: Verdict = match &segment.kind {
            SegmentKind::Row { pools_before, form, .. } => {
                find_row(arena, offset, first_child + pools_before, *form).and_then(&mut *visit)
            }
            SegmentKind::Bool => check_bool(arena.get(offset)),
            SegmentKind::Char => check_char(arena.get(offset)),
            SegmentKind::Limited(limit) => limit.check(arena.bytes(offset, segment.bytes)),
            SegmentKind::Repeat { count, stride, item } => {
                (0..*count).try_for_each(|index| {
                    check_inner(arena, &item.checked, offset + index * stride, first_child, visit)
                })?;
                Ok(())
            }
            SegmentKind::Choice { tag, variants } => {
                match find_variant(variants, tag.decode(arena.bytes(offset, tag.size()))) {
                    Ok(variant) => {
                        Ok(check_inner(arena, &variant.checked, start, first_child, visit)?)
                    }
                    Err(reason) => Err(reason),
                }
            }
            _ => Ok(()),
        };
        verdict.map_err(|reason| Box::new(Fault { segment, reason }))?;
    }
    Ok(())
}

/// Ends the inlining, which cannot recurse.
#[inline(never)]
fn check_inner<'s>(
    arena: &ArenaBytes,
    segments: &'s [Segment],
    start: usize,
    first_child: usize,
    visit: &mut impl FnMut(FoundRow) -> Verdict,
) -> std::result::Result<(), Box<Fault<'s>>> {
    check_all(arena, segments, start, first_child, visit)
}

#[inline(always)]
fn find_row(
    arena: &ArenaBytes,
    descriptor: usize,
    pool: usize,
    form: Form,
) -> std::result::Result<FoundRow, String> {
    let (extent, stride) = (arena.extents[pool], arena.schema.pools[pool].stride);
    locate_row(arena.descriptor(descriptor, pool, form), form, (pool, stride), (arena.base, extent))
        .map(|elements| FoundRow { elements, descriptor })
}

/// The row that has a descriptor's address and length, unless it is outside its pool.
#[inline(always)]
pub(crate) fn locate_row(
    (address, len): (u64, Option<usize>),
    form: Form,
    (pool, stride): (usize, usize),
    (base, extent): (u64, Extent),
) -> std::result::Result<Stretch, String> {
    let start: usize = address.wrapping_sub(base + extent.offset as u64) as usize;
    let found = |offset: usize, len: usize| Ok(Stretch { pool, offset, len });
    match len {
        Some(len)
            if start <= extent.bytes && len.saturating_mul(stride) <= extent.bytes - start =>
        {
            found(extent.offset + start, len)
        }
        Some(0) if address == 0 => found(0, 0),
        _ => Err(why_outside(address, len, form, (start, extent), stride)),
    }
}

#[cold]
fn why_outside(
    address: u64,
    len: Option<usize>,
    form: Form,
    (start, extent): (usize, Extent),
    stride: usize,
) -> String {
    match len {
        None if form == Form::Bare => format!("the pointer {address:#x} is not the start of a row"),
        None => "the length is negative".to_owned(),
        Some(_) if start > extent.bytes => format!("the pointer {address:#x} is outside its pool"),
        Some(len) => format!(
            "the length is {len}, but its pool has room for {} from there",
            (extent.bytes - start) / stride
        ),
    }
}

/// Whether a row that is not empty starts where one may.
pub(super) fn check_start(arena: &ArenaBytes, row: Stretch) -> Verdict {
    check_grid(&arena.schema.pools[row.pool], arena.extents[row.pool], row)
}

/// The same for a row of `pool`, which lies at `extent`.
pub(crate) fn check_grid(pool: &Pool, extent: Extent, row: Stretch) -> Verdict {
    let (start, grid): (usize, usize) = (row.offset - extent.offset, pool.grid());
    match start % grid {
        0 => Ok(()),
        _ => Err(format!(
            "the row starts {start} bytes into its pool, which is not a multiple of {grid}"
        )),
    }
}

pub(super) fn check_depth(arena: &ArenaBytes, pool: usize, depth: usize) -> Result<()> {
    let pool = &arena.schema.pools[pool];
    match depth > MAX_DEPTH && pool.child_pools > 0 {
        true => Err(Error::TooDeep { path: pool.path.clone(), limit: MAX_DEPTH }),
        false => Ok(()),
    }
}

/// Shows `visit` every live row, level by level, and within a level in the order of their owners.
///
/// The time is linear only if the arena is checked, or if `visit` refuses rows that overlap.
pub(crate) fn for_each_row(
    arena: &ArenaBytes,
    visit: impl FnMut(FoundRow) -> Verdict,
) -> Result<()> {
    for_each_row_below(arena, vec![Stretch { pool: 0, offset: 0, len: 1 }], visit)
}

/// Checks the value that starts `arena`, which `segments` describe and which is not its root, and
/// shows `visit` all its rows. An error's index means nothing.
pub(super) fn for_each_row_of_part(
    arena: &ArenaBytes,
    (segments, first_pool): (&[Segment], usize),
    mut visit: impl FnMut(FoundRow) -> Verdict,
) -> Result<()> {
    let mut level: Vec<Stretch> = Vec::new();
    let mut note = |row: FoundRow| {
        level.extend(arena.schema.pools[row.elements.pool].needs_check().then_some(row.elements));
        visit(row)
    };
    check_all(arena, segments, 0, first_pool, &mut note).map_err(|fault| Error::Invalid {
        path: fault.segment.label.clone(),
        index: 0,
        reason: fault.reason,
    })?;
    for_each_row_below(arena, level, visit)
}

fn for_each_row_below(
    arena: &ArenaBytes,
    mut level: Vec<Stretch>,
    mut visit: impl FnMut(FoundRow) -> Verdict,
) -> Result<()> {
    let schema = arena.schema;
    let mut visited: Vec<usize> = vec![0; schema.pools.len()];
    let mut depth: usize = 0;
    while !level.is_empty() {
        let mut next: Vec<Stretch> = Vec::new();
        for stretch in level {
            check_depth(arena, stretch.pool, depth)?;
            scan(arena, stretch, visited[stretch.pool], &mut |row: FoundRow| {
                if row.elements.len > 0 && schema.pools[row.elements.pool].needs_check() {
                    next.push(row.elements);
                }
                visit(row)
            })?;
            visited[stretch.pool] += stretch.len;
        }
        (level, depth) = (next, depth + 1);
    }
    Ok(())
}
