//! Particles with a patch, a grouping, and rows that the GPU lays out.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaSlice, CudaStream};
use cunest::{Arena, Device, DeviceLayout, Fill, Header, Kernel, Options, Patch, Program, Scratch};
use cunest::{Columns, path, place};
use cunest_example_support::Result;

use super::{Bodies, Body, CELLS, Changes};

#[derive(DeviceLayout)]
struct Placed {
    cell: u32,
    body: u32,
}

pub struct World {
    stream: Arc<CudaStream>,
    kernels: Vec<Kernel>,
    scratch: Scratch<Device>,
    bodies: Arena<Bodies, Device>,
    placed: Arena<Vec<Placed>, Device>,
    cells: Arena<Vec<Vec<Placed>>, Device>,
    lists: Arena<Vec<Vec<u32>>, Device>,
}

impl World {
    pub fn new(stream: &Arc<CudaStream>, bodies: &Bodies, most: usize) -> Result<Self> {
        let device: Device = Device::with_options(stream, Options::new().fill(Fill::Skip))?;
        let source: &str = concat!(include_str!("physics.cuh"), include_str!("nested.cu"));
        let module = Program::new(Header::of::<Bodies>().and::<Placed>(), source).load(stream)?;
        let kernels =
            ["locate", "gather", "count", "list", "pull"].map(|name| module.checked(name));
        let room = Columns::new().capacity(path!(<Vec<u32>>), most).capacity(path!([]), 16 * most);
        Ok(Self {
            stream: stream.clone(),
            kernels: kernels.into_iter().collect::<cunest::Result<_>>()?,
            bodies: Arena::build(device.clone(), bodies)?,
            placed: Arena::with_capacity(device.clone(), 0)?,
            cells: Arena::with_capacity(device.clone(), 0)?,
            lists: Arena::build(device.clone(), &room)?,
            scratch: Scratch::new(device),
        })
    }

    pub fn step(&mut self, changes: &Changes, forces: &mut CudaSlice<f32>) -> Result<()> {
        let Self { stream, kernels, scratch, bodies, placed, cells, lists } = self;
        let (mut patch, count): (Patch<Bodies>, usize) = (Patch::new(), changes.count);
        changes.kicks.iter().for_each(|(at, to)| patch.set(place!(Bodies[*at].velocity), to));
        changes.removed.iter().for_each(|&at| patch.swap_remove(place!(Bodies), at));
        patch.extend(place!(Bodies), &changes.added[..]);
        bodies.apply(&patch)?;
        scratch.reset()?;
        let (mut sorted, mut lengths) =
            (scratch.buffer::<f32>(4 * count)?, scratch.buffer::<u32>(count)?);
        let mut rows = scratch.buffer::<u32>(1)?;
        bodies.same_shape_into(path!(Body), placed, scratch)?;
        // SAFETY: each buffer has room for every body, and each list for the neighbours that were counted.
        unsafe {
            kernels[0].launch(stream, count, (&*bodies, &mut *placed))?;
            placed.rows(path!(Placed.cell), scratch)?.write_to(cells).group(CELLS)?;
            kernels[1].launch(stream, count, (&*bodies, &*cells, &mut sorted))?;
            kernels[2].launch(stream, count, (&*cells, &sorted, count, &mut lengths, &mut rows))?;
            lists.edit(scratch)?.set_lengths(path!(<Vec<u32>>), &rows)?;
            lists.edit(scratch)?.set_lengths(path!([]), &lengths)?;
            kernels[3].launch(stream, count, (&*cells, &sorted, &mut *lists))?;
            Ok(kernels[4].launch(stream, count, (&*cells, &sorted, &*lists, forces))?)
        }
    }
}
