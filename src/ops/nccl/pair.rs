//! Moves an arena from one rank to another.
//!
//! The two swap notes. The sender then gives its manifest, the receiver says whether it has room, and
//! only then do the bytes go. Both stop at the first note that is wrong, so neither is left waiting.

use super::note::{self, Call, NOTE_BYTES, Note};
use super::post::Post;
use crate::arena::{RawArena, Writes};
use crate::error::{Error, Result};
use crate::gpu::{Scope, Span};
use crate::memory::{Device, Memory, wait_for};
use crate::ops::copy::manifest::{Arrival, manifest_bytes};
use crate::schema::Schema;

/// What came of a step that every rank has seen through. The `Result` around one is the transport's.
pub(super) type Agreed<T> = Result<T>;

/// What came of the sending, and of the receiving.
type Moved = (Agreed<()>, Agreed<Option<RawArena>>);

impl Post {
    /// Sends an arena to a rank, or else tells it why not, while it receives one `from` a rank.
    pub fn transfer(
        &mut self,
        (memory, schema): (&Device, &'static Schema),
        sent: Option<(Result<&RawArena>, usize)>,
        from: Option<usize>,
    ) -> Result<Moved> {
        let stream = self.link.stream.clone();
        let scope: Scope<'_> = Scope::on(memory.__heap(), &stream)?;
        let to: Option<usize> = sent.as_ref().map(|&(_, to)| to);
        let lend = |arena: Result<_>| -> Result<(Vec<u8>, Span<'_>)> {
            let arena: &RawArena = arena?;
            Ok((arena.manifest()?, arena.lend(scope)?.pools.bytes().clone()))
        };
        let mut outgoing = Side::new(to, sent.map(|(arena, _)| lend(arena)).transpose());
        let mut incoming: Side<()> = Side::new(from, Ok(from.map(drop)));

        let offer: Note = note::write(Call::Send, outgoing.state.as_ref().map(|_| schema));
        let request: Note = note::write(Call::Receive, Ok(schema));
        let notes =
            to.map(|to| (to, &offer[..])).into_iter().chain(from.map(|from| (from, &request[..])));
        let senders: Vec<usize> = from.into_iter().chain(to).collect();
        let mut answers = self.swap(&Vec::from_iter(notes), &senders, NOTE_BYTES)?.into_iter();
        incoming.heed(from.and_then(|_| answers.next()), Call::Send, schema);
        outgoing.heed(answers.next(), Call::Receive, schema);

        let manifest = outgoing.live().map(|(to, (manifest, _))| (to, &manifest[..]));
        let from: Option<usize> = incoming.live().map(|(from, ())| from);
        let manifest: Option<Vec<u8>> = self
            .swap(manifest.as_slice(), from.as_slice(), manifest_bytes(schema.pools.len()))?
            .pop();
        let arrive = |manifest: Vec<u8>| Arrival::new((memory.__heap(), scope), schema, &manifest);
        let (mut arrival, error): (Option<Arrival>, Option<Error>) =
            match incoming.state.and_then(|_| manifest.map(arrive).transpose()) {
                Ok(arrival) => (arrival, None),
                Err(error) => (None, Some(error)),
            };
        let room: Result<Option<Span<'_>>> = error.map_or(Ok(()), Err).and_then(|()| {
            let lent = arrival.as_mut().map(|it| it.arena.lend_mut(scope, Writes::Everything));
            Ok(lent.transpose()?.map(|lent| lent.pools.bytes().clone()))
        });

        let verdict: Note = note::write(Call::Receive, room.as_ref().map(|_| schema));
        let to: Option<usize> = outgoing.live().map(|(to, _)| to);
        let mut answer =
            self.swap(from.map(|from| (from, &verdict[..])).as_slice(), to.as_slice(), NOTE_BYTES)?;
        outgoing.heed(answer.pop(), Call::Receive, schema);

        self.link.swap(
            outgoing.live().map(|(to, (_, bytes))| (to, bytes.clone())).as_slice(),
            from.zip(room.as_ref().ok().cloned().flatten()).as_slice(),
        )?;
        // Dropping a communicator aborts whatever it still has queued.
        wait_for(&stream)?;
        let is_received: Agreed<()> = room.map(drop);
        Ok((
            outgoing.state.map(drop),
            is_received.and_then(|()| arrival.map(Arrival::finish).transpose()),
        ))
    }
}

/// This rank's end of one transfer, if there is one.
struct Side<T> {
    peer: Option<usize>,
    state: Agreed<Option<T>>,
}

impl<T> Side<T> {
    fn new(peer: Option<usize>, state: Agreed<Option<T>>) -> Self {
        Self { peer, state }
    }

    /// The peer, and what this end holds, unless the transfer has stopped.
    fn live(&self) -> Option<(usize, &T)> {
        self.peer.zip(self.state.as_ref().ok()?.as_ref())
    }

    /// Stops unless the peer's `note` says that it goes on with `call`.
    fn heed(&mut self, note: Option<Vec<u8>>, call: Call, schema: &Schema) {
        if let (Some((peer, _)), Some(note)) = (self.live(), note)
            && let Err(error) = note::check(&note, peer, call, schema)
        {
            self.state = Err(error);
        }
    }
}
