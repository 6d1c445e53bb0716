// What both sides need, and which counts for neither. Particles lie in the unit cube.

constexpr int side = 64, cell_count = side * side * side;
constexpr float reach = 0.0125f;

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A body's position, and then its number.
template <class Body> __device__ float4 place_of(const Body& body, unsigned number = 0) { return {body.position[0], body.position[1], body.position[2], __uint_as_float(number)}; }

__device__ unsigned number_of(float4 place) { return __float_as_uint(place.w); }

__device__ unsigned cell_of(float4 at) { return ((int)(at.z * side) * side + (int)(at.y * side)) * side + (int)(at.x * side); }

__device__ float squared_distance(float4 a, float4 b) { return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z); }

__device__ float force_between(float4 a, float4 b) { return reach - sqrtf(squared_distance(a, b)); }

// Calls `visit(other)` for each neighbour of particle `own`. The particles are `sorted` by cell, and
// `span(first, last)` gives those of some cells.
template <class Span, class Visit> __device__ void for_each_neighbour(const float4* sorted, unsigned own, Span span, Visit visit) {
  const float4 at = sorted[own];
  const int x = at.x * side, y = at.y * side, z = at.z * side;
  for (int layer = max(z - 1, 0); layer <= min(z + 1, side - 1); layer++) {
    for (int line = max(y - 1, 0); line <= min(y + 1, side - 1); line++) {
      const int first = (layer * side + line) * side;
      const uint2 others = span(first + max(x - 1, 0), first + min(x + 1, side - 1));
      for (unsigned other = others.x; other < others.y; other++) {
        if (other != own && squared_distance(at, sorted[other]) < reach * reach) visit(other);
      }
    }
  }
}
