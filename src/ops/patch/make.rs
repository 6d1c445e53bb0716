//! Makes a patch's changes on a draft, as they would be made to the Rust value.

use std::collections::BTreeMap;

use super::changes::{Action, Changes};
use super::draft::{Draft, Reached, Row};
use super::garbage::Dropped;
use super::miss::Miss;
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::Piece;
use crate::schema::{Route, Schema};

/// The fewest changes to look ahead over when one of them needs a fetch.
const LEAST_LOOKAHEAD: usize = 16;

impl Draft<'_, '_> {
    /// Opens all that one change needs, and gives its place, and its row if it has one. `removals`
    /// counts, for each row, those that come before it and are not yet made.
    fn reach(
        &mut self,
        changes: &Changes,
        change: usize,
        removals: &mut BTreeMap<usize, usize>,
    ) -> Result<(Reached, Option<usize>), Miss> {
        let (change, pattern, indices) = changes.parts(change);
        let (way, step) = (&pattern.target.way, pattern.steps.len());
        let place: Reached = self.follow(way, indices)?;
        let Some(form) = pattern.target.row else { return Ok((place, None)) };
        let row: usize = self.open_row(place, way.pool, form)?;
        let (index, len): (usize, usize) = (change.count, self.rows[row].len);
        let needed: [Option<usize>; 2] = match pattern.action {
            Action::SwapRemove if index >= len => return Err(Miss::Index { step, index, len }),
            Action::SwapRemove => {
                let removed: &mut usize = removals.entry(row).or_default();
                *removed += 1;
                [Some(index), len.checked_sub(*removed)]
            }
            Action::Truncate if index < len && self.stored.schema().pools[way.pool].is_text() => {
                [Some(index), None]
            }
            _ => [None; 2],
        };
        let opened: [Option<usize>; 2] = needed.map(|index| Some(self.open_element(row, index?)));
        opened.into_iter().flatten().try_for_each(|element| self.bytes_of(element).map(drop))?;
        Ok((place, Some(row)))
    }

    /// Fetches what these changes would need if each came next. Most need just that in their turn.
    pub fn look_ahead(&mut self, changes: &Changes, mut waiting: Vec<usize>) -> Result<()> {
        loop {
            let mut removals: BTreeMap<usize, usize> = BTreeMap::new();
            waiting.retain(|&change| {
                matches!(self.reach(changes, change, &mut removals), Err(Miss::Awaited))
            });
            self.fetch()?;
            if waiting.is_empty() {
                return Ok(());
            }
        }
    }

    /// Makes every change in turn.
    pub fn make_all(&mut self, changes: &Changes) -> Result<()> {
        let (schema, mut last_fetch): (&Schema, usize) = (self.stored.schema(), 0);
        for change in 0..changes.list.len() {
            let mut reached = self.reach(changes, change, &mut BTreeMap::new());
            if let Err(Miss::Awaited) = reached {
                // Looking ahead in proportion to the progress keeps the whole linear.
                let ahead: usize =
                    LEAST_LOOKAHEAD.max(2 * (change - std::mem::replace(&mut last_fetch, change)));
                self.look_ahead(changes, (change..changes.list.len()).take(ahead).collect())?;
                reached = self.reach(changes, change, &mut BTreeMap::new());
            }
            let (_, pattern, indices) = changes.parts(change);
            (reached.map_err(|miss| miss.explain(schema, &pattern.steps, indices)))
                .and_then(|(place, row)| self.make(changes, change, place, row))
                .map_err(|error| changes.blame(schema, change, error))?;
        }
        Ok(())
    }

    fn make(
        &mut self,
        changes: &Changes,
        change: usize,
        place: Reached,
        row: Option<usize>,
    ) -> Result<()> {
        let ((change, pattern, _), schema) = (changes.parts(change), self.stored.schema());
        let Some(row) = row else {
            let mut dropped: Vec<(usize, usize)> = Vec::new();
            self.drop_rows(place, &pattern.target.routes, &mut dropped);
            self.cut(dropped);
            let (element, size) =
                (&mut self.elements[place.0], schema.types[pattern.target.way.ty].shape.size);
            if element.unread_at.is_some() {
                element.sets.push(Piece { from: change.values, to: place.1, bytes: size });
                return Ok(());
            }
            self.bytes[element.at + place.1..][..size]
                .copy_from_slice(&self.stored.new.tops[change.values..][..size]);
            element.is_changed = true;
            self.is_reshaped |= !pattern.target.routes.is_empty();
            return Ok(());
        };
        let (&mut Row { len, ref mut open, .. }, pool) =
            (&mut self.rows[row], &schema.pools[pattern.target.way.pool]);
        self.is_reshaped |= pool.child_pools > 0;
        match pattern.action {
            Action::Set => self.cut(vec![(row, 0)]),
            Action::Push | Action::Extend => {}
            Action::Truncate => {
                let first_cut: Option<&usize> = open.get(&change.count).filter(|_| pool.is_text());
                if first_cut.is_some_and(|&byte| self.bytes[self.elements[byte].at] & 0xC0 == 0x80)
                {
                    let reason: String = format!("byte {} is inside a character", change.count);
                    return Err(Error::refused(ErrorKind::InvalidInput, reason));
                }
                self.cut(vec![(row, change.count)]);
                return Ok(());
            }
            Action::SwapRemove => {
                let (removed, last): (usize, usize) = (open[&change.count], open[&(len - 1)]);
                open.extend([(change.count, last), (len - 1, removed)]);
                self.elements[last].is_changed = true;
                self.cut(vec![(row, len - 1)]);
                return Ok(());
            }
        }
        self.extend(row, change.values, change.count)
    }

    fn extend(&mut self, row: usize, values: usize, count: usize) -> Result<()> {
        let Row { pool: index, form, added, len, .. } = &mut self.rows[row];
        let (schema, new_len) = (self.stored.schema(), *len + count);
        let pool = &schema.pools[*index];
        if new_len > form.max_len() {
            return Err(Error::RowTooLong {
                path: pool.path.clone(),
                len: new_len,
                limit: form.max_len(),
            });
        }
        let follows_on =
            |&(first, at): &(usize, usize)| at + (*len - first) * pool.stride == values;
        if count > 0 && !added.last().is_some_and(follows_on) {
            added.push((*len, values));
        }
        self.live.resize(schema, *index, std::mem::replace(len, new_len), new_len);
        Ok(())
    }

    /// Takes the rows of the value at `place` from their element, and lists them to be emptied.
    fn drop_rows(
        &mut self,
        (element, start): Reached,
        routes: &[Route],
        cuts: &mut Vec<(usize, usize)>,
    ) {
        let first: usize = self.elements[element].at + start;
        for route in routes {
            for nth in 0..route.rows {
                let Some(offset) = route.find(&self.bytes[first..], nth) else { continue };
                // A broken row holds nothing that needs counting.
                let row: Option<usize> =
                    self.open_row((element, start + offset), route.pool, route.form).ok();
                self.elements[element].rows.remove(&(start + offset));
                cuts.extend(row.map(|row| (row, 0)));
            }
        }
    }

    /// Shortens each row to its length, and counts all that goes with its elements as garbage.
    fn cut(&mut self, mut cuts: Vec<(usize, usize)>) {
        let schema: &'static Schema = self.stored.schema();
        while let Some((row, new_len)) = cuts.pop() {
            let Row { pool, stored, kept, len, .. } = self.rows[row];
            if new_len >= len {
                continue;
            }
            let (routes, stride): (&[Route], usize) =
                (Route::all(schema, pool), schema.pools[pool].stride);
            if !routes.is_empty() {
                (new_len.max(kept)..len).for_each(|index| _ = self.open_element(row, index));
            }
            let opened: BTreeMap<usize, usize> = self.rows[row].open.split_off(&new_len);
            if !routes.is_empty() {
                let mut next: usize = new_len;
                for (index, element) in opened
                    .into_iter()
                    .map(|(index, element)| (index, Some(element)))
                    .chain([(len, None)])
                {
                    let (start, count) = (
                        stored.start.unwrap_or(0) + next * stride,
                        index.min(kept).saturating_sub(next),
                    );
                    self.dropped.extend((count > 0).then_some(Dropped { pool, start, count }));
                    element.inspect(|&element| self.drop_rows((element, 0), routes, &mut cuts));
                    next = index + 1;
                }
            }
            self.live.resize(schema, pool, len, new_len);
            let row: &mut Row = &mut self.rows[row];
            row.added.truncate(row.added.partition_point(|run| run.0 < new_len));
            (row.kept, row.len) = (kept.min(new_len), new_len);
        }
    }
}
