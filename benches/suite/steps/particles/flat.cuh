// What both ways on flat buffers need.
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
  unsigned *cells, *numbers, *sorted_cells, *sorted_numbers, *cell_starts, *offsets, *lengths, *taken, *neighbours;
  void* room;
  float* forces;
  size_t most_neighbours, room_bytes;
};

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
