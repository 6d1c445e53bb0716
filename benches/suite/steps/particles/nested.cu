using Cells = cunest::Slice<cunest::Slice<float[4]>>;

extern "C" __global__ void tally(cunest::Slice<const Body> bodies, unsigned* counts, unsigned* ranks) {
  if (const unsigned i = thread_number(); i < bodies.size()) ranks[i] = atomicAdd(counts + cell_of(place_of(bodies[i])), 1);
}

extern "C" __global__ void bin(cunest::Slice<const Body> bodies, const unsigned* ranks, Cells cells) {
  if (const unsigned i = thread_number(); i < bodies.size()) *(float4*)cells[cell_of(place_of(bodies[i]))][ranks[i]] = place_of(bodies[i], i);
}

extern "C" __global__ void pull(Cells cells, size_t bodies, cunest::Slice<cunest::Slice<unsigned>> lists, cunest::Allocator<unsigned> room, float* forces) {
  const unsigned i = thread_number();
  if (i >= bodies) return;
  const float4* sorted = (const float4*)cells[0].data();
  auto span = [&](int first, int last) { return make_uint2(cells[first].begin() - cells[0].begin(), cells[last].end() - cells[0].begin()); };
  unsigned length = 0;
  for_each_neighbour(sorted, i, span, [&](unsigned) { length++; });
  if (room.allocate(lists[i], length)) for_each_neighbour(sorted, i, span, [next = lists[i].data()](unsigned other) mutable { *next++ = other; });
  float force = 0;
  for (unsigned other : lists[i]) force += force_between(sorted[i], sorted[other]);
  forces[number_of(sorted[i])] = force;
}
