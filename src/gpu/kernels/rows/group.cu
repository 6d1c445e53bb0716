// Groups the elements of one row by a radix sort of their keys, from the lowest digit up.
//
// A round counts each tile's digits into `job.parts`, sums those counts, and then moves the entries from
// `job.items[0]` to `job.items[1]`. Where those are 0, it reads the source or writes the result.
// An entry has 64 bits: a small element itself, or else its key below its place or its 32-bit value.

constexpr unsigned digit_threads = 256, digit_warps = digit_threads / 32, thread_entries = 16;
constexpr unsigned tile_entries = digit_threads * thread_entries, tally_threads = 1024;

constexpr bool has_keys_apart = ROLE == keys_apart;

// The row that has the keys.
CUNEST_DEVICE Line flat_line(const RowJob& job) {
  const Form& form = job.source.level.form;
  const Row row = has_keys_apart ? Row{(size_type)form.pool, form.longest} : InputRows(job, job.source)[0];
  return {row.address, (unsigned)row.length};
}

CUNEST_DEVICE bool names_a_row(const RowJob& job, Bits key) { return !(NUMBER_KIND == 'i' && key & sign_bit) && key < job.most; }

// The address of the element whose key is at `place`.
CUNEST_DEVICE size_type keyed_element(const RowJob& job, const Line& line, size_type place) {
  return has_keys_apart ? (size_type)job.other.level.form.pool + place * job.elements.stride : line.element(job, place);
}

CUNEST_DEVICE bool is_carried_as_number() { return !has_keys_apart && moves_numbers && sizeof(Bits) <= 8; }
CUNEST_DEVICE bool is_carried_as_pair(const RowJob& job) { return !has_keys_apart && !moves_numbers && job.elements.stride == 8 && job.word >= 4; }
CUNEST_DEVICE bool is_carried_with_key(const RowJob& job) { return has_keys_apart && job.elements.stride == 4 && job.word == 4; }

// The lanes that have the same digit as this one.
template <unsigned Digits> CUNEST_DEVICE unsigned peers_of(unsigned digit) {
  unsigned peers = all_lanes;
#pragma unroll
  for (unsigned bit = 1; bit < Digits; bit *= 2) {
    // Written in C++, this takes twice the instructions.
    unsigned alike;
    asm volatile("{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0; vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
                 : "=r"(alike) : "r"(digit & bit));
    peers &= alike;
  }
  return peers;
}

// The digit of this round.
struct Digit {
  unsigned shift, mask;

  CUNEST_DEVICE explicit Digit(const RowJob& job) : shift((unsigned)(job.round * job.digit_bits)), mask((1u << job.digit_bits) - 1) {
    if (is_carried_as_pair(job)) shift += 8 * (unsigned)job.source.offset;
  }
  CUNEST_DEVICE unsigned of(size_type entry) const { return (unsigned)(entry >> shift) & mask; }
};

// A digit's count in each tile, and after the most tiles that there can be, its total.
CUNEST_DEVICE unsigned* counts_of(const RowJob& job, unsigned digit) { return global<unsigned>(job.parts) + digit * (job.most_items + 1); }

// Each warp has a stretch of the tile, and neighbouring lanes have neighbouring places.
CUNEST_DEVICE unsigned own_first_place(unsigned tile) { return tile * tile_entries + threadIdx.x / 32 * 32 * thread_entries + lane(); }

template <class T, class Load> CUNEST_DEVICE void load_tile(const Line& line, unsigned tile, T past_end, T (&loaded)[thread_entries], Load load) {
  const unsigned first = own_first_place(tile);
  const int left = (int)(line.length - first);
#pragma unroll
  for (int k = 0; k < (int)thread_entries; k++) loaded[k] = 32 * k < left ? (T)load((size_type)first + 32 * k) : past_end;
}

#ifdef WITH_count_digits
ROW_KERNEL(count_digits, digit_threads) {
  __shared__ unsigned counts[digit_threads];
  const Line line = flat_line(job);
  const Digit digit(job);
  if (job.round == 0) check_inputs(Lines(job));
  if (thread_in_grid() == 0) global<ScanTotals>(job.totals)->total = line.length;
  for (unsigned tile = blockIdx.x; tile < chunks_in(line.length, tile_entries); tile += gridDim.x) {
    const unsigned first = own_first_place(tile);
    counts[threadIdx.x] = 0;
    __syncthreads();
    if (job.round == 0) {
      Bits keys[thread_entries];
      load_tile(line, tile, Bits(0), keys, [&](size_type place) { return line.bits(job, place); });
#pragma unroll
      for (unsigned k = 0; k < thread_entries; k++) {
        if (first + 32 * k >= line.length) break;
        if (!names_a_row(job, keys[k])) report(job, bad_key, first + 32 * k);
        atomicAdd(counts + ((unsigned)keys[k] & digit.mask), 1u);
      }
    } else {
      size_type entries[thread_entries];
      load_tile(line, tile, none, entries, [&](size_type place) { return global<const size_type>(job.items[0])[place]; });
#pragma unroll
      for (unsigned k = 0; k < thread_entries; k++) {
        if (first + 32 * k < line.length) atomicAdd(counts + digit.of(entries[k]), 1u);
      }
    }
    __syncthreads();
    if (threadIdx.x >> job.digit_bits == 0) counts_of(job, threadIdx.x)[tile] = counts[threadIdx.x];
  }
}
#endif

#ifdef WITH_sum_digits
// A block turns one digit's counts into what the earlier tiles have of it.
ROW_KERNEL(sum_digits, tally_threads) {
  const unsigned tiles = chunks_in((unsigned)global<const ScanTotals>(job.totals)->total, tile_entries), each = chunks_in(tiles, tally_threads);
  const unsigned begin = lesser(threadIdx.x * each, tiles), end = lesser(begin + each, tiles);
  for (unsigned digit = blockIdx.x; digit >> job.digit_bits == 0; digit += gridDim.x) {
    unsigned *counts = counts_of(job, digit), own = 0;
    for (unsigned tile = begin; tile < end; tile++) own += counts[tile];
    unsigned through = Block().scan(own, [](unsigned a, unsigned b) { return a + b; });
    if (threadIdx.x == tally_threads - 1) counts[job.most_items] = through;
    for (unsigned tile = end; tile-- > begin;) counts[tile] = through -= counts[tile];
  }
}
#endif

#ifdef WITH_scatter_digits
CUNEST_DEVICE void load_entries(const RowJob& job, const Line& line, unsigned tile, size_type (&entries)[thread_entries]) {
  auto load = [&](auto entry_at) { load_tile(line, tile, none, entries, entry_at); };
  if (job.items[0]) {
    load([&](size_type place) { return global<const size_type>(job.items[0])[place]; });
  } else if (is_carried_as_number()) {
    load([&](size_type place) { return line.bits(job, place); });
  } else if (is_carried_as_pair(job) && line.address % 8 == 0) {
    load([&](size_type place) { return global<const size_type>(line.address)[place]; });
  } else if (is_carried_as_pair(job)) {
    const unsigned* halves = global<const unsigned>(line.address);
    load([&](size_type place) { return (size_type)halves[2 * place + 1] << 32 | halves[2 * place]; });
  } else if (is_carried_with_key(job)) {
    const unsigned* values = reinterpret_cast<const unsigned*>(job.other.level.form.pool);
    load([&](size_type place) { return (size_type)values[place] << 32 | (unsigned)line.bits(job, place); });
  } else {
    load([&](size_type place) { return place << 32 | (unsigned)line.bits(job, place); });
  }
}

// Sorts a tile in shared memory, so that the entries of each digit are written side by side.
// Places past the end have the greatest digit, and so stay last.
ROW_KERNEL(scatter_digits, digit_threads, 3) {
  __shared__ size_type sorted[tile_entries];
  __shared__ unsigned counts[digit_warps][digit_threads], shifts[digit_threads];
  const Line line = flat_line(job);
  const Digit digit(job);
  unsigned* own_counts = counts[threadIdx.x / 32];
  for (unsigned tile = blockIdx.x; tile < chunks_in(line.length, tile_entries); tile += gridDim.x) {
    size_type entries[thread_entries];
    load_entries(job, line, tile, entries);
    const bool has_digit = threadIdx.x <= digit.mask;
    const unsigned in_earlier_tiles = has_digit ? counts_of(job, threadIdx.x)[tile] : 0;
    const unsigned in_all_tiles = has_digit ? counts_of(job, threadIdx.x)[job.most_items] : 0;
#pragma unroll
    for (unsigned first = 0; first < digit_threads; first += 32) own_counts[first + lane()] = 0;
    __syncwarp();
#pragma unroll
    for (unsigned k = 0; k < thread_entries; k++) atomicAdd(own_counts + digit.of(entries[k]), 1u);
    __syncthreads();

    // Each thread now looks after one digit. One scan serves both the tile and the whole.
    unsigned in_tile = 0;
#pragma unroll
    for (unsigned warp = 0; warp < digit_warps; warp++) in_tile += counts[warp][threadIdx.x];
    const size_type both = (size_type)in_all_tiles << 32 | in_tile;
    const size_type before = Block().scan(both, [](size_type a, size_type b) { return a + b; }) - both;
    unsigned next = (unsigned)before;
    shifts[threadIdx.x] = (unsigned)(before >> 32) + in_earlier_tiles - next;
#pragma unroll
    for (unsigned warp = 0; warp < digit_warps; warp++) {
      const unsigned count = counts[warp][threadIdx.x];
      counts[warp][threadIdx.x] = next;
      next += count;
    }
    __syncthreads();

#pragma unroll
    for (unsigned k = 0; k < thread_entries; k++) {
      const unsigned own = digit.of(entries[k]), peers = peers_of<digit_threads>(own), below = __popc(peers & ((1u << lane()) - 1));
      const unsigned first = own_counts[own];
      __syncwarp();
      if (peers >> lane() == 1) own_counts[own] = first + below + 1;
      sorted[first + below] = entries[k];
      __syncwarp();
    }
    __syncthreads();

    const unsigned count = lesser(line.length - tile * tile_entries, tile_entries);
    auto store = [&](auto put_at) {
#pragma unroll 8
      for (unsigned i = threadIdx.x; i < count; i += digit_threads) {
        const unsigned index = i + shifts[digit.of(sorted[i])];
        if (index < line.length) put_at(index, sorted[i]);
      }
    };
    if (job.items[1] || is_carried_as_pair(job)) {
      store([&](unsigned index, size_type entry) { global<size_type>(job.items[1] ? job.items[1] : job.elements.pool)[index] = entry; });
    } else if (is_carried_as_number()) {
      store([&](unsigned index, size_type entry) { global<Bits>(job.elements.pool)[index] = (Bits)entry; });
    } else if (is_carried_with_key(job)) {
      store([&](unsigned index, size_type entry) {
        global<unsigned>(job.elements.pool)[index] = (unsigned)(entry >> 32);
        global<unsigned>(job.lengths)[index] = (unsigned)entry;
      });
    } else {
      store([&](unsigned index, size_type entry) {
        move_element(job, index, keyed_element(job, line, entry >> 32));
        if (has_keys_apart) global<unsigned>(job.lengths)[index] = (unsigned)entry;
      });
    }
  }
}
#endif

#ifdef WITH_lay_out_groups
// Each lane searches the sorted elements for a row's start, which is also the end of the row before.
ROW_KERNEL(lay_out_groups, row_threads) {
  const Line sorted = {job.elements.pool, (unsigned)global<const ScanTotals>(job.totals)->total};
  finish_result(job);
  for (size_type first = 31 * warp_in_grid(); first < job.most; first += 31 * (threads_in_grid() / 32)) {
    const size_type row = first + lane();
    unsigned low = row < job.most ? 0 : sorted.length, high = row ? sorted.length : low;
    while (low < high) {
      const unsigned middle = low + (high - low) / 2;
      if ((has_keys_apart ? global<const unsigned>(job.lengths)[middle] : sorted.bits(job, middle)) < row) low = middle + 1;
      else high = middle;
    }
    const unsigned end = from_lane(low, (lane() + 1) % 32);
    if (lane() < 31 && row < job.most) global<ulonglong2>(job.rows.pool)[row] = make_ulonglong2(sorted.address + low * job.elements.stride, end - low);
  }
}
#endif
