//! One rank on real NCCL. Several are tested against a stand-in.

use cunest::nccl::{Comm, Id, Ranks};
use cunest::{Arena, Device, Host, Pinned};
use cunest_test_support::graph::graph;
use cunest_test_support::rig::{Card, Use};
use cunest_test_support::{every_kind, need};

#[test]
fn a_rank_sends_to_itself() {
    let Some(card) = Card::take(Use::Alone) else { return };
    // SAFETY: it loads NVIDIA's library, as any later call would.
    let is_present = unsafe { cunest::cudarc::nccl::sys::is_culib_present() };
    let Some(()) = need("nccl", is_present.then_some(()), "libnccl.so is not on the library path")
    else {
        return;
    };
    let (stream, memory) = (card.stream(), Device::new(card.stream()).unwrap());
    let comm =
        Comm::from_rank(stream.context().new_stream().unwrap(), 0, 1, Id::new().unwrap()).unwrap();
    let mut ranks = Ranks::new(comm, memory.clone()).unwrap();

    let small = Arena::build(Pinned::new(stream).unwrap(), &every_kind::value()).unwrap();
    assert_eq!(
        ranks.send_and_receive(&small, 0, 0).unwrap().to_host().unwrap(),
        every_kind::value()
    );

    let whole = graph(300_000);
    let sent = Arena::build(memory, &whole).unwrap();
    let mut arrived = ranks.send_and_receive(&sent, 0, 0).unwrap();
    drop(sent);
    ranks.broadcast(&mut arrived, 0).unwrap();
    let part = ranks.scatter(Some(&arrived.to_host().unwrap()), 0).unwrap();
    assert!(ranks.gather(Host::new(), &part, 0).unwrap().unwrap().to_host().unwrap() == whole);
}
