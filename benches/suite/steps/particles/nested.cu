using Cells = cunest::Slice<cunest::Slice<Placed>>;
using Lists = cunest::Slice<cunest::Slice<unsigned>>;

__device__ float4 place_of(const Body& body) { return {body.position[0], body.position[1], body.position[2]}; }

template <class Visit> __device__ void near(const Cells& cells, const float4* sorted, Visit visit) {
  auto span = [&](int first, int last) { return make_uint2(cells[first].begin() - cells[0].begin(), cells[last].end() - cells[0].begin()); };
  for_each_neighbour(sorted, thread_number(), span, visit);
}

extern "C" __global__ void locate(const cunest::Slice<Body>& bodies, cunest::Slice<Placed>& placed) {
  if (const unsigned i = thread_number(); i < bodies.size()) placed[i] = {cell_of(place_of(bodies[i])), i};
}

extern "C" __global__ void gather(const cunest::Slice<Body>& bodies, const Cells& cells, void* sorted) {
  if (const unsigned i = thread_number(); i < bodies.size()) ((float4*)sorted)[i] = place_of(bodies[cells[0].begin()[i].body]);
}

extern "C" __global__ void count(const Cells& cells, const void* sorted, size_t bodies, unsigned* lengths, unsigned* rows) {
  unsigned length = 0;
  if (thread_number() == 0) *rows = bodies;
  if (thread_number() >= bodies) return;
  near(cells, (const float4*)sorted, [&](unsigned) { length++; });
  lengths[thread_number()] = length;
}

extern "C" __global__ void list(const Cells& cells, const void* sorted, Lists& lists) {
  if (thread_number() >= lists.size() || lists[thread_number()].empty()) return;
  unsigned* next = lists[thread_number()].begin();
  near(cells, (const float4*)sorted, [&](unsigned other) { *next++ = other; });
}

extern "C" __global__ void pull(const Cells& cells, const void* sorted, const Lists& lists, float* forces) {
  const unsigned i = thread_number();
  if (i >= lists.size()) return;
  float force = 0;
  for (unsigned other : lists[i]) force += force_between(((const float4*)sorted)[i], ((const float4*)sorted)[other]);
  forces[cells[0].begin()[i].body] = force;
}
