//! Where an element holds the descriptors of one pool, found without following any of them.

use crate::schema::{ElementTree, Form, Scalar, Schema, SegmentKind};

/// One step from an element towards a descriptor. Offsets are those of every array's first item.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Turn {
    /// Into each of an array's items, every one of which has `rows` descriptors.
    Each { count: usize, stride: usize, rows: usize },
    /// Into the variant that has the tag `value`.
    When { offset: usize, tag: Scalar, value: i128 },
}

/// The descriptors that lead from one element to `pool`.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub pool: usize,
    pub form: Form,
    /// The offset of the first.
    pub offset: usize,
    /// How many there are, counting those of variants that are absent.
    pub rows: usize,
    pub turns: Vec<Turn>,
}

impl Route {
    /// Those of all the pools that an element of `owner` leads to.
    pub fn all(schema: &Schema, owner: usize) -> &[Self] {
        let pool = &schema.pools[owner];
        pool.routes.get_or_init(|| Self::within(&pool.tree, pool.first_child))
    }

    /// The same for a value that `tree` describes, whose descriptors lead to the pools from `first_pool` on.
    pub fn within(tree: &ElementTree, first_pool: usize) -> Vec<Self> {
        collect(tree, 0, first_pool)
    }

    /// Those that lead from an element of `owner` to `pool`, if it has any.
    pub fn of(schema: &Schema, owner: usize, pool: usize) -> Option<Self> {
        Self::all(schema, owner).iter().find(|route| route.pool == pool).cloned()
    }

    /// The offset of descriptor number `row` in `element`, unless its variant is absent.
    #[inline]
    pub fn find(&self, element: &[u8], row: usize) -> Option<usize> {
        self.find_by(|offset, bytes| &element[offset..][..bytes], row)
    }

    /// The same, where `part` gives so many bytes from an offset in the element. Only tags are asked for.
    #[inline]
    pub fn find_by<'e>(
        &self,
        part: impl Fn(usize, usize) -> &'e [u8],
        row: usize,
    ) -> Option<usize> {
        let mut shift: usize = 0;
        for turn in &self.turns {
            match *turn {
                Turn::Each { count, stride, rows } => shift += row / rows % count * stride,
                Turn::When { offset, tag, value } => {
                    if tag.decode(part(shift + offset, tag.size())) != value {
                        return None;
                    }
                }
            }
        }
        Some(shift + self.offset)
    }

    /// The offsets of those that `element` has.
    #[inline]
    pub fn live(&self, element: &[u8]) -> impl Iterator<Item = usize> {
        (0..self.rows).filter_map(|row| self.find(element, row))
    }

    pub fn is_conditional(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::When { .. }))
    }
}

fn collect(tree: &ElementTree, start: usize, first_child: usize) -> Vec<Route> {
    let mut found: Vec<Route> = Vec::new();
    for segment in &*tree.checked {
        let offset: usize = start + segment.offset;
        match &segment.kind {
            SegmentKind::Row { pools_before, form, .. } => {
                let pool: usize = first_child + pools_before;
                found.push(Route { pool, form: *form, offset, rows: 1, turns: Vec::new() });
            }
            &SegmentKind::Repeat { count, stride, ref item } => {
                for mut route in collect(item, offset, first_child) {
                    route.turns.insert(0, Turn::Each { count, stride, rows: route.rows });
                    route.rows *= count;
                    found.push(route);
                }
            }
            SegmentKind::Choice { tag, variants } => {
                for (value, variant) in variants {
                    for mut route in collect(variant, start, first_child) {
                        route.turns.insert(0, Turn::When { offset, tag: *tag, value: *value });
                        found.push(route);
                    }
                }
            }
            _ => {}
        }
    }
    found
}
