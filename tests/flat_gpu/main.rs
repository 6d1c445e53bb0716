//! Tests of flat pools, copies and files on a real GPU.

mod copies;
#[path = "../image/every_kind.rs"]
mod every_kind;
#[path = "../flat/graph.rs"]
mod graph;
mod mixed;
mod pools;

use std::sync::Arc;

use cunest::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use cunest::{Arena, DeviceLayout, GpuMemory};

/// Runs `body` on one thread, with the root as `root`.
fn run<T: DeviceLayout>(
    arena: &mut Arena<T, impl GpuMemory>,
    stream: &Arc<CudaStream>,
    body: &str,
) {
    let ty = cunest::cuda_type::<T>().unwrap();
    let source = format!("extern \"C\" __global__ void run({ty} root) {{ {body} }}");
    let kernel = cunest::compile::<T>(stream, &source).unwrap().kernel("run").unwrap();
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes this root, and every body stays inside the arena.
    unsafe { stream.launch_builder(&kernel).arg(&arena.on_mut(stream).unwrap()).launch(config) }
        .unwrap();
}
