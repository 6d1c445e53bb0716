// Bins by a radix sort, and lays the lists out by a scan.
#include <cub/device/device_radix_sort.cuh>

__global__ void locate(Buffers all, unsigned bodies) {
  if (const unsigned i = thread_number(); i < bodies) all.cells[i] = cell_of(place_of(all.bodies[i])), all.numbers[i] = i;
}

__global__ void gather(Buffers all, unsigned bodies) {
  const unsigned i = thread_number();
  if (i > bodies) return;
  if (i < bodies) all.sorted[i] = place_of(all.bodies[all.sorted_numbers[i]]);
  const unsigned own = i < bodies ? all.sorted_cells[i] : cell_count;
  for (unsigned cell = i ? all.sorted_cells[i - 1] + 1 : 0; cell <= own; cell++) all.cell_starts[cell] = i;
}

__global__ void count(Buffers all, unsigned bodies) {
  unsigned length = 0;
  if (thread_number() < bodies) near(all, [&](unsigned) { length++; });
  if (thread_number() <= bodies) all.offsets[thread_number()] = length;
}

__global__ void list(Buffers all, unsigned bodies) {
  if (thread_number() >= bodies) return;
  if (all.offsets[bodies] > all.most_neighbours) __trap();
  unsigned* next = all.neighbours + all.offsets[thread_number()];
  near(all, [&](unsigned other) { *next++ = other; });
}

__global__ void pull(Buffers all, unsigned bodies) {
  const unsigned i = thread_number();
  if (i >= bodies) return;
  float force = 0;
  for (unsigned at = all.offsets[i], end = all.offsets[i + 1]; at < end; at++) force += force_between(all.sorted[i], all.sorted[all.neighbours[at]]);
  all.forces[all.sorted_numbers[i]] = force;
}

extern "C" int advance(Buffers& all, const Changes& changes, cudaStream_t stream) {
  const unsigned bodies = changes.count, blocks = bodies / 256 + 1;
  apply<<<1, 1, 0, stream>>>(all, changes);
  locate<<<blocks, 256, 0, stream>>>(all, bodies);
  if (int code = cub::DeviceRadixSort::SortPairs(all.room, all.room_bytes, all.cells, all.sorted_cells, all.numbers, all.sorted_numbers, bodies, 0, 18, stream)) return code;
  gather<<<blocks, 256, 0, stream>>>(all, bodies);
  count<<<blocks, 256, 0, stream>>>(all, bodies);
  if (int code = cub::DeviceScan::ExclusiveSum(all.room, all.room_bytes, all.offsets, bodies + 1, stream)) return code;
  list<<<blocks, 256, 0, stream>>>(all, bodies);
  pull<<<blocks, 256, 0, stream>>>(all, bodies);
  return cudaGetLastError();
}
