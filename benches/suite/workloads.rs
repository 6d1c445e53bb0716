//! The seeded values. Every row is a heap allocation of its own.

use std::cell::OnceCell;

use bytemuck::{Pod, Zeroable};
use cunest::DeviceLayout;
use fastrand::Rng;

pub type Rows = Vec<Vec<i32>>;

#[derive(DeviceLayout)]
pub struct CompactRow {
    #[layout(compact)]
    pub values: Vec<i32>,
}

#[derive(DeviceLayout, PartialEq, rkyv::Archive, rkyv::Serialize)]
pub struct Run {
    pub events: Vec<Event>,
}

#[derive(DeviceLayout, PartialEq, rkyv::Archive, rkyv::Serialize)]
pub struct Event {
    pub id: u64,
    pub tracks: Vec<Track>,
}

#[derive(DeviceLayout, PartialEq, rkyv::Archive, rkyv::Serialize)]
pub struct Track {
    pub momentum: [f32; 3],
    pub hits: Vec<Hit>,
}

#[derive(Clone, Copy, DeviceLayout, PartialEq, Pod, Zeroable, rkyv::Archive, rkyv::Serialize)]
#[repr(C)]
pub struct Hit {
    pub point: [f32; 4],
}

/// Each is made when it is first asked for.
#[derive(Default)]
pub struct Workloads {
    forum: OnceCell<Rows>,
    short: OnceCell<Rows>,
    medium: OnceCell<Rows>,
    long: OnceCell<Rows>,
    skewed: OnceCell<Rows>,
    deep: OnceCell<Run>,
}

pub fn rows(count: usize, mut len: impl FnMut(&mut Rng) -> usize) -> Rows {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| (0..len(&mut rng)).map(|_| rng.i32(-1000..1000)).collect()).collect()
}

pub fn short_rows(count: usize) -> Rows {
    rows(count, |rng| rng.usize(0..=15))
}

pub fn forum_rows(count: usize) -> Rows {
    rows(count, |rng| rng.usize(1..=100))
}

impl Workloads {
    pub fn forum(&self) -> &Rows {
        self.forum.get_or_init(|| forum_rows(10_000))
    }

    pub fn short(&self) -> &Rows {
        self.short.get_or_init(|| short_rows(4_000_000))
    }

    /// The rows of `short`, which then lie anywhere in the heap.
    pub fn shuffled(&self) -> Rows {
        let mut rows: Rows = self.short().clone();
        Rng::with_seed(4).shuffle(&mut rows);
        rows
    }

    pub fn medium(&self) -> &Rows {
        self.medium.get_or_init(|| rows(200_000, |rng| rng.usize(0..=512)))
    }

    pub fn long(&self) -> &Rows {
        self.long.get_or_init(|| rows(20_000, |rng| rng.usize(0..=10_000)))
    }

    pub fn skewed(&self) -> &Rows {
        let len = |rng: &mut Rng| (4.0 / (1.0 - rng.f64()).powf(1.0 / 1.1)).min(4e6) as usize;
        self.skewed.get_or_init(|| rows(2_000_000, len))
    }

    /// `short`, `long` and `skewed`, with their names.
    pub fn large_rows(&self) -> [(&'static str, &Rows); 3] {
        [("short", self.short()), ("long", self.long()), ("skewed", self.skewed())]
    }

    pub fn deep(&self) -> &Run {
        self.deep.get_or_init(|| {
            let rng = &mut Rng::with_seed(3);
            let hit = |rng: &mut Rng| Hit { point: std::array::from_fn(|_| rng.f32()) };
            let track = |rng: &mut Rng| Track {
                momentum: std::array::from_fn(|_| rng.f32()),
                hits: (0..rng.usize(0..=15)).map(|_| hit(rng)).collect(),
            };
            let event = |_| Event {
                id: rng.u64(..),
                tracks: (0..rng.usize(0..=20)).map(|_| track(rng)).collect(),
            };
            Run { events: (0..200_000).map(event).collect() }
        })
    }
}

/// Runs `$body`, which is generic, for each workload.
macro_rules! for_each_workload {
    ($workloads:expr, |$name:ident, $value:ident| $body:expr) => {{
        for ($name, $value) in
            [("forum", $workloads.forum())].into_iter().chain($workloads.large_rows())
        {
            $body?;
        }
        let ($name, $value) = ("deep", $workloads.deep());
        $body
    }};
}
pub(crate) use for_each_workload;
