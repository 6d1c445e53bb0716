use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::num::NonZero;
use std::time::Duration;

use cunest::{Arena, DeviceLayout, Error, ErrorKind, Host, Memory, Options};

use crate::image::round_trip::{VERSION_1, VERSION_2, image_of};
use cunest_test_support::every_kind::{self, EveryKind, Nanoseconds};
use cunest_test_support::forge::{disguised, migrate_strictly};
use cunest_test_support::later::{self, DROPPED, Later};

/// Also checks that the arena has a build's bytes, by building over it in place.
#[track_caller]
fn becomes<T: DeviceLayout + PartialEq + Debug>(image: &[u8], dropped: &[&str], expected: &T) {
    let mut arena = Arena::<T, _>::migrate_from_bytes(Host::new(), image, dropped).unwrap();
    arena.check().unwrap();
    assert_eq!(arena.to_host().unwrap(), *expected);
    let migrated = arena.as_bytes().unwrap().to_vec();
    arena.rebuild(expected).unwrap();
    assert!(*arena.as_bytes().unwrap() == migrated);
}

#[track_caller]
fn refusal<T: DeviceLayout>(old: &impl DeviceLayout, dropped: &[&str]) -> String {
    match migrate_strictly::<T>(&image_of(old), dropped).unwrap_err() {
        Error::OtherType { reason, .. } => reason.unwrap(),
        error => error.to_string(),
    }
}

#[test]
fn the_committed_image_takes_every_change_at_once() {
    becomes(VERSION_2, DROPPED, &later::value());
}

#[test]
fn converting_a_type_to_itself_changes_nothing() {
    let value = vec![every_kind::value(), every_kind::value()];
    becomes(&disguised(&image_of(&value)), &[], &value);
    becomes(&disguised(&image_of(&())), &[], &());
}

#[test]
fn version_1_migrates_only_to_its_own_type() {
    becomes::<EveryKind>(VERSION_1, &[], &every_kind::value());
    let error = migrate_strictly::<Later>(VERSION_1, DROPPED).unwrap_err();
    assert!(matches!(error, Error::OtherType { .. }));
    assert!(error.to_string().ends_with("so load it as its old type and save it again"));
}

#[test]
fn a_large_file_migrates_and_a_stored_field_is_dropped_only_by_name() {
    #[derive(DeviceLayout)]
    struct Old {
        id: u16,
        charge: Vec<Option<String>>,
        hits: Vec<f32>,
    }
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Track {
        hits: Vec<f32>,
        #[layout(default)]
        name: String,
        id: u32,
    }
    let hits = |id: u16| vec![f32::from(id); usize::from(id % 100)];
    let old = |id| Old { id, charge: vec![None, Some("+".repeat(99))], hits: hits(id) };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tracks");
    Arena::build(Host::new(), &Vec::from_iter((0..9000).map(old))).unwrap().save(&path).unwrap();

    let error = Arena::<Vec<Track>, _>::migrate(Host::new(), &path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
    assert_eq!(
        error.to_string(),
        "the data was made for another type: the field `Track.charge` is only in the file (`migrate_dropping` can drop it)"
    );
    assert!(Arena::<Vec<Track>, _>::migrate_dropping(Host::new(), &path, &["charge"]).is_err());
    let dropped = ["Track.charge", "Track.hits", "Track.never_stored"];
    let arena = Arena::<Vec<Track>, _>::migrate_dropping(Host::new(), &path, &dropped).unwrap();
    let new = (0..9000).map(|id| Track { hits: hits(id), name: String::new(), id: id.into() });
    assert!(arena.to_host().unwrap().into_iter().eq(new));

    let mut image = std::fs::read(&path).unwrap();
    *image.last_mut().unwrap() ^= 1;
    let error = migrate_strictly::<Vec<Track>>(&image, &dropped).unwrap_err();
    assert_eq!(error.to_string(), "the data was altered: the body's checksum does not match");
}

#[test]
fn defaults_go_with_every_other_attribute_and_with_generics() {
    #[derive(DeviceLayout)]
    struct Empty {}
    #[derive(DeviceLayout, Debug, Default, PartialEq)]
    struct Full<T> {
        #[layout(default)]
        item: T,
        #[layout(default, pointer)]
        items: Vec<T>,
        #[layout(default, with = Nanoseconds, rename = "when")]
        time: Duration,
        #[layout(default, with = Nanoseconds)]
        times: Option<Duration>,
        #[layout(pod, default)]
        bytes: [u8; 3],
        #[layout(default)]
        nothing: (),
    }
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Filled(#[layout(pointer)] Vec<u16>, BTreeMap<String, u8>, #[layout(len(n: u8))] String);
    impl Default for Filled {
        fn default() -> Self {
            Self(vec![1, 2], [("k".into(), 3)].into(), "é".into())
        }
    }
    let image = image_of(&vec![Empty {}, Empty {}]);
    becomes(&image, &[], &vec![Full::<Filled>::default(), Full::default()]);

    let memory = Host::with_options(Options::new().budget(10_000));
    let image = image_of(&Vec::from_iter((0..1000).map(|_| Empty {})));
    let error = Arena::<Vec<Full<Filled>>, _>::migrate_from_bytes(memory.clone(), &image, &[]);
    assert!(matches!(error, Err(Error::OverBudget { .. })));
    assert_eq!(memory.stats().peak_bytes, 0);
}

#[test]
fn default_is_no_part_of_an_image_and_yields_to_a_stored_value() {
    #[derive(DeviceLayout)]
    struct A(Vec<u8>);
    #[derive(DeviceLayout)]
    #[layout(rename = "A")]
    struct Marked(#[layout(default)] Vec<u8>);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Wider(#[layout(default)] Vec<u16>);
    assert_eq!(image_of(&A(vec![1])), image_of(&Marked(vec![1])));
    becomes(&image_of(&A(vec![1])), &[], &Wider(vec![1]));
}

#[test]
fn a_struct_may_lose_all_its_fields() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Gone;
    let image = image_of(&vec![(1u8, vec![(); 2]), (2, vec![])]);
    becomes(&image, &["Gone.0", "Gone.1"], &vec![Gone, Gone]);
}

#[test]
fn numbers_widen_just_where_no_value_is_lost() {
    macro_rules! each_to {
        ($([$($to:ident)*] $from:ident;)*) => {$(
            let image = image_of(&vec![$from::MIN, $from::MAX, 1 as $from]);
            $(becomes(&image, &[], &[$from::MIN, $from::MAX, 1 as $from].map($to::from).to_vec());)*
            each_to!(@count image, $from, 1 + <[&str]>::len(&[$(stringify!($to)),*]),
                u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 bool char);
        )*};
        (@count $image:ident, $from:ident, $count:expr, $($any:ident)*) => {
            let outcomes = [$(migrate_strictly::<Vec<$any>>(&$image, &[])),*];
            let is_refused = |outcome: &&_| matches!(outcome, Err(Error::OtherType { .. }));
            assert_eq!(14 - outcomes.iter().filter(is_refused).count(), $count, stringify!($from));
        };
    }
    each_to! {
        [u16 u32 u64 u128 i16 i32 i64 i128 f32 f64] u8;
        [u32 u64 u128 i32 i64 i128 f32 f64] u16;
        [u64 u128 i64 i128 f64] u32;
        [u128 i128] u64;
        [] u128;
        [i16 i32 i64 i128 f32 f64] i8;
        [i32 i64 i128 f32 f64] i16;
        [i64 i128 f64] i32;
        [i128] i64;
        [] i128;
        [f64] f32;
        [] f64;
    }
}

#[cfg(feature = "half")]
#[test]
fn every_half_float_widens_exactly() {
    use cunest_test_support::half::{bf16, f16};
    fn widens<H: DeviceLayout + Copy + Into<f32>>(from_bits: fn(u16) -> H) {
        let all = Vec::from_iter((0..=u16::MAX).map(from_bits));
        let wide = Arena::<Vec<f32>, _>::migrate_from_bytes(Host::new(), &image_of(&all), &[]);
        for (old, new) in all.into_iter().map(H::into).zip(wide.unwrap().to_host().unwrap()) {
            assert!(old.to_bits() == new.to_bits() || old.is_nan() && new.is_nan(), "{old} {new}");
        }
    }
    widens(f16::from_bits);
    widens(bf16::from_bits);
}

#[test]
fn what_cannot_be_converted_is_named_all_at_once() {
    #[derive(DeviceLayout, Default)]
    struct Old {
        a: Option<Vec<u64>>,
        b: [u8; 2],
        c: String,
        d: Box<u8>,
        e: Vec<u8>,
        f: [u8; 4],
    }
    #[derive(DeviceLayout)]
    struct New {
        a: Option<Vec<u32>>,
        b: [u8; 3],
        c: Vec<u8>,
        d: Vec<u8>,
        e: BTreeSet<u8>,
        #[layout(pod)]
        f: u32,
        g: u8,
    }
    assert_eq!(
        Vec::from_iter(refusal::<New>(&Old::default(), &[]).split("; ")),
        [
            "`New.b` has an array of 2 in the file, which cannot become an array of 3",
            "`New.c` has a string in the file, which cannot become a row",
            "`New.d` has a box in the file, which cannot become a row",
            "`New.e` has a row in the file, which cannot become a set",
            "`New.f` has an array of 4 in the file, which cannot become a `pod` of 4 bytes aligned to 4",
            "the field `New.g` is not in the file, and has no `#[layout(default)]`",
            "`New.a` has `u64` in the file, which cannot become `u32`",
        ]
    );
}

#[test]
fn values_that_the_new_type_cannot_hold_are_named_with_their_index() {
    #[derive(DeviceLayout)]
    enum Old {
        Kept(Vec<u8>, u8),
        Removed,
    }
    #[derive(DeviceLayout, Debug, PartialEq)]
    enum New {
        Kept(#[layout(len(n: i8))] Vec<u8>, NonZero<u16>),
    }
    let kept = || Old::Kept(vec![7; 127], 1);
    becomes(&image_of(&kept()), &[], &New::Kept(vec![7; 127], NonZero::<u16>::MIN));
    for (second, expected) in [
        (
            Old::Removed,
            "`Vec<New>` at index 1 holds the variant `New.Removed`, which is only in the file",
        ),
        (
            Old::Kept(vec![0; 128], 1),
            "`New.Kept.0` at index 1 is invalid: its descriptor cannot hold the length 128",
        ),
        (Old::Kept(vec![], 0), "`New.Kept.1` at index 1 is invalid: a `NonZero` is zero"),
    ] {
        assert_eq!(refusal::<Vec<New>>(&vec![kept(), second], &[]), expected);
    }
}

#[test]
fn keys_whose_order_changes_are_sorted_again_and_never_merged() {
    #[derive(DeviceLayout, PartialEq, Eq, PartialOrd, Ord)]
    struct Old {
        a: u8,
        b: u8,
    }
    #[derive(DeviceLayout, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct New {
        b: u8,
        a: u8,
    }
    #[derive(DeviceLayout, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Less {
        b: u8,
    }
    fn sets<K: Ord>(key: fn(u8, u8) -> K) -> BTreeMap<BTreeSet<K>, String> {
        let entry = |n: u8| ([key(n, 9 - n), key(9, n / 2), key(0, 20 + n)].into(), n.to_string());
        (0..6).map(entry).collect()
    }
    let image = image_of(&sets(|a, b| Old { a, b }));
    becomes(&image, &[], &sets(|a, b| New { b, a }));
    becomes(&image, &["Less.a"], &sets(|_, b| Less { b }));

    let doubled = BTreeSet::from([Old { a: 1, b: 5 }, Old { a: 2, b: 3 }, Old { a: 3, b: 5 }]);
    let reason = refusal::<BTreeSet<Less>>(&doubled, &["Less.a"]);
    assert!(reason.ends_with("key 2 is the same as the one before it"), "{reason}");

    let mut image = image_of(&BTreeSet::from([1u8, 2]));
    *image.last_mut().unwrap() = 0;
    let error = migrate_strictly::<BTreeSet<u16>>(&disguised(&image), &[]).unwrap_err();
    assert!(error.to_string().ends_with("key 1 is less than the one before it"), "{error}");
}

#[test]
fn reordered_trees_keep_their_value_at_any_depth() {
    #[derive(DeviceLayout)]
    struct Old {
        left: Vec<Old>,
        right: Vec<Old>,
    }
    #[derive(DeviceLayout)]
    struct New {
        right: Vec<New>,
        #[layout(pointer)]
        left: Vec<New>,
    }
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Stump;
    macro_rules! comb {
        ($ty:ident) => {{
            let leaf = || $ty { left: vec![], right: vec![] };
            let fork = || $ty { left: vec![leaf()], right: vec![leaf(), leaf()] };
            let top = |below| $ty { left: vec![below], right: vec![fork()] };
            (0..2047).fold(leaf(), |below, _| top(below))
        }};
    }
    let test = || {
        let image = image_of(&comb!(Old));
        assert!(migrate_strictly::<New>(&image, &[]).unwrap() == image_of(&comb!(New)));
        becomes(&image, &["Stump.left", "Stump.right"], &Stump);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}
