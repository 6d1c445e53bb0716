extern "C" __global__ void locate(cunest::Slice<const Body> bodies, unsigned* keys, float4* places) {
  if (const unsigned i = thread_number(); i < bodies.size()) keys[i] = cell_of(places[i] = place_of(bodies[i], i));
}

extern "C" __global__ void pull(const cunest::Slice<float4>* cells, const float4* sorted, size_t bodies, cunest::Slice<cunest::Slice<unsigned>> lists, cunest::Allocator<unsigned> room, float* forces) {
  const unsigned i = thread_number();
  if (i >= bodies) return;
  auto span = [&](int first, int last) { return make_uint2(cells[first].begin() - sorted, cells[last].end() - sorted); };
  room.collect(lists[i], [&](auto push) { for_each_neighbour(sorted, i, span, push); });
  float force = 0;
  for (unsigned other : lists[i]) force += force_between(sorted[i], sorted[other]);
  forces[number_of(sorted[i])] = force;
}
