// Sorts each row: a short one in a thread's registers, a longer one in a warp's or a block's shared
// memory, and a row of many tiles by merging those in rounds.

using Sorted = Either<moves_numbers, WholeKey, Item>::type;

constexpr unsigned sort_threads = 256, most_thread_items = 16, thread_item_bytes = 128;
constexpr unsigned thread_items = sizeof(Sorted) * most_thread_items <= thread_item_bytes ? most_thread_items : thread_item_bytes / sizeof(Sorted);
constexpr unsigned warp_items = 32 * thread_items, block_items = sort_threads * thread_items;
// A warp can keep so many of the first items, one in each lane, and never sort the rest.
constexpr unsigned most_picked = 32;

// Gives `items` those at every `step`th of `places`, and then the last that there can be.
template <unsigned Count>
CUNEST_DEVICE void load_items(const RowJob& job, const Line& line, Places places, unsigned step, Sorted (&items)[Count]) {
  const int left = (int)(places.end - places.begin);
  Bits bits[Count];
#pragma unroll
  for (unsigned k = 0; k < Count; k++) bits[k] = (int)(k * step) < left ? line.bits(job, (size_type)places.begin + k * step) : 0;
#pragma unroll
  for (unsigned k = 0; k < Count; k++) {
    items[k] = (int)(k * step) < left ? Sorted::of(bits[k], flip_of(job), places.begin + k * step) : Sorted::last();
  }
}

// What the result is to hold for an item, in the form that `emit_token` takes.
CUNEST_DEVICE Moved token_of(const RowJob& job, const Line&, const WholeKey& key) { return (Moved)key.bits(flip_of(job)); }
CUNEST_DEVICE Moved token_of(const RowJob& job, const Line& line, const Item& item) {
  return (Moved)(job.word ? line.element(job, item.place()) : item.place());
}

CUNEST_DEVICE void emit_token(const RowJob& job, unsigned index, Moved token) {
  if (has_plain_result || job.word) put_down(job, index, token);
  else global<unsigned>(job.elements.pool)[index] = (unsigned)token;
}

CUNEST_DEVICE void emit_item(const RowJob& job, const Chunk& chunk, unsigned rank, const Sorted& item) {
  if (rank < (unsigned)lesser(job.most, 1ull << 31)) emit_token(job, chunk.start + rank, token_of(job, {chunk.address, chunk.length}, item));
}

CUNEST_DEVICE void order(Sorted& low, Sorted& high) {
  const Sorted a = low, b = high;
  low = lesser(b, a);
  high = greater(b, a);
}

// Batcher's odd-even network.
template <unsigned Count> CUNEST_DEVICE void sort_registers(Sorted (&items)[Count]) {
#pragma unroll
  for (unsigned merged = 0; merged < 4; merged++) {
#pragma unroll
    for (unsigned halved = 0; halved < 4; halved++) {
#pragma unroll
      for (unsigned low = 0; low < Count; low++) {
        const unsigned run = 1 << merged, gap = run >> halved, high = low + gap;
        if (!gap || high >= Count || run >= Count || low / (2 * run) != high / (2 * run)) continue;
        if ((low / gap % 2 == 0) != (gap == run)) continue;
        order(items[low], items[high]);
      }
    }
  }
}

// Items in shared memory, padded so that each thread's first is in another bank.
struct Tile {
  Sorted* items;

  CUNEST_DEVICE Sorted& operator[](unsigned index) const { return items[index + index / thread_items]; }

  // Gives `mine` the items from `rank` on in the merge of the runs [begin, middle) and [middle, end).
  CUNEST_DEVICE void merge(unsigned begin, unsigned middle, unsigned end, unsigned rank, Sorted (&mine)[thread_items]) const {
    const Tile& tile = *this;
    unsigned low = rank - lesser(rank, end - middle), high = lesser(rank, middle - begin);
    while (low < high) {
      const unsigned taken = (low + high) / 2;
      if (tile[begin + taken] < tile[middle + rank - 1 - taken]) low = taken + 1;
      else high = taken;
    }
    unsigned left = begin + low, right = middle + rank - low;
    Sorted from_left = left < middle ? tile[left] : Sorted::last(), from_right = right < end ? tile[right] : Sorted::last();
#pragma unroll
    for (unsigned k = 0; k < thread_items; k++) {
      const bool is_left = from_left < from_right;
      mine[k] = is_left ? from_left : from_right;
      const unsigned next = is_left ? ++left : ++right;
      const Sorted item = next < (is_left ? middle : end) ? tile[next] : Sorted::last();
      from_left = is_left ? item : from_left;
      from_right = is_left ? from_right : item;
    }
  }

  template <class Team> CUNEST_DEVICE void store(Team team, bool has_items, const Sorted (&mine)[thread_items]) const {
    team.sync();
#pragma unroll
    for (unsigned k = 0; k < thread_items; k++) {
      if (has_items) items[team.rank() * (thread_items + 1) + k] = mine[k];
    }
    team.sync();
  }

  // Sorts the `count` items of `line` from place `first` on into the tile.
  template <class Team> CUNEST_DEVICE void sort(Team team, const RowJob& job, const Line& line, unsigned first, unsigned count) const {
    const unsigned threads = chunks_in(count, thread_items), padded = threads * thread_items, own = team.rank() * thread_items;
    const bool has_items = team.rank() < threads;
    Sorted mine[thread_items];
    if (has_items) {
      load_items(job, line, {first + team.rank(), first + count}, threads, mine);
      sort_registers(mine);
    }
#pragma unroll 1
    for (unsigned run = thread_items; store(team, has_items, mine), run < padded; run *= 2) {
      const unsigned begin = own & ~(2 * run - 1);
      if (has_items) merge(begin, lesser(begin + run, padded), lesser(begin + 2 * run, padded), own - begin, mine);
    }
  }
};

#ifdef WITH_sort_short
// Gives a row of several chunks or tiles its own part of the buffers. Only rows that overlap can find none.
CUNEST_DEVICE bool take_items(const RowJob& job, Chunk& chunk) {
  const bool picks = job.most <= most_picked;
  if (chunk.length <= (picks ? chunk_length : block_items)) return true;
  const size_type count = picks ? chunks_in(chunk.length, chunk_length_in(chunk.length)) * job.most : chunk.length;
  const size_type first = atomicAdd(&status_of(job).items, count);
  chunk.first_item = (unsigned)first;
  if (first + count > job.most_items) report(job, broken_rows);
  return first + count <= job.most_items;
}

// The first list gets the rows for warps, and the second the tiles for blocks.
ROW_KERNEL(sort_short, row_threads) {
  lay_out_rows(job, [&](unsigned row, const Line& line, unsigned start, unsigned length) {
    const bool is_long = line.length > thread_row, is_for_blocks = line.length > warp_items && job.most > most_picked;
    auto fill = [&](bool is_due, unsigned offset) {
      if (!is_due) return;
      Moved* room = own_tokens<Moved>() + offset;
      Sorted items[thread_row];
      load_items(job, line, {0, line.length}, 1, items);
      sort_registers(items);
#pragma unroll
      for (unsigned rank = 0; rank < thread_row; rank++) {
        if (rank < length) room[rank] = token_of(job, line, items[rank]);
      }
    };
    write_staged_rows<Moved>(job, start, length, is_long, fill, [&](unsigned index, Moved token) { emit_token(job, index, token); });
    if (!__any_sync(all_lanes, is_long)) return;
    Chunk chunk = {line.address, line.length, row, start};
    const bool has_room = take_items(job, chunk);
    list_for_warps(job, has_room && is_long && !is_for_blocks, chunk);
    list_chunks(job, 1, block_items, has_room && is_for_blocks, chunk);
    if (is_for_blocks && line.length > block_items) atomicMax(&status_of(job).longest, line.length);
  });
}
#endif

#ifdef WITH_sort_by_warps
ROW_KERNEL(sort_by_warps, row_threads) {
  __shared__ Sorted of_warp[row_threads / 32][warp_items + 32];
  const Tile tile = {of_warp[threadIdx.x / 32]};
  for_each_chunk(job, forwards, [&](const WarpChunk& chunk) {
    if (chunk.length <= 32) {
      Sorted mine[1];
      load_items(job, chunk.line, {lane(), chunk.length}, 32, mine);
      const Sorted sorted = sort_lanes(mine[0], Ascending());
      if (lane() < chunk.length) emit_item(job, chunk, lane(), sorted);
      return;
    }
    tile.sort(Warp(), job, chunk.line, 0, chunk.length);
    for (unsigned rank = lane(); rank < chunk.length; rank += 32) emit_item(job, chunk, rank, tile[rank]);
  });
}
#endif

CUNEST_DEVICE Sorted* items_of(const RowJob& job, const Chunk& chunk, unsigned buffer) {
  return global<Sorted>(job.items[buffer]) + chunk.first_item;
}

// Gives out the tile, which holds the chunk's ranks of a sorted run that is `run` long at the most.
CUNEST_DEVICE void unload(const RowJob& job, const Chunk& chunk, const Tile& tile, size_type run, unsigned buffer) {
  const unsigned first = chunk.nth * block_items, count = lesser(chunk.length - first, block_items);
  if (chunk.length <= run) {
    for (unsigned i = threadIdx.x; i < count; i += sort_threads) emit_item(job, chunk, first + i, tile[i]);
    return;
  }
  Sorted* items = items_of(job, chunk, buffer) + first;
  for (unsigned i = threadIdx.x; i < count; i += sort_threads) items[i] = tile[i];
}

#ifdef WITH_sort_by_blocks
ROW_KERNEL(sort_by_blocks, sort_threads) {
  __shared__ Sorted shared[block_items + sort_threads];
  const Tile tile = {shared};
  for (size_type number = blockIdx.x, count = chunks_listed(job, 1); number < count; number += gridDim.x) {
    const Chunk chunk = global<const Chunk>(job.lists[1].chunks)[number];
    const unsigned first = chunk.nth * block_items;
    tile.sort(Block(), job, {chunk.address, chunk.length}, first, lesser(chunk.length - first, block_items));
    unload(job, chunk, tile, block_items, 0);
  }
}
#endif

#ifdef WITH_merge_runs
// How many of the first `rank` items of a merge come from the left run. The whole warp searches.
CUNEST_DEVICE unsigned taken_from_left(const Sorted* left, unsigned lefts, const Sorted* right, unsigned rights, unsigned rank) {
  unsigned low = rank - lesser(rank, rights), high = lesser(rank, lefts);
  while (low < high) {
    const unsigned step = chunks_in(high - low, 32);
    const size_type tried = low + (size_type)lane() * step;
    const unsigned more = __popc(__ballot_sync(all_lanes, tried < high && left[tried] < right[rank - 1 - tried]));
    high = (unsigned)lesser((size_type)high, low + (size_type)more * step);
    low = more ? low + (more - 1) * step + 1 : low;
  }
  return low;
}

// Merges each two runs that the earlier rounds have left.
ROW_KERNEL(merge_runs, sort_threads) {
  const unsigned round = (unsigned)job.round;
  __shared__ Sorted shared[block_items + sort_threads];
  __shared__ unsigned cuts[2];
  const Tile tile = {shared};
  const size_type run = (size_type)block_items << round;
  if (status_of(job).longest <= run) return;
  for (size_type number = blockIdx.x, listed = chunks_listed(job, 1); number < listed; number += gridDim.x) {
    const Chunk chunk = global<const Chunk>(job.lists[1].chunks)[number];
    if (chunk.length <= run) continue;
    const unsigned first = chunk.nth * block_items, count = lesser(chunk.length - first, block_items);
    const unsigned begin = (unsigned)(first & ~(2 * run - 1)), rank = first - begin;
    const unsigned lefts = (unsigned)lesser(run, (size_type)chunk.length - begin);
    const unsigned rights = (unsigned)lesser(run, (size_type)chunk.length - begin - lefts);
    const Sorted *left = items_of(job, chunk, round % 2) + begin, *right = left + lefts;
    if (threadIdx.x < 64) {
      const unsigned cut = taken_from_left(left, lefts, right, rights, rank + threadIdx.x / 32 * count);
      if (lane() == 0) cuts[threadIdx.x / 32] = cut;
    }
    __syncthreads();
    const unsigned skipped = cuts[0], middle = cuts[1] - skipped;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < count; i += sort_threads) {
      tile[i] = left[i < middle ? skipped + i : lefts + rank - skipped + (i - middle)];
    }
    __syncthreads();
    Sorted mine[thread_items];
    const bool has_items = threadIdx.x * thread_items < count;
    if (has_items) tile.merge(0, middle, count, threadIdx.x * thread_items, mine);
    tile.store(Block(), has_items, mine);
    unload(job, chunk, tile, 2 * run, 1 - round % 2);
  }
}
#endif
