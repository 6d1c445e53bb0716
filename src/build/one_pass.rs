//! Writes a large row while it measures it, into pools whose places are known from the last value.
//!
//! A thread measures one part, learns where the parts before it end, and writes it while it is still in
//! the cache. This only gets ahead of the usual build, which does whatever is left: parts that are
//! too large, and all that follow one that does not fit or whose turn is long in coming.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::plan::{Plan, Run, WritesAhead, WrittenPart};
use super::workers::{TaskQueue, share_out};
use super::write::StreamingFence;
use crate::error::Result;
use crate::layout::pass::{Count, Measure, WriteCursor, Writer};
use crate::schema::Route;

/// A smaller row is still in the cache when the usual build comes to write it.
const LEAST_BYTES: usize = 16 << 20;
/// A part, what it is made from and what it is written to all fit one core's cache.
const PART_BYTES: usize = 256 << 10;
/// A larger part is left to jobs that threads can share.
pub(crate) const MOST_PART_BYTES: usize = 512 << 10;
/// Each pool costs a copy for each slot of staging.
const MOST_POOLS: usize = 16;
/// The thread before may be waiting for this one, as when an adapter calls rayon.
const LONGEST_WAIT: Duration = Duration::from_millis(1);
const SPINS_BEFORE_YIELDING: usize = 500;

/// Where parts are written.
///
/// # Safety
/// Each pointer from `claim` is writable for its range's length until `release`, and shares no byte
/// with that of a range that does not overlap its own.
pub(crate) unsafe trait Sink: Sync {
    /// Adds to `places` a pointer for each of `ranges`, which are bytes of the arena and come to at most
    /// [`MOST_PART_BYTES`]. Gives the claim's number. Calls come one at a time.
    fn claim(&self, ranges: &[Range<usize>], places: &mut Vec<*mut u8>) -> Result<usize>;

    /// # Safety
    /// Every byte of that claim has been written, and it is released once.
    unsafe fn release(&self, claim: usize) -> Result<()>;

    /// Whether long rows are to bypass the cache.
    fn is_streamed_to(&self) -> bool;
}

/// For an arena at the device address `base`, whose pools lie as in `plan`.
pub(crate) struct OnePass<'p> {
    pub plan: &'p Plan,
    pub base: u64,
    pub sink: &'p dyn Sink,
}

impl OnePass<'_> {
    /// Whether a value like that of `plan` has a row that is worth it.
    pub fn suits(plan: &Plan) -> bool {
        Route::all(plan.schema, 0).iter().any(|route| pools_from(plan, route.pool).is_some())
    }
}

/// `pool` and those below it, if it holds just one large row of the root's. All of them then start empty.
fn pools_from(plan: &Plan, pool: usize) -> Option<Vec<usize>> {
    let schema = plan.schema;
    Route::all(schema, 0).iter().find(|route| route.pool == pool && route.rows == 1)?;
    let below = schema.below(pool, None).into_iter().zip(0..).filter(|found| found.0);
    let with_side_pool =
        |(_, pool): (bool, usize)| pool..=pool + usize::from(schema.pools[pool].is_bare());
    let pools: Vec<usize> = [pool].into_iter().chain(below.flat_map(with_side_pool)).collect();
    let is_worth_it: bool = (2..=MOST_POOLS).contains(&pools.len())
        && !pools.iter().any(|&pool| schema.pools[pool].shared)
        && (LEAST_BYTES..=PART_BYTES.saturating_mul(plan.extents[pool].count))
            .contains(&bytes_in(plan, &pools));
    is_worth_it.then_some(pools)
}

fn bytes_in(plan: &Plan, pools: &[usize]) -> usize {
    pools.iter().map(|&pool| plan.extents[pool].written).sum()
}

impl WritesAhead for OnePass<'_> {
    fn write(&self, run: &Run<'_>) -> Result<Vec<WrittenPart>> {
        let Some(pools) = pools_from(self.plan, run.pool) else { return Ok(Vec::new()) };
        let bytes_each: usize = bytes_in(self.plan, &pools) / self.plan.extents[run.pool].count;
        let part_len: usize = (PART_BYTES / bytes_each.max(1)).max(1);
        let chain = Chain { pass: self, run, pools, part_len, turns: Turns::default() };
        let written: Mutex<Vec<WrittenPart>> = Mutex::default();
        share_out(run.len.div_ceil(part_len), run.len.saturating_mul(bytes_each), &|queue| {
            let mut own: Vec<WrittenPart> = chain.work(queue)?;
            written.lock().unwrap_or_else(PoisonError::into_inner).append(&mut own);
            Ok(())
        })?;
        let mut written: Vec<WrittenPart> =
            written.into_inner().unwrap_or_else(PoisonError::into_inner);
        written.sort_unstable_by_key(|part| part.range.start);
        Ok(written)
    }
}

/// The parts of one run, which are placed strictly in turn.
struct Chain<'c, 'v> {
    pass: &'c OnePass<'c>,
    run: &'c Run<'v>,
    /// The run's own comes first.
    pools: Vec<usize>,
    part_len: usize,
    turns: Turns,
}

/// It changes at every turn, so it shares no cache line with what is only read.
#[derive(Default)]
#[repr(align(128))]
struct Turns {
    due: AtomicUsize,
    has_stopped: AtomicBool,
    /// How far each of the pools is taken. Only the thread whose turn it is uses them.
    ends: [AtomicUsize; MOST_POOLS],
}

/// What a thread keeps from part to part. Each list has an item for each of the pools.
#[derive(Default)]
struct Room {
    /// Bytes of the arena.
    ranges: Vec<Range<usize>>,
    places: Vec<*mut u8>,
}

enum Turn {
    Write { claim: usize },
    Pass,
    Stop,
}

impl<'v> Chain<'_, 'v> {
    /// Gives the parts that this thread has written.
    fn work(&self, queue: &TaskQueue) -> Result<Vec<WrittenPart>> {
        let (OnePass { plan, base, sink }, run, turns) = (self.pass, self.run, &self.turns);
        let addresses = plan.extents.iter().map(|extent| base + extent.offset as u64);
        let mut writer =
            Writer::new(plan.schema, addresses, plan.guard_bytes, 0, sink.is_streamed_to());
        let mut measure: Measure<'v> = Measure::new(plan.schema, plan.guard_bytes);
        let (mut room, mut written): (Room, Vec<WrittenPart>) = Default::default();
        while let Some(part) = queue.take().filter(|_| !turns.has_stopped.load(Ordering::Relaxed)) {
            let range: Range<usize> = part * self.part_len..run.len.min((part + 1) * self.part_len);
            let counts: Option<Vec<Count>> = self.measure(range.clone(), &mut measure);
            let turn: Result<Turn> = match &counts {
                Some(counts) if turns.wait_for(part) => self.place(range.len(), counts, &mut room),
                _ => Ok(Turn::Stop),
            };
            match turn {
                Ok(Turn::Stop) | Err(_) => turns.has_stopped.store(true, Ordering::Relaxed),
                Ok(_) => turns.due.store(part + 1, Ordering::Release),
            }
            let (Turn::Write { claim }, Some(counts)) = (turn?, counts) else { continue };
            // SAFETY: the room is this claim's, which `place` gave to no other part. Without an
            // error, every byte of it has then been written.
            unsafe {
                self.write(range.clone(), &room, &mut writer)?;
                sink.release(claim)?;
            }
            written.push(WrittenPart { range, counts, starts: self.starts(&room).collect() });
        }
        Ok(written)
    }

    /// Each of the pools, and where `room` starts in it.
    fn starts(&self, room: &Room) -> impl Iterator<Item = (usize, usize)> {
        let start = |(&pool, bytes): (&usize, &Range<usize>)| {
            (pool, bytes.start - self.pass.plan.extents[pool].offset)
        };
        self.pools.iter().zip(&room.ranges).map(start)
    }

    /// `None` after any error, which the usual build then meets and reports.
    fn measure(&self, range: Range<usize>, measure: &mut Measure<'v>) -> Option<Vec<Count>> {
        let (len, first_child) =
            (range.len(), self.pass.plan.schema.pools[self.run.pool].first_child);
        measure.restart_with_no_limit(self.run.depth);
        let taken: usize = self.run.elements.measure(range, first_child, measure);
        (taken == len && !measure.is_overfull()).then(|| measure.counted().collect())
    }

    /// In the turn of a part of `len` elements, takes its room in every pool. All other threads may be
    /// waiting, so it reuses the lists of `room`.
    fn place(&self, len: usize, counts: &[Count], room: &mut Room) -> Result<Turn> {
        let plan: &Plan = self.pass.plan;
        room.ranges.clear();
        for (&pool, end) in self.pools.iter().zip(&self.turns.ends) {
            let bytes: usize = match pool == self.run.pool {
                true => len.saturating_mul(plan.schema.pools[pool].stride),
                false => {
                    counts.iter().find(|count| count.pool == pool).map_or(0, |count| count.bytes)
                }
            };
            let (extent, start) = (plan.extents[pool], end.load(Ordering::Relaxed));
            if bytes > extent.bytes - start {
                return Ok(Turn::Stop);
            }
            room.ranges.push(extent.offset + start..extent.offset + start + bytes);
            end.store(start + bytes, Ordering::Relaxed);
        }
        if room.ranges.iter().map(Range::len).sum::<usize>() > MOST_PART_BYTES {
            return Ok(Turn::Pass);
        }
        room.places.clear();
        self.pass.sink.claim(&room.ranges, &mut room.places).map(|claim| Turn::Write { claim })
    }

    /// Writes every byte of `room`, or fails.
    ///
    /// # Safety
    /// Each of its places is writable for the length of its range, by this thread alone.
    unsafe fn write(
        &self,
        range: Range<usize>,
        room: &Room,
        writer: &mut Writer<'_>,
    ) -> Result<()> {
        let (plan, _fence): (&Plan, _) = (self.pass.plan, StreamingFence);
        let cursor = |nth: usize| {
            let first_child: usize = plan.schema.pools[self.pools[nth]].first_child;
            // SAFETY: the caller's promise. `finish` takes the writer's cursors back.
            unsafe { WriteCursor::new(room.places[nth], room.ranges[nth].len(), first_child) }
        };
        for (nth, (pool, start)) in self.starts(room).enumerate().skip(1) {
            writer.open(pool, start, room.ranges[nth].len(), Some(cursor(nth)));
        }
        writer.begin(self.run.depth, None);
        self.run.elements.write(range, cursor(0), writer);
        writer.finish(self.pools[1..].iter().copied())
    }
}

impl Turns {
    /// False if the turn of `part` will not come, or not soon.
    fn wait_for(&self, part: usize) -> bool {
        let is_due = || self.due.load(Ordering::Acquire) == part;
        for _ in (0..SPINS_BEFORE_YIELDING).take_while(|_| !is_due()) {
            std::hint::spin_loop();
        }
        let mut start: Option<Instant> = None;
        while !is_due() {
            let waited: Duration = start.get_or_insert_with(Instant::now).elapsed();
            if waited > LONGEST_WAIT || self.has_stopped.load(Ordering::Relaxed) {
                return false;
            }
            std::thread::yield_now();
        }
        true
    }
}
