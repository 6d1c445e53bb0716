use cudarc::driver::sys::CUmemAttach_flags::{self, *};
use cudarc::driver::sys::CUresult::*;

use super::*;

fn exclusive() -> Config {
    Config { concurrent_managed_access: false, ..Config::default() }
}

/// Takes the stand-in as proof that no real driver is loaded.
fn managed(_standin: &StandIn, flags: CUmemAttach_flags) -> Result<u64, DriverError> {
    // SAFETY: the memory is reached only through the stand-in.
    unsafe { result::malloc_managed(8, flags) }
}

fn attach(stream: &CudaStream, address: u64, flags: CUmemAttach_flags) -> Result<(), DriverError> {
    // SAFETY: the stand-in checks the address.
    unsafe { result::stream::attach_mem_async(stream.cu_stream(), address, 0, flags) }
}

#[test]
fn any_pending_kernel_shuts_the_host_out_of_global_memory() {
    for (config, concurrent) in [(exclusive(), false), (Config::default(), true)] {
        let (standin, stream, _) = two_streams(config);
        let global = managed(&standin, CU_MEM_ATTACH_GLOBAL).unwrap();
        let host = managed(&standin, CU_MEM_ATTACH_HOST).unwrap();
        launch(&stream, &increment_kernel(&standin), alloc(1).unwrap());
        assert_eq!((readable(global), standin.host_may_touch(global)), (concurrent, concurrent));
        assert!(readable(host));
        stream.synchronize().unwrap();
        assert!(readable(global));
    }
}

#[test]
fn attaching_is_stream_ordered() {
    let (standin, first, second) = two_streams(exclusive());
    let kernel = increment_kernel(&standin);
    let address = managed(&standin, CU_MEM_ATTACH_HOST).unwrap();
    launch(&first, &kernel, address);
    assert_violation(&standin, "attached to the host");

    attach(&first, address, CU_MEM_ATTACH_SINGLE).unwrap();
    launch(&first, &kernel, address);
    assert!(!readable(address));
    first.synchronize().unwrap();
    launch(&second, &kernel, address);
    assert!(readable(address));
    assert_violation(&standin, "attached to another stream");
    assert_eq!(download(&first, address), [cunest_standin::JUNK.wrapping_add(1)]);

    drop(first);
    standin.run_pending();
    launch(&second, &kernel, address);
    assert_violation(&standin, "attached to the host");
    let null = standin.context().default_stream();
    assert_eq!(code(attach(&null, address, CU_MEM_ATTACH_SINGLE)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn what_a_device_lacks_is_refused() {
    let old = Config { driver_version: 12010, ..Config::default() };
    for (config, expected) in [
        (Config::default(), CUDA_SUCCESS),
        (exclusive(), CUDA_ERROR_INVALID_DEVICE),
        (old, CUDA_ERROR_NOT_SUPPORTED),
    ] {
        let (standin, stream, _) = two_streams(config);
        let address = managed(&standin, CU_MEM_ATTACH_HOST).unwrap();
        // SAFETY: a location is two integers in every version, and the stand-in checks the range.
        let outcome = unsafe {
            let location = std::mem::transmute::<[i32; 2], sys::CUmemLocation>([
                1,
                standin.context().cu_device(),
            ]);
            sys::cuMemPrefetchAsync_v2(address, 8, location, 0, stream.cu_stream())
        };
        assert_eq!(outcome, expected);
    }
    let standin = standin(Config { managed_memory: false, ..Config::default() });
    assert_eq!(code(managed(&standin, CU_MEM_ATTACH_HOST)), CUDA_ERROR_NOT_SUPPORTED);
}
