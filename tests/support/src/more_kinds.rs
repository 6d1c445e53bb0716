//! The types and the value in `version-2.cunest`. That file stays for good, so these never change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::num::NonZero;
use std::time::Duration;

use cunest::DeviceLayout;

use crate::every_kind::{self, EveryKind};

#[derive(DeviceLayout, Debug, PartialEq)]
pub struct MoreKinds {
    first: EveryKind,
    names: HashMap<String, Vec<u16>>,
    nested: BTreeMap<i8, BTreeSet<Key>>,
    letters: HashSet<char>,
    ids: Vec<Option<NonZero<u32>>>,
    wide: NonZero<i128>,
    time: Duration,
    #[layout(pointer, align = 16)]
    note: String,
}

#[derive(DeviceLayout, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u64)]
enum Key {
    Pair { major: u8, minor: u8 },
    Word(String) = 1 << 40,
}

pub fn value() -> MoreKinds {
    let pair = |major, minor| Key::Pair { major, minor };
    MoreKinds {
        first: every_kind::value(),
        names: [("b".into(), vec![1, 2]), ("".into(), vec![]), ("ab".into(), vec![3])].into(),
        nested: [(-1, [pair(1, 2), pair(2, 1), Key::Word("w".into())].into()), (1, [].into())]
            .into(),
        letters: ['z', 'é', 'a'].into(),
        ids: vec![NonZero::new(7), None],
        wide: NonZero::new(-1 << 100).unwrap(),
        time: Duration::new(3, 999_999_999),
        note: "kept".into(),
    }
}
