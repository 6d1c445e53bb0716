use std::fmt::Debug;
use std::sync::Arc;

use cunest::cudarc::driver::{CudaContext, CudaStream};
use cunest::{Arena, Device, DeviceLayout, Error, Host, Memory, Pinned};
use cunest_test_support::gpu;

use crate::graph::graph;
use crate::{every_kind, run};

#[derive(DeviceLayout, Debug, PartialEq)]
#[repr(i8)]
enum Shape {
    Number(u64, u64) = 3,
    Line(Vec<u16>) = -2,
    Pair([Option<Box<Shape>>; 2]) = 100,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Mixed {
    #[layout(compact)]
    compact: Vec<u8>,
    #[layout(pointer)]
    bare: Vec<u32>,
    #[layout(len(count: u8))]
    counted: Vec<u8>,
    #[layout(align = 64)]
    aligned: Vec<String>,
    shape: Shape,
    wide: [u64; 61],
    far: [Vec<u8>; 2],
}

fn mixed() -> Vec<Mixed> {
    let shape = |n: usize| match n % 3 {
        0 => Shape::Number(n as u64, 1),
        1 => Shape::Line(vec![n as u16; n % 4]),
        _ => Shape::Pair([None, Some(Box::new(Shape::Line(vec![1, 2])))]),
    };
    let one = |n: usize| Mixed {
        compact: vec![n as u8; n % 3],
        bare: vec![n as u32; n % 4],
        counted: vec![n as u8; n % 5],
        aligned: vec![n.to_string(); n % 6],
        shape: shape(n),
        wide: [n as u64; 61],
        far: [vec![1; n % 2], vec![2; n % 7]],
    };
    (0..3001).map(one).collect()
}

/// Copies to a fresh handle of `to`, whose lack of staging shows that the host saw no byte.
fn copies_on_the_gpu<T: DeviceLayout + PartialEq + Debug>(
    value: &T,
    from: &Arc<CudaStream>,
    to: &Arc<CudaStream>,
) {
    let source = Arena::build(Device::new(from).unwrap(), value).unwrap();
    let copy = source.copy_to(Device::new(to).unwrap()).unwrap();
    assert_eq!(copy.memory().stats().staging_bytes, 0, "the copy went through the host");
    drop(source);
    copy.check().unwrap();
    assert!(copy.to_host().unwrap() == *value);

    let arrived = to.clone_dtod(&copy.bytes_on(to).unwrap()).unwrap();
    let manifest = copy.manifest().unwrap();
    let received =
        Arena::<T, _>::from_device_bytes(Device::new(to).unwrap(), &manifest, &arrived).unwrap();
    assert_eq!(received.memory().stats().staging_bytes, 0, "the bytes went through the host");
    drop((copy, arrived));
    assert!(received.to_host().unwrap() == *value);
}

#[test]
fn pointers_are_fixed_up_on_the_gpu() {
    let Some(stream) = gpu() else { return };
    let other = stream.context().new_stream().unwrap();
    copies_on_the_gpu(&graph(200_000), &stream, &stream);
    copies_on_the_gpu(&mixed(), &stream, &other);
    copies_on_the_gpu(&(Some(vec![7u8; 2 << 20]), Box::new(1u8)), &stream, &other);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Odd(u64, #[layout(compact)] Vec<Odd>, u64);
    let leaves = (0..50_001).map(|n| Odd(n, vec![], n)).collect();
    copies_on_the_gpu(&Odd(1, leaves, 2), &stream, &stream);
}

/// Another card's context or, with one card, a second context on it, which takes the same path.
#[cfg(target_os = "linux")]
fn another_context(first: &CudaContext) -> Arc<CudaContext> {
    use cunest::cudarc::driver::sys::{CUcontext, CUdevice};
    if CudaContext::device_count().unwrap() > 1 {
        return CudaContext::new(1).unwrap();
    }
    type Create = unsafe extern "C" fn(*mut CUcontext, u32, CUdevice) -> u32;
    let mut context = std::ptr::null_mut();
    // SAFETY: that is the function's signature, which cudarc binds only for some CUDA versions. The
    // new context is handed over at once.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        let create = driver.get::<Create>(b"cuCtxCreate_v2").unwrap();
        assert_eq!(create(&mut context, 0, first.cu_device()), 0);
        CudaContext::from_raw_context(0, first.cu_device(), context).unwrap()
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_arena_goes_to_another_context() {
    let Some(stream) = gpu() else { return };
    copies_on_the_gpu(&mixed(), &stream, &another_context(stream.context()).new_stream().unwrap());
}

#[test]
fn a_clone_has_its_own_root_and_keeps_what_a_kernel_did() {
    let Some(stream) = gpu() else { return };
    let mut nodes = graph(100_000);
    let source = Arena::build(Device::new(&stream).unwrap(), &nodes).unwrap();
    let mut clone = source.try_clone().unwrap();
    run(&mut clone, &stream, "root[4].edges[0] = 77; root[4].edges.len = 1;");
    assert!(source.to_host().unwrap() == nodes);
    nodes[4].edges = vec![77];
    assert!(clone.try_clone().unwrap().to_host().unwrap() == nodes);

    run(&mut clone, &stream, "root[9].edges.ptr += 1 << 28;");
    let broken = clone.try_clone().unwrap();
    assert!(matches!(broken.to_host(), Err(Error::Invalid { index: 9, .. })));
}

#[test]
fn images_and_copies_reach_every_kind_of_memory() {
    fn reaches<T: DeviceLayout + PartialEq>(value: &T, memory: impl Memory) {
        let image = Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap();
        let loaded = Arena::<T, _>::load_from_bytes(memory, &image).unwrap();
        loaded.check().unwrap();
        assert!(loaded.try_clone().unwrap().save_to_bytes().unwrap() == image);
        assert!(loaded.copy_to(Host::new()).unwrap().to_host().unwrap() == *value);
    }
    let Some(stream) = gpu() else { return };
    let many = Vec::from_iter((0..1000).map(|_| every_kind::value()));
    reaches(&many, Device::new(&stream).unwrap());
    reaches(&many, Pinned::new(&stream).unwrap());
    reaches(&graph(500_000), Device::new(&stream).unwrap());
}
