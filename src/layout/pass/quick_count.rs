//! The measure of the commonest case: a few fields whose rows hold no rows and need no padding.
//!
//! It is small enough to live in registers, where a measure's tallies cannot.

use crate::schema::{Form, Pool, Role};

pub(super) const MAX_CHILD_POOLS: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct QuickCount {
    /// For each pool that the elements lead to.
    pub elements: [usize; MAX_CHILD_POOLS],
    pub needs_full_measure: bool,
}

impl QuickCount {
    /// Whether a quick count can count the rows of `pool`'s elements.
    pub fn suits(pool: &Pool, pools: &[Pool]) -> bool {
        let is_simple = |rows: &Pool| {
            rows.child_pools == 0 && rows.row_align == 1 && rows.role != Role::Lengths
        };
        pool.child_pools <= MAX_CHILD_POOLS
            && pools[pool.first_child..][..pool.child_pools].iter().all(is_simple)
    }

    #[inline(always)]
    pub fn add(&mut self, pool: usize, form: Form, len: usize) {
        self.elements[pool] = self.elements[pool].saturating_add(len);
        self.needs_full_measure |= len > form.max_len();
    }
}
