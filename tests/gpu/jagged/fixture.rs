//! The shapes and launches that the jagged tests share, and the CPU's answers.

use std::sync::Arc;

use bytemuck::Pod;
use cunest::cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, LaunchConfig};
use cunest::jagged::Traversal;
use cunest::{Arena, Buffer, Device, DeviceLayout, Module, Program, Scratch};
pub use cunest_test_support::kernels::jagged::*;
use cunest_test_support::rig::{Card, Code, Use};
use fastrand::Rng;

pub type Rows = Vec<Vec<i32>>;

pub struct Fixture {
    pub stream: Arc<CudaStream>,
    pub device: Device,
    pub scratch: Scratch<Device>,
    pub module: &'static Module,
    _card: Card,
}

/// Launches a kernel of `jagged.cu`.
macro_rules! launch {
    ($rig:expr, $name:literal, $config:expr $(, $argument:expr)*) => {{
        let (kernel, config) = ($rig.module.kernel($name).unwrap(), $config);
        let launch = |launch: &mut cunest::cudarc::driver::LaunchArgs<'_>| {
            // SAFETY: every test passes its kernel's parameters, and room for all that it writes.
            unsafe { launch.launch(config) }.unwrap();
        };
        #[allow(unused_imports)]
        use cunest::cudarc::driver::PushKernelArg as _;
        launch($rig.stream.launch_builder(&kernel)$(.arg($argument))*);
    }};
}
pub(crate) use launch as launch_in;

pub fn threads(count: usize) -> LaunchConfig {
    let blocks = count.div_ceil(128).max(1) as u32;
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 }
}

pub fn one_thread() -> LaunchConfig {
    LaunchConfig { block_dim: (1, 1, 1), ..threads(1) }
}

impl Fixture {
    pub fn new() -> Option<Self> {
        Self::with_kernels(KERNELS)
    }

    pub fn with_kernels(source: &str) -> Option<Self> {
        let code = Code::of(header(), |header| Program::new(header, source).bounds_check())?;
        let card = Card::take(Use::Shared)?;
        let (stream, module) = (card.stream().clone(), card.load(code));
        let device = Device::new(&stream).unwrap();
        // Temporaries must not count on memory that starts as zeros.
        let mut scratch = Scratch::new(device.clone());
        let mut junk = scratch.buffer::<u8>(1 << 24).unwrap();
        stream.memcpy_htod(&vec![0xA5u8; 1 << 24], &mut junk).unwrap();
        scratch.reset().unwrap();
        Some(Self { stream, device, scratch, module, _card: card })
    }

    pub fn arena<T: DeviceLayout>(&self, value: &T) -> Arena<T, Device> {
        Arena::build(self.device.clone(), value).unwrap()
    }

    pub fn upload<T: DeviceRepr>(&self, values: &[T]) -> CudaSlice<T> {
        self.stream.clone_htod(values).unwrap()
    }

    /// A buffer of `len` values whose bytes are all `byte`.
    pub fn filled<T: Pod>(&self, len: usize, byte: u8) -> Buffer<'_, u8, Device> {
        let mut buffer = self.scratch.buffer(len * size_of::<T>()).unwrap();
        if byte != 0 && len != 0 {
            self.stream.memcpy_htod(&vec![byte; buffer.len()], &mut buffer).unwrap();
        }
        buffer
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer<'_, u8, Device>) -> Vec<T> {
        let bytes =
            if buffer.is_empty() { vec![] } else { self.stream.clone_dtoh(buffer).unwrap() };
        self.stream.synchronize().unwrap();
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn sums(&self, traversal: &Traversal<'_>, rows: usize) -> Vec<i64> {
        let mut sums = self.filled::<i64>(rows, 0xFF);
        launch!(self, "sum", traversal.config(), traversal, &mut sums);
        self.read(&sums)
    }

    /// Checks every helper of `traversal` against `rows`.
    #[track_caller]
    pub fn agrees(&self, traversal: cunest::Result<Traversal<'_>>, rows: &[Vec<i32>]) {
        let traversal = &traversal.unwrap();
        let (totals, visits) = (traversal.totals().unwrap(), visits(rows.iter().enumerate()));
        assert_eq!((totals.rows, totals.elements), (rows.len(), visits.len()));
        assert!(self.visits(traversal, visits.len()) == visits, "for_each");
        assert!(self.sums(traversal, rows.len()) == sums(rows), "reduce_rows");

        let starts: Vec<usize> = rows
            .iter()
            .scan(0, |next, row| Some(std::mem::replace(next, *next + row.len())))
            .collect();
        let mut best = self.filled::<[i32; 2]>(rows.len(), 0x55);
        let mut indices = self.filled::<usize>(rows.len(), 0xFF);
        launch!(self, "best_and_indices", traversal.config(), traversal, &mut best, &mut indices);
        let first_greatest = |row: &Vec<i32>| {
            let found = row.iter().zip(0..row.len() as i32).rev().max_by_key(|(x, _)| **x);
            found.map_or([i32::MIN, -1], |(&x, place)| [x, place])
        };
        assert!(
            self.read::<[i32; 2]>(&best).into_iter().eq(rows.iter().map(first_greatest)),
            "best"
        );
        let index_sums =
            rows.iter().zip(&starts).map(|(row, &at)| (at..at + row.len()).sum::<usize>());
        assert!(self.read::<usize>(&indices).into_iter().eq(index_sums), "indices");

        let by_team: Vec<[i64; 2]> =
            sums(rows).into_iter().zip(starts).map(|(sum, start)| [sum, start as i64]).collect();
        let [mut warps, mut blocks] = [0; 2].map(|_| self.filled::<[i64; 2]>(rows.len(), 0xFF));
        launch!(self, "sum_by_warp", traversal.config_by_warp(), traversal, &mut warps);
        launch!(self, "sum_by_block", traversal.config_by_block(), traversal, &mut blocks);
        assert!(self.read::<[i64; 2]>(&warps) == by_team, "by warp");
        assert!(self.read::<[i64; 2]>(&blocks) == by_team, "by block");
    }

    /// For each element: how often it was visited, its value, its row and its place.
    pub fn visits(&self, traversal: &Traversal<'_>, elements: usize) -> Vec<[i32; 4]> {
        let mut seen = self.filled::<[i32; 4]>(elements, 0);
        launch!(self, "visit", traversal.config(), traversal, &mut seen);
        self.read(&seen)
    }
}

pub fn visits<'r>(rows: impl Iterator<Item = (usize, &'r Vec<i32>)>) -> Vec<[i32; 4]> {
    rows.flat_map(|(row, values)| {
        values.iter().zip(0..).map(move |(&value, place)| [1, value, row as i32, place])
    })
    .collect()
}

/// For each element: its places up to the root, as digits in threes, and its owner's index.
pub fn ancestry(rig: &Fixture, traversal: Traversal<'_>) -> Vec<[usize; 2]> {
    let mut seen = rig.filled::<[usize; 2]>(traversal.totals().unwrap().elements, 0);
    launch!(rig, "ancestry", traversal.config(), &traversal, &mut seen);
    rig.read(&seen)
}

pub fn sums(rows: &[Vec<i32>]) -> Vec<i64> {
    rows.iter().map(|row| row.iter().map(|&x| i64::from(x)).sum()).collect()
}

pub fn hashes(row: &[i32]) -> impl Iterator<Item = u32> {
    row.iter().scan(0u32, |hash, &x| {
        *hash = hash.wrapping_mul(31).wrapping_add(x as u32);
        Some(*hash)
    })
}

pub fn running(row: &[i32]) -> Vec<i32> {
    let mut sum = 0;
    Vec::from_iter(row.iter().map(|x| {
        sum += x;
        sum
    }))
}

pub fn blocks_of(threads: u32, blocks: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

pub fn row(rng: &mut Rng, len: usize) -> Vec<i32> {
    (0..len).map(|_| rng.i32(-1000..1000)).collect()
}

/// Runs of rows from several ranges of length, which meet every way of sharing a row among lanes.
pub fn seeded_rows(seed: u64) -> Rows {
    let (rng, mut rows) = (&mut Rng::with_seed(seed), Rows::new());
    for _ in 0..rng.usize(1..8) {
        let longest = [0, 1, 3, 24, 40, 200, 300, 3000, 20_000][rng.usize(..9)];
        for _ in 0..rng.usize(1..=(40_000 / (longest + 50)).max(2)) {
            let len = rng.usize(0..=longest);
            rows.push(row(rng, len));
        }
    }
    rows
}

/// Rows that cross no tile, a few, and more than 32 times 32.
pub fn cut_rows() -> Rows {
    let rng = &mut Rng::with_seed(7);
    [193, 0, 5000, 3, 400_000, 257, 30_000, 192, 900].map(|len| row(rng, len)).into()
}

pub fn seeded_forms(seed: u64) -> Vec<Forms> {
    let rng = &mut Rng::with_seed(seed);
    let make = |(index, compact): (usize, Vec<i32>)| {
        let mut short = || {
            let len = rng.usize(0..9);
            row(rng, len)
        };
        Forms {
            id: index as u8,
            aligned: compact.iter().map(|x| x + 1).collect(),
            counted: compact.iter().map(|x| x + 2).collect(),
            compact,
            optional: (index % 3 != 1).then(&mut short),
            pair: [short(), short()],
            shape: match index % 4 {
                0 => Shape::Nothing,
                1 => Shape::Dot(-1.5),
                _ => Shape::Line { width: 7, points: short() },
            },
            name: "é".repeat(index % 5),
        }
    };
    seeded_rows(seed).into_iter().enumerate().map(make).collect()
}

pub fn seeded_forest(rng: &mut Rng, depth: usize) -> Vec<Node> {
    let node = |_| {
        let len = rng.usize(0..6);
        Node {
            values: row(rng, len),
            kids: if depth == 0 { vec![] } else { seeded_forest(rng, depth - 1) },
        }
    };
    (0..1 + depth % 3 + depth % 2).map(node).collect()
}

pub fn zeros(lengths: &[u32]) -> Rows {
    lengths.iter().map(|&len| vec![0; len as usize]).collect()
}

/// What the kernel `add_index` makes of zeroed rows.
pub fn numbered(lengths: &[u32]) -> Rows {
    let mut numbers = 1..;
    lengths.iter().map(|&len| numbers.by_ref().take(len as usize).collect()).collect()
}

/// What the kernel `disorder` does.
pub fn disordered(rows: &[Vec<i32>]) -> Rows {
    let mut rows: Rows = rows.iter().rev().cloned().collect();
    rows.iter_mut().step_by(3).for_each(|row| row.truncate(row.len() / 2));
    rows
}

#[track_caller]
pub fn message<T>(outcome: cunest::Result<T>) -> String {
    outcome.map(drop).unwrap_err().to_string()
}
