//! The toolkit's own headers.

use cunest_test_support as support;

use super::{complaint, program, ptx};

const ADD: &str = r#"
extern "C" __global__ void add(cunest::Slice<cunest::f16> row, cunest::Slice<cunest::bf16> other) {
  atomicAdd(&row[0], __float2half(1.0f));
  other[0] = __float2bfloat16(1.0f);
}"#;
const INCLUDES: &str = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n";

#[test]
fn half_floats_are_cudas_own_once_the_source_includes_them() {
    let Some(()) = support::toolkit() else { return };
    let is_bf16 =
        "\nstatic_assert(cunest::detail::Same<cunest::bf16, __nv_bfloat16>::value, \"\");";
    for start in [
        INCLUDES.to_owned(),
        format!("{INCLUDES}#include \"cunest.cuh\""),
        format!("{INCLUDES}#define N 4\n#include \"cunest.cuh\""),
        format!("#define HALF 1\n#if HALF && defined(__CUDACC__)\n{INCLUDES}#endif"),
    ] {
        assert!(ptx(program(&(start + ADD + is_bf16))).contains("atom.add.noftz.f16"));
    }
    let switched_off = "#include <vector_types.h>\n#if 0\n#include <cuda_fp16.h>\n#endif
                        static_assert(sizeof(cunest::f16::bits) == 2, \"\");";
    ptx(program(switched_off));
    let no_operators = "#define __CUDA_NO_HALF_CONVERSIONS__\n#include <cuda_fp16.h>
                        __device__ float f(cunest::f16 half) { return half; }";
    assert!(complaint(program(no_operators)).contains("kernel.cu(3): error"));
}

#[test]
fn the_usual_headers_are_found() {
    let Some(()) = support::toolkit() else { return };
    let source = r#"
        #include <cuda.h>
        #include <cuda_runtime.h>
        #include <device_launch_parameters.h>
        #include <math_constants.h>
        #include <cooperative_groups.h>
        #include <cstdint>
        extern "C" __global__ void kernel(cunest::Slice<uint64_t> row) {
          auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
          row[tile.thread_rank()] = tile.shfl(row[0], 3) * CUDART_PI_F;
        }"#;
    assert!(ptx(program(source)).contains("shfl.sync"));
}

#[test]
fn cub_and_the_toolkits_standard_library_are_found() {
    let Some(()) = support::toolkit() else { return };
    let is_new = support::nvrtc_version() >= Some((12, 9));
    let Some(()) = support::need("cub", is_new.then_some(()), "this CUB is older than 12.9's")
    else {
        return;
    };
    let source = r#"
        #include <cfloat>
        #include <cub/cub.cuh>
        #include <limits>
        #include <type_traits>
        static_assert(std::is_same_v<uint8_t, unsigned char> && std::numeric_limits<float>::max() == FLT_MAX);
        extern "C" __global__ void sum(cunest::Slice<float> row) {
          __shared__ cub::BlockReduce<float, THREADS>::TempStorage room;
          row[0] = cub::BlockReduce<float, THREADS>(room).Sum(row[threadIdx.x]);
        }"#;
    assert!(ptx(program(source).option("-DTHREADS=128")).contains("shfl.sync.down"));
}

#[test]
fn a_header_that_is_nowhere_is_an_error_that_says_what_to_set() {
    let Some(()) = support::nvrtc() else { return };
    let log = complaint(program("\n#include <nowhere.h>"));
    for part in ["kernel.cu(2)", "`nowhere.h` is missing", "CUDA_HOME", "Program::option"] {
        assert!(log.contains(part), "{log}");
    }
}
