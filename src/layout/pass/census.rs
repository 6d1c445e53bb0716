//! The measure of the commonest case: a few fields whose rows hold no rows and need no padding.
//!
//! It is small enough to live in registers, where a measure's tallies cannot.

use crate::schema::{Form, Pool, Role};

pub(super) const MAX_SITES: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    /// For each of the elements' own sites.
    pub elements: [usize; MAX_SITES],
    pub has_row_too_long: bool,
}

impl Census {
    /// Whether a census can count the rows of `pool`'s elements.
    pub fn suits(pool: &Pool, pools: &[Pool]) -> bool {
        let is_simple =
            |rows: &Pool| rows.sites == 0 && rows.row_align == 1 && rows.role != Role::Lengths;
        pool.sites <= MAX_SITES && pools[pool.first_site..][..pool.sites].iter().all(is_simple)
    }

    #[inline(always)]
    pub fn add(&mut self, site: usize, form: Form, len: usize) {
        self.elements[site] = self.elements[site].saturating_add(len);
        self.has_row_too_long |= len > form.max_len();
    }
}
