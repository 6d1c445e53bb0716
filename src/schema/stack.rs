//! Keeps traversals from overflowing the stack, on values that are deep or large.

use super::{Pool, Type};

/// The most rows and boxes that may lie inside one another, not counting the innermost.
pub(crate) const MAX_DEPTH: usize = 2048;
/// An unoptimised build copies a value several times on its way up through a `Result`.
pub(super) const COPIES: usize = 32;
/// A level that holds a value larger than this makes sure of its own room.
pub(super) const LARGE_BYTES: usize = 8 << 10;
/// The most that a level needs which holds no value larger than that.
pub(super) const LIGHT_RESERVE: usize = 256 * MAX_DEPTH + COPIES * LARGE_BYTES;
/// A type that is only named must not make every level ask for more than can be mapped.
const MOST_RESERVED_FOR: usize = 8 << 20;

/// For a recursive schema, the stack that one more level may need.
pub(super) fn reserve(types: &[Type], pools: &[Pool]) -> Option<usize> {
    let largest: usize = types.iter().map(|ty| ty.host_size).max().unwrap_or(0);
    // Reading may drop an old or unfinished value, as deep as the limit, at any level.
    (pools.iter().any(|pool| pool.shared))
        .then(|| 256 * MAX_DEPTH + COPIES * largest.min(MOST_RESERVED_FOR))
}

/// Runs one more level of a comparison of keys, which holds no value and knows no schema.
pub(crate) fn with_room_to_compare<R>(level: impl FnOnce() -> R) -> R {
    with_stack(LIGHT_RESERVE, level)
}

#[inline(never)]
pub(super) fn with_stack<R>(reserve: usize, level: impl FnOnce() -> R) -> R {
    let bytes: usize = reserve.saturating_mul(2).saturating_add(2 << 20);
    stacker::maybe_grow(reserve, bytes, || in_its_own_frame(level))
}

/// Inlined, the level's locals would be taken from the old stack, before the look at its room.
#[inline(never)]
fn in_its_own_frame<R>(level: impl FnOnce() -> R) -> R {
    level()
}
