//! Several ranks, each a thread with a stand-in device, on a stand-in for NCCL.

use std::fmt::Debug;
use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::nccl::{Comm, Id, Ranks};
use cunest::{Arena, Device, DeviceLayout, Error, ErrorKind, Host, Options, Pinned};
use cunest_standin::{Config, StandIn};
use cunest_test_support::every_kind::{self, EveryKind};

use crate::rig::{Rows, small};

struct Rank {
    ranks: Ranks,
    nth: usize,
    stream: Arc<CudaStream>,
    memory: Device,
}

impl Rank {
    fn arena<T: DeviceLayout>(&self, value: &T) -> Arena<T, Device> {
        Arena::build(self.memory.clone(), value).unwrap()
    }

    /// Shows that the ranks are still in step.
    fn go_on(&mut self) {
        let (count, own) = (self.ranks.comm().world_size(), self.arena(&small(self.nth as i32)));
        let (to, from) = ((self.nth + 1) % count, (self.nth + count - 1) % count);
        assert_eq!(value(self.ranks.send_and_receive(&own, to, from)), small(from as i32));
    }
}

/// Runs `test` on a rank for each of `options`.
fn on_ranks_with(options: &[Options], test: impl Fn(&mut Rank) + Sync) {
    let Some(()) = cunest_standin::use_nccl() else { return };
    let id = Id::new().unwrap();
    let run = |nth: usize| {
        let standin = StandIn::new(Config::default()).unwrap();
        crate::flat::kernels::register(&standin);
        let stream = standin.context().new_stream().unwrap();
        let comm = Comm::from_rank(standin.context().new_stream().unwrap(), nth, options.len(), id)
            .unwrap();
        let memory = Device::with_options(&stream, options[nth].clone()).unwrap();
        let mut rank =
            Rank { ranks: Ranks::new(comm, memory.clone()).unwrap(), nth, stream, memory };
        test(&mut rank);
        rank.go_on();
        drop(rank);
        standin.assert_clean();
    };
    std::thread::scope(|threads| {
        (0..options.len()).for_each(|nth| _ = threads.spawn(move || run(nth)))
    });
}

fn on_ranks(count: usize, test: impl Fn(&mut Rank) + Sync) {
    on_ranks_with(&vec![Options::new(); count], test);
}

fn value<T: DeviceLayout>(arena: cunest::Result<Arena<T, Device>>) -> T {
    arena.unwrap().to_host().unwrap()
}

fn kind(outcome: cunest::Result<impl Debug>) -> ErrorKind {
    let error = outcome.unwrap_err();
    assert_ne!(error.kind(), ErrorKind::Driver, "{error}");
    error.kind()
}

fn uneven() -> Rows {
    (0..3000).map(|nth| vec![nth; if nth < 100 { 300 } else { nth as usize % 5 }]).collect()
}

#[test]
fn an_arena_arrives_from_any_memory_with_or_without_guards() {
    on_ranks_with(&[Options::new().guard_bytes(16), Options::new()], |rank| match rank.nth {
        0 => {
            let pinned =
                Arena::build(Pinned::new(&rank.stream).unwrap(), &every_kind::value()).unwrap();
            rank.ranks.send(&pinned, 1).unwrap();
            rank.ranks.send(&rank.arena(&every_kind::value()), 1).unwrap();
            assert_eq!(value::<Rows>(rank.ranks.receive(1)), Rows::new());
        }
        _ => {
            (0..2).for_each(|_| {
                assert_eq!(value::<EveryKind>(rank.ranks.receive(0)), every_kind::value())
            });
            rank.ranks.send(&rank.arena(&Rows::new()), 0).unwrap();
        }
    });
}

#[test]
fn a_large_arena_is_fixed_up_on_the_card() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    on_ranks(2, |rank| {
        let rows = |nth: usize| crate::rig::large(2 << 20, nth as i32);
        let arrived =
            rank.ranks.send_and_receive(&rank.arena(&rows(rank.nth)), 1 - rank.nth, 1 - rank.nth);
        assert!(value(arrived) == rows(1 - rank.nth));
    });
}

#[test]
fn rings_of_any_size_turn() {
    [1, 2, 5].into_iter().for_each(|count| on_ranks(count, Rank::go_on));
}

#[test]
fn a_broadcast_replaces_every_other_arena() {
    on_ranks(3, |rank| {
        let mut arena = match rank.nth {
            0 => Arena::with_capacity(rank.memory.clone(), 0).unwrap(),
            1 => rank.arena(&uneven()),
            _ => rank.arena(&small(2)),
        };
        rank.ranks.broadcast(&mut arena, 1).unwrap();
        assert!(arena.to_host().unwrap() == uneven());
    });
}

#[test]
fn parts_are_even_by_bytes_and_gather_to_the_whole() {
    for (count, whole) in [(1, uneven()), (4, uneven()), (5, small(1)), (3, Rows::new())] {
        on_ranks(count, |rank| {
            let root = count - 1;
            let part = rank.ranks.scatter((rank.nth == root).then_some(&whole[..]), root).unwrap();
            let bytes =
                |rows: &[Vec<i32>]| rows.iter().map(|row| 16 + 4 * row.len()).sum::<usize>();
            let largest = whole.chunks(1).map(bytes).max().unwrap_or(0);
            assert!(bytes(&part.to_host().unwrap()).abs_diff(bytes(&whole) / count) <= largest + 1);

            let joined = rank.ranks.gather(Host::new(), &part, 0).unwrap();
            assert!(
                joined.as_ref().map(|it| it.to_host().unwrap())
                    == (rank.nth == 0).then(|| whole.clone())
            );
        });
    }
}

#[test]
fn a_whole_that_fits_on_no_card_is_scattered() {
    on_ranks_with(&vec![Options::new().budget(100_000); 4], |rank| {
        assert_eq!(kind(Arena::build(rank.memory.clone(), &uneven())), ErrorKind::OutOfMemory);
        let part = rank.ranks.scatter(Some(&uneven()), 0).unwrap();
        let whole = rank.ranks.gather(Host::new(), &part, 0).unwrap();
        assert!(whole.is_none_or(|whole| whole.to_host().unwrap() == uneven()));
    });
}

#[test]
fn another_type_is_an_error_on_every_rank() {
    fn with<E: DeviceLayout + Debug>(rank: &mut Rank, rows: Vec<E>) {
        let mut arena = rank.arena(&rows);
        let outcomes = [
            rank.ranks.broadcast(&mut arena, 0),
            rank.ranks.scatter(Some(&rows), 0).map(drop),
            rank.ranks.gather(Host::new(), &arena, 2).map(drop),
        ];
        assert!(
            outcomes.iter().all(|it| matches!(it, Err(Error::OtherType { .. }))),
            "{outcomes:?}"
        );
        let message = match rank.nth {
            0 => return,
            1 => rank.ranks.send(&arena, 2).unwrap_err(),
            _ => rank.ranks.receive::<Vec<E>>(1).unwrap_err(),
        }
        .to_string();
        assert!(message.contains("`Vec<u8>`") && message.contains("`Vec<Vec<i32>>`"), "{message}");
        assert_eq!(arena.to_host().unwrap().len(), rows.len());
    }
    on_ranks(3, |rank| if rank.nth == 2 { with(rank, vec![1u8]) } else { with(rank, small(1)) });
}

#[test]
fn a_rank_that_is_out_of_memory_tells_its_peers() {
    on_ranks_with(&[Options::new(), Options::new().budget(20_000)], |rank| {
        let expected = [ErrorKind::Peer, ErrorKind::OutOfMemory][rank.nth];
        let own = [uneven(), small(1)][rank.nth].clone();
        let mut arena = rank.arena(&own);
        let outcome = match rank.nth {
            0 => rank.ranks.send(&arena, 1),
            _ => rank.ranks.receive::<Rows>(0).map(drop),
        };
        assert_eq!(kind(outcome), expected);
        assert_eq!(kind(rank.ranks.broadcast(&mut arena, 0)), expected);
        assert_eq!(kind(rank.ranks.scatter(Some(&own), 0)), expected);
        assert_eq!(kind(rank.ranks.gather(Host::new(), &arena, 1)), expected);
        assert!(arena.to_host().unwrap() == own);
    });
}

#[test]
fn a_sender_with_nothing_to_send_tells_its_peers() {
    on_ranks(2, |rank| {
        let mut empty = Arena::<Rows, _>::with_capacity(rank.memory.clone(), 0).unwrap();
        let outcome = match rank.nth {
            0 => rank.ranks.send(&empty, 1),
            _ => rank.ranks.receive::<Rows>(0).map(drop),
        };
        assert_eq!(kind(outcome), [ErrorKind::NoValue, ErrorKind::Peer][rank.nth]);
        assert_eq!(
            kind(rank.ranks.broadcast(&mut empty, 0)),
            [ErrorKind::NoValue, ErrorKind::Peer][rank.nth]
        );
        assert_eq!(
            kind(rank.ranks.scatter::<Vec<i32>>(None, 0)),
            [ErrorKind::InvalidInput, ErrorKind::Peer][rank.nth]
        );
    });
}

#[test]
fn calls_that_do_not_match_are_errors() {
    on_ranks(2, |rank| {
        let (mut arena, nth) = (rank.arena(&small(1)), rank.nth);
        assert_eq!(kind(rank.ranks.send(&arena, 1 - nth)), ErrorKind::Mismatch);
        assert_eq!(kind(rank.ranks.receive::<Rows>(1 - nth)), ErrorKind::Mismatch);
        assert_eq!(kind(rank.ranks.broadcast(&mut arena, nth)), ErrorKind::Mismatch);
        assert_eq!(
            kind(rank.ranks.broadcast(&mut arena, 2 * nth)),
            [ErrorKind::Peer, ErrorKind::NoSuchPlace][nth]
        );
        assert_eq!(kind(rank.ranks.send(&arena, nth)), ErrorKind::InvalidInput);
        assert_eq!(kind(rank.ranks.receive::<Rows>(2)), ErrorKind::NoSuchPlace);
    });
}
