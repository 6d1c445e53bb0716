//! Tests of flat pools, copies and files against the stand-in driver.

mod copies;
mod files;
pub mod kernels;
mod pools;

use std::sync::Arc;

use cunest::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use cunest::{Arena, DeviceLayout, GpuMemory};
use cunest_standin::{Config, Launch, StandIn};

/// The bytes of a `Node`, and where in them its `edges` are.
const NODE_BYTES: u64 = 32;
const EDGES: u64 = 8;

/// Runs `test` on a fresh device, which it must leave clean.
fn on_standin(config: Config, test: impl FnOnce(&StandIn, &Arc<CudaStream>)) {
    let Some(standin) = StandIn::new(config) else { return };
    kernels::register(&standin);
    test(&standin, &standin.context().new_stream().unwrap());
    standin.assert_clean();
}

/// Queues a kernel, which is given the address of the first element.
fn run<E: DeviceLayout>(
    arena: &mut Arena<Vec<E>, impl GpuMemory>,
    (standin, stream): (&StandIn, &Arc<CudaStream>),
    body: impl Fn(&Launch, u64) + Send + Sync + 'static,
) {
    let kernel = standin.kernel(&[16], move |launch| body(launch, launch.param::<[u64; 2]>(0)[0]));
    let root = arena.on_mut(stream).unwrap();
    // SAFETY: the kernel takes a slice, and the stand-in checks what it touches.
    unsafe { stream.launch_builder(&kernel).arg(&root).launch(LaunchConfig::for_num_elems(1)) }
        .unwrap();
}

fn swap_edges(launch: &Launch, first: u64, a: u64, b: u64) {
    let [a, b] = [a, b].map(|node| first + node * NODE_BYTES + EDGES);
    let (row_a, row_b): ([u64; 2], [u64; 2]) = (launch.read(a), launch.read(b));
    launch.write(a, row_b);
    launch.write(b, row_a);
}

/// Fails each of `action`'s driver calls in turn, until it makes no more.
fn fail_each_call<R>(
    standin: &StandIn,
    mut action: impl FnMut() -> cunest::Result<R>,
    check: impl Fn(R),
) {
    for nth in 1.. {
        standin.fail_nth_call(nth);
        let outcome = action();
        let failed = standin.disarm();
        match outcome {
            Ok(result) => check(result),
            Err(error) => assert!(failed.is_some(), "{error}"),
        }
        if failed.is_none() {
            return assert!(nth > 3);
        }
    }
}
