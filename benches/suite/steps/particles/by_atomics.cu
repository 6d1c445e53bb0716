// Bins by counting. Like `nested.cu`, it searches once, and takes each list from one counter.

__global__ void tally(Buffers all, unsigned bodies) {
  if (const unsigned i = thread_number(); i < bodies) all.numbers[i] = atomicAdd(all.cell_starts + cell_of(place_of(all.bodies[i])), 1);
}

__global__ void bin(Buffers all, unsigned bodies) {
  if (const unsigned i = thread_number(); i < bodies) all.sorted[all.cell_starts[cell_of(place_of(all.bodies[i]))] + all.numbers[i]] = place_of(all.bodies[i], i);
}

__global__ void pull(Buffers all, unsigned bodies) {
  const unsigned i = thread_number();
  if (i >= bodies) return;
  unsigned found[128], length = 0;
  near(all, [&](unsigned other) { if (length < 128) found[length] = other; length++; });
  const unsigned start = all.offsets[i] = atomicAdd(all.taken, all.lengths[i] = length);
  if (length > 128 || start + length > all.most_neighbours) __trap();
  for (unsigned nth = 0; nth < length; nth++) all.neighbours[start + nth] = found[nth];
  float force = 0;
  for (unsigned at = start; at < start + length; at++) force += force_between(all.sorted[i], all.sorted[all.neighbours[at]]);
  all.forces[number_of(all.sorted[i])] = force;
}

extern "C" int advance(Buffers& all, const Changes& changes, cudaStream_t stream) {
  const unsigned bodies = changes.count, blocks = bodies / 256 + 1;
  apply<<<1, 1, 0, stream>>>(all, changes);
  cudaMemsetAsync(all.cell_starts, 0, 4 * (cell_count + 1), stream);
  cudaMemsetAsync(all.taken, 0, 4, stream);
  tally<<<blocks, 256, 0, stream>>>(all, bodies);
  if (int code = cub::DeviceScan::ExclusiveSum(all.room, all.room_bytes, all.cell_starts, cell_count + 1, stream)) return code;
  // This brings the lines into the cache, which saves the scattered writes more than it costs.
  cudaMemsetAsync(all.sorted, 0, 16 * bodies, stream);
  bin<<<blocks, 256, 0, stream>>>(all, bodies);
  pull<<<blocks, 256, 0, stream>>>(all, bodies);
  return cudaGetLastError();
}
