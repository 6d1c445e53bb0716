//! What `MoreKinds` might become, with every change that `migrate` takes.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::time::Duration;

use cunest::DeviceLayout;
use cunest::vector::Double4;

pub const DROPPED: &[&str] = &[
    "Later.wide",
    "First.signed",
    "First.row_array",
    "First.texts",
    "First.expression",
    "First.nothing",
    "First.aligned",
    "Shape.Line.closed",
    "Styles.aligned",
];

#[derive(DeviceLayout, Debug, PartialEq)]
pub struct Later {
    note: String,
    time: Duration,
    #[layout(default)]
    tags: Tags,
    ids: Vec<Option<NonZero<i64>>>,
    letters: BTreeSet<char>,
    nested: BTreeMap<i32, BTreeSet<Key>>,
    names: BTreeMap<String, Vec<f32>>,
    first: First,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Tags(Vec<String>, Box<bool>);

impl Default for Tags {
    fn default() -> Self {
        Self(vec!["new".into(), "".into()], Box::new(true))
    }
}

#[derive(DeviceLayout, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Word(String),
    Nothing,
    Pair { minor: u16, major: u8 },
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct First {
    old_name: NonZero<u8>,
    time: u128,
    #[layout(pod)]
    opaque: [u8; 6],
    units: Vec<Unit>,
    tree: Node,
    styles: Vec<Styles>,
    signs: Vec<Sign>,
    shapes: Vec<Shape>,
    options: Vec<Option<Vec<i16>>>,
    #[layout(compact)]
    text: Box<str>,
    slice: Vec<u16>,
    rows: Vec<Vec<i64>>,
    array: [(u8, u64, u32); 2],
    vector: Double4,
    letter: char,
    flags: Vec<bool>,
    floats: (f64, f64),
    unsigned: (u16, i32, f64, i128, u128, u64),
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Unit {
    #[layout(default)]
    weight: f32,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Node {
    #[layout(len(n: u8))]
    kids: Vec<Node>,
    #[layout(default)]
    twin: Option<Box<Node>>,
    value: i32,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Styles {
    #[layout(pointer)]
    counted: Vec<u8>,
    #[layout(compact, align = 32)]
    bare: Vec<f32>,
    #[layout(len(count: u16, before = counted))]
    compact: Vec<u16>,
    #[layout(default, len(n: i8))]
    more: Vec<u8>,
}

#[derive(DeviceLayout, Debug, PartialEq)]
enum Sign {
    Plus,
    Zero,
    Minus,
}

#[derive(DeviceLayout, Debug, PartialEq)]
#[repr(i32)]
enum Shape {
    Line { points: Vec<[f64; 2]> } = -5,
    Circle(f32),
    Point(f64, #[layout(default)] Tags),
    Empty,
}

/// What `more_kinds::value()` becomes.
pub fn value() -> Later {
    let pair = |major, minor| Key::Pair { minor, major };
    let node = |value, kids| Node { kids, twin: None, value };
    let styles = |len: u8| Styles {
        counted: (10..10 + len).collect(),
        bare: (0..len).map(f32::from).collect(),
        compact: (0..len).map(u16::from).collect(),
        more: vec![],
    };
    let first = First {
        old_name: NonZero::new(42).unwrap(),
        time: 1_500_000_000,
        opaque: [1, 0, 2, 0, 3, 0],
        units: vec![Unit { weight: 0.0 }, Unit { weight: 0.0 }],
        tree: node(1, vec![node(2, vec![node(3, vec![])]), node(4, vec![node(5, vec![])])]),
        styles: vec![styles(2), styles(0), styles(3)],
        signs: vec![Sign::Plus, Sign::Minus],
        shapes: vec![
            Shape::Point(0.25, Tags::default()),
            Shape::Line { points: vec![[0.0, 1.0], [2.0, 3.0]] },
            Shape::Empty,
        ],
        options: vec![None, Some(vec![]), Some(vec![1, 2])],
        text: "naïve €".into(),
        slice: vec![500, 600],
        rows: vec![vec![], vec![7, 8], vec![], vec![9], vec![]],
        array: [(1, 2, 3), (4, 5, 6)],
        vector: [1.0, 2.0, 3.0, 4.0].into(),
        letter: '𝄞',
        flags: vec![true, false, true],
        floats: (1.5, f64::NEG_INFINITY),
        unsigned: (1, 2, 3.0, 4, u128::MAX - 5, 6),
    };
    Later {
        note: "kept".into(),
        time: Duration::new(3, 999_999_999),
        tags: Tags::default(),
        ids: vec![NonZero::new(7), None],
        letters: ['a', 'z', 'é'].into(),
        nested: [(-1, [Key::Word("w".into()), pair(2, 1), pair(1, 2)].into()), (1, [].into())]
            .into(),
        names: [("".into(), vec![]), ("ab".into(), vec![3.0]), ("b".into(), vec![1.0, 2.0])].into(),
        first,
    }
}
