//! Particles with a patch, cells that are grouped by key, and lists that a kernel collects.

use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{Arena, Device, Fill, Options, Patch, Scratch, path, place, vector::Float4};
use cunest_example_support::Result;

use super::{Bodies, CELLS, NESTED_KERNELS, Step};

pub fn world(stream: &Arc<CudaStream>, bodies: &Bodies, most: usize) -> Result<Step> {
    let (module, stream) = (cunest::compile::<Bodies>(stream, NESTED_KERNELS)?, stream.clone());
    let (locate, pull) = (module.checked("locate")?, module.checked("pull")?);
    let gpu: Device = Device::with_options(&stream, Options::new().fill(Fill::Skip))?;
    let mut bodies = Arena::build(gpu.clone(), bodies)?;
    let mut lists = Arena::build(gpu.clone(), &vec![Vec::<u32>::new(); most])?;
    let (mut cells, mut scratch) = (Arena::with_capacity(gpu.clone(), 0)?, Scratch::new(gpu));
    lists.reserve(path!([]), 16 * most, &scratch)?;
    Ok(Box::new(move |changes, forces| {
        scratch.reset()?;
        let lists = lists.edit(&scratch)?;
        lists.clear(path!([]))?;
        let (mut patch, count): (Patch<Bodies>, usize) = (Patch::new(), changes.count);
        changes.kicks.iter().for_each(|(at, to)| patch.set(place!(Bodies[*at].velocity), to));
        changes.removed.iter().for_each(|&at| patch.swap_remove(place!(Bodies), at));
        patch.extend(place!(Bodies), &changes.added[..]);
        bodies.apply(&patch)?;
        let (mut keys, mut places) = (scratch.buffer(count)?, scratch.buffer::<Float4>(count)?);
        // SAFETY: there is a key, a place, a list and a force for each body.
        unsafe {
            locate.launch(&stream, count, (&bodies, &mut keys, &mut places))?;
            cells.rebuild_grouped::<u32>(CELLS, &keys, &places, &scratch)?;
            let (room, sorted) = (lists.allocator(path!([]))?, cells.pool_on(path!([]), &stream)?);
            let arguments = (&cells, &sorted, count, lists.root()?, &room, forces);
            Ok(pull.launch(&stream, count, arguments)?)
        }
    }))
}
