//! The public calls between ranks.

use std::fmt;

use cudarc::nccl::Comm;

use super::note::Call;
use super::pair::Agreed;
use super::post::Post;
use super::split::evenly;
use crate::arena::{Arena, RawArena};
use crate::error::{Error, ErrorKind, Result};
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::{Device, GpuMemory, Memory};

/// One rank's end of an NCCL communicator, which sends and receives arenas.
///
/// Each call waits until its peers have made theirs, and the bytes have moved. See [the manual](crate::nccl) for the
/// [errors](crate::nccl#errors) that all of them share. Like its communicator, it stays on the thread
/// that made it.
pub struct Ranks {
    post: Post,
    memory: Device,
}

impl Ranks {
    /// Arenas that arrive will be in `memory`. Transfers are queued on the stream of `comm`. It does
    /// not wait.
    ///
    /// # Errors
    /// The two are of different contexts; too little memory; or a driver call fails.
    pub fn new(comm: Comm, memory: Device) -> Result<Self> {
        memory.__heap().card()?.check_context(&comm.stream())?;
        Ok(Self { post: Post::new(comm)?, memory })
    }

    /// The communicator, for its `rank`, its `world_size` and your own calls.
    pub fn comm(&self) -> &Comm {
        &self.post.link.comm
    }

    /// The memory that arenas arrive in.
    pub fn memory(&self) -> &Device {
        &self.memory
    }

    /// Sends a copy of `arena` to a rank that calls [`receive`](Self::receive).
    pub fn send<T: DeviceLayout>(
        &mut self,
        arena: &Arena<T, impl GpuMemory>,
        to: usize,
    ) -> Result<()> {
        self.expect_other(to)?;
        self.send_or_refuse::<T>(Ok(&arena.raw), to)?
    }

    /// The arena that a rank [sends](Self::send).
    pub fn receive<T: DeviceLayout>(&mut self, from: usize) -> Result<Arena<T, Device>> {
        self.expect_other(from)?;
        self.transfer(None, from)?
    }

    /// Both at once, as each rank of a ring must, since a `send` waits for its `receive`. If `to` and
    /// `from` are one rank, that rank must make this call too. Both may be this rank itself.
    pub fn send_and_receive<T: DeviceLayout>(
        &mut self,
        arena: &Arena<T, impl GpuMemory>,
        to: usize,
        from: usize,
    ) -> Result<Arena<T, Device>> {
        if [to, from] != [self.comm().rank(); 2] {
            self.expect_other(to).and(self.expect_other(from))?;
        }
        self.transfer(Some((Ok(&arena.raw), to)), from)?
    }

    /// Replaces each rank's `arena` with a copy of that of `root`. The others need hold no value, as
    /// after [`with_capacity`](Arena::with_capacity). After an error, all are as they were.
    pub fn broadcast<T: DeviceLayout>(
        &mut self,
        arena: &mut Arena<T, Device>,
        root: usize,
    ) -> Result<()> {
        if let Some(copy) = self.post.copy_from_root(&mut arena.raw, schema_of::<T>()?, root)? {
            arena.raw.replace_with(copy);
        }
        Ok(())
    }

    /// Cuts the `whole` of `root` into a run of elements for each rank, in order and of about the same
    /// number of bytes, and gives this rank's. The `whole` of any other rank is ignored.
    ///
    /// The root builds and sends one part at a time, so the whole need not fit on its card. To scatter an
    /// arena, pass its [`to_host`](Arena::to_host).
    pub fn scatter<E: DeviceLayout>(
        &mut self,
        whole: Option<&[E]>,
        root: usize,
    ) -> Result<Arena<Vec<E>, Device>> {
        let (call, schema) = (Call::Scatter(root), schema_of::<Vec<E>>()?);
        if self.comm().rank() != root {
            self.post.agree(call, schema, self.post.expect_rank(root))?;
            let part: Agreed<Arena<Vec<E>, Device>> = self.transfer(None, root)?;
            return self.post.agree(call, schema, part);
        }
        let count: usize = self.comm().world_size();
        let parts: Result<Vec<&[E]>> = whole
            .ok_or_else(|| {
                Error::refused(ErrorKind::InvalidInput, "the root of a scatter was given `None`")
            })
            .and_then(|whole| evenly(whole, count));
        let (parts, mut state): (Vec<&[E]>, Agreed<()>) =
            (self.post.agree(call, schema, parts)?, Ok(()));
        for to in (0..count).filter(|&to| to != root) {
            state = match state
                .and_then(|()| Arena::<Vec<E>, _>::build(self.memory.clone(), parts[to]))
            {
                Ok(part) => self.send_or_refuse::<Vec<E>>(Ok(&part.raw), to),
                Err(error) => self.send_or_refuse::<Vec<E>>(Err(error), to),
            }?;
        }
        self.post.agree(
            call,
            schema,
            state.and_then(|()| Arena::build(self.memory.clone(), parts[root])),
        )
    }

    /// Joins the `part` of each rank, in their order, into an arena in `memory` on `root`. Every other
    /// rank gets `None`, and does not use `memory`.
    ///
    /// The root reads one part at a time back to the host, so a whole in [`Host`](crate::Host) memory
    /// need not fit on its card.
    pub fn gather<E: DeviceLayout, M: Memory>(
        &mut self,
        memory: M,
        part: &Arena<Vec<E>, impl GpuMemory>,
        root: usize,
    ) -> Result<Option<Arena<Vec<E>, M>>> {
        let (call, schema) = (Call::Gather(root), schema_of::<Vec<E>>()?);
        self.post.agree(call, schema, self.post.expect_rank(root))?;
        if self.comm().rank() != root {
            let sent: Agreed<()> = self.send_or_refuse::<Vec<E>>(Ok(&part.raw), root)?;
            return self.post.agree(call, schema, sent).map(|()| None);
        }
        let mut whole: Agreed<Vec<E>> = Ok(Vec::new());
        for from in 0..self.comm().world_size() {
            let elements: Agreed<Vec<E>> = match from == root {
                true => part.to_host(),
                false => self.transfer(None, from)?.and_then(|part| part.to_host()),
            };
            whole =
                whole.and_then(|mut whole| elements.map(|part| whole.extend(part)).map(|()| whole));
        }
        self.post
            .agree(call, schema, whole.and_then(|whole| Arena::build(memory, &whole)))
            .map(Some)
    }

    fn expect_other(&self, rank: usize) -> Result<()> {
        let reason: &str = "a rank can only reach itself with `send_and_receive`, as both peers";
        match rank == self.comm().rank() {
            true => Err(Error::refused(ErrorKind::InvalidInput, reason)),
            false => self.post.expect_rank(rank),
        }
    }

    fn send_or_refuse<T: DeviceLayout>(
        &mut self,
        arena: Result<&RawArena>,
        to: usize,
    ) -> Result<Agreed<()>> {
        Ok(self.post.transfer((&self.memory, schema_of::<T>()?), Some((arena, to)), None)?.0)
    }

    fn transfer<T: DeviceLayout>(
        &mut self,
        sent: Option<(Result<&RawArena>, usize)>,
        from: usize,
    ) -> Result<Agreed<Arena<T, Device>>> {
        let (sent, received) =
            self.post.transfer((&self.memory, schema_of::<T>()?), sent, Some(from))?;
        let arena: Agreed<RawArena> =
            sent.and(received).and_then(|arena| arena.ok_or(Error::NoValue));
        Ok(arena.map(|raw| Arena::from_raw(raw, self.memory.clone())))
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {})", self.comm().rank(), self.comm().world_size())
    }
}
