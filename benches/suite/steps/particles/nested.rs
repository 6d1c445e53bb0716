//! Particles with a patch, cells that are counted and then filled, and lists that a kernel allocates.

use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{Arena, Device, Fill, Options, Patch, Scratch, path, place};
use cunest_example_support::Result;

use super::{Bodies, CELLS, Step};

pub fn world(stream: &Arc<CudaStream>, bodies: &Bodies, most: usize) -> Result<Step> {
    let source: &str = concat!(include_str!("physics.cuh"), include_str!("nested.cu"));
    let module = cunest::compile::<Bodies>(stream, source)?;
    let [tally, bin, pull] = ["tally", "bin", "pull"].map(|name| module.checked(name));
    let (tally, bin, pull, stream) = (tally?, bin?, pull?, stream.clone());
    let device: Device = Device::with_options(&stream, Options::new().fill(Fill::Skip))?;
    let (mut scratch, mut ranks) =
        (Scratch::new(Device::new(&stream)?), stream.alloc_zeros::<u32>(most)?);
    let mut bodies = Arena::build(device.clone(), bodies)?;
    let mut cells = Arena::build(device.clone(), &vec![Vec::<[f32; 4]>::new(); CELLS])?;
    let mut lists = Arena::build(device, &vec![Vec::<u32>::new(); most])?;
    cells.reserve(path!([]), most, &scratch)?;
    lists.reserve(path!([]), 16 * most, &scratch)?;
    Ok(Box::new(move |changes, forces| {
        let (mut patch, count): (Patch<Bodies>, usize) = (Patch::new(), changes.count);
        changes.kicks.iter().for_each(|(at, to)| patch.set(place!(Bodies[*at].velocity), to));
        changes.removed.iter().for_each(|&at| patch.swap_remove(place!(Bodies), at));
        patch.extend(place!(Bodies), &changes.added[..]);
        scratch.reset()?;
        let (cells, lists) = (cells.edit(&scratch)?, lists.edit(&scratch)?);
        lists.clear(path!([]))?;
        let (mut counts, room) = (scratch.buffer::<u32>(CELLS)?, lists.allocator(path!([]))?);
        bodies.apply(&patch)?;
        // SAFETY: there is a count for each cell, which is then its length, and a rank, a list and a force for each body.
        unsafe {
            tally.launch(&stream, count, (&bodies, &mut counts, &mut ranks))?;
            cells.set_lengths(path!([]), &counts)?;
            bin.launch(&stream, count, (&bodies, &ranks, cells.root()?))?;
            Ok(pull.launch(&stream, count, (cells.root()?, count, lists.root()?, &room, forces))?)
        }
    }))
}
