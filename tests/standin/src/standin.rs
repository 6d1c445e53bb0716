//! A test's handle on one stand-in device.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::ThreadId;

use cudarc::driver::{CudaContext, CudaFunction, CudaModule, result};
use cudarc::nvrtc::Ptx;

use crate::driver::{self, Counters, DEVICE_NAME, Device, Driver, Fault, Kernel, Kind, Usage};
use crate::{Config, Launch, os};

/// A fresh device with its own context, counters and violations.
///
/// Methods may be called from any thread, but not from inside a kernel.
pub struct StandIn {
    ordinal: usize,
    context: Arc<CudaContext>,
}

impl StandIn {
    /// Makes a device, or gives `None` on systems other than Linux.
    ///
    /// # Panics
    /// If cudarc already uses another driver in this process.
    pub fn new(config: Config) -> Option<Self> {
        static LOADED: LazyLock<bool> =
            LazyLock::new(|| os::load_shim(os::Shim::Driver, &driver::TABLE));
        if !*LOADED {
            return None;
        }
        let ordinal = driver::inspect(|driver| driver.add_device(config));
        assert!(
            result::device::get_name(ordinal as i32).is_ok_and(|name| name == DEVICE_NAME),
            "cudarc loaded another driver first: keep stand-in tests in a test binary of their own"
        );
        let context = CudaContext::new(ordinal).expect("a stand-in device has a context");
        let standin = Self { ordinal, context };
        standin.reset_counts();
        Some(standin)
    }

    /// The device's context.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// Destroys the context, and makes a new one at the same address.
    ///
    /// # Panics
    /// If anything else keeps the context alive.
    pub fn with_new_context(self) -> Self {
        let Self { ordinal, context } = self;
        drop(context);
        let users = driver::inspect(|driver| driver.device(ordinal).context_users);
        assert_eq!(users, 0, "the context is still in use");
        Self { ordinal, context: CudaContext::new(ordinal).expect("the device is still there") }
    }

    /// The threads that have the context, current or under another.
    pub fn threads_with_context(&self) -> Vec<ThreadId> {
        driver::inspect(|driver| driver.threads_with_context(self.ordinal))
    }

    /// Makes a kernel whose parameters have the given sizes. `body` runs once for each launch, with
    /// the driver locked: it must not block. A panic in it is a violation.
    pub fn kernel(
        &self,
        param_sizes: &[usize],
        body: impl Fn(&Launch) + Send + Sync + 'static,
    ) -> CudaFunction {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("kernel_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.register_kernel(&name, param_sizes, body);
        self.module().load_function(&name).expect("the kernel is registered")
    }

    /// Like [`kernel`](Self::kernel), for code that looks up `name` in a module of its own.
    pub fn register_kernel(
        &self,
        name: &str,
        param_sizes: &[usize],
        body: impl Fn(&Launch) + Send + Sync + 'static,
    ) {
        let kernel =
            Kernel { name: name.into(), param_sizes: param_sizes.into(), body: Box::new(body) };
        self.device(|device| device.kernels.push(Arc::new(kernel)));
    }

    /// Gives modules loaded from now on a global with these bytes.
    pub fn set_global(&self, name: &str, bytes: &[u8]) {
        self.device(|device| device.globals.insert(name.into(), bytes.into()));
    }

    /// Loads a module. Like any other, it holds the registered kernels and the globals set so far.
    pub fn module(&self) -> Arc<CudaModule> {
        self.context.load_module(Ptx::from_src("")).expect("a module loads")
    }

    /// Makes every stream say that it is capturing a graph. Nothing else changes: work is still queued.
    pub fn claim_capture(&self, capturing: bool) {
        self.device(|device| device.capturing = capturing);
    }

    /// Calls of one entry point, named without `_v2`.
    ///
    /// # Panics
    /// If no such entry point is counted, so that a misspelt name cannot pass as zero.
    /// `cuCtxGetCurrent`, `cuInit`, `cuDeviceGetCount` and error formatting belong to no device.
    pub fn calls(&self, name: &str) -> usize {
        let name = driver::counted_name(name);
        self.device(|device| device.counters.calls.get(name).copied().unwrap_or(0))
    }

    /// The count of each entry point that was called.
    pub fn call_counts(&self) -> BTreeMap<&'static str, usize> {
        self.device(|device| device.counters.calls.clone())
    }

    /// All counted calls.
    pub fn total_calls(&self) -> usize {
        self.call_counts().values().sum()
    }

    /// Bytes that host-to-device copies were asked to move.
    pub fn bytes_uploaded(&self) -> usize {
        self.device(|device| device.counters.uploaded)
    }

    /// Bytes that device-to-host copies were asked to move.
    pub fn bytes_downloaded(&self) -> usize {
        self.device(|device| device.counters.downloaded)
    }

    /// Calls that held the host up because work had not yet run.
    pub fn blocking_waits(&self) -> usize {
        self.device(|device| device.counters.blocking_waits)
    }

    /// Zeroes calls, bytes and waits, and lowers each peak to the present use.
    pub fn reset_counts(&self) {
        self.device(|device| {
            device.counters = Counters::default();
            for usage in device.usage.values_mut() {
                usage.peak_bytes = usage.bytes;
            }
        });
    }

    /// Operations queued and not yet run. Event records and waits are only edges between them.
    pub fn pending(&self) -> usize {
        driver::inspect(|driver| driver.pending_on(self.ordinal).len())
    }

    /// Runs all queued work, without counting a call or a wait.
    pub fn run_pending(&self) {
        driver::inspect(|driver| driver.drain(self.ordinal));
    }

    /// Allocations of one kind for which no free has been called.
    pub fn live(&self, kind: Kind) -> Usage {
        self.device(|device| device.usage.get(&kind).copied().unwrap_or_default())
    }

    /// Events not yet destroyed.
    pub fn live_events(&self) -> usize {
        driver::inspect(|driver| driver.live_events(self.ordinal))
    }

    /// Pools not yet destroyed, apart from the default one.
    pub fn live_pools(&self) -> usize {
        driver::inspect(|driver| driver.live_pools(self.ordinal))
    }

    /// Bytes that pools hold and no allocation uses.
    pub fn idle_pool_bytes(&self) -> usize {
        driver::inspect(|driver| driver.idle_pool_bytes(self.ordinal))
    }

    /// Whether the host could touch the pinned or managed memory at `address` now without a fault.
    pub fn host_may_touch(&self, address: u64) -> bool {
        driver::inspect(|driver| driver.host_may_touch(address))
    }

    /// The misuse seen so far. That of queued work shows once it has run.
    pub fn violations(&self) -> Vec<String> {
        self.device(|device| device.violations.clone())
    }

    /// Like [`violations`](Self::violations), and forgets them.
    pub fn take_violations(&self) -> Vec<String> {
        self.device(|device| std::mem::take(&mut device.violations))
    }

    /// Runs all queued work, then panics on any violation, on any live allocation, event or graph,
    /// and on a pool that would keep memory past a wait.
    #[track_caller]
    pub fn assert_clean(&self) {
        self.run_pending();
        let mut problems = self.violations();
        for kind in [Kind::Device, Kind::Pinned, Kind::Managed] {
            let Usage { count, bytes, .. } = self.live(kind);
            if count > 0 {
                problems.push(format!("{count} live {kind:?} allocations of {bytes} bytes in all"));
            }
        }
        let (graphs, pools) = driver::inspect(|driver| {
            (driver.live_graphs(self.ordinal), driver.hoarding_pools(self.ordinal))
        });
        let events = self.live_events();
        for (count, what) in [(events, "events"), (graphs, "graphs"), (pools, "hoarding pools")] {
            if count > 0 {
                problems.push(format!("{count} live {what}"));
            }
        }
        assert!(problems.is_empty(), "the stand-in is not clean:\n{}", problems.join("\n"));
    }

    /// Makes the `n`th counted call from now fail with no effect; 1 is the next. An allocation fails
    /// with `OUT_OF_MEMORY`, anything else with `UNKNOWN`.
    pub fn fail_nth_call(&self, n: usize) {
        self.arm(None, n);
    }

    /// Like [`fail_nth_call`](Self::fail_nth_call), counting only calls of `name`.
    pub fn fail_nth_call_of(&self, name: &str, n: usize) {
        self.arm(Some(driver::counted_name(name)), n);
    }

    /// The call that the latest injected fault hit, if it has hit.
    pub fn failed_call(&self) -> Option<&'static str> {
        self.device(|device| device.failed_call)
    }

    /// Cancels a fault that has not hit, and gives [`failed_call`](Self::failed_call).
    pub fn disarm(&self) -> Option<&'static str> {
        self.device(|device| {
            device.fault = None;
            device.failed_call
        })
    }

    fn arm(&self, only: Option<&'static str>, calls_left: usize) {
        assert!(calls_left > 0, "calls are numbered from 1");
        self.device(|device| {
            device.fault = Some(Fault { only, calls_left });
            device.failed_call = None;
        });
    }

    fn device<R>(&self, action: impl FnOnce(&mut Device) -> R) -> R {
        driver::inspect(|driver: &mut Driver| action(driver.device(self.ordinal)))
    }
}
