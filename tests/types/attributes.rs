//! Each `#[layout(..)]` key.

use std::num::{NonZeroU8, TryFromIntError};
use std::sync::Arc;

use cunest::{Adapter, Arena, DeviceLayout, Error, Header, Host, Plan, Program};

use crate::common::{bytes_of, reads, round_trips, run, turns};

#[test]
fn a_skipped_field_takes_no_room_and_comes_back_as_its_default() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    enum Cached {
        Entry(#[layout(skip)] Option<Arc<str>>, u8),
    }
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct OnlySkipped(#[layout(skip)] u32);
    let value =
        |note: Option<&str>, count| (Cached::Entry(note.map(Arc::from), 5), [OnlySkipped(count)]);
    assert_eq!(bytes_of(&value(Some("host"), 9)), [0, 5]);

    let arena = Arena::build(Host::new(), &vec![value(Some("host"), 9)]).unwrap();
    assert_eq!(arena.to_host().unwrap(), [value(None, 0)]);
    let mut reused = vec![value(Some("old"), 1)];
    arena.to_host_into(&mut reused).unwrap();
    assert_eq!(reused, [value(None, 0)]);
}

#[test]
fn types_variants_and_fields_can_be_renamed() {
    #[derive(DeviceLayout, Clone, Debug, PartialEq)]
    #[layout(rename = "Particle")]
    enum Rust {
        #[layout(rename = "Charged")]
        Variant(#[layout(rename = "charge")] i8),
    }
    reads(Rust::Variant(-1), "IS(root, Particle&); CHECK(root.as_Charged().charge == -1);");
}

struct Positive;

impl Adapter<NonZeroU8> for Positive {
    type Layout = i32;
    type Error = TryFromIntError;

    fn to_layout(value: &NonZeroU8) -> i32 {
        value.get().into()
    }

    fn from_layout(layout: i32) -> Result<NonZeroU8, TryFromIntError> {
        u8::try_from(layout)?.try_into()
    }
}

#[test]
fn an_adapter_converts_both_ways_and_may_refuse() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Count(#[layout(with = Positive)] NonZeroU8);
    let counts = |last: u8| vec![[1, last].map(|count| Count(count.try_into().unwrap()))];
    turns(counts(2), "IS(root[0][1]._0, int); root[0][1]._0 *= 100;", counts(200));
    for outcome in run(&counts(2), "root[0][0]._0 = 0;") {
        let error = outcome.unwrap_err();
        assert!(matches!(error, Error::Adapter { adapter, .. } if adapter.ends_with("::Positive")));
        assert!(std::error::Error::source(&error).unwrap().is::<TryFromIntError>());
    }
}

#[test]
fn a_pod_field_keeps_its_size_and_alignment() {
    #[derive(bytemuck::Pod, bytemuck::Zeroable, Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(8))]
    struct Foreign(u32, f32);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Holder(u8, #[layout(pod)] Foreign, #[layout(pod)] ());
    turns(
        Holder(1, Foreign(2, 0.5), ()),
        "struct Mine { unsigned n; float x; };
         IS(root._1, cunest::Opaque<8, 8>);
         root._1.as<Mine>().x += root._1.as<Mine>().n;",
        Holder(1, Foreign(2, 2.5), ()),
    );
}

#[test]
fn align_rounds_up_the_start_of_every_row() {
    #[derive(DeviceLayout, Clone, Debug, PartialEq)]
    struct Rows(#[layout(align = 64)] Vec<[u8; 3]>, #[layout(align = 512, compact)] Option<String>);
    reads(
        (0..30).map(|len| Rows(vec![[1, 2, 3]; len], Some("x".repeat(len)))).collect::<Vec<_>>(),
        "for (Rows& rows : root) CHECK((size_t)rows._0.data() % 64 == 0 && (size_t)rows._1->data() % 512 == 0);
         CHECK(root[29]._0[28][2] == 3);",
    );
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Short(#[layout(compact)] Vec<u8>);

#[test]
fn a_compact_row_takes_eight_bytes_and_survives_a_copy() {
    turns(
        vec![Short(vec![]), Short(vec![1; 65_535])],
        "auto copy = root[1]._0;
         CHECK(sizeof(Short) == 8 && root[0]._0.empty() && copy.size() == 65535);
         copy[1] = 2;
         root[1]._0.truncate(2);",
        vec![Short(vec![]), Short(vec![1, 2])],
    );
}

#[test]
fn a_compact_row_is_read_with_global_loads() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let source = r#"extern "C" __global__ void k(Short row, int* out) { *out = row._0[3]; }"#;
    let ptx = Program::new(Header::of::<Short>(), source).to_ptx(80).unwrap();
    assert!(ptx.contains("ld.global.u8"), "{ptx}");
}

#[test]
fn a_length_that_does_not_fit_is_an_error() {
    macro_rules! holds_at_most {
        ($limit:literal: $($key:tt)+) => {{
            #[derive(DeviceLayout, Debug, PartialEq)]
            struct Row(#[layout($($key)+)] Vec<u8>);
            round_trips(&[Row(vec![1; $limit])]);
            assert_eq!(
                Plan::of(&Row(vec![1; $limit + 1])).unwrap_err().to_string(),
                format!("`Row.0`: a row has length {}, but its descriptor holds at most {}", $limit + 1, $limit),
            );
        }};
    }
    holds_at_most!(127: len(n: i8));
    holds_at_most!(255: len(n: u8));
    holds_at_most!(32_767: len(n: i16));
    holds_at_most!(65_535: compact);
}

#[test]
fn lengths_go_where_they_are_told() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Mesh {
        id: u8,
        #[layout(len(n: u16, before = id))]
        xs: Vec<f32>,
        #[layout(len(letters: i64, after = name))]
        name: String,
        #[layout(len(m: u8))]
        pairs: Box<[[u8; 2]]>,
    }
    let mesh =
        |xs: &[f32]| Mesh { id: 1, xs: xs.into(), name: "ab".into(), pairs: [[3, 4]].into() };
    turns(
        mesh(&[1.0, 2.0]),
        "auto at = [&](void* field) { return (char*)field - (char*)&root; };
         CHECK(at(&root.n) == 0 && at(&root.id) == 2 && at(&root.letters) == 24 && at(&root.m) == 32);
         CHECK(root.n == 2 && root.letters == 2 && root.name[1] == 'b' && root.pairs[0][1] == 4);
         IS(root.xs, float*);
         root.n = 1;",
        mesh(&[1.0]),
    );
}

#[test]
fn bare_pointers_keep_their_lengths_when_swapped_or_cleared() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Bare(#[layout(pointer)] Vec<i32>, #[layout(pointer)] Option<String>);
    let rows = |rows: [&[i32]; 4]| rows.map(|row| Bare(row.into(), Some("a".into())));
    turns(
        rows([&[1], &[], &[2, 3, 4], &[5]]),
        "CHECK(root[1]._0 == nullptr && (*root[1]._1)[0] == 'a');
         int* first = root[0]._0;
         root[0]._0 = root[2]._0;
         root[2]._0 = first;
         root[3]._0 = nullptr;",
        rows([&[2, 3, 4], &[], &[1], &[]]),
    );
}

#[test]
fn every_descriptor_works_in_values_large_enough_to_be_split() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Every {
        #[layout(pointer)]
        bare: Vec<Self>,
        #[layout(pointer, align = 32)]
        aligned: Vec<u8>,
        #[layout(len(n: i32))]
        counted: Vec<u64>,
        #[layout(compact)]
        compact: String,
    }
    let every = |len: usize, bare| Every {
        bare,
        aligned: vec![1; len],
        counted: (0..len as u64).collect(),
        compact: "é".repeat(len % 7),
    };
    let leaves = |count: usize| (0..count).map(|len| every(len % 5, vec![])).collect();
    let children = vec![every(3, leaves(9)), every(500_000, leaves(12_000)), every(2, leaves(3))];
    let value = every(1, children);
    let arena = Arena::build(Host::new(), &value).unwrap();
    arena.check().unwrap();
    assert!(arena.to_host().unwrap() == value);
}
