//! Types that a user's macro writes, whose fragments must each stay in one piece.

#![deny(unused_parens)]

use std::fmt::Debug;

use cunest::{Adapter, Arena, DeviceLayout, Host};

/// The bytes of the root, after a round trip.
fn root_bytes<T: DeviceLayout + PartialEq + Debug>(value: T) -> Vec<u8> {
    let arena = Arena::build(Host::new(), &value).unwrap();
    assert_eq!(arena.to_host().unwrap(), value);
    cunest_test_support::forge::body(&arena.save_to_bytes().unwrap()).to_vec()
}

const ONE: usize = 1;
const TWO: usize = 2;

#[test]
fn discriminants_keep_their_values() {
    macro_rules! doubled {
        ($value:tt) => {
            2 * $value
        };
    }
    macro_rules! levels {
        ($base:expr, $negative:literal, $repr:ty) => {
            #[derive(DeviceLayout, Clone, Copy, Debug, PartialEq)]
            #[repr($repr)]
            enum Level {
                High = 2 * $base,
                Next,
                Alone = $base,
                Minus = -$base,
                Block = { $base * 3 },
                Call = i8::pow($base * 2, 2),
                Method = $negative.pow(4),
                Shifted = 5 as $repr << 2,
                Inner = 40 + doubled!($base),
            }
        };
    }
    macro_rules! handed_on {
        ($base:expr) => {
            levels!($base, -2i8, i8);
        };
    }
    handed_on!(1 + 2);
    use Level::*;
    let all = [High, Next, Alone, Minus, Block, Call, Method, Shifted, Inner];
    assert_eq!(all.map(|level| level as i8), [6, 7, 3, -3, 9, 36, 16, 20, 46]);
    assert_eq!(root_bytes(all), all.map(|level| level as u8));
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Bytes<const N: usize>([u8; N]);

struct Plus<const N: usize>;

impl<const N: usize> Adapter<u8> for Plus<N> {
    type Layout = u8;
    type Error = std::convert::Infallible;

    fn to_layout(value: &u8) -> u8 {
        value + N as u8
    }

    fn from_layout(layout: u8) -> Result<u8, Self::Error> {
        Ok(layout - N as u8)
    }
}

trait Six {}
impl Six for [u8; 6] {}

macro_rules! lengths {
    ($($name:ident: $n:expr,)+) => {$(
        #[test]
        fn $name() {
            #[derive(DeviceLayout, Debug, PartialEq)]
            struct Lengths<const N: usize = { $n }>
            where
                [u8; 2 * $n]: Six,
            {
                array: [u8; 2 * $n],
                argument: Bytes<{ $n * 2 }>,
                default: [u8; N],
                #[layout(with = Plus<{ 2 * $n }>)]
                adapted: u8,
            }
            let value: Lengths = Lengths {
                array: [1; 6],
                argument: Bytes([3; 6]),
                default: [4; 3],
                adapted: 10,
            };
            assert_eq!(root_bytes(value), [&[1; 6][..], &[3; 6], &[4; 3], &[16]].concat());
        }
    )+};
}

lengths! {
    lengths_from_a_sum_of_numbers: 1 + 2,
    lengths_from_a_sum_of_constants: ONE + TWO,
    lengths_from_a_cast: 3u8 as usize,
    lengths_from_a_call: size_of::<[u8; 3]>(),
    lengths_from_a_literal: 3,
}

#[test]
fn a_literal_stays_a_const_argument() {
    #[derive(DeviceLayout)]
    struct Offset<const N: i8>(u8);
    macro_rules! pair {
        ($len:expr, $offset:expr) => {
            #[derive(DeviceLayout)]
            struct Pair<const N: i8 = $offset>(Bytes<$len>, Offset<$offset>);
        };
    }
    pair!(3, -1);
    assert_eq!(cunest::cuda_type::<Pair>().unwrap(), "::Pair_neg1");
    assert_eq!(cunest::Plan::of(&Pair::<0>(Bytes([0; 3]), Offset(0))).unwrap().size_bytes(), 4);
}

#[test]
fn types_and_attributes_come_through_whole() {
    macro_rules! record {
        ($(#[$outer:meta])* $vis:vis, $object:ty, $row:ty, $bound:path, $key:meta, $align:expr, $len:ty, $name:literal) => {
            $(#[$outer])*
            $vis struct Record<T: $bound + Send> {
                #[layout(skip)]
                $vis shown: Option<&'static $object>,
                #[layout($key, align = $align, len(n: $len))]
                $vis row: $row,
                #[layout(rename = $name)]
                $vis value: T,
            }
        };
    }
    record!(
        /// A record.
        #[derive(DeviceLayout)]
        #[layout(rename = "Renamed")]
        pub(crate), dyn Debug + Sync, Vec<u16>, Copy, rename = "items", 64, i16, "held"
    );
    let value = Record { shown: Some(&1), row: vec![7], value: 3u8 };
    let back = Arena::build(Host::new(), &value).unwrap().to_host().unwrap();
    assert_eq!((back.shown.is_none(), back.row, back.value), (true, vec![7], 3));
    let header = cunest::cuda_header::<Record<u8>>().unwrap();
    for text in ["struct Renamed_u8", "short n;", " items;", " held;"] {
        assert!(header.contains(text), "{text}");
    }
}
