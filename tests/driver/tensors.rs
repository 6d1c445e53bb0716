//! The order and the lifetime of exported and imported tensors.

use std::sync::Arc;

use cunest::cudarc::driver::DevicePtr;
use cunest::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cunest::dlpack::Imported;
use cunest::dlpack::dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice};
use cunest::dlpack::dlpark::metadata::Dynamic;
use cunest::dlpack::dlpark::versioned::Dlpack;
use cunest::{Arena, Device, ErrorKind, GpuMemory, Host, Memory, Pinned, path};
use cunest_standin::{Config, Kind, StandIn};
use cunest_test_support::rig::capture_by_hand;

use crate::rig::{self, Rig, small};

on_each_kind!(a_consumer_comes_after_the_launches_and_before_the_free, no_failure_leaks);

fn a_consumer_comes_after_the_launches_and_before_the_free<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, consumer) = (rig.build(&small(1)), rig.new_stream());
    rig.add(&rig.new_stream(), &mut arena, 2);
    let shared = arena.into_shared();
    let tensor = shared.values(path!([])).unwrap().export_on(&consumer);
    if rig.kind() == Kind::Managed && !rig.config.concurrent_managed_access {
        return assert_eq!(tensor.map(drop::<Dlpack>).unwrap_err().kind(), ErrorKind::Unsupported);
    }
    let offsets: Dlpack = shared.offsets::<u64>(path!([])).unwrap().export_on(&consumer).unwrap();
    drop(shared);
    let offsets = Imported::<u64>::new(offsets, &consumer).unwrap();
    let values = Imported::<i32>::new(tensor.unwrap(), &consumer).unwrap();
    let copies = (consumer.clone_dtod(&offsets).unwrap(), consumer.clone_dtod(&values).unwrap());
    drop((offsets, values));
    drop(rig.build(&small(9)));
    assert_eq!(consumer.clone_dtoh(&copies.0).unwrap(), [0, 3, 3, 10]);
    assert_eq!(consumer.clone_dtoh(&copies.1).unwrap(), [3; 10]);
}

fn no_failure_leaks<M: GpuMemory>(rig: &Rig<M>) {
    let consumer = rig.new_stream();
    for nth in 1.. {
        let shared = rig.build(&small(1)).into_shared();
        rig.standin.fail_nth_call(nth);
        let outcome = shared.offsets::<i32>(path!([])).and_then(|it| it.export_on(&consumer));
        match rig.standin.disarm() {
            Some(_) => drop::<cunest::Result<Dlpack>>(outcome),
            None => return assert!(nth > 1),
        }
    }
}

#[test]
fn an_export_orders_the_consumer_without_a_wait() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let (shared, consumer) = (rig.build(&small(4)).into_shared(), rig.new_stream());
        rig.standin.reset_counts();
        let tensor: Dlpack = shared.values(path!([])).unwrap().export_on(&consumer).unwrap();
        assert!(rig.standin.blocking_waits() == 0 && rig.standin.pending() > 0);
        assert_eq!(
            consumer.clone_dtoh(&Imported::<i32>::new(tensor, &consumer).unwrap()).unwrap(),
            [4; 10]
        );
    });
}

#[test]
fn a_consumers_queued_writes_are_seen_once_the_arena_is_back() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let (shared, consumer) = (rig.build(&small(4)).into_shared(), rig.new_stream());
        let tensor: Dlpack = shared.values(path!([])).unwrap().export_on(&consumer).unwrap();
        let address = tensor.validate().unwrap().data_ptr() as u64;
        // SAFETY: the tensor has ten `i32`s there.
        unsafe {
            cunest::cudarc::driver::result::memset_d8_async(address, 0, 40, consumer.cu_stream())
        }
        .unwrap();
        drop(tensor);
        assert_eq!(shared.try_into_arena().unwrap().to_host().unwrap(), small(0));
    });
}

#[test]
fn the_host_gets_pinned_memory_after_its_launches() {
    rig::run(Config::default(), Pinned::with_options, |rig| {
        let mut arena = rig.build(&small(1));
        rig.add(&rig.stream, &mut arena, 2);
        let tensor: Dlpack =
            arena.into_shared().values(path!([])).unwrap().export_to_host().unwrap();
        // SAFETY: nothing writes to it any more.
        assert_eq!(unsafe { tensor.validate().unwrap().cpu_slice::<i32>() }.unwrap(), [3; 10]);
    });
}

#[test]
fn a_tensor_goes_only_where_its_memory_can_be_reached() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let kind = |outcome: cunest::Result<Dlpack>| outcome.map(drop).unwrap_err().kind();
        let tensor = rig.build(&small(1)).into_shared().values(path!([])).unwrap();
        let other = StandIn::new(Config::default()).unwrap();
        assert_eq!(
            kind(tensor.export_on(&other.context().default_stream())),
            ErrorKind::WrongContext
        );
        assert_eq!(kind(tensor.export_to_host()), ErrorKind::Unsupported);
        rig.standin.claim_capture(true);
        assert_eq!(kind(tensor.export_on(&rig.stream)), ErrorKind::Capture);
        rig.standin.claim_capture(false);
        let on_host = Arena::build(Host::new(), &small(1)).unwrap().into_shared();
        assert_eq!(
            kind(on_host.values(path!([])).unwrap().export_on(&rig.stream)),
            ErrorKind::Unsupported
        );
    });
}

#[test]
fn a_tensor_that_is_dropped_in_its_streams_capture_is_given_back_later() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let memory = rig.memory();
        let import = || {
            let shared = Arena::build(memory.clone(), &small(1)).unwrap().into_shared();
            let tensor: Dlpack = shared.values(path!([])).unwrap().export_on(&rig.stream).unwrap();
            Imported::<i32>::new(tensor, &rig.stream).unwrap()
        };
        let imported = import();
        capture_by_hand(&rig.stream, || drop(imported));
        assert!(memory.stats().live_bytes > 0);
        drop(import());
        assert_eq!(memory.stats().live_bytes, 0);
    });
}

#[test]
fn a_free_that_another_librarys_capture_refuses_is_made_later() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let (shared, foreign) = (rig.build(&small(1)).into_shared(), rig.new_stream());
        let tensor: Dlpack = shared.values(path!([])).unwrap().export_on(&foreign).unwrap();
        let memory = shared.memory().clone();
        foreign.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        drop((shared, tensor));
        assert!(foreign.end_capture(CUgraphInstantiate_flags(0)).is_err());
        rig.standin.take_violations();
        assert!(memory.stats().live_bytes > 0);
        memory.trim().unwrap();
        assert_eq!(memory.stats().live_bytes, 0);
    });
}

#[test]
fn a_wrong_tensor_is_refused_and_given_back() {
    rig::run(Config::default(), Device::with_options, |rig| {
        let buffer = Arc::new(rig.stream.alloc_zeros::<f32>(12).unwrap());
        let card = DLDevice::cuda(rig.stream.context().ordinal() as i32);
        let tensor = |shape: &[i64], strides: &[i64], device, shift: u64| -> Dlpack {
            let mut tensor =
                Dynamic::new(shape, strides).initialize_as(Box::new(buffer.clone())).unwrap();
            tensor.set_data(buffer.device_ptr(&rig.stream).0 as *mut _).set_byte_offset(shift);
            tensor.set_device(device).set_dtype(DLDataType::scalar(DLDataTypeCode::FLOAT, 32));
            // SAFETY: nothing reads through it.
            unsafe { tensor.finish() }
        };
        let floats = |tensor| Imported::<f32>::new(tensor, &rig.stream).unwrap_err();
        let points = |tensor| Imported::<[f32; 3]>::new(tensor, &rig.stream);
        let plain = || tensor(&[12], &[1], card, 0);
        for (error, kind, text) in [
            (
                Imported::<i32>::new(plain(), &rig.stream).unwrap_err(),
                ErrorKind::Mismatch,
                "holds float32, but `i32` needs int32",
            ),
            (
                Imported::<bool>::new(plain(), &rig.stream).unwrap_err(),
                ErrorKind::Unsupported,
                "only numbers",
            ),
            (points(plain()).unwrap_err(), ErrorKind::Mismatch, "needs [n, 3]"),
            (
                points(tensor(&[4, 3], &[1, 4], card, 0)).unwrap_err(),
                ErrorKind::NotFlat,
                "strides are [1, 4]",
            ),
            (floats(tensor(&[], &[], card, 0)), ErrorKind::Mismatch, "shape is []"),
            (floats(tensor(&[6], &[2], card, 0)), ErrorKind::NotFlat, "strides are [2]"),
            (floats(tensor(&[6], &[0], card, 0)), ErrorKind::NotFlat, "strides are [0]"),
            (floats(tensor(&[6], &[1], card, 2)), ErrorKind::NotFlat, "aligned to 4"),
            (
                floats(tensor(&[6], &[1], DLDevice::CPU, 0)),
                ErrorKind::WrongContext,
                "host's memory",
            ),
            (
                floats(tensor(&[6], &[1], DLDevice::cuda(card.device_id + 1), 0)),
                ErrorKind::WrongContext,
                "move the tensor",
            ),
        ] {
            assert!(error.kind() == kind && error.to_string().contains(text), "{error}");
        }
        assert_eq!(points(tensor(&[3, 3], &[3, 1], card, 12)).unwrap().len(), 3);
        assert_eq!(Arc::strong_count(&buffer), 1);
    });
}
