//! The library that cudarc opens as `libnccl.so`. Its ranks are threads of one process.
//!
//! A call returns only once its peers have made theirs, so whatever could hang on a card times out here.

mod mail;

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use mail::{Letter, Operation, Route};

type Code = u32;
type Stream = *mut c_void;

const SUCCESS: Code = 0;
const CUDA_ERROR: Code = 1;
const INVALID_ARGUMENT: Code = 4;
const UINT8: u32 = 1;

/// Waits for a copy on a stream, to the host if the flag is set, and says whether it worked.
type Copy = unsafe extern "C" fn(Stream, u64, *mut u8, usize, bool) -> bool;

static COPY: OnceLock<Copy> = OnceLock::new();

// Under clippy both shims are modules of one crate, where a symbol cannot be defined twice.
#[cfg_attr(not(clippy), unsafe(export_name = "cunest_standin_install"))]
#[cfg_attr(clippy, unsafe(no_mangle))]
extern "C" fn install(copy: &'static Copy) {
    COPY.get_or_init(|| *copy);
}

#[repr(C)]
struct Id([u64; 16]);

struct Comm {
    id: u64,
    rank: i32,
    ranks: i32,
}

struct Transfer {
    route: Route,
    operation: Operation,
    is_sent: bool,
    address: u64,
    bytes: usize,
    stream: Stream,
}

thread_local! {
    /// The transfers since `ncclGroupStart`.
    static GROUP: RefCell<Option<Vec<Transfer>>> = const { RefCell::new(None) };
}

impl Comm {
    /// For each peer: whether the bytes are sent to it or received from it, and where they lie.
    fn queue(
        &self,
        (operation, bytes, ty, stream): (Operation, usize, u32, Stream),
        peers: impl IntoIterator<Item = (i32, bool, u64)>,
    ) -> Code {
        let mut transfers: Vec<Transfer> = Vec::new();
        for (peer, is_sent, address) in peers {
            if ty != UINT8 || !(0..self.ranks).contains(&peer) {
                return INVALID_ARGUMENT;
            }
            let (from, to) = if is_sent { (self.rank, peer) } else { (peer, self.rank) };
            let route: Route = (self.id, from, to);
            transfers.push(Transfer { route, operation, is_sent, address, bytes, stream });
        }
        GROUP.with_borrow_mut(|group| group.as_mut().map(|group| group.append(&mut transfers)));
        run(&transfers).err().unwrap_or(SUCCESS)
    }
}

fn run(transfers: &[Transfer]) -> Result<(), Code> {
    let copy = |transfer: &Transfer, bytes: &mut [u8]| {
        let Transfer { stream, address, is_sent, .. } = *transfer;
        // SAFETY: the host's side is a slice, and the stand-in driver checks the other.
        let works = |copy: &Copy| unsafe {
            copy(stream, address, bytes.as_mut_ptr(), bytes.len(), is_sent)
        };
        COPY.get().is_some_and(works).then_some(()).ok_or(CUDA_ERROR)
    };
    let sent = || transfers.iter().filter(|transfer| transfer.is_sent);
    for transfer in sent() {
        let mut bytes: Vec<u8> = vec![0; transfer.bytes];
        copy(transfer, &mut bytes)?;
        mail::post(transfer.route, Letter { operation: transfer.operation, bytes });
    }
    for transfer in transfers.iter().filter(|transfer| !transfer.is_sent) {
        copy(transfer, &mut mail::take(transfer.route, transfer.operation, transfer.bytes)?)?;
    }
    sent().try_for_each(|transfer| mail::wait_until_taken(transfer.route))
}

#[unsafe(export_name = "ncclGetUniqueId")]
extern "C" fn get_unique_id(id: &mut std::mem::MaybeUninit<Id>) -> Code {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    id.write(Id([NEXT.fetch_add(1, Ordering::Relaxed); 16]));
    SUCCESS
}

#[unsafe(export_name = "ncclCommInitRank")]
extern "C" fn init_rank(
    comm: &mut std::mem::MaybeUninit<Box<Comm>>,
    ranks: i32,
    id: Id,
    rank: i32,
) -> Code {
    comm.write(Box::new(Comm { id: id.0[0], rank, ranks }));
    SUCCESS
}

#[unsafe(export_name = "ncclCommAbort")]
extern "C" fn abort(comm: Box<Comm>) -> Code {
    for peer in 0..comm.ranks {
        mail::close((comm.id, comm.rank, peer));
        mail::close((comm.id, peer, comm.rank));
    }
    SUCCESS
}

#[unsafe(export_name = "ncclGroupStart")]
extern "C" fn group_start() -> Code {
    GROUP.replace(Some(Vec::new())).map_or(SUCCESS, |_| mail::INVALID_USAGE)
}

#[unsafe(export_name = "ncclGroupEnd")]
extern "C" fn group_end() -> Code {
    GROUP.take().map_or(mail::INVALID_USAGE, |group| run(&group).err().unwrap_or(SUCCESS))
}

#[unsafe(export_name = "ncclSend")]
extern "C" fn send(from: u64, count: usize, ty: u32, peer: i32, comm: &Comm, on: Stream) -> Code {
    comm.queue((Operation::Pair, count, ty, on), [(peer, true, from)])
}

#[unsafe(export_name = "ncclRecv")]
extern "C" fn receive(to: u64, count: usize, ty: u32, peer: i32, comm: &Comm, on: Stream) -> Code {
    comm.queue((Operation::Pair, count, ty, on), [(peer, false, to)])
}

#[unsafe(export_name = "ncclBroadcast")]
extern "C" fn broadcast(
    from: u64,
    to: u64,
    count: usize,
    ty: u32,
    root: i32,
    comm: &Comm,
    on: Stream,
) -> Code {
    let sent = (0..comm.ranks).filter(|_| comm.rank == root).map(|peer| (peer, true, from));
    comm.queue((Operation::Broadcast, count, ty, on), sent.chain([(root, false, to)]))
}

#[unsafe(export_name = "ncclAllGather")]
extern "C" fn all_gather(
    from: u64,
    to: u64,
    count: usize,
    ty: u32,
    comm: &Comm,
    on: Stream,
) -> Code {
    let both = |peer: i32| [(peer, true, from), (peer, false, to + peer as u64 * count as u64)];
    comm.queue((Operation::Gather, count, ty, on), (0..comm.ranks).flat_map(both))
}
