// A block holds a request's tokens in registers, and makes any or all of its results from them.
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int threads = 256, items = 17, slot = threads * items;
enum Results { shares = 1, running = 2, best = 4, kept = 8 };

struct Header {
  unsigned name[8], temperature[2], biases[16], counts[16], other_lengths[3], length;
};
struct Changes {
  Header header;
  const float* tokens;
  unsigned replaced, grown[4];
  float added[4];
};
struct Buffers {
  float *tokens, *shares, *running, *best, *kept;
  unsigned* kept_counts;
  Header* headers;
  unsigned requests;
  float least_share;
};

__global__ void apply(Buffers all, Changes changes) {
  all.headers[changes.replaced] = changes.header;
  for (int i = 0; i < 4; i++) {
    const unsigned row = changes.grown[i];
    if (row < all.requests && all.headers[row].length < slot) all.tokens[row * slot + all.headers[row].length++] = changes.added[i];
  }
}

template <class Op> __device__ float reduce_for_all(float value, Op op) {
  __shared__ cub::BlockReduce<float, threads>::TempStorage room;
  __shared__ float result;
  value = cub::BlockReduce<float, threads>(room).Reduce(value, op);
  if (threadIdx.x == 0) result = value;
  __syncthreads();
  value = result;
  __syncthreads();
  return value;
}

template <int Wanted> __global__ void __launch_bounds__(threads) serve(Buffers all) {
  using Load = cub::BlockLoad<float, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<float, threads, items, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<float, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union { Load::TempStorage load; Store::TempStorage store; float staged[slot]; } room;
  __shared__ Scan::TempStorage scan_room;
  const int first = blockIdx.x * slot, length = all.headers[blockIdx.x].length;
  float own[items], sums[items];
  auto own_greatest = [&](float below) {
    float greatest = -INFINITY;
    for (float x : own) greatest = x < below ? fmaxf(greatest, x) : greatest;
    return greatest;
  };
  Load(room.load).Load((Wanted & shares ? all.tokens : all.shares) + first, own, length, Wanted & shares ? -INFINITY : 0.f);
  if (Wanted & shares) {
    const float greatest = reduce_for_all(own_greatest(INFINITY), cuda::maximum<float>());
    float sum = 0;
    for (float& x : own) sum += x = expf(x - greatest);
    const float scale = 1 / reduce_for_all(sum, cuda::std::plus<float>());
    // A store reorders what it is given.
    for (int i = 0; i < items; i++) sums[i] = own[i] *= scale;
    Store(room.store).Store(all.shares + first, sums, length);
  }
  if (Wanted & running) {
    Scan(scan_room).InclusiveSum(own, sums);
    __syncthreads();
    Store(room.store).Store(all.running + first, sums, length);
  }
  if (Wanted & kept) {
    float count = 0, before, total;
    for (float x : own) count += x >= all.least_share;
    __syncthreads();
    Scan(scan_room).ExclusiveSum(count, before, total);
    int next = before;
    for (float x : own) if (x >= all.least_share) room.staged[next++] = x;
    __syncthreads();
    for (int i = threadIdx.x; i < total; i += threads) all.kept[first + i] = room.staged[i];
    if (threadIdx.x == 0) all.kept_counts[blockIdx.x] = total;
  }
  if (Wanted & best) {
    // Each round finds the next greatest share, and those who have it give out all of their copies.
    __shared__ int found;
    if (threadIdx.x == 0) found = 0;
    float mine = own_greatest(INFINITY);
    for (int round = 0; round < 8; round++) {
      if (mine != reduce_for_all(mine, cuda::maximum<float>())) continue;
      for (float x : own) if (int rank; x == mine && (rank = atomicAdd(&found, 1)) < 8) all.best[first + rank] = x;
      mine = own_greatest(mine);
    }
  }
}

extern "C" int change(const Buffers& all, const Changes& changes, cudaStream_t stream) {
  cudaMemcpyAsync(all.tokens + changes.replaced * slot, changes.tokens, 4 * changes.header.length, cudaMemcpyHostToDevice, stream);
  apply<<<1, 1, 0, stream>>>(all, changes);
  return cudaGetLastError();
}

template <int... Wanted> int step(const Buffers& all, const Changes& changes, cudaStream_t stream) {
  const int code = change(all, changes, stream);
  (serve<Wanted><<<all.requests, threads, 0, stream>>>(all), ...);
  return code ? code : cudaGetLastError();
}

extern "C" int serve_fused(const Buffers& all, const Changes& changes, cudaStream_t stream) { return step<15>(all, changes, stream); }
extern "C" int serve_apart(const Buffers& all, const Changes& changes, cudaStream_t stream) { return step<shares, running, best, kept>(all, changes, stream); }
