//! Maps and sets, whose keys builds, checks and C++ must all put in one order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cunest::DeviceLayout;

use super::place::Place;

pub fn maps_and_sets_are_searched_and_their_values_changed<P: Place>() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Document {
        weights: HashMap<String, f32>,
        tags: BTreeSet<i16>,
        pairs: BTreeSet<(String, u8)>,
        cells: Vec<HashMap<(u8, i64), Vec<u8>>>,
    }
    let document = |weight, byte| Document {
        weights: [("é", 1.0), ("", 2.0), ("ab", weight), ("a", 4.0)]
            .map(|(k, v)| (k.into(), v))
            .into(),
        tags: [7, -7, 0].into(),
        pairs: [("owl".into(), 5), ("o".into(), 0)].into(),
        cells: vec![[].into(), [((1, -1), vec![byte]), ((0, 5), vec![])].into()],
    };
    P::turns(
        document(3.0, 8),
        r#"IS(root.weights, cunest::Map<MapEntry_String_f32>); IS(root.tags, cunest::Set<short>);
           const auto& weights = root.weights;
           CHECK(weights.size() == 4 && weights.data()[0].value == 2 && weights.data()[3].value == 1);
           CHECK(weights.find("\xC3\xA9")->value == 1 && weights.find("")->value == 2);
           CHECK(!weights.find("b") && !weights.contains("abc") && weights.contains({"abc", 2}));
           CHECK(weights.find(weights.data()[1].key) == weights.data() + 1);
           CHECK(root.tags[0] == -7 && root.tags.contains(7) && !root.tags.contains(1) && *root.tags.find(0) == 0);
           CHECK(root.tags.contains(7ull) && root.tags.contains((signed char)-7) && !root.tags.contains(7 + (1 << 16)));
           CHECK(!root.tags.contains(0u - 7) && !root.tags.contains((unsigned short)-7) && !root.tags.find(1ll << 32));
           char owl[] = "owl";
           CHECK(root.pairs.contains({{owl, 3}, 5}) && !root.pairs.contains({{owl, 1}, 5}));
           CHECK(!root.cells[0].contains({0, 5}) && root.cells[1].contains({0, 5}));
           root.weights.find("ab")->value += 10;
           root.cells[1].find({1, -1})->value[0]++;"#,
        document(13.0, 9),
    );
}

/// It is equal where its bits are.
#[derive(DeviceLayout, Clone, Copy, Debug)]
struct Real(f64, f32);

impl Real {
    fn bits(&self) -> (u64, u32) {
        (self.0.to_bits(), self.1.to_bits())
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}
impl Eq for Real {}
impl std::hash::Hash for Real {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

#[derive(DeviceLayout, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(i8)]
enum Side {
    Right = 1,
    Left = -1,
}

#[derive(DeviceLayout, Clone, Debug, PartialEq, Eq, Hash)]
#[repr(i16)]
enum Key {
    Nothing = 300,
    Wide(i128, u128) = -2,
    Real(Real) = 0,
    Flags(bool, char, Side, Option<()>) = 1,
    Rows {
        #[layout(len(n: u8))]
        counted: Vec<i8>,
        #[layout(compact)]
        name: String,
        #[layout(pod)]
        bytes: u16,
    } = 2,
    Nested([Option<Box<Key>>; 2], BTreeMap<u8, i8>) = 3,
}

fn key(rng: &mut fastrand::Rng, depth: usize) -> Key {
    let reals = [0.0, -0.0, 1.5, -1.5, -2.0, f64::NAN, -f64::NAN, f64::INFINITY];
    let wide =
        |rng: &mut fastrand::Rng| i128::from(rng.i8(-1..2)) << [0, 63, 64, 127][rng.usize(..4)];
    match rng.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Key::Nothing,
        1 => Key::Wide(wide(rng), wide(rng) as u128),
        2 => Key::Real(Real(reals[rng.usize(..8)], reals[rng.usize(..8)] as f32)),
        3 => Key::Flags(
            rng.bool(),
            ['a', 'é'][rng.usize(..2)],
            [Side::Left, Side::Right][rng.usize(..2)],
            rng.bool().then_some(()),
        ),
        4 => Key::Rows {
            counted: (0..rng.u8(..3)).map(|_| rng.i8(-1..1)).collect(),
            name: ["", "z", "é"][rng.usize(..3)].into(),
            bytes: [1, 256][rng.usize(..2)],
        },
        _ => Key::Nested(
            [0; 2].map(|_| rng.bool().then(|| Box::new(key(rng, depth - 1)))),
            (0..rng.u8(..3)).map(|_| (rng.u8(..2), rng.i8(-1..1))).collect(),
        ),
    }
}

pub fn keys_of_every_kind_are_found<P: Place>() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let keys: HashSet<Key> = (0..600).map(|_| key(rng, 1)).collect();
    let others: Vec<(Key, bool)> =
        (0..200).map(|_| key(rng, 1)).map(|key| (key.clone(), keys.contains(&key))).collect();
    assert!(
        keys.len() > 200
            && [true, false].iter().all(|is| others.iter().any(|other| other.1 == *is))
    );
    P::reads(
        (keys, others),
        "for (const Key& key : root._0) CHECK(root._0.find(key) == &key);
         for (const auto& other : root._1) CHECK(root._0.contains(other._0) == other._1);",
    );
}

pub fn keys_out_of_order_or_doubled_are_an_error<P: Place>() {
    let maps = |key: u8| (key, vec![BTreeMap::from([(1u8, 0u8), (3, 0), (5, 0)]); 2]);
    let outcomes = P::run_each(
        Default::default(),
        &[0, 1, 2].map(maps),
        "root._1[1].data()[1].key = root._0;",
    );
    let reasons = [Some("less than"), Some("the same as"), None];
    for (outcome, reason) in outcomes
        .into_iter()
        .zip(reasons)
        .flat_map(|(all, reason)| all.into_iter().map(move |one| (one, reason)))
    {
        match reason {
            None => assert_eq!(outcome.unwrap().1[1], [(1, 0), (2, 0), (5, 0)].into()),
            Some(reason) => {
                let message = outcome.unwrap_err().to_string();
                let end = format!("at index 1 is invalid: key 1 is {reason} the one before it");
                assert!(message.ends_with(&end), "{message}");
            }
        }
    }
}
