//! Moves bytes between ranks. After an error from here, the ranks may no longer be in step.

use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, group_end, group_start};

use super::note::{NOTE_BYTES, Note};
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::{Scope, Span};
use crate::launch::PoolBuffer;
use crate::memory::{Block, Current, Device, Memory};
use crate::ops::copy::manifest::manifest_bytes;
use crate::schema::MAX_POOLS;

/// Its memory is taken ahead, so that a rank with none left can still say so.
#[derive(Debug)]
pub(super) struct Post {
    pub link: Link,
    outbox: Block,
    inbox: Block,
}

#[derive(Debug)]
pub(super) struct Link {
    pub comm: Comm,
    pub stream: Arc<CudaStream>,
}

fn failed(call: &str) -> impl Fn(NcclError) -> Error {
    move |NcclError(code)| {
        Error::refused(
            ErrorKind::Driver,
            format!("{call} failed with {code:?}; NCCL_DEBUG=WARN says why"),
        )
    }
}

impl From<NcclError> for Error {
    fn from(error: NcclError) -> Self {
        failed("a call of NCCL")(error)
    }
}

impl Link {
    /// Queues all the transfers together. Those between two ranks are matched in their order.
    pub fn swap(&self, sent: &[(usize, Span<'_>)], received: &[(usize, Span<'_>)]) -> Result<()> {
        let _current = Current::enter(self.stream.context())?;
        group_start().map_err(failed("ncclGroupStart"))?;
        let send = |(to, bytes): &(usize, Span<'_>)| {
            self.comm.send(&PoolBuffer::of_bytes(bytes), *to as i32).map_err(failed("ncclSend"))
        };
        let receive = |(from, bytes): &(usize, Span<'_>)| {
            let outcome = self.comm.recv(&mut PoolBuffer::of_bytes(bytes).into_mut(), *from as i32);
            outcome.map(drop).map_err(failed("ncclRecv"))
        };
        let queued: Result<()> =
            sent.iter().try_for_each(send).and_then(|()| received.iter().try_for_each(receive));
        queued.and(group_end().map(drop).map_err(failed("ncclGroupEnd")))
    }

    /// Queues a copy of the `bytes` of `root` over those of every other rank.
    pub fn broadcast(&self, bytes: &Span<'_>, root: usize) -> Result<()> {
        let _current = Current::enter(self.stream.context())?;
        let outcome =
            self.comm.broadcast_in_place(&mut PoolBuffer::of_bytes(bytes).into_mut(), root as i32);
        outcome.map(drop).map_err(failed("ncclBroadcast"))
    }
}

impl Post {
    pub fn new(comm: Comm) -> Result<Self> {
        let stream: Arc<CudaStream> = comm.stream();
        let memory = Device::new(&stream)?;
        let bytes: usize = manifest_bytes(MAX_POOLS).max(NOTE_BYTES * comm.world_size());
        let (outbox, inbox) =
            (Block::new(memory.__heap(), bytes)?, Block::new(memory.__heap(), bytes)?);
        Ok(Self { link: Link { comm, stream }, outbox, inbox })
    }

    /// Puts `messages` end to end in the outbox, and lends both boxes to `queue`. It waits for the
    /// first `bytes` of the inbox.
    fn deliver(
        &mut self,
        messages: &[&[u8]],
        bytes: usize,
        queue: impl FnOnce(Scope<'_>, &Link, Span<'_>, Span<'_>) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let heap = self.inbox.heap.clone();
        let scope: Scope<'_> = Scope::of(&heap)?;
        scope.refuse_capture("talking to other ranks")?;
        self.outbox.write_joined(0, messages)?;
        let (outbox, inbox): (Span<'_>, Span<'_>) =
            (scope.lend(&self.outbox)?, scope.lend_mut(&mut self.inbox)?.0);
        queue(scope, &self.link, outbox, inbox.clone())?;
        scope.fetch(&inbox.part(0..bytes))
    }

    /// Sends each message to its rank, and waits for so many `bytes` from each of `senders`.
    pub fn swap(
        &mut self,
        sent: &[(usize, &[u8])],
        senders: &[usize],
        bytes: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let messages: Vec<&[u8]> = sent.iter().map(|&(_, message)| message).collect();
        let received: Vec<u8> =
            self.deliver(&messages, senders.len() * bytes, |_, link, outbox, inbox| {
                let sent = sent.iter().map(|&(to, message)| (to, message.len()));
                link.swap(
                    &cut(&outbox, sent),
                    &cut(&inbox, senders.iter().map(|&from| (from, bytes))),
                )
            })?;
        Ok(received.chunks(bytes).map(<[u8]>::to_vec).collect())
    }

    /// Waits for the `message` of `root`, which has so many `bytes`. That of the others is empty.
    pub fn broadcast(&mut self, message: &[u8], bytes: usize, root: usize) -> Result<Vec<u8>> {
        self.deliver(&[message], bytes, |scope, link, outbox, inbox| {
            scope.copy(&outbox.part(0..message.len()), &inbox)?;
            link.broadcast(&inbox.part(0..bytes), root)
        })
    }

    /// Waits for the note of every rank, end to end.
    pub fn collect(&mut self, own: &Note) -> Result<Vec<u8>> {
        let bytes: usize = NOTE_BYTES * self.link.comm.world_size();
        self.deliver(&[own], bytes, |_, link, outbox, inbox| {
            let _current = Current::enter(link.stream.context())?;
            let (own, all) = (outbox.part(0..NOTE_BYTES), inbox.part(0..bytes));
            let outcome = link.comm.all_gather(
                &PoolBuffer::of_bytes(&own),
                &mut PoolBuffer::of_bytes(&all).into_mut(),
            );
            outcome.map(drop).map_err(failed("ncclAllGather"))
        })
    }
}

/// A part of `span` for each rank, of so many bytes, end to end.
fn cut<'a>(span: &Span<'a>, parts: impl Iterator<Item = (usize, usize)>) -> Vec<(usize, Span<'a>)> {
    let next = |start: &mut usize, (rank, bytes): (usize, usize)| {
        *start += bytes;
        Some((rank, span.part(*start - bytes..*start)))
    };
    parts.scan(0, next).collect()
}
