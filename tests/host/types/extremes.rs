//! Types at the edges: larger than a stack, or put together from the derive's hidden parts.

use cunest::__private::{Counted, Styled, TransparentWrapper};
use cunest::{Arena, DeviceLayout, Host, Plan};

const MIB: usize = 1 << 20;

fn with_stack<R: Send>(bytes: usize, work: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(bytes).spawn_scoped(scope, work);
        thread.unwrap().join().unwrap()
    })
}

fn round_trips_on_a_small_stack<T: DeviceLayout + PartialEq>(make: fn(u8) -> T) {
    let (value, mut other) = with_stack(64 * MIB, || (make(1), make(0)));
    with_stack(MIB / 2, || {
        let arena = Arena::build(Host::new(), &value).unwrap();
        assert!(arena.to_host().unwrap() == value);
        arena.to_host_into(&mut other).unwrap();
        assert!(other == value);
    });
}

#[test]
fn an_adapter_deep_in_a_tree_may_make_a_value_larger_than_the_stack() {
    #[derive(DeviceLayout, PartialEq)]
    struct Node(#[layout(with = Spread)] u8, Vec<Node>);
    struct Spread;
    impl cunest::Adapter<u8> for Spread {
        type Layout = ([u8; MIB], String);
        type Error = std::convert::Infallible;

        fn to_layout(&n: &u8) -> Self::Layout {
            ([n; MIB], n.to_string())
        }

        fn from_layout(layout: Self::Layout) -> Result<u8, Self::Error> {
            Ok(layout.0[MIB - 1])
        }
    }
    round_trips_on_a_small_stack(|n| {
        vec![(0..6).fold(Node(n, vec![]), |kid, _| Node(n, vec![kid]))]
    });
}

#[test]
fn values_larger_than_the_stack_go_there_and_back() {
    #[derive(DeviceLayout, PartialEq)]
    struct Tile(Option<[u8; MIB]>, String);
    #[derive(DeviceLayout, PartialEq)]
    struct Blob(bool, #[layout(pod)] [u8; MIB]);
    fn tile(n: u8) -> Tile {
        Tile((n > 0).then_some([n; MIB]), n.to_string())
    }

    round_trips_on_a_small_stack(|n| Box::new([n; MIB]));
    round_trips_on_a_small_stack(|n| Box::new([n > 0; MIB / 4]));
    round_trips_on_a_small_stack(|n| Box::new(Blob(true, [n; MIB])));
    round_trips_on_a_small_stack(|n| Box::new(tile(n)));
    round_trips_on_a_small_stack(|n| vec![tile(n)]);
    round_trips_on_a_small_stack(|n| Vec::from_iter((0..=2 * n).map(|_| tile(n))));
}

#[test]
fn a_recursive_type_may_name_an_enormous_one() {
    #[derive(DeviceLayout, PartialEq)]
    struct Node(Vec<Node>, Vec<[u8; 1 << 44]>);
    let value = Node(vec![Node(vec![], vec![])], vec![]);
    assert!(Arena::build(Host::new(), &value).unwrap().to_host().unwrap() == value);
}

#[test]
fn a_row_whose_length_field_is_not_its_own_is_refused() {
    #[derive(DeviceLayout)]
    struct Far(Vec<u8>, [u8; 4096], u32);
    #[derive(DeviceLayout)]
    struct Near(Vec<u8>, u32);
    /// It writes its length as far from itself as `Owner`'s field `LENGTH` is from its first.
    type Stray<Owner, const LENGTH: usize> =
        Styled<Vec<u8>, Counted<Owner, false, 4, 0, LENGTH, 0>, 1>;
    #[derive(DeviceLayout)]
    struct Shared(Stray<Near, 1>, #[layout(len(n: u32))] Vec<u8>);

    fn refused<T: DeviceLayout>(value: T) {
        assert_eq!(
            Plan::of(&value).unwrap_err().to_string(),
            "a `Vec<u8>` has no length field of its own; only `#[layout(len(..))]` can give it one"
        );
    }
    let far = || Stray::<Far, 2>::wrap(vec![1]);
    refused(far());
    refused([far()]);
    refused(vec![far()]);
    refused(Some(far()));
    refused((Stray::<Near, 1>::wrap(vec![1]), 0u64, 0u32));
    refused(Shared(Stray::wrap(vec![1]), vec![]));
}
