//! Reads and writes many small parts of an arena at once, in any kind of memory.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use super::known::{Known, RootCopy, Writes};
use super::mirror::{Mirror, Parts, parts_to_copy};
use super::raw::{Contents, RawArena};
use super::snapshot::Snapshot;
use crate::build::Plan;
use crate::error::Result;
use crate::gpu::{Copies, Delivery, Piece, Pools, Scope};
use crate::layout::pass::copy_bytes;
use crate::memory::{Heap, Kind, lock};

/// An arena's bytes as they will be after all its work, unchecked.
#[derive(Debug)]
pub(crate) struct Reader<'a> {
    pub plan: &'a Plan,
    /// The root's address as kernels see it.
    pub base: u64,
    bytes: Bytes<'a>,
}

#[derive(Debug)]
enum Bytes<'a> {
    OnHost(Snapshot<'a>),
    OnCard(&'a Heap, Pools<'a>),
    /// On the card, which is asked only for what these parts lack.
    Mirrored(&'a RawArena, Arc<Parts>),
}

impl Reader<'_> {
    /// Shows `sink` each range's number and bytes, in order. A long range may come in several
    /// parts, and an empty one not at all. On `Device` it waits.
    #[inline]
    pub fn fetch(&self, ranges: &[Range<usize>], mut sink: impl FnMut(usize, &[u8])) -> Result<()> {
        match &self.bytes {
            Bytes::OnCard(heap, pools) => {
                pools.scope().fetch_ranges(heap, pools.bytes(), ranges, sink)
            }
            Bytes::Mirrored(arena, parts) => {
                if ranges.iter().any(|range| parts.get(range.clone()).is_none()) {
                    let (heap, pools) = arena.lend_to_fetch()?;
                    return pools.scope().fetch_ranges(heap, pools.bytes(), ranges, sink);
                }
                let found = ranges.iter().filter_map(|range| parts.get(range.clone()));
                found.enumerate().for_each(|(index, bytes)| sink(index, bytes));
                Ok(())
            }
            Bytes::OnHost(snapshot) => {
                for (index, range) in ranges.iter().enumerate() {
                    sink(index, snapshot.bytes().bytes(range.start, range.len()));
                }
                Ok(())
            }
        }
    }

    /// Adds to `to` so many `bytes` from each of `starts`, and then those of `last`.
    #[inline(always)]
    pub fn append_each(
        &self,
        (starts, bytes): (&[usize], usize),
        last: Range<usize>,
        to: &mut Vec<u8>,
    ) -> Result<()> {
        match &self.bytes {
            Bytes::OnCard(heap, pools) => {
                pools.scope().fetch_each((heap, pools.bytes()), (starts, bytes), last, to)
            }
            Bytes::Mirrored(arena, parts) => {
                let ranges =
                    || starts.iter().map(|&start| start..start + bytes).chain([last.clone()]);
                if ranges().any(|range| parts.get(range).is_none()) {
                    let (heap, pools) = arena.lend_to_fetch()?;
                    return pools.scope().fetch_each(
                        (heap, pools.bytes()),
                        (starts, bytes),
                        last,
                        to,
                    );
                }
                ranges()
                    .filter_map(|range| parts.get(range))
                    .for_each(|part| to.extend_from_slice(part));
                Ok(())
            }
            Bytes::OnHost(snapshot) => {
                let arena = snapshot.bytes();
                starts.iter().for_each(|&start| to.extend_from_slice(arena.bytes(start, bytes)));
                to.extend_from_slice(arena.bytes(last.start, last.len()));
                Ok(())
            }
        }
    }

    /// Adds the bytes of all the ranges to `to`, end to end.
    pub fn append(&self, ranges: &[Range<usize>], to: &mut Vec<u8>) -> Result<()> {
        to.reserve(ranges.iter().map(Range::len).sum());
        self.fetch(ranges, |_, bytes| to.extend_from_slice(bytes))
    }
}

impl RawArena {
    /// For reading parts. It downloads nothing yet.
    pub fn reader(&self) -> Result<Reader<'_>> {
        let bytes: Bytes<'_> = match self.heap().kind == Kind::Device {
            true => self.lend_to_fetch().map(|(heap, pools)| Bytes::OnCard(heap, pools))?,
            false => Bytes::OnHost(self.unchecked_snapshot()?),
        };
        Ok(Reader { plan: self.plan()?, base: self.base()?, bytes })
    }

    fn lend_to_fetch(&self) -> Result<(&Heap, Pools<'_>)> {
        Ok((self.heap(), self.lend_to_copy(Scope::of(self.heap())?)?))
    }

    /// Like [`Self::reader`], but where nothing but patches writes the arena, it may never wait.
    pub fn reader_for_patch(&self) -> Result<Reader<'_>> {
        if self.is_host_visible() || self.block.is_captured() {
            return self.reader();
        }
        let plan: &Plan = self.plan()?;
        let is_due: bool = lock(&self.known).mirror.is_due();
        if is_due && let Some(ranges) = parts_to_copy(plan, &self.read_counters()?) {
            let mut bytes: Vec<u8> = Vec::new();
            self.reader()?.append(&ranges, &mut bytes)?;
            lock(&self.known).mirror.keep(&ranges, &bytes);
        }
        let Some(parts) = lock(&self.known).mirror.copy.clone() else { return self.reader() };
        Scope::of(self.heap())?.refuse_capture("a patch")?;
        Ok(Reader { plan, base: self.base()?, bytes: Bytes::Mirrored(self, parts) })
    }

    /// For reading all of it, once that has been checked.
    pub fn checked_reader(&self) -> Result<Reader<'_>> {
        Ok(Reader {
            plan: self.plan()?,
            base: self.base()?,
            bytes: Bytes::OnHost(self.snapshot()?),
        })
    }

    /// Makes the copies of each round in turn, after all work on the arena. After an error the arena
    /// is unchanged, or has no value.
    ///
    /// If the arena was valid and no kernel can have moved its rows or counters, they must leave it valid.
    pub fn write_pieces(&mut self, rounds: &[Vec<Copies<'_>>], writes: Writes) -> Result<()> {
        if rounds.iter().flatten().all(|copies| copies.pieces.is_empty()) {
            return Ok(());
        }
        let Contents { plan, shift, .. } = self.contents()?;
        let range: Range<usize> = *shift..shift + plan.size_bytes();
        let epoch: Option<u64> = self.block.epoch();
        if self.is_host_visible() {
            self.declare(writes);
            self.block.overwrite(range, |bytes| {
                copy_on_host(rounds, bytes);
                Ok(())
            })?;
        } else {
            let heap: Arc<Heap> = self.heap().clone();
            let (scope, delivery) =
                (Scope::of(&heap)?, Delivery::new(&heap, (self.base()?, range.len()), rounds)?);
            let mut mirror: Mirror = std::mem::take(&mut lock(&self.known).mirror);
            let lent = self.lend_mut(scope, writes)?;
            let outcome: Result<()> = delivery.run(&scope, lent.pools.bytes());
            drop(lent);
            outcome.inspect_err(|_| self.lose_value())?;
            mirror.follow(rounds);
            lock(&self.known).mirror = mirror;
        }
        // Where rows are free to go is taken from bytes that a kernel may have forged.
        let known: &mut Known = &mut lock(&self.known);
        let is_hosts_alone: bool = epoch.is_some() && known.hosts_alone_at == epoch;
        known.hosts_alone_at = self.block.epoch().filter(|_| is_hosts_alone);
        known.valid_at = known.hosts_alone_at;
        Ok(())
    }

    /// Spares the next launch from reading the root, which the host has just written.
    pub fn note_root(&mut self, root: &[u8]) {
        if !self.block.is_captured() {
            lock(&self.known).root = RootCopy::of(root);
        }
    }
}

fn copy_on_host(rounds: &[Vec<Copies<'_>>], arena: &mut [MaybeUninit<u8>]) {
    for Copies { source, pieces } in rounds.iter().flatten() {
        for Piece { from, to, bytes } in pieces.iter() {
            match source {
                Some(source) => copy_bytes(&source[from..from + bytes], &mut arena[to..to + bytes]),
                None => arena.copy_within(from..from + bytes, to),
            }
        }
    }
}
