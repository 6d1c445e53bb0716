use cunest::{Arena, Device, DeviceLayout, Error, Host, Managed, Memory, Pinned, path};
use cunest_standin::{Config, Kind};

use crate::flat::{EDGES, NODE_BYTES, fail_each_call, on_standin, run, swap_edges};
use cunest_test_support::graph::{Node, edges, graph};
use cunest_test_support::later::{self, DROPPED, Later};
use cunest_test_support::{every_kind, more_kinds};

fn image_of<T: DeviceLayout>(value: &T) -> Vec<u8> {
    Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap()
}

fn loads<T: DeviceLayout + PartialEq>(memory: impl Memory, value: &T) {
    let arena = Arena::<T, _>::load_from_bytes(memory, &image_of(value)).unwrap();
    arena.check().unwrap();
    assert!(arena.to_host().unwrap() == *value);
}

#[test]
fn an_image_loads_into_each_kind() {
    for modern in [true, false] {
        let config =
            Config { memory_pools: modern, concurrent_managed_access: modern, ..Config::default() };
        on_standin(config, |_, stream| {
            loads(Device::new(stream).unwrap(), &every_kind::value());
            loads(Pinned::new(stream).unwrap(), &every_kind::value());
            loads(Managed::new(stream).unwrap(), &every_kind::value());
        });
    }
}

#[test]
fn an_image_migrates_into_each_kind() {
    fn migrates(memory: impl Memory) {
        let image = image_of(&Vec::from_iter((0..300).map(|_| more_kinds::value())));
        let arena = Arena::<Vec<Later>, _>::migrate_from_bytes(memory, &image, DROPPED).unwrap();
        arena.check().unwrap();
        assert!(arena.to_host().unwrap().into_iter().eq((0..300).map(|_| later::value())));
    }
    on_standin(Config::default(), |_, stream| {
        migrates(Device::new(stream).unwrap());
        migrates(Pinned::new(stream).unwrap());
        migrates(Managed::new(stream).unwrap());
    });
}

#[test]
fn a_large_image_goes_up_once_in_pages() {
    #[derive(DeviceLayout, PartialEq)]
    struct Tree(Option<Box<Tree>>, [u64; 16], Option<Box<Tree>>);
    fn tree(depth: u64) -> Tree {
        let kid = || (depth > 0).then(|| Box::new(tree(depth - 1)));
        Tree(kid(), [depth; 16], kid())
    }
    on_standin(Config::default(), |standin, stream| {
        let rows = vec![vec![7u8; 100_001]; 90];
        let memory = Device::new(stream).unwrap();
        let arena = Arena::<Vec<Vec<u8>>, _>::load_from_bytes(memory, &image_of(&rows)).unwrap();
        assert_eq!(standin.bytes_uploaded(), arena.size_bytes());
        assert!(standin.live(Kind::Pinned).peak_bytes <= 2 << 20);
        assert_eq!(standin.live(Kind::Device).count, 1);
        assert!(arena.to_host().unwrap() == rows);

        standin.reset_counts();
        loads(Device::new(stream).unwrap(), &tree(12));
        assert!(standin.calls("cuMemcpyHtoDAsync") <= standin.bytes_uploaded().div_ceil(64 << 10));
    });
}

#[test]
fn what_a_kernel_left_outside_the_value_is_not_saved() {
    on_standin(Config::default(), |standin, stream| {
        let mut nodes = graph(5);
        let mut arena = Arena::build(Device::new(stream).unwrap(), &nodes).unwrap();
        run(&mut arena, (standin, stream), |launch, first| {
            swap_edges(launch, first, 1, 4);
            launch.write(first + EDGES, 0u64);
            launch.write(first + 3 * NODE_BYTES + EDGES + 8, 1u64);
            launch.write(first + 1, [0xEEu8; 3]);
        });
        (nodes[1].edges, nodes[3].edges, nodes[4].edges) = (vec![4, 5, 6, 7], vec![3], vec![1]);
        let image = arena.save_to_bytes().unwrap();
        assert_eq!(image, image_of(&nodes));
        let loaded =
            Arena::<Vec<Node>, _>::load_from_bytes(arena.memory().clone(), &image).unwrap();
        assert_eq!(loaded.read_pool(path!(Node.edges)).unwrap(), edges(&nodes));

        let mut options =
            Arena::build(Device::new(stream).unwrap(), &vec![Some(vec![1u8])]).unwrap();
        run(&mut options, (standin, stream), |launch, first| launch.write(first, 0u8));
        assert_eq!(options.save_to_bytes().unwrap(), image_of(&vec![None::<Vec<u8>>]));
        run(&mut options, (standin, stream), |launch, first| launch.write(first, 2u8));
        assert!(matches!(options.save_to_bytes(), Err(Error::Invalid { .. })));
    });
}

#[test]
fn a_failed_load_leaks_nothing() {
    on_standin(Config::default(), |standin, stream| {
        let (memory, mut image) = (Device::new(stream).unwrap(), image_of(&graph(9)));
        let load = |image: &[u8]| Arena::<Vec<Node>, _>::load_from_bytes(memory.clone(), image);
        fail_each_call(
            standin,
            || load(&image),
            |arena| assert_eq!(arena.to_host().unwrap(), graph(9)),
        );
        *image.last_mut().unwrap() ^= 1;
        assert!(matches!(load(&image), Err(Error::Altered { .. })));
        assert_eq!(memory.stats().live_bytes, 0);
    });
}
