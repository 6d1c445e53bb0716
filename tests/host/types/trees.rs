//! Large trees, which many threads read back.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cunest::{Adapter, Arena, DeviceLayout, Error, Host};

#[derive(Clone, DeviceLayout, PartialEq)]
enum Mixed {
    Leaf(String),
    Pair(Box<Mixed>, Option<Box<Mixed>>),
    Many(Box<[Branch]>),
}

#[derive(Clone, DeviceLayout, PartialEq)]
struct Branch([u32; 3], Vec<Mixed>);

fn mixed(nodes: usize, rng: &mut fastrand::Rng) -> Mixed {
    let left = rng.usize(nodes / 4..=nodes / 2);
    let mut part = |nodes| mixed(nodes, rng);
    match nodes % 3 {
        _ if nodes < 2 => Mixed::Leaf(nodes.to_string()),
        0 => Mixed::Many(
            [left, nodes - left - 1].map(|n| Branch([n as u32; 3], vec![part(n)])).into(),
        ),
        _ => {
            Mixed::Pair(Box::new(part(nodes - left - 1)), (left > 0).then(|| Box::new(part(left))))
        }
    }
}

fn on_four_threads(test: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(test);
}

#[test]
fn forests_of_any_shape_come_back_whole() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let forests =
        [vec![60_000], vec![9000; 12], vec![5; 20_000], [vec![3; 20], vec![60_000]].concat()]
            .map(|sizes| Vec::from_iter(sizes.iter().map(|&nodes| (1u8, mixed(nodes, rng)))));
    on_four_threads(|| {
        for forest in &forests {
            assert!(Arena::build(Host::new(), forest).unwrap().to_host().unwrap() == *forest);
        }
    });
}

static LIVE: AtomicUsize = AtomicUsize::new(0);
static MADE: AtomicUsize = AtomicUsize::new(0);
static READERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

/// It counts its instances, and refuses to be read as 0.
struct Tracked(u32);

impl Tracked {
    fn new(number: u32) -> Self {
        LIVE.fetch_add(1, Relaxed);
        MADE.fetch_add(1, Relaxed);
        Self(number)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
    }
}

impl Adapter<Tracked> for Tracked {
    type Layout = u32;
    type Error = &'static str;

    fn to_layout(value: &Tracked) -> u32 {
        value.0
    }

    /// A leaf waits for a second thread to reach one, however busy the machine is.
    fn from_layout(number: u32) -> Result<Tracked, &'static str> {
        let readers = || HashSet::<ThreadId>::from_iter(READERS.lock().unwrap().clone()).len();
        if number == 1 && readers() < 2 {
            READERS.lock().unwrap().push(thread::current().id());
            let start = Instant::now();
            while readers() < 2 {
                assert!(start.elapsed() < Duration::from_secs(60), "one thread reads the tree");
                thread::yield_now();
            }
        }
        if number == 0 { Err("zero") } else { Ok(Tracked::new(number)) }
    }
}

#[derive(DeviceLayout)]
struct Node(#[layout(with = Tracked)] Tracked, [Option<Box<Node>>; 2]);

fn tree(height: u32) -> Node {
    Node(Tracked::new(height), [0; 2].map(|_| (height > 1).then(|| Box::new(tree(height - 1)))))
}

#[test]
fn threads_share_a_tree_and_make_each_node_once_and_an_error_leaks_none() {
    on_four_threads(|| {
        let (nodes, mut value) = ((1 << 16) - 1, tree(16));
        let mut arena = Arena::build(Host::new(), &value).unwrap();
        drop(arena.to_host().unwrap());
        assert_eq!([MADE.load(Relaxed), LIVE.load(Relaxed)], [2 * nodes, nodes]);
        for depth in [15, 3] {
            let node = (0..depth).fold(&mut value, |node, _| node.1[1].as_mut().unwrap());
            node.0.0 = 0;
            arena.rebuild(&value).unwrap();
            assert!(matches!(arena.to_host(), Err(Error::Adapter { .. })));
            assert_eq!(LIVE.load(Relaxed), nodes);
            (0..depth).fold(&mut value, |node, _| node.1[1].as_mut().unwrap()).0.0 = 1;
        }
    });
}
