//! Particles on flat buffers, whose capacities are fixed at the start.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};
use cunest_example_support::Result;
use libloading::Library;

use super::{Bodies, Body, CELLS, Changes};
use crate::steps::call;

// As `Changes` and `Buffers` in `flat.cu`.
#[repr(C)]
struct FlatChanges([usize; 8], [usize; 2], usize, [[f32; 3]; 8], [Body; 3]);

#[repr(C)]
struct Buffers([u64; 10], u64, usize, usize);

pub struct World {
    stream: Arc<CudaStream>,
    library: &'static Library,
    buffers: Vec<CudaSlice<u32>>,
    most: usize,
}

impl World {
    pub fn new(
        library: &'static Library,
        stream: &Arc<CudaStream>,
        bodies: &Bodies,
        most: usize,
    ) -> Result<Self> {
        let words: [usize; 10] =
            [6 * most, 4 * most, most, most, most, most, CELLS + 1, most + 1, 16 * most, 8 * most];
        let mut buffers: Vec<CudaSlice<u32>> =
            words.into_iter().map(|len| Ok(stream.alloc_zeros(len)?)).collect::<Result<_>>()?;
        stream.memcpy_htod(bytemuck::cast_slice::<Body, u32>(bodies), &mut buffers[0])?;
        Ok(Self { stream: stream.clone(), library, buffers, most })
    }

    pub fn step(&mut self, changes: &Changes, forces: &mut CudaSlice<f32>) -> Result<()> {
        let (Changes { kicks, removed, added, count }, stream) = (*changes, &self.stream);
        if count > self.most.min(forces.len()) {
            return Err("there are more particles than the buffers hold".into());
        }
        let changes = FlatChanges(kicks.map(|k| k.0), removed, count, kicks.map(|k| k.1), added);
        let own: [u64; 10] = std::array::from_fn(|nth| self.buffers[nth].device_ptr(stream).0);
        let mut buffers = Buffers(own, forces.device_ptr(stream).0, 16 * self.most, 32 * self.most);
        // SAFETY: the function takes these, and the buffers have room for so many particles.
        unsafe { call((self.library, b"advance"), (&mut buffers, &changes), stream.cu_stream()) }
    }
}
