//! A source as it would be written for nvcc, run from NVRTC.

use cunest::{Arena, Device, DeviceLayout, Header, Program};
use cunest_test_support::rig::{Card, Code, Use};
use half::f16;

#[derive(Debug, DeviceLayout, PartialEq)]
struct Tally {
    names: Vec<String>,
    /// The names that are "pear", that come before it, and that start with "p".
    counts: Vec<f16>,
    total: u32,
    limits: [f32; 2],
    is_nan: bool,
    /// Lanes for which the search that older cards use differs from the instruction.
    wrong_peers: u32,
}

const SOURCE: &str = r#"#include <cuda_fp16.h>
#include <cub/cub.cuh>
#include <float.h>

extern "C" __global__ void count(Tally& tally) {
  const cunest::String& name = tally.names[threadIdx.x % 4];
  if (name == "pear") atomicAdd(&tally.counts[0], __float2half(1.0f));
  if (name < tally.names[1]) atomicAdd(&tally.counts[1], __float2half(1.0f));
  if (name.starts_with("p")) atomicAdd(&tally.counts[2], __float2half(1.0f));

  if (threadIdx.x % 5) {
    const uint64_t key = uint64_t(threadIdx.x % 3) << 40;
    const uint32_t active = __activemask(), found = cunest::detail::match_by_ballots(key);
    if (found != __match_any_sync(active, key)) atomicAdd(&tally.wrong_peers, 1);
  }

  using Reduce = cub::BlockReduce<uint32_t, THREADS>;
  __shared__ Reduce::TempStorage room;
  const uint32_t total = Reduce(room).Sum(threadIdx.x);
  if (threadIdx.x == 0) {
    tally.total = total;
    tally.limits[0] = -INFINITY;
    tally.limits[1] = FLT_MAX;
    tally.is_nan = isnan(NAN);
  }
}"#;

#[test]
fn c_names_half_floats_cub_and_strings_work_in_one_kernel() {
    let Some(()) = cunest_test_support::toolkit() else { return };
    let program = |header| Program::new(header, SOURCE).option("-DTHREADS=256");
    let Some(code) = Code::of(Header::of::<Tally>(), program) else { return };
    let Some(card) = Card::take(Use::Shared) else { return };
    let mut tally = Tally {
        names: ["apple", "pear", "pea", "épée"].map(String::from).into(),
        counts: vec![f16::ZERO; 3],
        total: 0,
        limits: [0.0; 2],
        is_nan: false,
        wrong_peers: 0,
    };
    let mut arena = Arena::build(Device::new(card.stream()).unwrap(), &tally).unwrap();
    let count = card.load(code).checked("count").unwrap();
    // SAFETY: one block stays inside the rows, and shares nothing but atomics.
    unsafe { count.launch(card.stream(), 256, &mut arena) }.unwrap();
    tally.counts = [64.0, 128.0, 128.0].map(f16::from_f32).into();
    (tally.total, tally.limits, tally.is_nan) = (255 * 128, [f32::NEG_INFINITY, f32::MAX], true);
    assert_eq!(arena.to_host().unwrap(), tally);
}
