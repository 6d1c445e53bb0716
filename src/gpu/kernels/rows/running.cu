// Running sums, with the members that `write.cu` explains. They read each number once.

struct Scanning : Summing {
  using Token = Sum;
  CUNEST_DEVICE static void emit(const RowJob& job, unsigned index, Sum sum) { global<Sum>(job.elements.pool)[index] = sum; }

  CUNEST_DEVICE static void fill(const RowJob& job, const Line& line, Token* room) {
    Bits bits[thread_row];
    load_short_row(line.length, bits, [&](size_type place) { return line.bits(job, place); });
    Sum total = 0;
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) {
      total += summand_of(bits[place]);
      if (place < line.length) room[place] = total;
    }
  }

  template <unsigned Lanes> CUNEST_DEVICE static Total start(const RowJob&, const Line&, const Total*, unsigned) { return 0; }

  template <unsigned Lanes> CUNEST_DEVICE static unsigned write(const RowJob& job, const Line& line, Places places, Total& carry, Token* room) {
    for_each_place<Lanes>(places, [&](size_type place) { return line.bits(job, place); }, [&](unsigned place, bool is_there, Bits bits) {
      const Sum through = scan_lanes<Lanes>(summand_of(bits), OpOf<Summing>());
      if (is_there) room[place - places.begin] = carry + through;
      carry += from_lane(through, first_lane<Lanes>() + Lanes - 1);
    });
    return places.end - places.begin;
  }
};

// A chunk's carry is the sum of the earlier bundles of its row, and of the earlier chunks in its own.
constexpr unsigned bundle_chunks = 256;
// What the block of one chunk leaves for those of later ones. The chunk's `arrivals` count how many are there.
enum Left : unsigned { chunk_sum, bundle_sum };
using LeftSums = Sum[2];

CUNEST_DEVICE volatile unsigned& sums_left_by(const RowJob& job, size_type chunk) { return global<Chunk>(job.lists[1].chunks)[chunk].arrivals; }

CUNEST_DEVICE void leave(const RowJob& job, size_type chunk, Left which, Sum sum) {
  if (lane() == 0) {
    global<LeftSums>(job.parts)[chunk][which] = sum;
    __threadfence();
    sums_left_by(job, chunk) = which + 1;
  }
  __syncwarp();
}

// The whole warp waits for what every `step`th chunk from `first` on leaves, and adds up `count` of those.
CUNEST_DEVICE Sum sum_left(const RowJob& job, Left which, size_type first, unsigned step, unsigned count) {
  if (!count) return 0;
  for (bool is_missing = true; is_missing;) {
    unsigned least = ~0u;
#pragma unroll 4
    for (unsigned nth = lane(); nth < count; nth += 32) least = lesser<unsigned>(least, sums_left_by(job, first + nth * step));
    is_missing = __any_sync(all_lanes, least <= which);
  }
  __threadfence();
  Sum sum = 0;
#pragma unroll 4
  for (unsigned nth = lane(); nth < count; nth += 32) sum += read_part(global<LeftSums>(job.parts)[first + nth * step] + which);
  return from_lane(fold_lanes<32>(sum, OpOf<Summing>()), 0);
}

// The second list has the chunks of rows that have several. A block holds a chunk in shared memory until
// its carry is known. Blocks take chunks in the list's order, so they wait only for blocks that are running.
CUNEST_DEVICE void scan_cut_rows(const RowJob& job) {
  constexpr unsigned warps = row_threads / 32;
  static_assert(warps * staged_tokens == chunk_length && sizeof(LeftSums) <= sizeof(Item), "");
  __shared__ size_type taken;
  __shared__ Sum of_warp[warps], carries[2];
  const unsigned warp = threadIdx.x / 32;
  for (const size_type count = chunks_listed(job, 1); blockIdx.x < count;) {
    if (threadIdx.x == 0) taken = atomicAdd(&status_of(job).items, 1ull);
    __syncthreads();
    const size_type number = taken;
    if (number >= count) return;
    const Chunk chunk = global<const Chunk>(job.lists[1].chunks)[number];
    const unsigned begin = lesser(chunk.nth * chunk_length + warp * staged_tokens, chunk.length);
    Sum own = 0, before = 0;
    const unsigned staged = Scanning::write<32>(job, {chunk.address, chunk.length}, {begin, lesser(begin + staged_tokens, chunk.length)}, own, own_tokens<Sum>());
    if (lane() == 0) of_warp[warp] = own;
    __syncthreads();
    for (unsigned earlier = 0; earlier < warp; earlier++) before += of_warp[earlier];
    const unsigned in_bundle = chunk.nth % bundle_chunks;
    if (warp == warps - 1) {
      leave(job, number, chunk_sum, before + own);
      const Sum carry = sum_left(job, chunk_sum, number - in_bundle, 1, in_bundle);
      if (in_bundle == bundle_chunks - 1) leave(job, number, bundle_sum, carry + (before + own));
      if (lane() == 0) carries[chunk_sum] = carry;
    } else if (warp == 0) {
      const Sum carry = sum_left(job, bundle_sum, number - chunk.nth + bundle_chunks - 1, bundle_chunks, chunk.nth / bundle_chunks);
      if (lane() == 0) carries[bundle_sum] = carry;
    }
    __syncthreads();
    before += carries[bundle_sum] + carries[chunk_sum];
    emit_run(job, chunk.start + begin, own_tokens<Sum>(), staged, [&](unsigned index, Sum sum) { Scanning::emit(job, index, before + sum); });
  }
}
