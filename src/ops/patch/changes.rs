//! A patch with its type erased: what to do where, and the new values, already laid out.

use std::any::TypeId;
use std::borrow::Cow;

use super::target::Target;
use crate::error::{Error, ErrorKind};
use crate::layout::pass::{Parcel, Tops};
use crate::schema::{Hop, Route, Schema, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Set,
    Push,
    Extend,
    Truncate,
    SwapRemove,
}

impl Action {
    pub fn name(self) -> &'static str {
        ["set", "push", "extend", "truncate", "swap_remove"][self as usize]
    }
}

/// What changes have in common when they differ only in their indices and values.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub action: Action,
    pub steps: Cow<'static, [Step]>,
    /// That of the place's Rust type.
    pub host_id: TypeId,
    pub target: Target,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub pattern: usize,
    /// Where its indices start among all.
    pub indices: usize,
    /// Where its new values start in the parcel.
    pub values: usize,
    /// How many those are; or the length to truncate to, or the index to remove.
    pub count: usize,
}

/// A change that cannot be made, as [`Error::Patch`] reports it.
#[derive(Clone, Debug)]
pub(super) struct Mistake {
    pub change: usize,
    pub action: Action,
    pub place: String,
    pub reason: String,
    pub kind: ErrorKind,
}

impl From<Mistake> for Error {
    fn from(Mistake { change, action, place, reason, kind }: Mistake) -> Self {
        Self::Patch { change, action: action.name(), place, reason, kind }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    pub patterns: Vec<Pattern>,
    pub list: Vec<Change>,
    pub indices: Vec<usize>,
    pub parcel: Parcel,
    /// The first that was found while recording. Later changes are only counted.
    pub mistake: Option<Mistake>,
    pub recorded: usize,
}

impl Changes {
    #[inline]
    pub fn parts(&self, change: usize) -> (&Change, &Pattern, &[usize]) {
        let change: &Change = &self.list[change];
        (change, &self.patterns[change.pattern], &self.indices[change.indices..])
    }

    /// The new values that can hold rows.
    pub fn tops<'c>(&'c self, schema: &'c Schema) -> impl Iterator<Item = Tops<'c>> {
        let changes: &[Change] = if self.parcel.pools.is_empty() { &[] } else { &self.list };
        changes.iter().filter_map(move |&Change { pattern, values: start, count, .. }| {
            let Pattern { action, target: Target { way, row, routes }, .. } =
                &self.patterns[pattern];
            let (stride, routes): (usize, &[Route]) = match (action, row) {
                (Action::Truncate | Action::SwapRemove, _) => return None,
                (_, None) => (schema.types[way.ty].shape.size, routes),
                (_, Some(_)) => (schema.pools[way.pool].stride, Route::all(schema, way.pool)),
            };
            Some(Tops { start, count, stride, routes })
        })
    }

    /// For each pool, whether a change may need what its elements hold: a row, a tag or a character.
    pub fn pools_to_read(&self, schema: &Schema) -> Vec<bool> {
        let mut is_read: Vec<bool> =
            schema.pools.iter().map(|pool| pool.child_pools > 0 || pool.is_text()).collect();
        for pattern in &self.patterns {
            let mut inside: usize = 0;
            for &(hop, _) in &pattern.target.way.hops {
                match hop {
                    Hop::Row { pool, .. } => inside = pool,
                    Hop::Variant { .. } => is_read[inside] = true,
                    Hop::Item { .. } => {}
                }
            }
        }
        is_read
    }

    /// The first change that can put new rows in `pool`.
    pub fn first_to_fill(&self, schema: &Schema, pool: usize) -> usize {
        let pool: usize = pool - usize::from(schema.pools[pool].element.is_none());
        let leads_there = |first: usize| first == pool || schema.below(first, None)[pool];
        let fills = |Pattern { action, target, .. }: &Pattern| match (action, target.row) {
            (Action::Truncate | Action::SwapRemove, _) => false,
            (_, Some(_)) => leads_there(target.way.pool),
            (_, None) => target.routes.iter().any(|route| leads_there(route.pool)),
        };
        let filling: Vec<bool> = self.patterns.iter().map(fills).collect();
        self.list.iter().position(|change| filling[change.pattern]).unwrap_or(0)
    }

    /// `error`, as the fault of one change. A failed driver call is nobody's.
    pub fn blame(&self, schema: &Schema, change: usize, error: Error) -> Error {
        if matches!(error, Error::Driver { .. }) {
            return error;
        }
        let (_, Pattern { action, steps, .. }, indices) = self.parts(change);
        let (place, reason) = (schema.place_text(steps, indices), error.to_string());
        Mistake { change, action: *action, place, reason, kind: error.kind() }.into()
    }
}
