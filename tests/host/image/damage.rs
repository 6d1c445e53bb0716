use cunest::{Arena, DeviceLayout, Error, Host, Memory, Options};

use crate::image::round_trip::{VERSION_1, VERSION_2, image_of};
use cunest_test_support::every_kind::EveryKind;
use cunest_test_support::forge::{
    HEADER_BYTES, as_version_1, load_strictly, migrate_strictly, repair, schema_range,
};
use cunest_test_support::later::{DROPPED, Later};
use cunest_test_support::more_kinds::MoreKinds;

/// The error for the image of `value` with `bytes` put at `offset`, and its checksums repaired.
/// The offset is that in version 1, and both versions must give the same error.
fn forged<T: DeviceLayout>(value: &T, offset: usize, bytes: &[u8]) -> String {
    let image = image_of(value);
    let [old, new] = [as_version_1(&image), image].map(|mut image| {
        let schema = schema_range(&image);
        let offset = if offset < schema.start { offset } else { offset + schema.len() };
        image[offset..offset + bytes.len()].copy_from_slice(bytes);
        repair(&mut image);
        load_strictly::<T>(&image).unwrap_err().to_string()
    });
    assert_eq!(old, new);
    new
}

/// Where the body starts in an image of version 1 with so many pools.
const fn body(pools: usize) -> usize {
    HEADER_BYTES + 16 * pools
}

#[test]
fn every_prefix_is_cut_short() {
    for cut in 0..VERSION_1.len() {
        let whole = if cut < HEADER_BYTES { HEADER_BYTES } else { VERSION_1.len() };
        let error = load_strictly::<EveryKind>(&VERSION_1[..cut]).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("the image is cut short: it has {cut} bytes of {whole}")
        );
    }
}

#[test]
fn every_changed_byte_is_reported_as_such() {
    let pools = Arena::<EveryKind, _>::load_from_bytes(Host::new(), VERSION_1).unwrap();
    let body = body(pools.plan().unwrap().pools().len());
    for offset in 0..VERSION_1.len() {
        let mut image = VERSION_1.to_vec();
        image[offset] ^= 1 << (offset % 8);
        let error = load_strictly::<EveryKind>(&image).unwrap_err();
        let part = match offset {
            0..8 => {
                assert!(matches!(error, Error::NotAnImage));
                continue;
            }
            8..HEADER_BYTES => "header",
            _ if offset < body => "table",
            _ => "body",
        };
        let expected = format!("the data was altered: the {part}'s checksum does not match");
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn so_is_every_cut_and_changed_byte_of_version_2() {
    let schema = schema_range(VERSION_2);
    for offset in HEADER_BYTES..VERSION_2.len() {
        let mut image = VERSION_2.to_vec();
        image[offset] ^= 1 << (offset % 8);
        for (image, is_cut) in [(&image[..], false), (&VERSION_2[..offset], true)] {
            let loaded = load_strictly::<MoreKinds>(image).unwrap_err();
            let migrated = migrate_strictly::<Later>(image, DROPPED).unwrap_err();
            assert_eq!(loaded.to_string(), migrated.to_string());
            let expected = match offset {
                _ if is_cut => "the image is cut short",
                _ if offset >= schema.end => "the body's checksum does not match",
                _ if (schema.start..schema.start + 8).contains(&offset) => "schema",
                _ => "the checksum of the table and the schema does not match",
            };
            assert!(loaded.to_string().contains(expected), "{offset}: {loaded}");
            assert!(is_cut || matches!(loaded, Error::Altered { .. }));
        }
    }
}

#[test]
fn damage_anywhere_in_a_large_image_is_found() {
    let image = image_of(&vec![vec![7u8; 2 << 20], vec![8; 2 << 20]]);
    for offset in [schema_range(&image).end + 15, image.len() / 2, image.len() - 1] {
        let mut image = image.clone();
        image[offset] ^= 0x40;
        let error = load_strictly::<Vec<Vec<u8>>>(&image).unwrap_err();
        assert_eq!(error.to_string(), "the data was altered: the body's checksum does not match");
    }
}

#[test]
fn appended_bytes_other_types_and_newer_versions_each_say_so() {
    let mut image = image_of(&1u8);
    image.push(0);
    assert_eq!(
        load_strictly::<u8>(&image).unwrap_err().to_string(),
        "the data was altered: the image had 91 bytes, and now has 92"
    );
    let error = load_strictly::<Vec<i32>>(&image_of(&vec![1u32])).unwrap_err();
    assert!(matches!(error, Error::OtherType { root, .. } if root == "Vec<i32>"));
    assert_eq!(
        forged(&1u8, 8, &[3]),
        "the image has format version 3, and this release of cunest reads up to 2"
    );
    assert!(matches!(load_strictly::<u8>(b"PAR1"), Err(Error::NotAnImage)));
}

#[test]
fn sizes_in_the_table_are_not_believed() {
    let table = |count: u64, bytes: u64| [count, bytes].map(u64::to_le_bytes).concat();
    let too_short = "which the image is too short to hold";
    for (count, bytes, why) in [
        (1 << 40, 4 << 40, too_short),
        (u64::MAX, u64::MAX, too_short),
        (3, 12, too_short),
        (2, 1 << 40, "which is not their size"),
        (2, 4, "which is not their size"),
    ] {
        assert_eq!(
            forged(&vec![1u32, 2], body(1), &table(count, bytes)),
            format!(
                "the data was altered: `u32` is given {count} elements in {bytes} bytes, {why}"
            )
        );
    }
    assert!(forged(&vec![(); 2], body(1), &table(1 << 40, 1 << 40)).ends_with(too_short));
    assert!(forged(&vec![1u32], body(0), &table(0, 0)).ends_with("but there is one root"));
    assert!(forged(&1u8, 12, &[255; 4]).ends_with("the table does not list the type's pools"));
}

#[test]
fn the_body_must_agree_with_the_table() {
    let misfit = "the data was altered: the rows of `u32` do not add up to its size in the table";
    assert_eq!(forged(&vec![1u32, 2], body(2), &[3]), misfit);
    assert_eq!(forged(&vec![1u32, 2], body(2), &[255; 8]), misfit);
    assert!(forged(&vec![1u32, 2], body(2), &[1]).ends_with("the body goes on after the value"));
    assert!(forged(&None::<u32>, body(1), &[1]).ends_with("the body ends inside the value"));
    assert_eq!(
        forged(&(Some(vec![0u8]), 0u8), body(2), &[0; 11]),
        "the data was altered: the body goes on after the value"
    );
}

#[test]
fn invalid_values_name_their_path_and_index() {
    #[derive(DeviceLayout)]
    struct A {
        flag: bool,
        letter: char,
        maybe: Option<u8>,
        #[layout(compact)]
        name: String,
        boxed: Box<()>,
    }
    let a = || A { flag: true, letter: 'a', maybe: None, name: "ab".into(), boxed: Box::new(()) };
    let second = body(4) + 8 + 25;
    for (offset, bytes, expected) in [
        (0, &[2u8][..], "`A.flag` at index 1 is invalid: 2 is not a bool"),
        (1, &[0, 0xD8], "`A.letter` at index 1 is invalid: 0xd800 is not a char"),
        (5, &[9], "`A.maybe` at index 1 is invalid: 9 is the tag of no variant"),
        (
            6,
            &[0, 0, 1],
            "`A.name` at index 1 is invalid: its descriptor cannot hold the length 65536",
        ),
        (15, &[0xC3], "`A.name` at index 1 is invalid: the text is not UTF-8 from byte 1"),
        (16, &[0], "`A.boxed` at index 1 is invalid: its descriptor cannot hold the length 0"),
        (24, &[1], "`A.boxed` at index 1 is invalid: 1 stands for an element of no size"),
    ] {
        assert_eq!(forged(&vec![a(), a()], second + offset, bytes), expected);
    }
}

#[test]
fn nesting_has_the_same_limit_as_a_build() {
    #[derive(DeviceLayout)]
    struct Chain(Vec<Chain>);
    let chain = |depth: u64| {
        let mut image = as_version_1(&image_of(&Chain(vec![])))[..body(1)].to_vec();
        let lengths = (0..=depth).map(|level| u64::from(level < depth));
        image.extend([depth, 16 * depth].into_iter().chain(lengths).flat_map(u64::to_le_bytes));
        repair(&mut image);
        Arena::<Chain, _>::load_from_bytes(Host::new(), &image)
    };
    chain(2048).unwrap().check().unwrap();
    for depth in [2049, 100_000] {
        assert!(matches!(chain(depth), Err(Error::TooDeep { limit: 2048, .. })));
    }
}

#[test]
fn a_budget_stops_a_load() {
    let memory = Host::with_options(Options::new().budget(1000));
    let error = Arena::<EveryKind, _>::load_from_bytes(memory.clone(), VERSION_1).unwrap_err();
    assert!(matches!(error, Error::OverBudget { budget: 1000, .. }));
    assert_eq!(memory.stats().peak_bytes, 0);
}

#[test]
fn seeded_forgeries_give_an_error_or_a_valid_value() {
    let mut random = fastrand::Rng::with_seed(6);
    let (mut accepted, mut invalid) = (0, 0);
    for _ in 0..1500 {
        let mut image = VERSION_1.to_vec();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(HEADER_BYTES..image.len() - 8);
            match random.u8(..6) {
                0 => drop(image.drain(at..at + random.usize(1..=8))),
                1 => image.insert(at, random.u8(..3)),
                2 => {
                    image[at..at + 8].copy_from_slice(&(u64::MAX >> random.u8(..64)).to_le_bytes())
                }
                3 => image[at] = image[at].wrapping_add(1),
                _ => image[at] = random.u8(..),
            }
        }
        repair(&mut image);
        match load_strictly::<EveryKind>(&image) {
            Ok(()) => accepted += 1,
            Err(Error::Invalid { .. }) => invalid += 1,
            Err(error) => assert!(!error.to_string().contains("checksum"), "{error}"),
        }
    }
    assert!(accepted > 50 && invalid > 50, "{accepted} accepted, {invalid} invalid");
}
