use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{Arena, Pinned};

type Rows = Arena<Vec<Vec<i32>>, Pinned>;

fn read_while_a_kernel_writes(arena: &mut Rows, stream: &Arc<CudaStream>) {
    let argument = arena.on_mut(stream).unwrap();
    let _ = arena.to_host();
    drop(argument);
}

fn launch_a_writer_under_a_view(arena: &mut Rows, stream: &Arc<CudaStream>) {
    let view = arena.view().unwrap();
    let _ = arena.ptr_on_mut(stream);
    drop(view);
}

fn write_while_a_kernel_reads(arena: &mut Rows, stream: &Arc<CudaStream>) {
    let argument = arena.on(stream).unwrap();
    let _ = arena.view_mut();
    drop(argument);
}

fn free_under_a_kernel(arena: Rows, stream: &Arc<CudaStream>) {
    let argument = arena.elements_on(stream).unwrap();
    drop(arena);
    drop(argument);
}

fn main() {}
