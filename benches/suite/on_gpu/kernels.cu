using cunest::size_type;

extern "C" __global__ void sum_rows(cunest::Traversal<int> rows, int* sums) {
  rows.reduce_rows(0, [](int x) { return x; }, [](int a, int b) { return a + b; }, sums);
}

extern "C" __global__ void scan_rows(cunest::Traversal<int> rows, int* sums) {
  rows.scan_rows(0, [](int x) { return x; }, [](int a, int b) { return a + b; }, sums);
}

// The floor: each of `count` 16-byte words is read once.
extern "C" __global__ void read_once(const uint4* __restrict__ words, size_type count, unsigned* sink) {
  unsigned mixed = 0;
#pragma unroll 4
  for (size_type i = blockIdx.x * (size_type)blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 word = words[i];
    mixed ^= word.x ^ word.y ^ word.z ^ word.w;
  }
  // Almost never true, which the compiler cannot know.
  if (mixed == 0x9e3779b9u) *sink = mixed;
}

extern "C" __global__ void bump(cunest::Slice<cunest::Slice<int>> rows, cunest::Allocator<int> pool,
                                const unsigned* lengths) {
  const size_type i = blockIdx.x * (size_type)blockDim.x + threadIdx.x;
  if (i >= rows.size()) return;
  cunest::Slice<int> row = pool.allocate(lengths[i]);
  for (int& value : row) value = (int)i;
  rows[i] = row;
}
