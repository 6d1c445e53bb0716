//! Arenas that travel as device bytes, by whatever transport the application has.

use std::sync::Arc;

use cudarc::driver::DevicePtr;
use xxhash_rust::xxh3::xxh3_64;

use super::deep::relocation_in;
use crate::arena::{Arena, Lent, RawArena, Writes};
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::gpu::Scope;
use crate::layout::pass::Extent;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::{Device, GpuMemory, Heap, Memory};
use crate::schema::Schema;

/// The last byte numbers the layout of the arena's bytes, which a release may change.
const MAGIC: u64 = u64::from_le_bytes(*b"CUNESTM1");
/// The magic number, the fingerprint, the base address, the size, and whether there are counters.
const FRONT_WORDS: usize = 6;

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// What [`from_device_bytes`](Arena::from_device_bytes) needs beside the bytes of
    /// [`bytes_on`](Self::bytes_on). Its length depends on `T` alone. It does not wait.
    ///
    /// It holds until the arena is rebuilt or reallocated, and only for this release of cunest.
    ///
    /// # Errors
    /// The arena has no value.
    pub fn manifest(&self) -> Result<Vec<u8>> {
        self.raw.manifest()
    }
}

impl<T: DeviceLayout> Arena<T, Device> {
    /// Copies the start of `bytes`, which came from another arena's [`bytes_on`](Self::bytes_on),
    /// into a new arena, and fixes up the pointers. `manifest` is that arena's
    /// [`manifest`](Self::manifest). The copy is queued on the buffer's stream.
    ///
    /// The bytes are treated as a kernel's output: the host checks them before it reads them, but a
    /// launch does not. Call [`check`](Self::check) first unless you trust the sender. It waits only
    /// where [`copy_to`](Self::copy_to) would go through the host.
    ///
    /// # Errors
    /// [`Altered`](Error::Altered) or [`OtherType`](Error::OtherType) for the manifest;
    /// [`CutShort`](Error::CutShort) if the buffer is too small; a buffer of another context, or
    /// whose stream is capturing; or as for [`copy_to`](Self::copy_to).
    pub fn from_device_bytes(
        memory: Device,
        manifest: &[u8],
        bytes: &impl DevicePtr<u8>,
    ) -> Result<Self> {
        let (plan, old_base): (Plan, u64) = parse(schema_of::<T>()?, manifest)?;
        if bytes.len() < plan.size_bytes() {
            return Err(Error::CutShort {
                len: bytes.len() as u64,
                needed: plan.size_bytes() as u64,
            });
        }
        let heap = memory.__heap();
        let scope: Scope<'_> = Scope::on(heap, bytes.stream())?;
        scope.refuse_capture("receiving an arena")?;
        let arena = RawArena::filled_by((heap, scope), (&plan, 0), |to| {
            scope.copy(&scope.lend_buffer(bytes)?.part(0..to.len()), to)
        })?;
        Ok(Self::from_raw(Arrival { arena, old_base }.finish()?, memory))
    }
}

impl RawArena {
    pub(in crate::ops) fn manifest(&self) -> Result<Vec<u8>> {
        let plan: &Plan = self.plan()?;
        let [low, high]: [u64; 2] = bytemuck::cast(plan.schema.fingerprint);
        let (size, counters) = (plan.size_bytes() as u64, plan.counters.is_some().into());
        let front: [u64; FRONT_WORDS] = [MAGIC, low, high, self.base()?, size, counters];
        let sizes = plan.extents.iter().flat_map(|pool| [pool.bytes, pool.written, pool.count]);
        let words = front.into_iter().chain(sizes.map(|size| size as u64));
        let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Ok(bytes)
    }
}

/// The length of a manifest for a type with so many `pools`.
#[cfg(feature = "nccl")]
pub(in crate::ops) fn manifest_bytes(pools: usize) -> usize {
    8 * (FRONT_WORDS + 3 * pools + 1)
}

/// An arena in device memory whose addresses are still the sender's.
#[derive(Debug)]
pub(in crate::ops) struct Arrival {
    pub arena: RawArena,
    old_base: u64,
}

impl Arrival {
    /// Room for the bytes that go with `manifest`. The caller must write all of them.
    #[cfg(feature = "nccl")]
    pub fn new(
        place: (&Arc<Heap>, Scope<'_>),
        schema: &'static Schema,
        manifest: &[u8],
    ) -> Result<Self> {
        let (plan, old_base): (Plan, u64) = parse(schema, manifest)?;
        Ok(Self { arena: RawArena::filled_by(place, (&plan, 0), |_| Ok(()))?, old_base })
    }

    /// Fixes up the pointers.
    pub fn finish(self) -> Result<RawArena> {
        let Self { mut arena, old_base } = self;
        let heap: Arc<Heap> = arena.heap().clone();
        match relocation_in(&heap, arena.plan()?)? {
            Some(relocation) => {
                let (scope, delta) = (Scope::of(&heap)?, arena.base()?.wrapping_sub(old_base));
                let lent: Lent<'_> = arena.lend_mut(scope, Writes::Everything)?;
                relocation.run(&scope, None, lent.pools.bytes(), delta)?;
            }
            None => arena.relocate_through_host(old_base)?,
        }
        Ok(arena)
    }
}

/// The sender's plan and base address.
fn parse(schema: &'static Schema, manifest: &[u8]) -> Result<(Plan, u64)> {
    let (words, rest) = manifest.as_chunks::<8>();
    let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
    let (&[MAGIC, low, high, base, size, counters, ref sizes @ .., checksum], []) =
        (&words[..], rest)
    else {
        return Err(Error::altered("this is not a whole manifest from this release of cunest"));
    };
    if xxh3_64(&manifest[..manifest.len() - 8]) != checksum {
        return Err(Error::altered("the manifest's checksum does not match"));
    }
    schema.require_fingerprint(bytemuck::cast([low, high]))?;

    let misfit = || Error::altered("the manifest's sizes do not add up");
    let extents: Vec<Extent> = (bytemuck::cast_slice(sizes).as_chunks::<3>().0.iter())
        .map(|&[bytes, written, count]| Extent { offset: 0, bytes, written, count })
        .collect();
    let adds_up: bool = sizes.len() == 3 * schema.pools.len()
        && extents[0].bytes == schema.pools[0].stride
        && extents.iter().zip(&schema.pools).all(|(extent, pool)| {
            extent.written <= extent.bytes && extent.count <= extent.written / pool.stride
        });
    if !adds_up {
        return Err(misfit());
    }
    let plan: Plan = Plan::new(schema, extents, 0, counters != 0).map_err(|_| misfit())?;
    let is_placed: bool =
        base != 0 && base.is_multiple_of(plan.align() as u64) && base.checked_add(size).is_some();
    if is_placed && plan.size_bytes() as u64 == size { Ok((plan, base)) } else { Err(misfit()) }
}
