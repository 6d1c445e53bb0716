//! The standard library's value types.

use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};
use std::collections::{LinkedList, VecDeque};
use std::net::IpAddr;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use cunest::DeviceLayout;

use super::place::Place;

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Standard {
    counts: (Wrapping<u8>, Saturating<i32>, Reverse<String>),
    id: Option<NonZero<u32>>,
    span: Range<u16>,
    closed: RangeInclusive<String>,
    open: (
        std::ops::RangeFrom<u8>,
        std::ops::RangeTo<u8>,
        std::ops::RangeToInclusive<u8>,
        std::ops::RangeFull,
    ),
    bound: Bound<i8>,
    flow: ControlFlow<u8>,
    order: Ordering,
    time: Duration,
    outcomes: [Result<Vec<u8>, String>; 2],
    queue: VecDeque<Vec<i32>>,
    list: LinkedList<u8>,
    name: Cow<'static, str>,
    bytes: Cow<'static, [u8]>,
    #[layout(compact)]
    shared: Arc<[f32]>,
    label: Arc<str>,
    next: Option<Arc<Standard>>,
    address: IpAddr,
}

fn standard(next: Option<Arc<Standard>>) -> Standard {
    let mut queue = VecDeque::from([vec![2], vec![3, 4]]);
    queue.push_front(vec![]);
    Standard {
        counts: (Wrapping(255), Saturating(-1), Reverse("r".into())),
        id: NonZero::new(7),
        span: 1..9,
        closed: "a".into()..="bc".into(),
        open: (1.., ..2, ..=3, ..),
        bound: Bound::Excluded(-3),
        flow: ControlFlow::Break(4),
        order: Ordering::Less,
        time: Duration::new(5, 999_999_999),
        outcomes: [Ok(vec![6]), Err("no".into())],
        queue,
        list: [8, 9].into(),
        name: "name".into(),
        bytes: Cow::Borrowed(&[1, 2]),
        shared: [0.5].into(),
        label: "é".into(),
        next,
        address: "10.0.0.1".parse().unwrap(),
    }
}

pub fn standard_types_are_plain_in_cpp<P: Place>() {
    let before = standard(Some(Arc::new(standard(None))));
    let mut after = Standard { span: 1..10, time: Duration::new(5, 0), ..before.clone() };
    after.counts.0 += 1;
    P::turns(
        before,
        "IS(root.counts._0, unsigned char); IS(root.id, cunest::Option<unsigned>); IS(root.name, cunest::String);
         CHECK(*root.id == 7 && root.closed.end.size() == 2 && root.open._2.end == 3 && root.order == Ordering::Less);
         CHECK(root.bound.as_Excluded()._0 == -3 && root.flow.is_Break() && root.time.secs == 5);
         CHECK(root.outcomes[0].as_Ok()._0[0] == 6 && root.outcomes[1].as_Err()._0[1] == 'o');
         CHECK(root.queue[0].empty() && root.queue[2][1] == 4 && root.list[1] == 9 && root.shared[0] == 0.5f);
         CHECK((*root.next)->label.size() == 2 && !(*root.next)->next && root.address.as_V4()._0[0] == 10);
         root.counts._0++; root.span.end++; root.time.nanos = 0;",
        after,
    );
}

pub fn a_zero_non_zero_or_a_second_of_nanoseconds_is_invalid<P: Place>() {
    let value = |case: u8| (case, vec![NonZero::new(256i64).unwrap(); 2], Duration::ZERO);
    let body = "if (root._0) root._1[1] = 0; else root._2.nanos = 1000000000;";
    let reasons = [
        ".2.nanos` at index 0 is invalid: 1000000000 nanoseconds are a second or more",
        ".1` at index 1 is invalid: a `NonZero` is zero",
    ];
    for (outcomes, reason) in
        P::run_each(Default::default(), &[0, 1].map(value), body).into_iter().zip(reasons)
    {
        for message in outcomes.into_iter().map(|outcome| outcome.unwrap_err().to_string()) {
            assert!(message.ends_with(reason), "{message}");
        }
    }
}
