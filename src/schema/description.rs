//! A root type's schema.

use super::stack::{self, COPIES, LARGE_BYTES, with_stack};
use super::{Name, Pool, Registry, Type, TypeIndex, fingerprint, lengths, pools};
use crate::error::Result;

/// Everything that follows from a root type alone.
#[derive(Debug)]
pub struct Schema {
    pub(crate) types: Vec<Type>,
    pub(crate) root: TypeIndex,
    /// Pool 0 holds the root. The others follow breadth first.
    pub(crate) pools: Vec<Pool>,
    pub(crate) fingerprint: u128,
    /// For a recursive schema, the stack that one more level may need.
    stack_reserve: Option<usize>,
}

impl Schema {
    pub(crate) fn new(registry: Registry, root: TypeIndex) -> Result<Self> {
        let types: Vec<Type> = registry.finish();
        lengths::check(&types, root)?;
        let pools: Vec<Pool> = pools::list(&types, root)?;
        let stack_reserve: Option<usize> = stack::reserve(&types, &pools);
        let fingerprint: u128 = fingerprint::of(&types, root);
        Ok(Self { types, root, pools, fingerprint, stack_reserve })
    }

    pub(crate) fn type_fingerprint(&self, ty: TypeIndex) -> u128 {
        fingerprint::of(&self.types, ty)
    }

    /// Whether an element of `pool` is valid whatever its bytes, and has no padding to keep zero.
    pub(crate) fn holds_any_bytes(&self, pool: usize) -> bool {
        self.pools[pool].tree.is_plain() && !self.pools[pool].is_text()
    }

    /// Whether it holds a map or a set.
    pub(crate) fn has_keys(&self) -> bool {
        self.pools.iter().any(|pool| pool.keyed.is_some())
    }

    pub(crate) fn root_name(&self) -> &Name {
        &self.types[self.root].name
    }

    /// Runs one more level of a traversal, on a new stack if recursion has nearly used this one.
    #[inline]
    pub(crate) fn descend<R>(&self, level: impl FnOnce() -> R) -> R {
        match self.stack_reserve {
            None => level(),
            Some(reserve) => with_stack(reserve, level),
        }
    }

    /// Like [`Self::descend`] for a level of a build, which holds no value but what an adapter makes.
    /// With room for the largest type, each of many small rows could need a stack of its own.
    #[inline]
    pub(crate) fn descend_lightly<R>(&self, level: impl FnOnce() -> R) -> R {
        match self.stack_reserve {
            None => level(),
            Some(reserve) => with_stack(reserve.min(stack::LIGHT_RESERVE), level),
        }
    }

    /// Runs `adapt`, which is part of such a level and makes a value of `bytes`, a constant.
    #[inline(always)]
    pub(crate) fn adapting<R>(&self, bytes: usize, adapt: impl FnOnce() -> R) -> R {
        if bytes <= LARGE_BYTES { adapt() } else { self.descend(adapt) }
    }

    /// Like [`Self::descend`] for a level that keeps a value of `bytes`, a constant, on the stack.
    #[inline(always)]
    pub(crate) fn descend_holding<R>(&self, bytes: usize, level: impl FnOnce() -> R) -> R {
        if bytes <= LARGE_BYTES {
            return self.descend(level);
        }
        with_stack(
            self.stack_reserve.unwrap_or(0).saturating_add(bytes.saturating_mul(COPIES)),
            level,
        )
    }

    /// Like [`Self::descend`] for a call into rayon, which may run any other task on this stack.
    pub(crate) fn descend_in_parallel<R>(&self, level: impl FnOnce() -> R) -> R {
        match self.stack_reserve {
            None => level(),
            Some(reserve) => with_stack(reserve + (1 << 20), level),
        }
    }
}
