extern "C" __global__ void locate(cunest::Slice<const Body> bodies, unsigned* keys, float (*places)[4]) {
  if (const unsigned i = thread_number(); i < bodies.size()) keys[i] = cell_of(*(float4*)places[i] = place_of(bodies[i], i));
}

extern "C" __global__ void pull(const cunest::Slice<float[4]>* cells, size_t bodies, cunest::Slice<cunest::Slice<unsigned>> lists, cunest::Allocator<unsigned> room, float* forces) {
  const unsigned i = thread_number();
  if (i >= bodies) return;
  const float4* sorted = (const float4*)cells[0].data();
  auto span = [&](int first, int last) { return make_uint2(cells[first].begin() - cells[0].begin(), cells[last].end() - cells[0].begin()); };
  room.collect(lists[i], [&](auto push) { for_each_neighbour(sorted, i, span, push); });
  float force = 0;
  for (unsigned other : lists[i]) force += force_between(sorted[i], sorted[other]);
  forces[number_of(sorted[i])] = force;
}
