//! Types with so many fields that the derive reads and writes them in another way.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use cunest::{Adapter, Arena, DeviceLayout, Error, Host};

use crate::types::common::{bytes_of, round_trips};

macro_rules! wide {
    ($($field:ident $variant:ident)+) => {
        #[derive(DeviceLayout, Clone, Debug, Default, PartialEq)]
        struct Wide<T> {
            #[layout(skip)]
            cache: Vec<u8>,
            $($field: (u8, Vec<T>),)+
            #[layout(len(count: u16))]
            counted: Vec<u32>,
            #[layout(compact)]
            name: Option<String>,
            #[layout(pod)]
            raw: [u16; 3],
            flag: bool,
            nothing: (),
        }

        fn wide(seed: u8) -> Wide<i64> {
            let mut numbers = seed..;
            let mut next = || numbers.next().map(|n| (n, vec![i64::from(n); usize::from(n % 4)])).unwrap();
            let name = (seed % 2 == 1).then(|| "é".repeat(seed.into()));
            Wide { $($field: next(),)+ counted: vec![7; seed.into()], name, raw: [1, 2, seed.into()], flag: seed > 1, ..Wide::default() }
        }

        #[derive(DeviceLayout, Clone, Debug, PartialEq)]
        enum Many {
            Empty,
            $($variant(u16, Vec<Many>),)+
            Last { #[layout(skip)] cache: u8, text: String },
        }

        fn many() -> Vec<Many> {
            let last = Many::Last { cache: 0, text: "end".into() };
            vec![Many::Empty, $(Many::$variant(line!() as u16, vec![last.clone(), Many::Empty]),)+ last]
        }

        #[derive(DeviceLayout)]
        struct Fragile {
            $(#[layout(with = Share)] $field: Share,)+
        }

        fn fragile(breaks: u8) -> Fragile {
            let mut codes = [0; 25].into_iter().chain([breaks]).chain(std::iter::repeat(0));
            Fragile { $($field: Share(SHARED.clone(), codes.next().unwrap()),)+ }
        }
    };
}
wide!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P q Q r R s S t T u U v V w W x X y Y z Z zz Zz);

static SHARED: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// On the way back, 1 is an error and 2 a panic.
struct Share(#[allow(dead_code, reason = "it is counted")] Arc<()>, u8);

impl Adapter<Share> for Share {
    type Layout = u8;
    type Error = &'static str;

    fn to_layout(share: &Share) -> u8 {
        share.1
    }

    fn from_layout(code: u8) -> Result<Share, &'static str> {
        assert_ne!(code, 2);
        if code == 1 { Err("refused") } else { Ok(Share(SHARED.clone(), code)) }
    }
}

#[test]
fn many_fields_and_many_variants_go_there_and_back() {
    round_trips(&[wide(0), wide(3), wide(200), wide(1)]);
    let mut backwards = many();
    backwards.reverse();
    round_trips(&[many(), backwards, many()]);
    let mut old = Wide { cache: vec![1], ..wide(9) };
    Arena::build(Host::new(), &wide(2)).unwrap().to_host_into(&mut old).unwrap();
    assert_eq!(old, wide(2));
}

#[test]
fn many_fields_lie_as_in_c() {
    let bytes = bytes_of(&wide(3));
    assert_eq!(Vec::from_iter((0..27).map(|field| bytes[24 * field])), Vec::from_iter(3..30));
}

#[test]
fn a_read_that_stops_part_way_drops_each_field_once() {
    let build = |breaks| Arena::build(Host::new(), &fragile(breaks)).unwrap();
    let mut old = build(0).to_host().unwrap();
    assert_eq!(Arc::strong_count(&SHARED), 1 + 27);
    assert!(matches!(build(1).to_host(), Err(Error::Adapter { .. })));
    assert!(matches!(build(1).to_host_into(&mut old), Err(Error::Adapter { .. })));
    assert!(catch_unwind(|| build(2).to_host().map(drop)).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| build(2).to_host_into(&mut old))).is_err());
    drop(old);
    assert_eq!(Arc::strong_count(&SHARED), 1);
}
