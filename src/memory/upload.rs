//! Packs a value into device memory, while the copy engine drains what is already packed.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::block::Block;
use super::driver::{Bound, Gpu};
use super::fence::Fence;
use super::heap::{Heap, Kind};
use super::lock::lock;
use super::order::Access;
use super::scatter::Scatter;
use super::slot::Slot;
use super::staging::Staging;
use super::waves::{FEW_COPIES, Wave, Waves, open_waves, slots_for, wave_bytes};
use crate::build::{Schedule, TaskQueue, TaskWriter, share_out, write_in_place};
use crate::error::Result;

/// Up to this size, pinning costs more than one upload gains from it.
const FIRST_UNPINNED_BYTES: usize = 8 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(50);

impl Block {
    /// A build that would queue copies must pass this first.
    pub fn refuse_build_in_capture(&self) -> Result<()> {
        match (&self.heap.gpu, self.heap.kind) {
            (Some(gpu), Kind::Device) => gpu.bind()?.refuse_capture(&gpu.stream, "a build"),
            _ => Ok(()),
        }
    }

    /// Writes the arena `shift` bytes into the block, and copies its first bytes into `root`.
    /// It returns when the value is no longer needed, which may be before the copies have run.
    pub fn pack(
        &mut self,
        schedule: &Schedule<'_, '_>,
        shift: usize,
        root: &mut [u8],
        scatter: &dyn Scatter,
    ) -> Result<()> {
        self.reclaim();
        let size: usize = schedule.planned.plan.size_bytes();
        assert!(
            shift + size <= self.len()
                && root.len() <= schedule.spans(0).next().map_or(0, |own| own.bytes)
        );
        let (base, fill) = (self.address() + shift as u64, self.heap.fill_byte());
        let Some(host) = self.host() else { return self.upload(schedule, base, root, scatter) };
        let _use = self.host_use()?;
        // SAFETY: the arena fits, the GPU is done with the block, and it is borrowed exclusively.
        unsafe {
            write_in_place(schedule, host.add(shift), base, fill.unwrap_or(0))?;
            host.add(shift).copy_to_nonoverlapping(root.as_mut_ptr(), root.len());
        }
        Ok(())
    }

    fn upload(
        &self,
        schedule: &Schedule<'_, '_>,
        base: u64,
        root: &mut [u8],
        scatter: &dyn Scatter,
    ) -> Result<()> {
        let (gpu, staging) = (self.heap.card()?, self.heap.staging()?);
        let total: usize = schedule.written_bytes();
        let is_warm: bool = staging.note_use();
        let pageable: bool = !is_warm && total <= FIRST_UNPINNED_BYTES;
        let all: Waves = Waves::of(schedule, wave_bytes(total));
        let (is_scattered, Waves { waves, blanks }) = (is_warm && all.have_many_copies(), all);
        let slot_bytes: usize =
            waves.iter().map(|wave| wave.bytes).max().unwrap_or(0).min(wave_bytes(total));

        let scatter: Option<&dyn Scatter> =
            (is_scattered && scatter.load(&self.heap)).then_some(scatter);
        if !pageable {
            staging.prepare(slot_bytes, slots_for(waves.len(), slot_bytes))?;
        }
        let gpu_use = self.begin(&gpu.stream, Access::Write)?;
        for blank in blanks {
            if let Some(byte) = if blank.any_bytes { self.heap.fill_byte() } else { Some(0) } {
                // SAFETY: a blank lies in the arena, and `gpu_use` has ordered the stream.
                unsafe {
                    gpu.bind()?.fill(
                        base + blank.range.start as u64,
                        byte,
                        blank.range.len(),
                        &gpu.stream,
                    )
                }?;
            }
        }
        let waves: Vec<StagedWave> = waves.into_iter().map(StagedWave::new).collect();
        let progress: Mutex<Progress<'_>> = Mutex::new(Progress {
            opened: 0,
            opening: false,
            sent: 0,
            stopped: false,
            root,
            last: None,
        });
        let upload = Upload {
            schedule,
            base,
            fill: self.heap.fill_byte().unwrap_or(0),
            heap: &self.heap,
            gpu,
            staging,
            scatter,
            pageable,
            slot_bytes,
            waves,
            progress,
            changed: Condvar::new(),
        };
        upload.slot_of(0)?;
        // Threads gain less on fresh pageable memory, where they queue for page faults.
        let worth: usize = if pageable { total / 5 * 3 } else { total };
        share_out(schedule.len(), worth, &|queue| upload.work(queue))?;
        if let Some(fence) = lock(&upload.progress).last.take().filter(|_| upload.waves.len() == 1)
        {
            gpu_use.end_at(fence);
        }
        Ok(())
    }
}

/// A wave, with the slot that it is packed into.
struct StagedWave {
    wave: Wave,
    /// Null until the wave has a slot.
    start: AtomicPtr<u8>,
    slot: Mutex<Option<Slot>>,
    tasks_left: AtomicUsize,
}

impl StagedWave {
    fn new(wave: Wave) -> Self {
        Self {
            tasks_left: AtomicUsize::new(wave.tasks.len()),
            wave,
            start: AtomicPtr::default(),
            slot: Mutex::new(None),
        }
    }
}

struct Progress<'r> {
    /// Waves get their slots in order, one at a time.
    opened: usize,
    opening: bool,
    sent: usize,
    /// A thread failed or panicked, so some wave will never be sent.
    stopped: bool,
    root: &'r mut [u8],
    last: Option<Fence>,
}

struct Upload<'u, 'v> {
    schedule: &'u Schedule<'u, 'v>,
    base: u64,
    fill: u8,
    heap: &'u Heap,
    gpu: &'u Arc<Gpu>,
    staging: &'u Staging,
    scatter: Option<&'u dyn Scatter>,
    pageable: bool,
    slot_bytes: usize,
    waves: Vec<StagedWave>,
    progress: Mutex<Progress<'u>>,
    changed: Condvar,
}

/// Releases the threads that wait, if this one leaves by an error or a panic.
struct StopOnDrop<'a, 'u, 'v>(&'a Upload<'u, 'v>);

impl Drop for StopOnDrop<'_, '_, '_> {
    fn drop(&mut self) {
        lock(&self.0.progress).stopped = true;
        self.0.changed.notify_all();
    }
}

impl Upload<'_, '_> {
    fn work(&self, queue: &TaskQueue) -> Result<()> {
        // The ring is small enough to stay in the cache, from where the card reads it fastest.
        let mut writer = TaskWriter::new(self.schedule, self.base, self.fill, false);
        let (stop, mut index) = (StopOnDrop(self), 0);
        while let Some(task) = queue.take() {
            while self.waves[index].wave.tasks.end <= task {
                index += 1;
            }
            let staged: &StagedWave = &self.waves[index];
            // The thread that stopped the upload reports why.
            let Some(start) = self.slot_of(index)? else { return Ok(()) };
            // Opening a wave ahead spares the others from going to sleep at its start.
            if task == staged.wave.tasks.start && index + 1 < self.waves.len() {
                self.slot_of(index + 1)?;
            }
            // SAFETY: the wave's copies cover its tasks' spans, which do not overlap, and fit its slot.
            unsafe {
                writer.run(task, |span| {
                    start.add(staged.wave.slot_offset(self.schedule.offset_of(span)))
                })
            }?;
            if staged.tasks_left.fetch_sub(1, Ordering::AcqRel) == 1 {
                self.send(staged)?;
            }
        }
        std::mem::forget(stop);
        Ok(())
    }

    /// Waits for wave `index` to have a slot, or gets it one. Tasks are taken in order, so every
    /// earlier wave is in the hands of running threads.
    fn slot_of(&self, index: usize) -> Result<Option<*mut u8>> {
        loop {
            let start: *mut u8 = self.waves[index].start.load(Ordering::Acquire);
            if !start.is_null() {
                return Ok(Some(start));
            }
            let must_wait = |now: &mut Progress<'_>| {
                !now.stopped
                    && now.opened <= index
                    && (now.opening || now.opened >= now.sent + open_waves(self.slot_bytes))
            };
            // An adapter that calls rayon can be left waiting for work that lies under this call on
            // its stack. Then its wave is never sent, so the limit on open waves has to give.
            let (mut progress, _) = self
                .changed
                .wait_timeout_while(lock(&self.progress), LONGEST_WAIT, must_wait)
                .unwrap_or_else(PoisonError::into_inner);
            if progress.stopped {
                return Ok(None);
            }
            if progress.opened <= index && !progress.opening {
                let next: usize = progress.opened;
                progress.opening = true;
                drop(progress);
                self.open(&self.waves[next])?;
                let mut progress = lock(&self.progress);
                (progress.opened, progress.opening) = (next + 1, false);
                self.notify_others();
            }
        }
    }

    fn open(&self, staged: &StagedWave) -> Result<()> {
        let slot: Slot = match self.pageable {
            true => Slot::pageable(self.gpu, staged.wave.bytes)?,
            false => self.staging.take(staged.wave.bytes.max(self.slot_bytes))?,
        };
        let start: *mut u8 = slot.start();
        for gap in &staged.wave.gaps {
            // SAFETY: the wave's copies cover its gaps, and fit its slot.
            unsafe { start.add(staged.wave.slot_offset(gap.start)).write_bytes(0, gap.len()) };
        }
        *lock(&staged.slot) = Some(slot);
        staged.start.store(start, Ordering::Release);
        Ok(())
    }

    fn send(&self, staged: &StagedWave) -> Result<()> {
        let Some(mut slot) = lock(&staged.slot).take() else { return Ok(()) };
        let (bound, start) = (self.gpu.bind()?, slot.start());
        let list: Option<(u64, usize)> = self.put_orders(&staged.wave, &mut slot, &bound)?;
        // SAFETY: the slot holds every byte of the wave and any orders, and outlives the transfer.
        // `Block::upload` has ordered the stream.
        let fence: Fence = unsafe {
            match self.scatter.zip(list) {
                Some((scatter, (list, count))) => {
                    slot.transfer(&bound, || scatter.launch(self.heap, list, count, self.base))
                }
                None => slot.send(&bound, &staged.wave.copies, self.base),
            }
        }?;
        drop(bound);
        let mut progress = lock(&self.progress);
        if staged.wave.tasks.start == 0 {
            // SAFETY: the first task writes the root, which starts the first slot.
            unsafe {
                start.copy_to_nonoverlapping(progress.root.as_mut_ptr(), progress.root.len())
            };
        }
        progress.last = Some(fence);
        drop(progress);
        self.staging.give_back(slot);
        lock(&self.progress).sent += 1;
        self.notify_others();
        Ok(())
    }

    /// If a kernel is to send `wave`, puts its orders after it, and gives their address and count.
    fn put_orders(
        &self,
        wave: &Wave,
        slot: &mut Slot,
        bound: &Bound<'_>,
    ) -> Result<Option<(u64, usize)>> {
        let Some(scatter) = self.scatter.filter(|_| wave.copies.len() > FEW_COPIES) else {
            return Ok(None);
        };
        let Some(address) = slot.address(bound)? else { return Ok(None) };
        let orders: Vec<[u64; 2]> = scatter.list(&wave.copies, address);
        let offset: usize = wave.bytes.next_multiple_of(size_of::<[u64; 2]>());
        Ok((offset + size_of_val(&orders[..]) <= slot.bytes).then(|| {
            slot.put(offset, bytemuck::cast_slice(&orders));
            (address + offset as u64, orders.len())
        }))
    }

    /// A notification is a system call, which a small upload would feel.
    fn notify_others(&self) {
        if self.schedule.len() > 1 {
            self.changed.notify_all();
        }
    }
}
