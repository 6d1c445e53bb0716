//! The calls that all ranks make together. They succeed on all of them, or on none.

use super::note::{self, Call, NOTE_BYTES};
use super::pair::Agreed;
use super::post::Post;
use crate::arena::{RawArena, Writes};
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::{Scope, Span};
use crate::ops::copy::manifest::{Arrival, manifest_bytes};
use crate::schema::Schema;

impl Post {
    pub fn expect_rank(&self, rank: usize) -> Result<()> {
        let count: usize = self.link.comm.world_size();
        let reason = || format!("there is no rank {rank}, since there are {count}");
        if rank < count { Ok(()) } else { Err(Error::refused(ErrorKind::NoSuchPlace, reason())) }
    }

    /// Tells every rank how this one has fared. It gives `own` only if all are in `call` with the same
    /// type, and none has failed.
    pub fn agree<R>(&mut self, call: Call, schema: &Schema, own: Agreed<R>) -> Result<R> {
        let notes: Vec<u8> = self.collect(&note::write(call, own.as_ref().map(|_| schema)))?;
        let value: R = own?;
        let mut notes = notes.chunks(NOTE_BYTES).enumerate();
        notes.try_for_each(|(rank, note)| note::check(note, rank, call, schema)).map(|()| value)
    }

    /// Gives a copy of the `arena` of `root` in the memory of each other rank's.
    pub fn copy_from_root(
        &mut self,
        arena: &mut RawArena,
        schema: &'static Schema,
        root: usize,
    ) -> Result<Option<RawArena>> {
        let (call, is_root) = (Call::Broadcast(root), self.link.comm.rank() == root);
        let (heap, stream) = (arena.heap().clone(), self.link.stream.clone());
        let own = self.expect_rank(root).and_then(|()| {
            Ok((Scope::on(&heap, &stream)?, if is_root { arena.manifest()? } else { Vec::new() }))
        });
        let (scope, manifest): (Scope<'_>, Vec<u8>) = self.agree(call, schema, own)?;
        let manifest: Vec<u8> =
            self.broadcast(&manifest, manifest_bytes(schema.pools.len()), root)?;
        let mut arrival: Option<Arrival> = None;
        let bytes: Result<Span<'_>> = match is_root {
            // NCCL takes the root's bytes as its target too, and changes none.
            true => arena.lend_mut(scope, Writes::Values),
            false => Arrival::new((&heap, scope), schema, &manifest)
                .and_then(|made| arrival.insert(made).arena.lend_mut(scope, Writes::Everything)),
        }
        .map(|lent| lent.pools.bytes().clone());
        let bytes: Span<'_> = self.agree(call, schema, bytes)?;
        self.link.broadcast(&bytes, root)?;
        drop(bytes);
        self.agree(call, schema, arrival.map(Arrival::finish).transpose())
    }
}
