#include <cub/device/device_segmented_reduce.cuh>

extern "C" int sum_rows(void* temporary, size_t* temporary_bytes, const int* values, int* sums, int rows,
                        const int* offsets, cudaStream_t stream) {
  return cub::DeviceSegmentedReduce::Sum(temporary, *temporary_bytes, values, sums, rows, offsets, offsets + 1, stream);
}
