//! The schema in an image: what `load` makes of it, and forged ones.

use std::collections::BTreeSet;

use cunest::{Arena, DeviceLayout, Error, ErrorKind, Host};

use crate::image::round_trip::{VERSION_2, image_of};
use cunest_test_support::forge::{
    HEADER_BYTES, image_with, load_strictly, migrate_strictly, read_every_way, repair, schema_range,
};

const U8: &[u8] = &[1, 0];

fn name(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

fn defined(number: u32) -> Vec<u8> {
    [&[7][..], &number.to_le_bytes()].concat()
}

fn array(len: u64, item: &[u8]) -> Vec<u8> {
    [&[4][..], &len.to_le_bytes(), item].concat()
}

fn row(element: &[u8]) -> Vec<u8> {
    [&[6, 0][..], &1u64.to_le_bytes(), &[0], element].concat()
}

fn a_struct(fields: &[(&str, &[u8])]) -> Vec<u8> {
    let head = [name("S"), vec![0; 17], (fields.len() as u32).to_le_bytes().into()].concat();
    fields.iter().fold(head, |mut bytes, (field, ty)| {
        bytes.extend([&name(field), *ty].concat());
        bytes
    })
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Nothing;

/// Migrates a struct whose one field, of the type `ty`, is dropped.
fn dropping(ty: &[u8], definitions: &[u8], body: &[u8]) -> Result<(), Error> {
    let schema = [&defined(0), &a_struct(&[("x", ty)]), definitions].concat();
    migrate_strictly::<Nothing>(&image_with(&schema, body), &["Nothing.x"]).map(drop)
}

#[track_caller]
fn differences<T: DeviceLayout>(old: &impl DeviceLayout) -> Vec<String> {
    match load_strictly::<T>(&image_of(old)) {
        Err(Error::OtherType { reason: Some(reason), .. }) => {
            reason.split("; ").map(String::from).collect()
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn load_says_what_differs() {
    #[derive(DeviceLayout, Default)]
    #[layout(rename = "Track")]
    struct Old {
        id: u32,
        charge: i8,
        hits: Vec<Option<f32>>,
        kind: Was,
    }
    #[derive(DeviceLayout, Default)]
    enum Was {
        #[default]
        Muon,
    }
    #[derive(DeviceLayout)]
    struct Track {
        #[layout(compact)]
        hits: Vec<Option<f64>>,
        id: u32,
        #[layout(default)]
        mass: f32,
        kind: Kind,
    }
    #[derive(DeviceLayout)]
    #[repr(u16)]
    enum Kind {
        Muon,
        Pion,
    }
    assert_eq!(
        differences::<Track>(&Old::default()),
        [
            "the field `Track.charge` is only in the file",
            "the field `Track.mass` is not in the file",
            "the fields of `Track` are in another order",
            "`Track.hits` has a row in the file and a row with `compact` here",
            "`Kind` is called `Was` in the file",
            "the tag of `Kind` is `u8` in the file and `u16` here",
            "the variant `Kind.Pion` is not in the file",
            "`Track.hits` has `f32` in the file and `f64` here",
        ]
    );
    assert_eq!(
        differences::<BTreeSet<u8>>(&vec![1u8]).concat(),
        format!("`{}` has a row in the file and a set here", "Set<u8>")
    );
    let many = differences::<(u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8)>(&(1u8,));
    assert_eq!((many.len(), &*many[8]), (9, "and more"));
}

#[test]
fn an_alignment_or_a_tag_is_told_when_nothing_else_differs() {
    #[derive(DeviceLayout)]
    enum A {
        X,
    }
    #[derive(DeviceLayout)]
    #[layout(rename = "A")]
    #[repr(align(4))]
    enum B {
        X = 3,
    }
    assert_eq!(
        differences::<B>(&A::X),
        [
            "`A` has 1 bytes aligned to 1 in the file, and 4 aligned to 4 here",
            "`A.X` has the tag 0 in the file and 3 here"
        ]
    );
}

#[test]
fn the_schema_is_as_documented() {
    #[derive(DeviceLayout)]
    struct S {
        id: u32,
        b: Vec<i32>,
    }
    let image = image_of(&vec![S { id: 1, b: vec![] }]);
    let mut definition = a_struct(&[("id", &[1, 2]), ("b", &row(&[1, 7]))]);
    (definition[5], definition[13]) = (24, 8);
    assert_eq!(image[schema_range(&image)][8..], [row(&defined(0)), definition].concat());

    for (scalar, bits) in [(10, 0xC100u16), (11, 0xC020)] {
        let image = image_with(&[1, scalar], &bits.to_le_bytes());
        assert_eq!(migrate_strictly::<f64>(&image, &[]).unwrap(), image_of(&-2.5f64));
    }
}

#[test]
fn a_malformed_schema_says_how() {
    let tagged = |tag: &[u8], variants: &[(&str, u8)]| {
        let head = [&name("E"), &[0; 16][..], &[1], tag, &[variants.len() as u8, 0, 0, 0]].concat();
        let variant = |&(text, tag): &(&str, u8)| [name(text), vec![tag, 0, 0, 0, 0]].concat();
        [defined(0), head, variants.iter().flat_map(variant).collect()].concat()
    };
    for (schema, problem) in [
        (vec![], "ends too soon"),
        (vec![0, 0], "goes on after its last definition"),
        (vec![8, 0], "has 8 where a type should start"),
        (vec![1, 16], "has 16, which stands for no scalar"),
        (vec![2, 12, 0], "has 12, which stands for no integer type"),
        (defined(1), "mentions definition 1 out of turn"),
        ([defined(0), vec![255; 4]].concat(), "ends too soon"),
        ([defined(0), vec![1, 0, 0, 0, 255]].concat(), "has a name that is not UTF-8"),
        ([defined(0), a_struct(&[("\n", U8); 2])].concat(), "has the field `\\n` twice"),
        (tagged(&[0], &[("A", 0), ("A", 1)]), "has the variant `A` twice"),
        (tagged(&[0], &[("A", 1), ("B", 1)]), "has the tag `1` twice"),
        (
            [defined(0), a_struct(&[("x", &array(0, &defined(0)))])].concat(),
            "has a type that holds itself by value",
        ),
    ] {
        let image = image_with(&schema, &[0]);
        let expected = format!("the data was altered: the image's schema {problem}");
        assert_eq!(migrate_strictly::<u8>(&image, &[]).unwrap_err().to_string(), expected);
        assert_eq!(load_strictly::<u8>(&image).unwrap_err().to_string(), expected);
    }
    let mut image = image_of(&1u8);
    let scalar = schema_range(&image).end - 1;
    image[scalar] = 5;
    repair(&mut image);
    let error = load_strictly::<u8>(&image).unwrap_err();
    assert!(error.to_string().ends_with("does not go with its fingerprint"));
}

#[test]
fn each_limit_is_reached_and_not_passed() {
    let past = |outcome: Result<(), Error>, words: &str| {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.to_string().ends_with(words), "{error}");
    };
    let rows = |levels| dropping(&(1..levels).fold(U8.to_vec(), |ty, _| row(&ty)), &[], &[0; 8]);
    rows(128).unwrap();
    past(rows(129), "the limit of 128 levels");

    // Definition 0 is the root, and each other holds the next.
    let chain = |count: u32, wrap: fn(&[u8]) -> Vec<u8>, body: &[u8]| {
        let links = (2..count).flat_map(|next| a_struct(&[("x", &wrap(&defined(next)))]));
        dropping(&wrap(&defined(1)), &Vec::from_iter(links.chain(a_struct(&[]))), body)
    };
    chain(128, <[u8]>::to_vec, &[0]).unwrap();
    past(chain(129, <[u8]>::to_vec, &[0]), "the limit of 128 levels");
    past(chain(4000, <[u8]>::to_vec, &[0]), "the limit of 128 levels");
    chain(4096, row, &[0; 8]).unwrap();
    past(chain(4097, row, &[0; 8]), "the limit of 4096 structs and enums");

    let sized = |bytes: usize| {
        let long = "n".repeat(bytes - defined(0).len() - a_struct(&[]).len() + 1);
        image_with(&[&defined(0), &name(&long), &[0; 21][..]].concat(), &[0])
    };
    migrate_strictly::<Nothing>(&sized(1 << 20), &[]).unwrap();
    let too_large = sized((1 << 20) + 1);
    past(migrate_strictly::<Nothing>(&too_large, &[]).map(drop), "the limit is 1048576");
    assert!(matches!(load_strictly::<Nothing>(&too_large), Err(Error::OtherType { .. })));
}

/// Visiting each of these values would never end.
#[test]
fn dropped_values_cost_no_more_than_their_bytes() {
    let doubling =
        (2..100).flat_map(|next| a_struct(&[("a", &defined(next)), ("b", &defined(next))]));
    let definitions = Vec::from_iter(doubling.chain(a_struct(&[])));
    dropping(&array(u64::MAX, &defined(1)), &definitions, &[0]).unwrap();

    let ends_early = "the data was altered: the body ends inside the value";
    for (ty, body) in [
        (row(&[0]), [255; 8]),
        (row(&row(U8)), [255; 8]),
        (array(u64::MAX, &array(u64::MAX, U8)), [0; 8]),
        (array(u64::MAX, &row(U8)), [0; 8]),
    ] {
        assert_eq!(dropping(&ty, &[], &body).unwrap_err().to_string(), ends_early);
    }
    let endless = 1u64.to_le_bytes().repeat(100_000);
    assert!(matches!(dropping(&row(&defined(0)), &[], &endless), Err(Error::TooDeep { .. })));
}

#[test]
fn a_converted_value_has_the_nesting_limit_of_a_build() {
    #[derive(DeviceLayout)]
    struct Chain {
        x: Vec<Chain>,
    }
    let schema = [defined(0), a_struct(&[("x", &row(&defined(0)))])].concat();
    let chain = |depth: usize| {
        let image = image_with(&schema, &[1u64.to_le_bytes().repeat(depth), vec![0; 8]].concat());
        Arena::<Chain, _>::migrate_from_bytes(Host::new(), &image, &[])
    };
    chain(2048).unwrap().check().unwrap();
    assert!(matches!(chain(2049), Err(Error::TooDeep { limit: 2048, .. })));
}

/// The fuzzer's target, on a few inputs that are the same each time.
#[test]
fn seeded_forgeries_migrate_to_an_error_or_a_valid_value() {
    let (mut random, schema) = (fastrand::Rng::with_seed(15), schema_range(VERSION_2));
    let mut outcomes = [0; 4];
    for _ in 0..1500 {
        let mut image = VERSION_2.to_vec();
        for _ in 0..random.usize(1..3) {
            let part = if random.bool() { schema.clone() } else { schema.end..image.len() - 8 };
            let at = random.usize(part);
            match random.u8(..6) {
                0 => drop(image.drain(at..at + random.usize(1..=8))),
                1 => image.copy_within(HEADER_BYTES + at / 2..HEADER_BYTES + at / 2 + 5, at),
                2 => image[at] = random.u8(..9),
                3 => image[at] = image[at].wrapping_add(1),
                _ => image[at] = random.u8(..),
            }
        }
        repair(&mut image);
        let [_, migrated] = read_every_way(&image);
        outcomes[match migrated {
            Ok(()) => 0,
            Err(Error::Invalid { .. }) => 1,
            Err(Error::OtherType { .. }) => 2,
            Err(error) if error.to_string().contains("checksum") => panic!("{error}"),
            Err(_) => 3,
        }] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 30), "{outcomes:?}");
}
