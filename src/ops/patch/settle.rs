//! Turns any patch into copies, by way of a draft.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::changes::Changes;
use super::draft::{Draft, Element, Row};
use super::garbage::LiveBytes;
use super::room::{Ready, Room, Shortage};
use super::stored::Stored;
use crate::arena::{RawArena, Writes};
use crate::build::Plan;
use crate::error::Result;
use crate::gpu::{Copies, Piece, PieceList};
use crate::layout::pass::Addressed;

pub(super) fn prepare<'p>(
    arena: &RawArena,
    changes: &'p Changes,
) -> Result<Result<Ready<'p>, Shortage>> {
    let (stored, schema) = (Stored::new(arena.reader_for_patch()?), arena.plan()?.schema);
    let mut draft: Draft<'_, 'p> =
        Draft::new(stored, arena.known_root(), changes.pools_to_read(schema));
    draft.look_ahead(changes, (0..changes.list.len()).collect())?;
    let counters: Vec<u8> = draft.counters().to_vec();
    arena.report_overflow(&counters)?;
    draft.stored.learn_tails(&counters);
    let home = |pool: usize| (draft.stored.address(pool, 0), draft.stored.tails[pool]);
    draft.stored.new = changes.parcel.addressed(schema, changes.tops(schema), home);
    draft.forget_rows_past_the_tails();
    draft.live = LiveBytes::of(arena, &draft.stored);
    draft.make_all(changes)?;

    let mut room = Room::new(arena, &draft.stored);
    let Settled { swapped, added, changed, is_layered } = settle(&mut draft, &mut room);
    let (moves, small, slacks) = match room.finish() {
        Ok(parts) => parts,
        Err(shortage) => return Ok(Err(shortage)),
    };
    let Draft { stored, bytes, elements, mut live, dropped, is_reshaped, .. } = draft;
    live.take_off(arena, &stored, dropped)?;

    let (plan, Stored { tails, new: Addressed { tops, pools }, .. }) = (stored.plan(), stored);
    let new_rows =
        pools.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(|(pool, rows)| {
            let whole =
                Piece { from: 0, to: plan.extents[pool].offset + tails[pool], bytes: rows.len() };
            Copies { source: Some(rows), pieces: PieceList::from_iter([whole]) }
        });
    let root: Vec<u8> = bytes[elements[0].at..][..plan.extents[0].bytes].to_vec();
    let mut rounds: Vec<Vec<Copies<'p>>> = vec![
        new_rows.collect(),
        vec![moves, Copies { source: Some(tops), pieces: added }],
        vec![Copies { source: Some(Cow::Owned(bytes)), pieces: changed }, small],
    ];
    if !is_layered {
        rounds = vec![rounds.into_iter().flatten().collect()];
    }
    // Any other copy may read or write what these do.
    match is_layered {
        true => rounds[0].push(Copies { source: None, pieces: swapped }),
        false => rounds.insert(0, vec![Copies { source: None, pieces: swapped }]),
    }
    let writes: Writes = if is_reshaped { Writes::Everything } else { Writes::RootValues };
    Ok(Ok(Ready { rounds, writes, root: Some(root), slacks, live }))
}

#[derive(Default)]
struct Settled {
    /// Unread elements that take the place of removed ones, where their row lay at first. Each comes
    /// from past the elements that its row keeps, and goes among them.
    swapped: PieceList,
    /// From the parcel's tops.
    added: PieceList,
    /// From the draft's bytes.
    changed: PieceList,
    /// Some copies touch what others write, so they must come after those.
    is_layered: bool,
}

/// Gives every opened row its place, from the root down.
fn settle(draft: &mut Draft<'_, '_>, room: &mut Room<'_>) -> Settled {
    let (plan, mut settled): (&Plan, Settled) = (draft.stored.plan(), Settled::default());
    // Each element, with its bytes in the arena, and whether another copy writes those first.
    let mut pending = VecDeque::from([(0, plan.extents[0].range(), false)]);
    while let Some((element, home, is_covered)) = pending.pop_front() {
        let at: usize = draft.elements[element].at;
        for (offset, row) in std::mem::take(&mut draft.elements[element].rows) {
            let Row { pool, form, stored, kept, ref added, len, ref open } = draft.rows[row];
            let mut start: usize = stored.start.unwrap_or(0);
            settled.is_layered |= stored.len > 0 && start >= draft.stored.tails[pool];
            if len != stored.len {
                start = room.resize(pool, stored, kept, len);
                form.encode_in(
                    &mut draft.bytes,
                    at + offset,
                    (draft.stored.address(pool, start), len),
                );
                (draft.elements[element].is_changed, draft.is_reshaped) = (true, true);
            }
            let stride: usize = plan.schema.pools[pool].stride;
            let place = |index: usize| plan.extents[pool].offset + start + index * stride;
            let ends = added.iter().skip(1).map(|run| run.0).chain([len]);
            settled.added.extend(added.iter().zip(ends).map(|(&(first, from), end)| Piece {
                from,
                to: place(first),
                bytes: (end - first) * stride,
            }));
            let first: usize = plan.extents[pool].offset + stored.start.unwrap_or(0);
            settled.swapped.extend(open.iter().filter_map(|(&index, &element)| {
                let (from, to) = (draft.elements[element].unread_at?, first + index * stride);
                (from != to).then_some(Piece { from, to, bytes: stride })
            }));
            pending.extend(open.iter().map(|(&index, &element)| {
                (
                    element,
                    place(index)..place(index + 1),
                    index >= kept || stored.start != Some(start),
                )
            }));
        }
        let Element { is_changed, unread_at, sets, .. } = &draft.elements[element];
        if unread_at.is_some() {
            let pieces: Vec<Piece> = join_sets(sets, &draft.stored.new.tops, &mut draft.bytes);
            settled.is_layered |= is_covered && !pieces.is_empty();
            let placed = |piece: Piece| Piece { to: home.start + piece.to, ..piece };
            settled.changed.extend(pieces.into_iter().map(placed));
        } else if *is_changed {
            settled.changed.push(Piece { from: at, to: home.start, bytes: home.len() });
            settled.is_layered |= is_covered;
        }
    }
    settled
}

/// Pieces that do not overlap, and have the effect of `sets` from `tops` in turn. It adds their sources to `bytes`.
fn join_sets(sets: &[Piece], tops: &[u8], bytes: &mut Vec<u8>) -> Vec<Piece> {
    let mut joined: Vec<Piece> = sets.to_vec();
    joined.sort_unstable_by_key(|piece| piece.to);
    joined.dedup_by(|next, last| {
        let touches: bool = next.to <= last.to + last.bytes;
        if touches {
            last.bytes = last.bytes.max(next.to + next.bytes - last.to);
        }
        touches
    });
    for piece in &mut joined {
        piece.from = bytes.len().next_multiple_of(16);
        bytes.resize(piece.from + piece.bytes, 0);
    }
    for set in sets {
        let piece: Piece = joined[joined.partition_point(|piece| piece.to <= set.to) - 1];
        bytes[piece.from + set.to - piece.to..][..set.bytes]
            .copy_from_slice(&tops[set.from..][..set.bytes]);
    }
    joined
}
