//! `save` from `Device`, which streams. `save_to_bytes` downloads the arena, and is its reference.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use cunest::cudarc::driver::{LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, DeviceLayout, Error, Host, Options};
use cunest_standin::{Config, Kind};

use crate::heap::peak_during;
use crate::rig::{MIB, Rig, run};
use cunest_test_support::{later, more_kinds};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("image")
    }

    /// The new file. After an error the old one must be whole, and alone.
    fn save<T: DeviceLayout>(&self, arena: &Arena<T, Device>) -> Result<Vec<u8>, Error> {
        fs::write(self.file(), "old").unwrap();
        let (outcome, bytes) = (arena.save(self.file()), fs::read(self.file()).unwrap());
        assert_eq!(fs::read_dir(&self.0).unwrap().count(), 1);
        assert!(outcome.is_ok() || bytes == b"old");
        outcome.map(|()| bytes)
    }
}

fn on_device(test: impl FnOnce(&Rig<Device>, &Folder)) {
    run(Config::default(), Device::with_options, |rig| test(rig, &Folder::new()));
}

fn image_of<T: DeviceLayout>(value: &T) -> Vec<u8> {
    Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap()
}

/// Runs a kernel that changes the bytes of the arena.
fn scribble<T: DeviceLayout>(
    rig: &Rig<Device>,
    arena: &mut Arena<T, Device>,
    change: impl Fn(&mut [u8]) + Send + Sync + 'static,
) {
    let size = arena.size_bytes();
    let kernel = rig.standin.kernel(&[8], move |launch| {
        let mut bytes = launch.read_bytes(launch.param(0), size);
        change(&mut bytes);
        launch.write_bytes(launch.param(0), &bytes);
    });
    let (root, mut launch) = (arena.ptr_on_mut(&rig.stream), rig.stream.launch_builder(&kernel));
    // SAFETY: the kernel takes a pointer, and the stand-in checks what it touches.
    unsafe { launch.arg(&root.unwrap()).launch(LaunchConfig::for_num_elems(1)) }.unwrap();
}

/// Shuffles the `count` descriptors that start the first pool.
fn shuffle(bytes: &mut [u8], count: usize) {
    fastrand::Rng::with_seed(1).shuffle(&mut bytes[256..].as_chunks_mut::<16>().0[..count]);
}

#[test]
fn every_kind_of_type_gives_the_hosts_file() {
    on_device(|rig, folder| {
        let value = (
            Vec::from_iter((0..50).map(|_| (more_kinds::value(), later::value()))),
            "a𝄞é".repeat(2000),
            BTreeSet::from_iter((0..9).map(|n| "k".repeat(3000) + &n.to_string())),
        );
        for options in [Options::new(), Options::new().guard_bytes(40)] {
            let arena = Arena::build(rig.memory_with(options), &value).unwrap();
            assert!(folder.save(&arena).unwrap() == image_of(&value));
        }
        let empty = Arena::<u8, _>::with_capacity(rig.memory(), 0).unwrap();
        assert!(matches!(folder.save(&empty), Err(Error::NoValue)));
    });
}

#[test]
fn a_large_arena_comes_down_once_through_little_memory() {
    on_device(|rig, folder| {
        let rows = Vec::from_iter((0..1200).map(|n| vec![n; 30_001]));
        let arena = rig.build(&rows);
        rig.standin.run_pending();
        let pinned = rig.standin.live(Kind::Pinned).peak_bytes;
        rig.standin.reset_counts();
        let peak = peak_during(|| arena.save(folder.file()).unwrap());
        assert!(arena.size_bytes() > 128 * MIB && (MIB..48 * MIB).contains(&peak), "{peak}");
        assert!(rig.standin.live(Kind::Pinned).peak_bytes <= pinned + 8 * MIB);
        assert!(rig.standin.bytes_downloaded() < arena.size_bytes() + MIB);
        assert!(rig.standin.calls("cuMemcpyDtoHAsync") < 1000);
        assert!(fs::read(folder.file()).unwrap() == image_of(&rows));
    });
}

#[test]
fn scattered_rows_come_down_many_at_a_time_and_may_not_overlap() {
    const ROWS: usize = 20_000;
    on_device(|rig, folder| {
        let mut rows = Vec::from_iter((0..ROWS as i32).map(|n| vec![n; 600]));
        let mut arena = rig.build(&rows);
        scribble(rig, &mut arena, |bytes| shuffle(bytes, ROWS));
        fastrand::Rng::with_seed(1).shuffle(&mut rows);
        rig.standin.reset_counts();
        assert!(folder.save(&arena).unwrap() == image_of(&rows));
        let waits = rig.standin.blocking_waits();
        assert!(waits < ROWS / 20, "{waits}");

        scribble(rig, &mut arena, |bytes| bytes.copy_within(256..272, 256 + 16 * (ROWS - 1)));
        assert_eq!(
            folder.save(&arena).unwrap_err().to_string(),
            arena.check().unwrap_err().to_string()
        );
    });
}

#[test]
fn whatever_a_kernel_writes_the_verdict_is_that_of_a_check() {
    #[derive(DeviceLayout)]
    struct Tree {
        flags: (bool, char, Option<std::num::NonZero<u16>>),
        #[layout(compact)]
        text: String,
        #[layout(align = 32)]
        aligned: Vec<[u16; 3]>,
        #[layout(len(n: i8))]
        counted: Vec<Tree>,
        #[layout(pointer)]
        bare: Vec<u64>,
        boxed: Box<[Vec<u64>; 2]>,
        map: BTreeMap<(String, i8), BTreeSet<u64>>,
    }
    fn tree(depth: u64) -> Tree {
        Tree {
            flags: (true, 'é', std::num::NonZero::new(1)),
            text: "é€".into(),
            aligned: vec![[1, 2, 3]; depth as usize],
            counted: (0..depth).map(tree).collect(),
            bare: (0..depth).collect(),
            boxed: Box::new([vec![1, 2], vec![3]]),
            map: [(("a".into(), -1), [1, 2].into()), (("a".into(), 1), [].into())].into(),
        }
    }
    on_device(|rig, folder| {
        let (mut reasons, mut accepted) = (String::new(), 0);
        for seed in 0..600 {
            let guard = if seed % 5 == 0 { 8 } else { 0 };
            let memory = rig.memory_with(Options::new().guard_bytes(guard));
            let mut arena = Arena::build(memory, &tree(2)).unwrap();
            scribble(rig, &mut arena, move |bytes| {
                let (words, _) = bytes.as_chunks_mut::<8>();
                let used = Vec::from_iter((0..words.len()).filter(|&at| words[at] != [0; 8]));
                let mut random = fastrand::Rng::with_seed(seed);
                let [at, other] = [0; 2].map(|_| used[random.usize(..used.len())]);
                let step = [-16, -8, -1, 1, 2, 8, 16, 32][random.usize(..8)];
                match random.u8(..5) {
                    0 => words[at][random.usize(..8)] = [0, 2, 0xD8, 0xFF][random.usize(..4)],
                    1 => words[at] = words[other],
                    2 => words[at] = [0; 8],
                    _ => words[at] = i64::from_le_bytes(words[at]).wrapping_add(step).to_le_bytes(),
                }
            });
            match (folder.save(&arena), arena.save_to_bytes()) {
                (Ok(streamed), Ok(whole)) => {
                    assert!(streamed == whole, "{seed}");
                    accepted += 1;
                }
                (Err(streamed), Err(whole)) if streamed.kind() == whole.kind() => {
                    reasons += &format!("{streamed}\n");
                }
                (streamed, whole) => panic!("{seed}: {:?} {:?}", streamed.err(), whole.err()),
            }
        }
        assert!(accepted > 50, "{accepted}");
        for reason in [
            "not a bool",
            "not a char",
            "not UTF-8",
            "outside its pool",
            "has room for",
            "not a multiple",
            "not the start of a row",
            "overlaps",
            "the one before it",
            "wrote past the end",
        ] {
            assert!(reasons.contains(reason), "{reason}");
        }
    });
}

#[test]
fn a_failed_driver_call_leaves_the_old_file() {
    on_device(|rig, folder| {
        let value = BTreeMap::from_iter((0..2000u32).map(|n| (n.to_string(), n)));
        let arena = Arena::build(rig.memory(), &value).unwrap();
        for nth in 1.. {
            rig.standin.fail_nth_call(nth);
            let (outcome, failed) = (folder.save(&arena), rig.standin.disarm());
            match outcome {
                Ok(image) => assert!(image == image_of(&value)),
                Err(error) => assert!(failed.is_some() && !matches!(error, Error::Invalid { .. })),
            }
            if failed.is_none() {
                return assert!(nth > 3);
            }
        }
    });
}
