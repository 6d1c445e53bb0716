// Groups a row that fits the cache by two digits of its keys, the high one first, and moves each element once.
//
// The high digit names a bucket of neighbouring rows. `split_tiles` sorts each tile by it, and `fill_buckets`
// collects a bucket's run from every tile and sorts those by the low digit. A bucket that is larger than a
// tile is sorted in parts, which `join_buckets` puts together.
//
// An entry has 32 bits: what is left of the key, above the place in the tile or in the row.
// `job.items` has the sorted tiles and the sorted parts, and `job.parts` the runs of each of those in turn.

// Also the most digits and the most tiles, so that a thread looks after one of each.
constexpr unsigned bucket_threads = 512;
constexpr unsigned most_turns = tile_entries / bucket_threads, tile_place_bits = 12, row_place_bits = 21;
static_assert(1 << tile_place_bits == tile_entries && 1 << row_place_bits == tile_entries * bucket_threads, "");

// The buckets then all run at once on a large card.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
#define BUCKET_KERNEL(name) ROW_KERNEL(name, bucket_threads, 4)
#else
#define BUCKET_KERNEL(name) ROW_KERNEL(name, bucket_threads)
#endif

// The entries of one digit in a sorted tile or part.
struct alignas(4) Run {
  unsigned short begin, length;
};

CUNEST_DEVICE unsigned* bucket_sizes(const RowJob& job) { return global<unsigned>(job.status + sizeof(RowStatus)); }
CUNEST_DEVICE Run* runs_of_tile(const RowJob& job, size_type tile) { return global<Run>(job.parts) + tile * bucket_threads; }
CUNEST_DEVICE Run* runs_of_part(const RowJob& job, unsigned part) { return runs_of_tile(job, job.most_items + part); }

template <class T> CUNEST_DEVICE T sum_through_thread(T value) {
  return Block().scan(value, [](T a, T b) { return a + b; });
}

// Calls `visit(turn, nth)` for this thread's share of the entries, of which every thread has `turns`.
// Each warp has a stretch of them, and neighbouring lanes have neighbours.
template <class Visit> CUNEST_DEVICE void for_each_turn(unsigned turns, Visit visit) {
  const unsigned first = threadIdx.x / 32 * 32 * turns + lane();
#pragma unroll
  for (unsigned turn = 0; turn < most_turns; turn++) {
    if (turn < turns) visit(turn, first + 32 * turn);
  }
}

// Sorts the block's entries stably by their bits from `shift` up, and gives the run of this thread's digit.
// Those from `count` on have every bit, and so stay last.
CUNEST_DEVICE Run sort_by_digit(const unsigned (&entries)[most_turns], unsigned turns, unsigned count, unsigned shift, unsigned* sorted) {
  __shared__ alignas(16) unsigned short counts[bucket_threads / 32][bucket_threads];
  unsigned short* own_counts = counts[threadIdx.x / 32];
  auto digit_of = [&](unsigned turn) { return (entries[turn] >> shift) % bucket_threads; };
#pragma unroll
  for (unsigned first = 0; first < bucket_threads / 8; first += 32) reinterpret_cast<uint4*>(own_counts)[first + lane()] = {};
  __syncwarp();
  // A byte for each turn: how many of the warp's earlier entries have the same digit.
  size_type ranks = 0;
  for_each_turn(turns, [&](unsigned turn, unsigned) {
    const unsigned digit = digit_of(turn), peers = peers_of<bucket_threads>(digit);
    const unsigned rank = own_counts[digit] + __popc(peers & ((1u << lane()) - 1));
    __syncwarp();
    if (peers >> lane() == 1) own_counts[digit] = rank + 1;
    __syncwarp();
    ranks |= (size_type)rank << 8 * turn;
  });
  __syncthreads();

  unsigned length = 0;
#pragma unroll
  for (auto& of_warp : counts) {
    const unsigned own = of_warp[threadIdx.x];
    of_warp[threadIdx.x] = length;
    length += own;
  }
  __shared__ unsigned short begins[bucket_threads];
  const unsigned end = sum_through_thread(length), begin = begins[threadIdx.x] = end - length;
  __syncthreads();
  for_each_turn(turns, [&](unsigned turn, unsigned) {
    sorted[begins[digit_of(turn)] + own_counts[digit_of(turn)] + (unsigned char)(ranks >> 8 * turn)] = entries[turn];
  });
  __syncthreads();
  return {(unsigned short)begin, (unsigned short)(lesser(end, count) - begin)};
}

#ifdef WITH_split_tiles
ROW_KERNEL(split_tiles, bucket_threads, 2) {
  __shared__ unsigned sorted[tile_entries];
  const Line line = flat_line(job);
  const unsigned first = lesser(blockIdx.x * tile_entries, line.length), count = lesser(line.length - first, tile_entries);
  const Line tile = {line.element(job, first), count};
  unsigned entries[most_turns], first_bad = ~0u;
  for_each_turn(most_turns, [&](unsigned turn, unsigned nth) {
    const Bits key = nth < count ? tile.bits(job, nth) : 0;
    const bool is_good = names_a_row(job, key);
    first_bad = lesser(first_bad, is_good ? ~0u : nth);
    entries[turn] = nth < count ? (is_good ? (unsigned)key : 0) << tile_place_bits | nth : ~0u;
  });
  if (first_bad != ~0u) report(job, bad_key, first + first_bad);
  const Run run = sort_by_digit(entries, most_turns, count, tile_place_bits + (unsigned)job.digit_bits, sorted);
  runs_of_tile(job, blockIdx.x)[threadIdx.x] = run;
  if (run.length) atomicAdd(bucket_sizes(job) + threadIdx.x, (unsigned)run.length);
  for (unsigned nth = threadIdx.x; nth < count; nth += bucket_threads) global<unsigned>(job.items[0])[first + nth] = sorted[nth];
  if (thread_in_grid() == 0) global<ScanTotals>(job.totals)->total = line.length;
  check_inputs(Lines(job));
}
#endif

// As much of a bucket as one block sorts.
struct Part {
  unsigned number, bucket, nth;  // among all parts, and among its bucket's
  unsigned bucket_start, bucket_length;

  CUNEST_DEVICE bool is_whole_bucket() const { return bucket_length <= tile_entries; }
  CUNEST_DEVICE unsigned start() const { return bucket_start + nth * tile_entries; }
  CUNEST_DEVICE unsigned length() const { return lesser(bucket_length - nth * tile_entries, tile_entries); }
};

// Calls `visit(part)` with the whole block. An empty bucket has a part too, which writes its rows.
template <class Visit> CUNEST_DEVICE void for_each_part(const RowJob& job, Visit visit) {
  __shared__ Part part;
  for (unsigned number = blockIdx.x;; number += gridDim.x) {
    const unsigned size = bucket_sizes(job)[threadIdx.x];
    const unsigned parts = threadIdx.x << job.digit_bits < job.most ? greater(chunks_in(size, tile_entries), 1u) : 0;
    // One sum serves both, since there are at most 2^10 parts and 2^21 entries.
    const unsigned both = parts << (row_place_bits + 1) | size, before = sum_through_thread(both) - both;
    const unsigned first = before >> (row_place_bits + 1);
    const bool is_mine = number - first < parts;
    if (is_mine) part = {number, threadIdx.x, number - first, before % (2u << row_place_bits), size};
    const bool has_more = __syncthreads_or(parts && first + parts > number + gridDim.x);
    if (__syncthreads_or(is_mine)) visit(part);
    if (!has_more) return;
  }
}

// Writes the descriptor of this thread's row of a bucket. `start` counts from the bucket's.
CUNEST_DEVICE void lay_out_bucket(const RowJob& job, const Part& part, unsigned start, unsigned length) {
  const unsigned row = (part.bucket << job.digit_bits) + threadIdx.x;
  const size_type address = job.elements.pool + (part.bucket_start + start) * job.elements.stride;
  if (threadIdx.x >> job.digit_bits == 0 && row < job.most) global<ulonglong2>(job.rows.pool)[row] = make_ulonglong2(address, length);
}

CUNEST_DEVICE void move_entry(const RowJob& job, const Line& line, unsigned index, unsigned entry) {
  move_element(job, index, keyed_element(job, line, entry % (1u << row_place_bits)));
}

#ifdef WITH_fill_buckets
BUCKET_KERNEL(fill_buckets) {
  __shared__ unsigned sorted[tile_entries], ends[bucket_threads], shifts[bucket_threads];
  const Line line = flat_line(job);
  for_each_part(job, [&](const Part& part) {
    const Run in_tile = threadIdx.x * tile_entries < line.length ? runs_of_tile(job, threadIdx.x)[part.bucket] : Run{};
    const unsigned end = ends[threadIdx.x] = sum_through_thread((unsigned)in_tile.length);
    shifts[threadIdx.x] = threadIdx.x * tile_entries + in_tile.begin + in_tile.length - end;
    __syncthreads();
    const unsigned count = part.length(), turns = chunks_in(count, bucket_threads);
    unsigned entries[most_turns] = {};
    for_each_turn(turns, [&](unsigned turn, unsigned nth) {
      const unsigned in_bucket = part.nth * tile_entries + nth;
      unsigned tile = 0;
#pragma unroll
      for (unsigned step = bucket_threads / 2; step; step /= 2) tile += ends[tile + step - 1] <= in_bucket ? step : 0;
      const unsigned entry = nth < count ? global<const unsigned>(job.items[0])[in_bucket + shifts[tile]] : 0;
      const unsigned digit = entry >> tile_place_bits & ((1u << job.digit_bits) - 1);
      entries[turn] = nth < count ? digit << row_place_bits | tile * tile_entries | entry % tile_entries : ~0u;
    });
    const Run run = sort_by_digit(entries, turns, count, row_place_bits, sorted);
    if (part.is_whole_bucket()) {
      lay_out_bucket(job, part, run.begin, run.length);
      for (unsigned nth = threadIdx.x; nth < count; nth += bucket_threads) move_entry(job, line, part.bucket_start + nth, sorted[nth]);
    } else {
      runs_of_part(job, part.number)[threadIdx.x] = run;
      for (unsigned nth = threadIdx.x; nth < count; nth += bucket_threads) global<unsigned>(job.items[1])[part.start() + nth] = sorted[nth];
    }
  });
}
#endif

#ifdef WITH_join_buckets
ROW_KERNEL(join_buckets, bucket_threads) {
  __shared__ unsigned shifts[bucket_threads];
  const bool has_parts = bucket_sizes(job)[threadIdx.x] > tile_entries;
  finish_result(job);
  if (!__syncthreads_or(has_parts)) return;
  const Line line = flat_line(job);
  for_each_part(job, [&](const Part& part) {
    if (part.is_whole_bucket()) return;
    unsigned in_earlier_parts = 0, in_all_parts = 0;
#pragma unroll 8
    for (unsigned nth = 0; nth < chunks_in(part.bucket_length, tile_entries); nth++) {
      if (nth == part.nth) in_earlier_parts = in_all_parts;
      in_all_parts += runs_of_part(job, part.number - part.nth + nth)[threadIdx.x].length;
    }
    const unsigned start = sum_through_thread(in_all_parts) - in_all_parts;
    if (part.nth == 0) lay_out_bucket(job, part, start, in_all_parts);
    shifts[threadIdx.x] = part.bucket_start + start + in_earlier_parts - runs_of_part(job, part.number)[threadIdx.x].begin;
    __syncthreads();
    for (unsigned nth = threadIdx.x; nth < part.length(); nth += bucket_threads) {
      const unsigned entry = global<const unsigned>(job.items[1])[part.start() + nth];
      move_entry(job, line, nth + shifts[entry >> row_place_bits], entry);
    }
  });
}
#endif
