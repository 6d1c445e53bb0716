//! The guard bytes between rows, which show an overrun that stays inside the arena.

use std::ops::Range;

use super::walk::{FoundRow, Stretch, for_each_row};
use crate::error::{Error, Result};
use crate::layout::pass::{ArenaBytes, GUARD_BYTE};
use crate::schema::Schema;

#[derive(Debug)]
struct Guard {
    pool: usize,
    row: usize,
    len: usize,
    bytes: Range<usize>,
}

/// Where the guards are. It is noted before any kernel runs, since kernels may shorten rows.
#[derive(Debug)]
pub(crate) struct Guards(Vec<Guard>);

impl Guards {
    /// For an arena that the host has just written.
    pub fn find(arena: &ArenaBytes) -> Result<Self> {
        let mut rows_seen: Vec<usize> = vec![0; arena.extents.len()];
        let mut guards: Vec<Guard> = Vec::new();
        for_each_row(arena, |FoundRow { elements: Stretch { pool, offset, len }, .. }| {
            if offset != 0 {
                guards.push(Guard { pool, row: rows_seen[pool], len, bytes: offset..offset });
            }
            rows_seen[pool] += 1;
            Ok(())
        })?;
        guards.sort_unstable_by_key(|guard| (guard.pool, guard.bytes.start));
        for index in 0..guards.len() {
            let Guard { pool, len, .. } = guards[index];
            let next_row: Option<usize> =
                guards.get(index + 1).filter(|next| next.pool == pool).map(|next| next.bytes.start);
            let end: usize =
                next_row.unwrap_or(arena.extents[pool].offset + arena.extents[pool].written);
            guards[index].bytes =
                guards[index].bytes.start + len * arena.schema.pools[pool].stride..end;
        }
        Ok(Self(guards))
    }

    pub fn check(&self, arena: &ArenaBytes) -> Result<()> {
        self.check_with(arena.schema, |_, bytes| {
            Ok(arena.bytes(bytes.start, bytes.len()).iter().all(|&byte| byte == GUARD_BYTE))
        })
    }

    /// `is_whole` says whether these bytes of the arena, which lie in that pool, are all guard bytes.
    pub fn check_with<E: From<Error>>(
        &self,
        schema: &Schema,
        mut is_whole: impl FnMut(usize, Range<usize>) -> Result<bool, E>,
    ) -> Result<(), E> {
        for &Guard { pool, row, len, ref bytes } in &self.0 {
            if !is_whole(pool, bytes.clone())? {
                let path: String = schema.pools[pool].path.clone();
                return Err(Error::Overrun { path, row, len }.into());
            }
        }
        Ok(())
    }
}
