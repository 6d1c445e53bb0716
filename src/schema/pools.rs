//! Gives each field path its pool.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{ElementTree, Form, Keyed, Kind, LENGTH_ENTRY_BYTES, Route, Type, TypeIndex};
use crate::error::{Error, Result};

/// Every pool starts at a multiple of this.
pub(crate) const POOL_ALIGN: usize = 256;
const MAX_ALIGN: usize = 1 << 28;
pub(crate) const MAX_POOLS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Root,
    Rows {
        form: Form,
        text: bool,
    },
    /// The side pool of the bare pointers into the pool before this one.
    Lengths,
}

#[derive(Debug)]
pub(crate) struct Pool {
    pub path: String,
    pub role: Role,
    pub keyed: Option<Keyed>,
    /// `None` for a side pool.
    pub element: Option<TypeIndex>,
    /// The bytes of one element. A side pool has no segments.
    pub tree: ElementTree,
    /// Kept by [`Route::all`].
    pub(super) routes: OnceLock<Vec<Route>>,
    pub stride: usize,
    /// The alignment of the pool's start.
    pub align: usize,
    /// Rows are padded to a multiple of this. It is 1 where they never need padding.
    pub row_align: usize,
    /// The first of the consecutive pools that an element's descriptors lead to.
    pub first_child: usize,
    /// How many those are.
    pub child_pools: usize,
    /// The pool whose elements hold this pool's descriptors; the first such if it is `shared`.
    pub owner: usize,
    /// The pool belongs to a recursive type, or lies below one, so its rows are in no one
    /// pool's order.
    pub shared: bool,
}

impl Pool {
    #[inline]
    pub fn is_text(&self) -> bool {
        matches!(self.role, Role::Rows { text: true, .. })
    }

    #[inline]
    pub fn is_bare(&self) -> bool {
        matches!(self.role, Role::Rows { form: Form::Bare, .. })
    }

    /// The bytes that a row of `len` takes, with no guard.
    #[inline]
    pub fn row_bytes(&self, len: usize) -> usize {
        len.saturating_mul(self.stride).saturating_add(self.row_align - 1) & !(self.row_align - 1)
    }

    /// Every row starts at a multiple of this from the pool's start. Any alignment of the rows is a
    /// multiple of their elements', since it would otherwise divide the stride.
    #[inline]
    pub fn grid(&self) -> usize {
        if self.row_align > 1 { self.row_align } else { self.stride }
    }

    /// Whether an element holds a descriptor, or can be invalid.
    #[inline]
    pub fn needs_check(&self) -> bool {
        !self.tree.checked.is_empty()
    }

    /// What the paths of an element's fields start with.
    pub fn prefix(&self, types: &[Type]) -> String {
        match (self.role, self.element.map(|ty| &types[ty])) {
            (Role::Root, Some(Type { kind: Kind::Row { element, .. }, .. })) => {
                types[*element].name.to_string()
            }
            (Role::Root, Some(root)) => root.name.to_string(),
            _ => self.path.clone(),
        }
    }

    /// The path of the place that `label` names in an element.
    pub fn path_of(&self, types: &[Type], label: &str, is_descriptor: bool) -> String {
        let inner_rows: bool = is_descriptor && label.is_empty() && self.role != Role::Root;
        self.prefix(types) + if inner_rows { "[]" } else { label }
    }
}

pub(super) fn list(types: &[Type], root: TypeIndex) -> Result<Vec<Pool>> {
    let mut trees: HashMap<TypeIndex, ElementTree> = HashMap::new();
    let mut pools: Vec<Pool> =
        vec![new_pool((types, &mut trees), "(root)".to_owned(), Role::Root, root, 1)?];
    let mut children_of_recursive: HashMap<TypeIndex, usize> = HashMap::new();
    let mut next: usize = 0;
    while next < pools.len() {
        let owner: usize = next;
        next += 1;
        let Some(element) = pools[owner].element.filter(|_| pools[owner].child_pools > 0) else {
            continue;
        };
        let first_child: usize = pools.len();
        let recursive: bool = holds_itself(types, element);
        pools[owner].first_child = if recursive {
            *children_of_recursive.entry(element).or_insert(first_child)
        } else {
            first_child
        };
        if pools[owner].first_child != first_child {
            continue;
        }
        if first_child + pools[owner].child_pools > MAX_POOLS {
            return Err(Error::TooManyPools {
                root: types[root].name.to_string(),
                limit: MAX_POOLS,
            });
        }
        let shared: bool = recursive || pools[owner].shared;
        let tree: ElementTree = pools[owner].tree.clone();
        for (_, row, label) in tree.descriptors() {
            let Kind::Row { element: item, form, align, text, keyed } = types[row].kind else {
                continue;
            };
            let path: String = if recursive && !label.is_empty() {
                format!("{}{label}", types[element].name)
            } else {
                pools[owner].path_of(types, label, true)
            };
            let pool = Pool {
                owner,
                shared,
                keyed,
                ..new_pool((types, &mut trees), path, Role::Rows { form, text }, item, align)?
            };
            let lengths: Option<Pool> = (form == Form::Bare).then(|| side_pool(&pool));
            pools.push(pool);
            pools.extend(lengths);
        }
    }
    Ok(pools)
}

fn new_pool(
    (types, trees): (&[Type], &mut HashMap<TypeIndex, ElementTree>),
    path: String,
    role: Role,
    element: TypeIndex,
    row_align: usize,
) -> Result<Pool> {
    let shape = types[element].shape;
    for align in [row_align, shape.align] {
        if !align.is_power_of_two() || align > MAX_ALIGN {
            return Err(Error::Alignment { path, align, limit: MAX_ALIGN });
        }
    }
    Ok(Pool {
        path,
        role,
        keyed: None,
        element: Some(element),
        tree: trees.entry(element).or_insert_with(|| ElementTree::of(types, element)).clone(),
        routes: OnceLock::new(),
        stride: shape.stride(),
        align: POOL_ALIGN.max(row_align).max(shape.align),
        row_align: if shape.stride().is_multiple_of(row_align) { 1 } else { row_align },
        first_child: 0,
        child_pools: shape.child_pools,
        owner: 0,
        shared: false,
    })
}

fn side_pool(rows: &Pool) -> Pool {
    Pool {
        path: format!("{} (lengths)", rows.path),
        role: Role::Lengths,
        keyed: None,
        element: None,
        tree: ElementTree::default(),
        routes: OnceLock::new(),
        stride: LENGTH_ENTRY_BYTES,
        align: POOL_ALIGN,
        row_align: 1,
        first_child: 0,
        child_pools: 0,
        owner: rows.owner,
        shared: rows.shared,
    }
}

fn holds_itself(types: &[Type], ty: TypeIndex) -> bool {
    let mut seen: Vec<bool> = vec![false; types.len()];
    let mut pending: Vec<TypeIndex> = types[ty].kind.parts();
    while let Some(part) = pending.pop() {
        if !std::mem::replace(&mut seen[part], true) {
            pending.extend(types[part].kind.parts());
        }
    }
    seen[ty]
}
