//! A type's description at run time: its graph of types, its pools and its fingerprint.

mod fingerprint;
mod form;
mod pools;
mod probe;
mod route;
mod scalar;
mod shape;
mod types;

pub use form::Form;
pub(crate) use form::{COMPACT_ADDRESS_BITS, LENGTH_ENTRY_BYTES};
pub(crate) use pools::{POOL_ALIGN, Pool, Role};
pub(crate) use probe::{Probe, ProbeKind, invalid_when_zero};
pub(crate) use route::{Step, Target};
pub use scalar::Scalar;
pub use shape::{Composition, Place, Shape};
pub(crate) use types::Type;
pub use types::{Field, Kind, Name, Registry, TypeIndex, Variant};

use crate::error::Result;

/// The most rows and boxes that may lie inside one another, not counting the innermost.
pub(crate) const MAX_DEPTH: usize = 2048;

/// Everything that follows from a root type alone.
#[derive(Debug)]
pub struct Schema {
    pub(crate) types: Vec<Type>,
    pub(crate) root: TypeIndex,
    /// Pool 0 holds the root. The others follow breadth first.
    pub(crate) pools: Vec<Pool>,
    /// For each type, what in its bytes is a descriptor or can be invalid.
    probes: Vec<Vec<Probe>>,
    pub(crate) fingerprint: u128,
    /// For a recursive schema, the stack that one more level may need.
    stack_reserve: Option<usize>,
}

impl Schema {
    pub(crate) fn new(registry: Registry, root: TypeIndex) -> Result<Self> {
        let types: Vec<Type> = registry.finish();
        let probes: Vec<Vec<Probe>> = (0..types.len()).map(|ty| probe::list(&types, ty)).collect();
        let pools: Vec<Pool> = pools::list(&types, &probes, root)?;
        // An unoptimised build copies a value several times on its way up through a `Result`.
        // Reading may also drop an old or unfinished value, as deep as the limit, at any level.
        let largest: usize = types.iter().map(|ty| ty.host_size).max().unwrap_or(0);
        let stack_reserve: Option<usize> =
            pools.iter().any(|pool| pool.shared).then(|| 256 * MAX_DEPTH + 32 * largest);
        let fingerprint: u128 = fingerprint::of(&types, root);
        Ok(Self { types, root, pools, probes, fingerprint, stack_reserve })
    }

    /// The probes of one element of `pool`.
    pub(crate) fn probes(&self, pool: usize) -> &[Probe] {
        self.pools[pool].element.map_or(&[], |ty| &self.probes[ty])
    }

    pub(crate) fn type_fingerprint(&self, ty: TypeIndex) -> u128 {
        fingerprint::of(&self.types, ty)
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

    /// Like [`Self::descend`] for a call into rayon, which may run any other task on this stack.
    pub(crate) fn descend_in_parallel<R>(&self, level: impl FnOnce() -> R) -> R {
        match self.stack_reserve {
            None => level(),
            Some(reserve) => with_stack(reserve + (1 << 20), level),
        }
    }
}

#[inline(never)]
fn with_stack<R>(reserve: usize, level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(reserve, (2 << 20) + 2 * reserve, level)
}
