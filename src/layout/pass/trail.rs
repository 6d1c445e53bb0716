//! The way from an element down to where its measure gave up.
//!
//! Every element on that way is split without being measured again. Otherwise each level of a deep
//! value would measure most of what the level above had.

use std::sync::Arc;

/// A row, and the element of it that the way goes through.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub pool: usize,
    pub len: usize,
    pub address: usize,
    pub index: usize,
}

/// It is only a hint: splitting any element gives the same bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    /// The innermost first.
    turns: Option<Arc<[Turn]>>,
    len: usize,
    /// How far the measure went. What it took in whole must fit whole again.
    pub limit: usize,
}

impl Trail {
    pub(super) fn of(turns: &[Turn], limit: usize) -> Self {
        Self { turns: (!turns.is_empty()).then(|| turns.into()), len: turns.len(), limit }
    }

    /// The outermost turn, and the way on from its element.
    pub fn split_first(&self) -> Option<(Turn, Self)> {
        let len: usize = self.len.checked_sub(1)?;
        Some((self.turns.as_ref()?[len], Self { len, ..self.clone() }))
    }
}
