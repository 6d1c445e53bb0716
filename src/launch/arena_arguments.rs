//! Arenas, and the arguments made from them, in a checked launch.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::argument::{Argument, Buffers, Passed};
use super::offer::{Described, Home, Offer, Passing, Role};
use super::root::{LaunchArg, Parameter};
use super::rows::{Allocator, Appender, Traversal};
use crate::arena::Arena;
use crate::error::Result;
use crate::gpu::Pools;
use crate::layout::DeviceLayout;
use crate::memory::GpuMemory;
use crate::schema::Schema;

fn of_arena<'a, T: DeviceLayout, M: GpuMemory>(
    arena: &'a Arena<T, M>,
    writable: bool,
) -> Result<Offer<'a>> {
    let stream: &CudaStream = &arena.raw.heap().card()?.stream;
    let address: Option<u64> = Some(arena.raw.base()?);
    Ok(Offer {
        holder: if writable { "&mut Arena" } else { "&Arena" },
        role: Role::Arena,
        ty: Described::of::<T>(),
        writable,
        memory: Some(Home { stream, only_that_stream: false, address, claim: None }),
    })
}

// SAFETY: the `LaunchArg` is of the form that was found to fit, and orders the arena.
unsafe impl<T: DeviceLayout, M: GpuMemory> Argument for &Arena<T, M> {
    fn __offer(&self) -> Result<Offer<'_>> {
        of_arena(self, false)
    }

    fn __pass<'a>(
        &'a mut self,
        stream: &'a Arc<CudaStream>,
        passing: Passing,
    ) -> Result<Passed<'a>> {
        match passing {
            Passing::Root => self.on(stream),
            Passing::RootPointer => self.ptr_on(stream),
            Passing::Elements => self.on(stream).map(LaunchArg::first_word),
        }
        .map(Passed::Arena)
    }
}

// SAFETY: as above.
unsafe impl<T: DeviceLayout, M: GpuMemory> Argument for &mut Arena<T, M> {
    fn __offer(&self) -> Result<Offer<'_>> {
        of_arena(self, true)
    }

    fn __pass<'a>(
        &'a mut self,
        stream: &'a Arc<CudaStream>,
        passing: Passing,
    ) -> Result<Passed<'a>> {
        match passing {
            Passing::Root => self.on_mut(stream),
            Passing::RootPointer => self.ptr_on_mut(stream),
            Passing::Elements => self.on_mut(stream).map(LaunchArg::first_word),
        }
        .map(Passed::Arena)
    }
}

macro_rules! roots {
    ($($argument:ty),+) => {$(
        // SAFETY: it has the form that it says, and orders its arena for the stream that it names.
        unsafe impl Argument for $argument {
            fn __offer(&self) -> Result<Offer<'_>> {
                Ok(of_root(self))
            }

            fn __pass<'a>(&'a mut self, _: &'a Arc<CudaStream>, _: Passing) -> Result<Passed<'a>> {
                Ok(Passed::Borrowed(self.bytes()))
            }
        }
    )+};
}
roots!(LaunchArg<'_>, &LaunchArg<'_>);

fn of_root<'a>(argument: &'a LaunchArg<'_>) -> Offer<'a> {
    let LaunchArg { parameter, arena, schema } = argument;
    let (holder, role, ty): (&str, Role, Described) = match parameter {
        Parameter::Root(_) => ("Root", Role::Root, Described::Part(schema, schema.root)),
        Parameter::Pointer(_) => {
            ("Pointer", Role::RootPointer, Described::Part(schema, schema.root))
        }
        Parameter::Elements(_) => ("Pointer", Role::Elements, element(schema, 1)),
    };
    let (stream, address) = (arena.stream(), *arena.address());
    let (address, claim) = (Some(address), Some([address, 0, 0]));
    let memory = Some(Home { stream, only_that_stream: true, address, claim });
    Offer { holder, role, ty, writable: arena.is_writable(), memory }
}

fn element(schema: &'static Schema, pool: usize) -> Described {
    Described::Part(schema, schema.pools[pool].element.expect("a pool of rows has elements"))
}

/// `picks` tells apart two traversals of one pool. Other arguments may be given twice.
fn of_rows<'a>(
    (holder, role): (&'static str, Role),
    (pools, pool): (&'a Pools<'_>, usize),
    picks: Option<u64>,
) -> Offer<'a> {
    let (scope, base) = (pools.scope(), *pools.bytes().address());
    let place = Home {
        stream: scope.stream(),
        only_that_stream: true,
        // Its tables lie in its workspace, which a graph holds only if that is the graph's capture.
        address: scope.is_for_graph().then_some(base),
        claim: picks.map(|picks| [base, pool as u64, picks]),
    };
    let (ty, writable) = (element(pools.schema(), pool), pools.bytes().is_writable());
    Offer { holder, role, ty, writable, memory: Some(place) }
}

macro_rules! rows {
    ($($name:ident: |$this:ident| $pool:expr, $picks:expr, $buffers:expr;)+) => {$(
        // SAFETY: `param` is the C++ class's bytes, and its arena is ordered for the stream that it names.
        unsafe impl Argument for &$name<'_> {
            fn __offer(&self) -> Result<Offer<'_>> {
                let $this: &$name<'_> = self;
                Ok(of_rows((concat!("&", stringify!($name)), Role::$name), $pool, $picks))
            }

            fn __pass<'a>(&'a mut self, _: &'a Arc<CudaStream>, _: Passing) -> Result<Passed<'a>> {
                let $this: &'a $name<'_> = self;
                Ok(Passed::Rows { bytes: ptr::from_ref(&$this.param).cast(), _buffers: Buffers($buffers) })
            }
        }
    )+};
}
rows! {
    Traversal: |rows| rows.pool(), Some(rows.picks.map_or(0, |picks| ptr::from_ref(picks).addr() as u64)), rows.lend_buffers()?;
    Allocator: |rows| (&rows.pools, rows.pool), None, [None, None];
    Appender: |rows| (&rows.pools, rows.pool), None, [None, None];
}
