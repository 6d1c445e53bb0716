//! Particles on flat buffers, whose capacities are fixed at the start.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};
use cunest_example_support::Result;
use libloading::Library;

use super::{Bodies, Body, CELLS, Changes, Step};
use crate::steps::call;

// As `Changes` and `Buffers` in `flat.cuh`.
#[repr(C)]
struct FlatChanges([usize; 8], [usize; 2], usize, [[f32; 3]; 8], [Body; 3]);

#[repr(C)]
struct Buffers([u64; 12], u64, usize, usize);

pub fn world(
    library: &'static Library,
    stream: &Arc<CudaStream>,
    bodies: &Bodies,
    most: usize,
) -> Result<Step> {
    let (stream, n): (Arc<CudaStream>, usize) = (stream.clone(), most);
    let words: [usize; 12] = [6 * n, 4 * n, n, n, n, n, CELLS + 1, n + 1, n, 1, 16 * n, 8 * n];
    let mut buffers: Vec<CudaSlice<u32>> =
        words.into_iter().map(|len| Ok(stream.alloc_zeros(len)?)).collect::<Result<_>>()?;
    stream.memcpy_htod(bytemuck::cast_slice::<Body, u32>(bodies), &mut buffers[0])?;
    Ok(Box::new(move |&Changes { kicks, removed, added, count }, forces| {
        if count > most.min(forces.len()) {
            return Err("there are more particles than the buffers hold".into());
        }
        let changes = FlatChanges(kicks.map(|k| k.0), removed, count, kicks.map(|k| k.1), added);
        let own: [u64; 12] = std::array::from_fn(|nth| buffers[nth].device_ptr(&stream).0);
        let mut buffers = Buffers(own, forces.device_ptr(&stream).0, 16 * most, 32 * most);
        // SAFETY: the function takes these, and the buffers have room for so many particles.
        unsafe { call((library, b"advance"), (&mut buffers, &changes), stream.cu_stream()) }
    }))
}
