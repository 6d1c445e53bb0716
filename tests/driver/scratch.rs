//! Temporaries: growth, settling, and their order on streams.

use cunest::cudarc::driver::{CudaFunction, DevicePtr, LaunchConfig, PushKernelArg};
use cunest::{Buffer, Device, Error, Fill, GpuMemory, Host, Options, Pinned, Scratch};
use cunest_standin::{Config, JUNK, Kind, StandIn};

use crate::rig::{MIB, Rig, Stream, run};

on_each_kind!(
    growth_moves_no_buffer_and_a_reset_settles_it,
    a_reset_is_ordered_on_the_stream,
    it_moves_between_threads_and_streams,
    copies_on_another_stream_are_ordered,
    a_copy_on_another_stream_is_ordered_when_a_wait_fails,
    dropping_it_comes_after_its_launches,
    buffers_hold_the_fill,
    outgrown_blocks_do_not_use_up_the_budget,
);

/// A kernel that adds one to a buffer's first value.
struct Increment(CudaFunction);

impl Increment {
    fn new(standin: &StandIn) -> Self {
        Self(standin.kernel(&[8], |launch| {
            let address = launch.param(0);
            launch.write(address, launch.read::<u32>(address).wrapping_add(1));
        }))
    }

    fn launch<M: GpuMemory>(&self, stream: &Stream, buffer: &mut Buffer<'_, u32, M>) {
        let config = LaunchConfig::for_num_elems(1);
        // SAFETY: the kernel takes an address, and the stand-in checks each access.
        unsafe { stream.launch_builder(&self.0).arg(buffer).launch(config) }.unwrap();
    }
}

fn first<M: GpuMemory>(stream: &Stream, buffer: &Buffer<'_, u32, M>) -> u32 {
    stream.clone_dtoh(buffer).unwrap()[0]
}

fn growth_moves_no_buffer_and_a_reset_settles_it<M: GpuMemory>(rig: &Rig<M>) {
    let (stream, mut scratch) = (&rig.stream, Scratch::with_capacity(rig.memory(), 100).unwrap());
    let round = |scratch: &Scratch<M>| {
        let take = |len: u32| {
            let mut buffer = scratch.buffer::<u32>(len as usize).unwrap();
            assert!(buffer.device_ptr(stream).0.is_multiple_of(256));
            stream.memcpy_htod(&vec![len; len as usize], &mut buffer).unwrap();
            buffer
        };
        for buffer in [25, 16_384, 16_384, 100_000].map(take) {
            assert!(stream.clone_dtoh(&buffer).unwrap() == vec![buffer.len() as u32; buffer.len()]);
        }
    };
    round(&scratch);
    assert!(rig.allocations() > 2);
    scratch.reset().unwrap();
    rig.standin.reset_counts();
    round(&scratch);
    scratch.reset().unwrap();
    assert_eq!(rig.allocations(), 0);
    let live = [Kind::Device, Kind::Pinned, Kind::Managed].map(|kind| rig.standin.live(kind).count);
    assert_eq!(live.iter().sum::<usize>(), 1);
    assert_eq!(scratch.memory().stats().live_bytes, scratch.capacity_bytes());
}

fn a_reset_is_ordered_on_the_stream<M: GpuMemory>(rig: &Rig<M>) {
    let (stream, increment) = (&rig.stream, Increment::new(&rig.standin));
    let (mut scratch, mut kept) = (Scratch::new(rig.memory()), vec![]);
    for round in 1..=3 {
        let mut buffer = scratch.buffer::<u32>(1).unwrap();
        scratch.buffer::<u8>(round * 100_000).unwrap();
        (0..round).for_each(|_| increment.launch(stream, &mut buffer));
        kept.push(stream.clone_dtod(&buffer).unwrap());
        scratch.reset().unwrap();
    }
    assert_eq!(rig.standin.blocking_waits(), 0);
    assert!(kept.iter().map(|copy| stream.clone_dtoh(copy).unwrap()[0]).eq(1..=3));
}

fn it_moves_between_threads_and_streams<M: GpuMemory>(rig: &Rig<M>) {
    let (increment, mut scratch) = (Increment::new(&rig.standin), Scratch::new(rig.memory()));
    increment.launch(&rig.stream, &mut scratch.buffer(1).unwrap());
    let next = rig.new_stream();
    let on_a_fresh_thread = move || {
        scratch.set_stream(&next).unwrap();
        scratch.reset().unwrap();
        let (reused, mut grown) = (scratch.buffer(1).unwrap(), scratch.buffer(MIB).unwrap());
        increment.launch(&next, &mut grown);
        assert_eq!(rig.standin.blocking_waits(), 0);
        next.synchronize().unwrap();
        rig.standin.run_pending();
        assert_eq!([first(&next, &reused), first(&next, &grown)], [0, 1]);
    };
    std::thread::scope(|scope| scope.spawn(on_a_fresh_thread).join().unwrap());
}

fn copies_on_another_stream_are_ordered<M: GpuMemory>(rig: &Rig<M>) {
    let (increment, scratch) = (Increment::new(&rig.standin), Scratch::new(rig.memory()));
    let (other, mut buffer) = (rig.new_stream(), scratch.buffer(1).unwrap());
    other.memcpy_htod(&[41], &mut buffer).unwrap();
    increment.launch(&rig.stream, &mut buffer);
    assert_eq!(first(&other, &buffer), 42);
}

fn a_copy_on_another_stream_is_ordered_when_a_wait_fails<M: GpuMemory>(rig: &Rig<M>) {
    let (increment, scratch) = (Increment::new(&rig.standin), Scratch::new(rig.memory()));
    let (other, mut buffer) = (rig.new_stream(), scratch.buffer(1).unwrap());
    increment.launch(&rig.stream, &mut buffer);
    rig.standin.fail_nth_call_of("cuStreamSynchronize", 1);
    assert_eq!(first(&other, &buffer), 1);
    assert_eq!(rig.standin.disarm(), Some("cuStreamSynchronize"));
}

fn dropping_it_comes_after_its_launches<M: GpuMemory>(rig: &Rig<M>) {
    let (increment, other) = (Increment::new(&rig.standin), rig.new_stream());
    let mut scratch = Scratch::new(rig.memory());
    scratch.set_stream(&other).unwrap();
    increment.launch(&other, &mut scratch.buffer(1).unwrap());
    drop(scratch);
    rig.stream.synchronize().unwrap();
    rig.standin.assert_clean();
}

fn buffers_hold_the_fill<M: GpuMemory>(rig: &Rig<M>) {
    let skipped = if rig.kind() == Kind::Device { [JUNK, 7] } else { [0, 0] };
    for (fill, expected) in [(Fill::Zero, [0; 2]), (Fill::Poison, [0xFF; 2]), (Fill::Skip, skipped)]
    {
        let mut scratch = Scratch::new(rig.memory_with(Options::new().fill(fill)));
        for byte in expected {
            let mut buffer = scratch.buffer::<u8>(3).unwrap();
            assert_eq!(rig.stream.clone_dtoh(&buffer).unwrap(), [byte; 3], "{fill:?}");
            rig.stream.memcpy_htod(&[7; 3], &mut buffer).unwrap();
            scratch.reset().unwrap();
        }
    }
}

fn outgrown_blocks_do_not_use_up_the_budget<M: GpuMemory>(rig: &Rig<M>) {
    let mut scratch = Scratch::new(rig.memory_with(Options::new().budget(2 * MIB)));
    for _ in 0..3 {
        let _both = [scratch.buffer::<u8>(MIB).unwrap(), scratch.buffer::<u8>(MIB).unwrap()];
        assert!(matches!(scratch.buffer::<u8>(1), Err(Error::OverBudget { .. })));
        scratch.reset().unwrap();
    }
}

#[test]
fn a_warm_unfilled_buffer_and_a_reset_make_no_driver_call() {
    run(Config::default(), Device::with_options, |rig| {
        let memory = rig.memory_with(Options::new().fill(Fill::Skip));
        let mut scratch = Scratch::with_capacity(memory, MIB).unwrap();
        rig.standin.reset_counts();
        scratch.buffer::<f32>(1000).unwrap();
        scratch.reset().unwrap();
        assert_eq!(rig.standin.total_calls(), 0);
    });
}

#[test]
fn host_visible_buffers_are_slices_and_the_host_ends_of_copies() {
    run(Config::default(), Pinned::with_options, |rig| {
        let (stream, increment) = (&rig.stream, Increment::new(&rig.standin));
        let (pinned, host) = (Scratch::new(rig.memory()), Scratch::new(Host::new()));
        let card = Scratch::new(Device::new(stream).unwrap());
        let (mut near, mut far) = (pinned.buffer(1).unwrap(), card.buffer(1).unwrap());
        near.as_mut_slice().unwrap()[0] = 10;
        increment.launch(stream, &mut near);
        stream.memcpy_htod(&near, &mut far).unwrap();
        increment.launch(stream, &mut far);
        stream.memcpy_dtoh(&far, &mut near).unwrap();
        assert_eq!(near.as_slice().unwrap(), [12]);

        let mut plain = host.buffer(1).unwrap();
        increment.launch(stream, &mut far);
        stream.memcpy_dtoh(&far, &mut plain).unwrap();
        assert_eq!(plain.as_slice().unwrap(), [13]);
    });
}
