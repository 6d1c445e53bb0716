//! The table of waits in docs/memory.md. A call has not waited if a slow kernel outlasts it.

use cunest::cudarc::driver::CudaEvent;
use cunest::{Arena, Device, GpuMemory, Memory, Pinned, Plan, Scratch};
use cunest_test_support::kernels::basic::Rows;

use crate::rig::{Rig, Stream, filled};

/// A slow kernel.
struct Stall(CudaEvent);

impl Stall {
    fn on<M: GpuMemory>(rig: &Rig<M>, stream: &Stream) -> Self {
        (0..2).for_each(|_| rig.stall(stream));
        Self(stream.record_event(None).unwrap())
    }

    /// One that a launch which writes `arena` comes after.
    fn before_a_launch<M: GpuMemory>(
        rig: &Rig<M>,
        on: &Stream,
        arena: &mut Arena<Rows, M>,
    ) -> Self {
        let stall = Self::on(rig, on);
        launch!(rig, on, "add", &arena.on_mut(on).unwrap(), &1);
        stall
    }

    #[track_caller]
    fn outlasts<T>(&self, call: impl FnOnce() -> T) -> T {
        let result = call();
        assert!(!self.0.try_is_complete().unwrap(), "the call waited");
        result
    }

    #[track_caller]
    fn holds_up<T>(&self, call: impl FnOnce() -> T) -> T {
        assert!(!self.0.try_is_complete().unwrap(), "the kernel ended too soon to tell");
        let result = call();
        assert!(self.0.try_is_complete().unwrap(), "the call did not wait");
        result
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        let _ = self.0.synchronize();
    }
}

/// An arena of zeros, whose handle has its staging and whose kernel is loaded.
fn warm<M: GpuMemory>(rig: &Rig<M>) -> Arena<Rows, M> {
    let mut arena = Arena::build(rig.memory(), &filled(100, 0)).unwrap();
    arena.rebuild(&filled(100, 0)).unwrap();
    launch!(rig, rig.stream, "add", &arena.on_mut(&rig.stream).unwrap(), &0);
    arena.check().unwrap();
    arena
}

#[test]
fn on_device_nothing_waits_for_an_unrelated_kernel() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let (mut arena, doomed, other) = (warm(&rig), warm(&rig), rig.new_stream());
    let stall = Stall::on(&rig, &other);
    let memory = stall.outlasts(|| rig.memory());
    stall.outlasts(|| memory.footprint(&Plan::of(&filled(1, 1)).unwrap()).unwrap());
    let fresh = stall.outlasts(|| Arena::build(memory, &filled(100, 1)).unwrap());
    assert_eq!(stall.outlasts(|| fresh.to_host().unwrap()), filled(100, 1));
    stall.outlasts(|| arena.rebuild(&filled(500, 2)).unwrap());
    stall.outlasts(|| drop(arena.on_mut(&rig.stream).unwrap()));
    stall.outlasts(|| arena.check().unwrap());
    assert!(doomed.memory().stats().staging_bytes > 0);
    stall.outlasts(|| drop((fresh, doomed)));
}

#[test]
fn on_device_a_batch_of_any_size_uploads_while_the_other_arenas_kernel_runs() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    // It is more than all the staging that there is.
    let (batch, kernels) = (vec![vec![5; 1 << 20]; 20], rig.new_stream());
    let mut busy = warm(&rig);
    let mut next = Arena::build(busy.memory().clone(), &batch).unwrap();
    next.rebuild(&batch).unwrap();
    let stall = Stall::before_a_launch(&rig, &kernels, &mut busy);
    stall.outlasts(|| next.rebuild(&batch).unwrap());
    assert!(next.to_host().unwrap() == batch);
}

#[test]
fn on_device_only_reads_and_trims_wait_for_the_arenas_own_work() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let (mut arena, other) = (warm(&rig), rig.new_stream());
    let (memory, mut scratch) = (arena.memory().clone(), Scratch::new(rig.memory()));
    let stall = Stall::before_a_launch(&rig, &other, &mut arena);
    stall.outlasts(|| drop(arena.on(&rig.stream).unwrap()));
    stall.outlasts(|| drop(arena.ptr_on(&rig.stream).unwrap()));
    stall.outlasts(|| arena.rebuild(&filled(100, 2)).unwrap());
    stall.outlasts(|| drop(Arena::build(memory.clone(), &filled(100, 3)).unwrap()));
    stall.outlasts(|| scratch.buffer::<u8>(100).and(scratch.buffer::<u8>(1 << 20)).unwrap());
    stall.outlasts(|| scratch.reset().and_then(|()| scratch.set_stream(&other)).unwrap());
    stall.outlasts(|| drop(scratch));
    assert_eq!(stall.holds_up(|| arena.to_host().unwrap()), filled(100, 2));

    let stall = Stall::before_a_launch(&rig, &other, &mut arena);
    stall.outlasts(|| drop(arena.ptr_on_mut(&other).unwrap()));
    stall.holds_up(|| drop(arena.on(&rig.stream).unwrap()));

    let stall = Stall::before_a_launch(&rig, &other, &mut arena);
    stall.outlasts(|| drop(arena));
    stall.holds_up(|| memory.trim().unwrap());
}

#[test]
fn a_device_build_waits_when_its_staging_is_used_up() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let mut arena = warm(&rig);
    let (stall, rows) = (Stall::on(&rig, &rig.stream), filled(100, 1));
    (0..2).for_each(|_| stall.outlasts(|| arena.rebuild(&rows).unwrap()));
    stall.holds_up(|| arena.rebuild(&rows).unwrap());
}

#[test]
fn the_last_handle_waits_for_no_kernel_if_it_has_no_pinned_staging() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let (mut arena, other) = (warm(&rig), rig.new_stream());
    arena.memory().trim().unwrap();
    let stall = Stall::before_a_launch(&rig, &other, &mut arena);
    stall.outlasts(|| drop(arena));
}

#[test]
fn on_pinned_the_host_waits_only_for_the_arenas_launches() {
    let Some(rig) = Rig::new(Pinned::with_options) else { return };
    let mut arena = warm(&rig);
    let stall = Stall::on(&rig, &rig.stream);
    stall.outlasts(|| arena.rebuild(&filled(100, 1)).unwrap());
    stall.outlasts(|| drop(arena.view_mut().unwrap()));
    stall.outlasts(|| arena.memory().trim().unwrap());
    assert_eq!(stall.outlasts(|| arena.to_host().unwrap()), filled(100, 1));

    launch!(rig, rig.stream, "add", &arena.on_mut(&rig.stream).unwrap(), &1);
    stall.outlasts(|| drop(arena.ptr_on(&rig.stream).unwrap()));
    stall.holds_up(|| drop(arena.view().unwrap()));
    let stall = Stall::before_a_launch(&rig, &rig.stream, &mut arena);
    stall.holds_up(|| arena.rebuild(&filled(100, 5)).unwrap());
    let stall = Stall::before_a_launch(&rig, &rig.stream, &mut arena);
    stall.holds_up(|| drop(arena));
}
