#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

struct Body {
  float position[3], velocity[3];
};
struct Changes {
  size_t kicked[8], removed[2], count;
  float velocities[8][3];
  Body added[3];
};
struct Buffers {
  Body* bodies;
  float4* sorted;
  unsigned *cells, *numbers, *sorted_cells, *sorted_numbers, *cell_starts, *offsets, *neighbours;
  void* room;
  float* forces;
  size_t most_neighbours, room_bytes;
};

__device__ float4 place_of(const Body& body) { return {body.position[0], body.position[1], body.position[2]}; }

template <class Visit> __device__ void near(const Buffers& all, Visit visit) {
  auto span = [&](int first, int last) { return make_uint2(all.cell_starts[first], all.cell_starts[last + 1]); };
  for_each_neighbour(all.sorted, thread_number(), span, visit);
}

__global__ void apply(Buffers all, Changes changes) {
  size_t count = changes.count - 1;
  for (int i = 0; i < 8; i++) memcpy(all.bodies[changes.kicked[i]].velocity, changes.velocities[i], 12);
  for (size_t removed : changes.removed) all.bodies[removed] = all.bodies[--count];
  for (const Body& body : changes.added) all.bodies[count++] = body;
}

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
