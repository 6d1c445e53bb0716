//! Many small copies at the cost of one: out of an arena, into it, and within it.

use std::ops::Range;
use std::sync::Arc;

use super::library::Kernel;
use super::params::{Packet, thread_each};
use super::piece_list::{Copies, MOST_PIECE_BYTES, Order, Piece};
use super::scope::Scope;
use super::span::Span;
use crate::error::Result;
use crate::memory::{Block, Heap, Mailbox, call};
use crate::recycle::{recycle, recycled};

/// How much one wait brings back, with the list that asks for it.
const MOST_FETCHED_BYTES: usize = 2 << 20;
/// Up to this, a kernel reads an upload over the bus sooner than a copy would bring it.
const MOST_MAILED_BYTES: usize = 32 << 10;
/// So many pieces can each have a block at once.
const FEW_PIECES: usize = 1 << 10;
const WORD_BYTES: usize = 16;

impl Scope<'_> {
    /// Waits for the stream, and shows `sink` the bytes of each range of `from`, in order. It is
    /// given the range's number, and a long range comes in several parts. `heap` is the stream's.
    pub(crate) fn fetch_ranges(
        &self,
        heap: &Heap,
        from: &Span<'_>,
        ranges: &[Range<usize>],
        mut sink: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        assert!(std::ptr::eq(&**heap.card()?, self.gpu));
        let (mut orders, mut owners): (Vec<Order>, Vec<usize>) =
            (recycled(ranges.len()), recycled(ranges.len()));
        let (base, mut end): (usize, usize) = (self.readable(from, 0) as usize, 0);
        let mut flush = |orders: &mut Vec<Order>, owners: &mut Vec<usize>, end: usize| {
            let longest = orders.iter().map(|&order| Piece::of(order).bytes).max();
            self.fetch_orders(heap, orders, (end, longest.unwrap_or(0)), |fetched| {
                for (order, &owner) in orders.iter().zip(&*owners) {
                    let Piece { to, bytes, .. } = Piece::of(*order);
                    sink(owner, &fetched[to..to + bytes]);
                }
            })?;
            orders.clear();
            owners.clear();
            Result::<()>::Ok(())
        };
        for (index, range) in ranges.iter().enumerate() {
            assert!(range.end <= from.len());
            for piece in (Piece { from: base + range.start, to: 0, bytes: range.len() }).cut() {
                if end + piece.bytes + WORD_BYTES * (orders.len() + 3) > MOST_FETCHED_BYTES {
                    flush(&mut orders, &mut owners, std::mem::take(&mut end))?;
                }
                let word: usize = 1 << (piece.bytes | WORD_BYTES).trailing_zeros();
                let to: usize = (end + word - 1) & !(word - 1);
                orders.push(Piece { to, ..piece }.order());
                owners.push(index);
                end = to + piece.bytes;
            }
        }
        flush(&mut orders, &mut owners, end)?;
        recycle(orders);
        recycle(owners);
        Ok(())
    }

    /// Waits for the stream, and adds to `to` so many `bytes` from each of `starts` in `from`, and
    /// then those of `last`. For many short ranges it is far quicker than [`Self::fetch_ranges`].
    pub(crate) fn fetch_each(
        &self,
        (heap, from): (&Heap, &Span<'_>),
        (starts, bytes): (&[usize], usize),
        last: Range<usize>,
        to: &mut Vec<u8>,
    ) -> Result<()> {
        let mut append = |fetched: &[u8]| to.extend_from_slice(fetched);
        if starts.is_empty()
            || !(1..=MOST_PIECE_BYTES).contains(&bytes)
            || last.len() > MOST_FETCHED_BYTES / 4
        {
            let ranges = starts.iter().map(|&start| start..start + bytes).chain([last]);
            return self.fetch_ranges(heap, from, &Vec::from_iter(ranges), |_, part| append(part));
        }
        assert!(std::ptr::eq(&**heap.card()?, self.gpu));
        let base: usize = self.readable(from, last.end) as usize;
        self.readable(
            from,
            starts.iter().fold(0, |most, &start| start.max(most)).saturating_add(bytes),
        );
        let mut batches =
            starts.chunks(MOST_FETCHED_BYTES * 5 / 7 / (bytes + WORD_BYTES)).peekable();
        while let Some(batch) = batches.next() {
            let extra: usize = if batches.peek().is_none() { last.len() } else { 0 };
            let (mut orders, end): (Vec<Order>, usize) =
                (recycled(batch.len() + 1), batch.len() * bytes);
            let order = |(nth, start): (usize, &usize)| {
                Piece { from: base + start, to: nth * bytes, bytes }.order()
            };
            orders.extend(batch.iter().enumerate().map(order));
            orders.extend(
                Piece { from: base + last.start, to: end, bytes: extra }.cut().map(Piece::order),
            );
            self.fetch_orders(heap, &orders, (end + extra, bytes), &mut append)?;
            recycle(orders);
        }
        Ok(())
    }

    /// The orders read memory that is ordered for this stream, and write below `end`, each to bytes of its own. Most have at most
    /// `usual` bytes. `read` is shown all the bytes up to `end`.
    fn fetch_orders(
        &self,
        heap: &Heap,
        orders: &[Order],
        (end, usual): (usize, usize),
        mut read: impl FnMut(&[u8]),
    ) -> Result<()> {
        if orders.is_empty() {
            return Ok(());
        }
        let has_kernel: bool = orders.len() > 1 && self.try_load(&[Kernel::CopyPieces])?;
        let list: usize = end.next_multiple_of(WORD_BYTES);
        let mut mailbox = Mailbox::new(heap, list + size_of_val(orders))?;
        mailbox.put(list, bytemuck::cast_slice(orders));
        let (start, address) = (mailbox.start(), mailbox.address.filter(|_| has_kernel));
        if orders.iter().map(|&order| Piece::of(order).bytes).sum::<usize>() < end {
            // SAFETY: the bytes are the mailbox's, which is idle.
            unsafe { start.write_bytes(0, end) };
        }
        // SAFETY: the sources are as the caller says, and the list and the targets lie in the mailbox.
        let queue = || unsafe {
            match address {
                Some(address) => {
                    self.launch_orders(address + list as u64, (orders.len(), usual), address)
                }
                None => orders.iter().try_for_each(|&order| {
                    let (Piece { from, to, bytes }, stream) =
                        (Piece::of(order), self.stream().cu_stream());
                    call!(
                        self.gpu.bind()?,
                        cuMemcpyDtoHAsync_v2(start.add(to).cast(), from as u64, bytes, stream)
                    )
                }),
            }
        };
        // SAFETY: the work has ended, and these bytes were zeroed unless it wrote them all.
        mailbox.post(queue, Some(&mut || read(unsafe { std::slice::from_raw_parts(start, end) })))
    }

    /// # Safety
    /// `list` holds `count` orders, whose sources are ordered for this stream, as are their targets from `base` on.
    pub(super) unsafe fn launch_orders(
        &self,
        list: u64,
        (count, longest): (usize, usize),
        base: u64,
    ) -> Result<()> {
        let team_shift: u64 = match longest {
            0..=16 => 0,
            17..=128 => 2,
            // A warp alone would wait for the bus many times over.
            513.. if count <= FEW_PIECES => 8,
            _ => 5,
        };
        let count: u64 = count as u64;
        // SAFETY: the caller's promise.
        unsafe {
            self.launch(
                Kernel::CopyPieces,
                thread_each(count << team_shift),
                [&list, &count, &base, &team_shift],
            )
        }
    }
}

/// Rounds of copies into an arena in device memory, with all that they need already on the card,
/// in staging or in a packet. So whatever can fail for want of memory has done so before the arena is touched.
#[derive(Debug)]
pub(crate) struct Delivery<'h> {
    orders: Vec<Order>,
    /// Which orders each round has, and the length of the longest.
    rounds: Vec<(Range<usize>, usize)>,
    /// The address and the size of the arena that the orders were checked against.
    arena: (u64, usize),
    /// It holds the sources, and the orders from `list` on.
    carrier: Carrier<'h>,
    list: u64,
    has_kernel: bool,
}

#[derive(Debug)]
enum Carrier<'h> {
    Packet(Box<Packet>),
    Mailbox(Mailbox<'h>),
    Block(Block),
}

impl<'h> Delivery<'h> {
    /// Each round comes after the one before. Within one, no target may overlap any other piece.
    pub fn new(
        heap: &'h Arc<Heap>,
        arena: (u64, usize),
        rounds: &[Vec<Copies<'_>>],
    ) -> Result<Self> {
        let scope: Scope<'_> = Scope::of(heap)?;
        scope.refuse_capture("a copy from the host")?;
        let mut parts: Vec<&[u8]> = Vec::new();
        let all = || rounds.iter().flatten().filter(|copies| !copies.pieces.is_empty());
        for source in all().filter_map(|copies| copies.source.as_deref()) {
            parts.extend([source, &[0; WORD_BYTES][..source.len().wrapping_neg() % WORD_BYTES]]);
        }
        let list: usize = parts.iter().map(|part| part.len()).sum();
        let count: usize = all().map(|copies| copies.pieces.orders.len()).sum();
        let bytes: usize = list + count * size_of::<Order>();
        let longest: usize = all().map(|copies| copies.pieces.reach[2]).max().unwrap_or(0);
        let is_packed: bool = Packet::takes(count, longest, bytes);
        let has_kernel: bool =
            scope.try_load(&[if is_packed { Kernel::CopyPacket } else { Kernel::CopyPieces }])?;
        let mailbox: Option<Mailbox<'h>> = (has_kernel && !is_packed && bytes <= MOST_MAILED_BYTES)
            .then(|| Mailbox::new(heap, bytes))
            .transpose()?;
        let (address, mut carrier): (u64, Carrier<'h>) = match mailbox {
            Some(mailbox @ Mailbox { address: Some(address), .. }) => {
                (address, Carrier::Mailbox(mailbox))
            }
            _ if has_kernel && is_packed => (0, Carrier::Packet(Box::default())),
            _ => Block::new(heap, bytes).map(|block| (block.address(), Carrier::Block(block)))?,
        };

        let (orders, rounds) = orders_of(rounds, count, address, arena);
        parts.push(bytemuck::cast_slice(&orders));
        let placed = parts.iter().scan(0, |end: &mut usize, &part| {
            Some((std::mem::replace(end, *end + part.len()), part))
        });
        match &mut carrier {
            Carrier::Packet(packet) => placed.for_each(|(offset, part)| packet.put(offset, part)),
            Carrier::Mailbox(mailbox) => {
                placed.for_each(|(offset, part)| mailbox.put(offset, part))
            }
            Carrier::Block(block) => block.write_joined(0, &parts)?,
        }
        Ok(Self { orders, rounds, arena, carrier, list: address + list as u64, has_kernel })
    }

    /// `scope` is on the stream of the handle that this was made with.
    pub fn run(self, scope: &Scope<'_>, to: &Span<'_>) -> Result<()> {
        let Self { orders, rounds, arena: (base, bytes), carrier, list, has_kernel } = self;
        assert_eq!(scope.writable(to, bytes), base);
        // SAFETY: every order was checked against its source and against the arena, which is lent for
        // writing. The carrier is kept until the work has ended.
        let queue = || unsafe {
            if !has_kernel {
                return orders.iter().map(|&order| Piece::of(order)).try_for_each(
                    |Piece { from, to, bytes }| {
                        let stream = scope.stream().cu_stream();
                        call!(
                            scope.gpu.bind()?,
                            cuMemcpyDtoDAsync_v2(base + to as u64, from as u64, bytes, stream)
                        )
                    },
                );
            }
            rounds.iter().filter(|(range, _)| !range.is_empty()).try_for_each(|(range, longest)| {
                let first: u64 = list + (range.start * size_of::<Order>()) as u64;
                scope.launch_orders(first, (range.len(), *longest), base)
            })
        };
        match carrier {
            // SAFETY: as above, and the launch copies the packet.
            Carrier::Packet(packet) => unsafe {
                packet.launch(scope, (list, rounds.iter().map(|round| round.0.clone())), base)
            },
            Carrier::Mailbox(mailbox) => mailbox.post(queue, None),
            Carrier::Block(block) => scope.lend_to_copy(&block).and_then(|_lent| queue()),
        }?;
        recycle(orders);
        Ok(())
    }
}

/// For sources that lie in turn from `carrier` on.
fn orders_of(
    rounds: &[Vec<Copies<'_>>],
    count: usize,
    mut carrier: u64,
    arena: (u64, usize),
) -> (Vec<Order>, Vec<(Range<usize>, usize)>) {
    let mut orders: Vec<Order> = recycled(count);
    let mut list_round = |round: &Vec<Copies<'_>>| {
        let (first, mut longest): (usize, usize) = (orders.len(), 0);
        for Copies { source, pieces } in round.iter().filter(|copies| !copies.pieces.is_empty()) {
            let (start, len): (u64, usize) =
                source.as_ref().map_or(arena, |bytes| (carrier, bytes.len()));
            carrier += source.as_ref().map_or(0, |_| len.next_multiple_of(WORD_BYTES)) as u64;
            let [read, written, bytes]: [usize; 3] = pieces.reach;
            assert!(read <= len && written <= arena.1);
            orders.extend(pieces.orders.iter().map(|&[from, rest]| [start + from, rest]));
            longest = longest.max(bytes);
        }
        (first..orders.len(), longest)
    };
    let rounds: Vec<(Range<usize>, usize)> = rounds.iter().map(&mut list_round).collect();
    (orders, rounds)
}
