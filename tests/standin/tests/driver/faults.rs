use cudarc::driver::sys::CUresult::*;

use super::*;

#[test]
fn the_nth_call_fails_once() {
    let (standin, stream, _) = two_streams(Config::default());
    standin.reset_counts();
    standin.fail_nth_call(2);
    let address = alloc(1).unwrap();
    assert_eq!(standin.failed_call(), None);
    assert_eq!(code(fill(&stream, address, 0, 1)), CUDA_ERROR_UNKNOWN);
    assert_eq!((standin.failed_call(), standin.pending()), (Some("cuMemsetD8Async"), 0));

    standin.fail_nth_call_of("cuMemAlloc", 1);
    fill(&stream, address, 0, 1).unwrap();
    assert_eq!(code(alloc(1)), CUDA_ERROR_OUT_OF_MEMORY);
    assert_eq!((standin.calls("cuMemAlloc"), standin.total_calls()), (2, 4));
    standin.fail_nth_call(1);
    assert_eq!(standin.disarm(), None);
    alloc(1).unwrap();
}

#[test]
fn misuse_is_recorded() {
    let (standin, stream, _) = two_streams(Config::default());
    let kernel = increment_kernel(&standin);
    alloc(0).unwrap_err();
    assert_violation(&standin, "0 bytes");
    let address = alloc(4).unwrap();
    fill(&stream, address + 1, 0, 4).unwrap_err();
    assert_violation(&standin, "out of bounds");
    launch(&stream, &kernel, address + 4);
    assert_violation(&standin, "out of bounds");
    launch(
        &stream,
        &standin.kernel(&[8], |launch| launch.write(launch.param(0), 0u16)),
        address + 1,
    );
    assert_violation(&standin, "misaligned");
    // SAFETY: the kernel takes one address.
    unsafe { stream.launch_builder(&kernel).arg(&address).launch(LaunchConfig::for_num_elems(0)) }
        .unwrap_err();
    assert_violation(&standin, "0 blocks");

    let (host, _) = pinned(4);
    // SAFETY: the stand-in drops a copy whose memory has gone.
    unsafe {
        sys::cuMemcpyDtoHAsync_v2(host, address, 4, stream.cu_stream()).result().unwrap();
        result::free_host(host).unwrap();
    }
    assert_violation(&standin, "freed while pending work");
    free(address).unwrap();
    free(address).unwrap_err();
    assert_violation(&standin, "double free");

    let event = stream.record_event(None).unwrap().cu_event();
    // SAFETY: the stand-in checks the handle.
    unsafe { result::event::synchronize(event) }.unwrap_err();
    assert_violation(&standin, "destroyed");
    standin.assert_clean();
}

#[test]
fn a_kernel_that_panics_or_calls_the_driver_does_not_hang() {
    let (standin, stream, _) = two_streams(Config::default());
    launch(&stream, &standin.kernel(&[8], |_| panic!("{:?}", code(alloc(1)))), 0);
    assert_violation(&standin, "panicked: CUDA_ERROR_NOT_PERMITTED");
}

#[test]
fn each_thread_binds_the_context_for_itself() {
    let standin = standin(Config::default());
    std::thread::scope(|scope| {
        for byte in 0..8 {
            let context = standin.context();
            scope.spawn(move || {
                assert_eq!(code(alloc(1)), CUDA_ERROR_INVALID_CONTEXT);
                let stream = context.new_stream().unwrap();
                for _ in 0..50 {
                    let address = alloc_on(&stream, 16);
                    fill(&stream, address, byte, 16).unwrap();
                    assert_eq!(download(&stream, address), [byte; 16]);
                    free_on(&stream, address);
                }
            });
        }
    });
    assert_eq!(standin.calls("cuMemAllocAsync"), 400);
    standin.assert_clean();
}

#[test]
#[should_panic(expected = "1 live Device allocations")]
fn a_leak_is_not_clean() {
    let standin = standin(Config::default());
    alloc(1).unwrap();
    standin.assert_clean();
}

#[test]
#[should_panic(expected = "no entry point named cuMemAlloc_v2")]
fn an_unknown_name_does_not_count_as_zero() {
    standin(Config::default()).calls("cuMemAlloc_v2");
}
