use cunest::cudarc::driver::{LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, DeviceLayout, GpuMemory, Pinned};

#[derive(DeviceLayout, Debug, PartialEq)]
struct A {
    id: u32,
    b: Vec<B>,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct B {
    something: i32,
}

const ADD_ID: &str = r#"
extern "C" __global__ void add_id(cunest::Slice<A> rows) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < rows.size()) for (B& b : rows[i].b) b.something += rows[i].id;
}"#;

#[test]
fn a_kernel_changes_every_row() {
    let Some(stream) = cunest_test_support::gpu() else { return };
    let kernel = cunest::compile::<Vec<A>>(&stream, ADD_ID).unwrap().kernel("add_id").unwrap();
    fn rows(added: u32) -> Vec<A> {
        let row =
            |id: u32| (0..id % 100).map(|i| B { something: (i + added * id) as i32 }).collect();
        (0..100_000).map(|id| A { id, b: row(id) }).collect()
    }
    fn run(
        memory: impl GpuMemory,
        stream: &std::sync::Arc<cunest::cudarc::driver::CudaStream>,
        kernel: &cunest::cudarc::driver::CudaFunction,
    ) {
        let mut arena = Arena::build(memory, &rows(0)).unwrap();
        let config = LaunchConfig::for_num_elems(100_000);
        // SAFETY: the kernel takes this root, and stays inside its rows.
        unsafe { stream.launch_builder(kernel).arg(&arena.on_mut(stream).unwrap()).launch(config) }
            .unwrap();
        assert!(arena.to_host().unwrap() == rows(1));
    }
    run(Device::new(&stream).unwrap(), &stream, &kernel);
    run(Pinned::new(&stream).unwrap(), &stream, &kernel);
}
