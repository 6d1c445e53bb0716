//! Values whose shapes are not rows of rows. Each function takes how many tenths of the full size to make.

use std::collections::BTreeMap;
use std::convert::Infallible;

use cunest::{Adapter, DeviceLayout};

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct BoxTree {
    value: [u32; 4],
    kids: [Option<Box<BoxTree>>; 2],
}

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Tree<V> {
    value: V,
    kids: Vec<Tree<V>>,
}

/// A few trees are large beside this array, which the stack must have room for at every level.
#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Orchard {
    map: Box<[f32; 16384]>,
    trees: Vec<Tree<u32>>,
}

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Table(#[layout(with = Pairs)] BTreeMap<u32, u32>);

struct Pairs;

impl Adapter<BTreeMap<u32, u32>> for Pairs {
    type Layout = Vec<(u32, u32)>;
    type Error = Infallible;

    fn to_layout(map: &BTreeMap<u32, u32>) -> Vec<(u32, u32)> {
        map.iter().map(|(&key, &value)| (key, value)).collect()
    }

    fn from_layout(pairs: Vec<(u32, u32)>) -> Result<BTreeMap<u32, u32>, Infallible> {
        Ok(pairs.into_iter().collect())
    }
}

macro_rules! expression {
    ($($variant:ident)+) => {
        #[derive(Clone, DeviceLayout, PartialEq)]
        pub enum Expression { Number(f64), $($variant(Box<Expression>, Box<Expression>)),+ }
        const OPERATORS: &[fn(Box<Expression>, Box<Expression>) -> Expression] = &[$(Expression::$variant),+];

        impl Expression {
            pub fn additions(&self) -> usize {
                usize::from(matches!(self, Self::Add(..))) + match self {
                    Self::Number(_) => 0,
                    $(Self::$variant(left, right))|+ => left.additions() + right.additions(),
                }
            }
        }
    };
}
expression!(Add Subtract Multiply Divide Power Least Greatest And Or Less Equal Remainder);

/// Fields, unlike the items of an array, each have a pool.
#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Four<T>(T, T, T, T);

type Fields = Four<Four<Four<Four<Vec<u32>>>>>;

fn four<T: Clone>(value: T) -> Four<T> {
    Four(value.clone(), value.clone(), value.clone(), value)
}

/// The nodes below the root of a balanced tree of `nodes`, on each side.
fn halves(nodes: usize) -> [usize; 2] {
    [nodes / 2, (nodes - 1) / 2]
}

pub fn box_tree(tenths: usize) -> BoxTree {
    fn of(nodes: usize) -> BoxTree {
        let kids = halves(nodes).map(|nodes| (nodes > 0).then(|| Box::new(of(nodes))));
        BoxTree { value: [nodes as u32; 4], kids }
    }
    of(100_000 * tenths)
}

fn balanced(nodes: usize) -> Tree<[u32; 4]> {
    let kids = halves(nodes).into_iter().filter(|&nodes| nodes > 0).map(balanced).collect();
    Tree { value: [nodes as u32; 4], kids }
}

pub fn vec_tree(tenths: usize) -> Tree<[u32; 4]> {
    balanced(100_000 * tenths)
}

pub fn enum_tree(tenths: usize) -> Expression {
    expression_of(100_000 * tenths)
}

pub fn expression_of(leaves: usize) -> Expression {
    fn of(leaves: usize, turn: &mut usize) -> Expression {
        *turn += 1;
        let operator = OPERATORS[*turn % OPERATORS.len()];
        match leaves {
            1 => Expression::Number(*turn as f64),
            _ => operator(Box::new(of(leaves / 2, turn)), Box::new(of(leaves.div_ceil(2), turn))),
        }
    }
    of(leaves, &mut 0)
}

/// Each of 2,000 levels has a small tree beside the next level.
pub fn lopsided(tenths: usize) -> Tree<[u32; 4]> {
    let deeper = |tree, level| Tree { value: [level as u32; 4], kids: vec![balanced(255), tree] };
    (0..200 * tenths).fold(balanced(1), deeper)
}

/// 50 lists of 2,000 nodes of 400 bytes.
pub fn lists(tenths: usize) -> Vec<Tree<[u32; 96]>> {
    let last = Tree { value: [0; 96], kids: Vec::new() };
    let longer = |list, level| Tree { value: [level as u32; 96], kids: vec![list] };
    (0..50).map(|_| (1..200 * tenths).fold(last.clone(), longer)).collect()
}

pub fn orchard(tenths: usize) -> Orchard {
    let tree = |value: u32| Tree { value, kids: vec![Tree { value, kids: Vec::new() }; 2] };
    Orchard { map: Box::new([1.0; 16384]), trees: (0..50_000 * tenths as u32).map(tree).collect() }
}

/// 200 maps of 20,000 entries.
pub fn maps(tenths: usize) -> Vec<Table> {
    let table = |value: u32| Table((0..20_000).map(|key| (key, value)).collect());
    (0..20 * tenths as u32).map(table).collect()
}

pub fn row_arrays(tenths: usize) -> Vec<[Vec<u32>; 32768]> {
    (0..4 * tenths).map(|_| std::array::from_fn(|row| vec![row as u32; row % 8])).collect()
}

pub fn many_fields(tenths: usize) -> Vec<Fields> {
    (0..400 * tenths).map(|nth| four(four(four(four(vec![nth as u32; nth % 16]))))).collect()
}
