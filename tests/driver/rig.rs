//! What each test starts from: a stand-in device of its own, two kernels, and a kind of memory.

use std::sync::{Arc, Mutex};

use cunest::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cunest::{Arena, Columns, GpuMemory, LaunchArg, Options, path};
use cunest_standin::{Config, Kind, Launch, StandIn};

pub type Stream = Arc<CudaStream>;
pub type Rows = Vec<Vec<i32>>;
pub type New<M> = fn(&Stream, Options) -> cunest::Result<M>;

pub const MIB: usize = 1 << 20;

/// Runs each `fn(&Rig<M>)` on each kind of memory, with and without what older systems lack.
macro_rules! on_each_kind {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            on_each_kind!(@one $test, device, Device, true);
            on_each_kind!(@one $test, device_without_pools, Device, false);
            on_each_kind!(@one $test, pinned, Pinned, true);
            on_each_kind!(@one $test, managed, Managed, true);
            on_each_kind!(@one $test, managed_in_turns, Managed, false);
        }
    )+};
    (@one $test:ident, $name:ident, $kind:ident, $modern:literal) => {
        #[test]
        fn $name() {
            let config = cunest_standin::Config {
                memory_pools: $modern,
                concurrent_managed_access: $modern,
                ..Default::default()
            };
            crate::rig::run(config, cunest::$kind::with_options, super::$test);
        }
    };
}

/// Runs `test`, after which nothing may be left on the device, and nothing misused.
pub fn run<M: GpuMemory>(config: Config, new: New<M>, test: impl FnOnce(&Rig<M>)) {
    if let Some(rig) = Rig::new(config, new) {
        test(&rig);
        rig.standin.assert_clean();
    }
}

pub struct Rig<M> {
    pub standin: StandIn,
    pub config: Config,
    pub stream: Stream,
    pub new: New<M>,
    add: CudaFunction,
    sum: CudaFunction,
    sums: Arc<Mutex<Vec<i64>>>,
}

impl<M: GpuMemory> Rig<M> {
    pub fn new(config: Config, new: New<M>) -> Option<Self> {
        let standin = StandIn::new(config)?;
        let add = standin.kernel(&[16, 4], |launch| {
            for address in addresses(launch) {
                launch.write(address, launch.read::<i32>(address) + launch.param::<i32>(1));
            }
        });
        let sums: Arc<Mutex<Vec<i64>>> = Arc::default();
        let log = sums.clone();
        let sum = standin.kernel(&[16, 4], move |launch| {
            let total = addresses(launch).map(|at| i64::from(launch.read::<i32>(at))).sum();
            log.lock().unwrap().push(total);
        });
        standin.register_kernel("cunest_copy_pieces", &[8; 4], crate::patch::copy_pieces);
        standin.register_kernel(
            "cunest_copy_packet",
            &crate::patch::PACKET_PARAMS,
            crate::patch::copy_packet,
        );
        let stream = standin.context().new_stream().unwrap();
        standin.reset_counts();
        Some(Self { standin, config, stream, new, add, sum, sums })
    }

    pub fn memory(&self) -> M {
        self.memory_with(Options::new())
    }

    pub fn memory_with(&self, options: Options) -> M {
        (self.new)(&self.stream, options).unwrap()
    }

    pub fn build(&self, rows: &Rows) -> Arena<Rows, M> {
        Arena::build(self.memory(), rows).unwrap()
    }

    pub fn new_stream(&self) -> Stream {
        self.standin.context().new_stream().unwrap()
    }

    pub fn kind(&self) -> Kind {
        match std::any::type_name::<M>().rsplit("::").next() {
            Some("Device") => Kind::Device,
            Some("Pinned") => Kind::Pinned,
            _ => Kind::Managed,
        }
    }

    /// Calls that ask for memory of any kind.
    pub fn allocations(&self) -> usize {
        let counts = self.standin.call_counts().into_iter();
        counts.filter(|(name, _)| name.contains("Alloc")).map(|(_, count)| count).sum()
    }

    /// Queues a kernel that adds `amount` to every value.
    pub fn add(&self, stream: &Stream, arena: &mut Arena<Rows, M>, amount: i32) {
        self.add_with(stream, &arena.on_mut(stream).unwrap(), amount);
    }

    pub fn add_with(&self, stream: &Stream, root: &LaunchArg<'_>, amount: i32) {
        launch(stream, &self.add, root, amount);
    }

    /// Queues a kernel that adds the sum of all values to [`Self::sums`].
    pub fn sum(&self, stream: &Stream, arena: &Arena<Rows, M>) {
        self.sum_with(stream, &arena.on(stream).unwrap());
    }

    pub fn sum_with(&self, stream: &Stream, root: &LaunchArg<'_>) {
        launch(stream, &self.sum, root, 0);
    }

    /// Runs all work, and takes the sums that it gave, the least first.
    pub fn sums(&self) -> Vec<i64> {
        self.standin.run_pending();
        let mut sums = std::mem::take(&mut *self.sums.lock().unwrap());
        sums.sort();
        sums
    }
}

pub fn launch(stream: &Stream, kernel: &CudaFunction, root: &LaunchArg<'_>, amount: i32) {
    let config = LaunchConfig::for_num_elems(1);
    // SAFETY: both kernels take a root and a number, and the stand-in checks each access.
    unsafe { stream.launch_builder(kernel).arg(root).arg(&amount).launch(config) }.unwrap();
}

/// Where each value of the first parameter lies.
fn addresses(launch: &Launch) -> impl Iterator<Item = u64> {
    // Junk has enormous lengths. Its first bad access is already a violation.
    let elements = |[first, len]: [u64; 2], stride| {
        (0..len.min(1000)).map(move |index| first.wrapping_add(stride * index))
    };
    elements(launch.param(0), 16).flat_map(move |row| elements(launch.read(row), 4))
}

/// Ten values in all.
pub fn small(value: i32) -> Rows {
    vec![vec![value; 3], vec![], vec![value; 7]]
}

/// About `bytes`, in long rows that all differ.
pub fn large(bytes: usize, first: i32) -> Rows {
    (first..).take(bytes / 40_000).map(|value| vec![value; 10_000]).collect()
}

/// One row, whose arena has exactly `bytes`.
pub fn blank(bytes: usize) -> Columns<'static, Rows> {
    Columns::new().lengths(path!([]), &[(bytes - 512) / 4])
}
