// The checksum of csr.rs, from each contender's layout. Each kernel has a thread for each item.
using u64 = unsigned long long;

template <class F> __device__ u64 weighted(u64 count, F value) {
  u64 sum = 1;
  for (u64 i = 0; i < count; i++) sum += (i + 1) * value(i);
  return sum;
}

template <class F> __device__ void sum_items(u64 count, u64* total, F value) {
  const u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(total, (i + 1) * value(i) + (i == 0));
}

__device__ u64 words(const void* first, u64 count) {
  return weighted(count, [&](u64 i) { return ((const unsigned*)first)[i]; });
}

__device__ u64 track(const float* momentum, const Hit* hits, u64 count) {
  return words(momentum, 3) + weighted(count, [&](u64 i) { return words(hits[i].point, 4); });
}

template <class Tracks> __device__ u64 event(u64 id, const Tracks& tracks) {
  return id + weighted(tracks.size(), [&](u64 i) {
    return track(tracks.data()[i].momentum, tracks.data()[i].hits.data(), tracks.data()[i].hits.size());
  });
}

extern "C" __global__ void rows_arena(cunest::Slice<cunest::Slice<int>> rows, u64* total) {
  sum_items(rows.size(), total, [&](u64 i) { return words(rows[i].data(), rows[i].size()); });
}

extern "C" __global__ void deep_arena(Run run, u64* total) {
  sum_items(run.events.size(), total, [&](u64 i) { return event(run.events[i].id, run.events[i].tracks); });
}

struct Ends {
  const unsigned* ends;
  __device__ unsigned start(u64 row) const { return row ? ends[row - 1] : 0; }
  __device__ unsigned size(u64 row) const { return ends[row] - start(row); }
};

extern "C" __global__ void rows_csr(u64 count, Ends rows, const int* values, u64* total) {
  sum_items(count, total, [&](u64 i) { return words(values + rows.start(i), rows.size(i)); });
}

extern "C" __global__ void deep_csr(u64 count, const u64* ids, Ends events, const float* momenta, Ends tracks,
                                    const Hit* hits, u64* total) {
  sum_items(count, total, [&](u64 i) {
    return ids[i] + weighted(events.size(i), [&](u64 place) {
      const u64 t = events.start(i) + place;
      return track(momenta + 3 * t, hits + tracks.start(t), tracks.size(t));
    });
  });
}

template <class T> struct Archived {
  int offset;
  unsigned len;
  __device__ const T* data() const { return (const T*)((const char*)this + offset); }
  __device__ u64 size() const { return len; }
};
struct ArchivedTrack { float momentum[3]; Archived<Hit> hits; };
struct ArchivedEvent { u64 id; Archived<ArchivedTrack> tracks; };

extern "C" __global__ void rows_rkyv(const Archived<Archived<int>>* rows, u64* total) {
  sum_items(rows->size(), total, [&](u64 i) { return words(rows->data()[i].data(), rows->data()[i].size()); });
}

extern "C" __global__ void deep_rkyv(const Archived<ArchivedEvent>* events, u64* total) {
  sum_items(events->size(), total, [&](u64 i) { return event(events->data()[i].id, events->data()[i].tracks); });
}

extern "C" __global__ void rows_table(const cunest::Slice<int>* rows, u64 count, u64* total) {
  sum_items(count, total, [&](u64 i) { return words(rows[i].data(), rows[i].size()); });
}
