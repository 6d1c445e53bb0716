// The scan behind traversal and layout, in two kernels with the same grid: one sums each group of
// 32 rows, and the next turns the sums into starts. No block waits for another.

// Also the most blocks, so that one thread can read each block's summary.
constexpr unsigned scan_threads = 512;
constexpr unsigned min_tile_shift = 8;

// Sums stop here, far past any pool, so that those of all the threads or blocks cannot wrap.
constexpr size_type vast_total = 1ull << 54;

struct Summary {
  size_type total, longest, first_bad_row;
};

CUNEST_DEVICE Summary merge(const Summary& a, const Summary& b) {
  return {a.total + b.total, greater(a.longest, b.longest), lesser(a.first_bad_row, b.first_bad_row)};
}

// The merge over the block, for every thread.
CUNEST_DEVICE Summary merge_block(Summary mine) {
  __shared__ Summary of_warp[scan_threads / 32];
  auto op = [](const Summary& a, const Summary& b) { return merge(a, b); };
  mine = fold_lanes<32>(mine, op);
  if (lane() == 0) of_warp[threadIdx.x / 32] = mine;
  __syncthreads();
  return fold_lanes<scan_threads / 32>(of_warp[lane() % (scan_threads / 32)], op);
}

// The sum over the threads below this one. `total` gains the whole block's.
CUNEST_DEVICE size_type sum_before_thread(size_type value, size_type& total) {
  __shared__ size_type of_warp[scan_threads / 32];
  const size_type through = sum_through_lane(value);
  if (lane() == 31) of_warp[threadIdx.x / 32] = through;
  __syncthreads();
  const size_type warps = sum_through_lane(lane() < scan_threads / 32 ? of_warp[lane()] : 0);
  __syncthreads();
  const size_type before = total + from_lane(warps, threadIdx.x / 32) - from_lane(through, 31) + through - value;
  total += from_lane(warps, 31);
  return before;
}

// The groups that this block looks after.
struct Span {
  size_type begin, end;

  CUNEST_DEVICE explicit Span(size_type rows) {
    const size_type groups = (rows + 31) / 32, each = (groups + gridDim.x - 1) / gridDim.x;
    begin = lesser(blockIdx.x * each, groups);
    end = lesser(begin + each, groups);
  }
};

// Sums `Batch` groups from `group` on, and gives lane i the sum of the ith.
template <unsigned Batch, class Load, class Weigh>
CUNEST_DEVICE size_type sum_batch(size_type group, Load load, Weigh weigh) {
  const size_type first = group * 32 + lane();
  decltype(load(0)) loaded[Batch];
#pragma unroll
  for (unsigned i = 0; i < Batch; i++) loaded[i] = load(first + i * 32);
  size_type kept = 0;
#pragma unroll
  for (unsigned i = 0; i < Batch; i++) {
    const size_type sum = sum_lengths(weigh(first + i * 32, loaded[i]));
    if (lane() == i) kept = sum;
  }
  return kept;
}

// `load(visit)` fetches a row, and `weigh(visit, row)` gives its size and notes the rest in `mine`.
// They are apart so that a batch of loads is in flight before the first is needed.
template <unsigned Batch, class Load, class Weigh>
CUNEST_DEVICE void sum_groups(size_type rows, size_type* sums, Summary& mine, Load load, Weigh weigh) {
  const Span span(rows);
  auto keep = [&](size_type group, size_type sum) {
    sums[group] = sum;
    mine.total = lesser(mine.total + sum, vast_total);
  };
  const unsigned warp = from_lane(threadIdx.x / 32, 0), warps = scan_threads / 32;
  const size_type batches = (greater(lesser(span.end, rows / 32), span.begin) - span.begin) / Batch;
#pragma unroll 1
  for (size_type batch = warp; batch < batches; batch += warps) {
    const size_type group = span.begin + batch * Batch, sum = sum_batch<Batch>(group, load, weigh);
    if (lane() < Batch) keep(group + lane(), sum);
  }
  // Fewer groups are left than there are warps. The last warps had the least to do.
  const size_type group = span.begin + batches * Batch + (warps - 1 - warp), visit = group * 32 + lane();
  static_assert(Batch < warps, "");
  if (group < span.end) {
    const size_type sum = sum_lengths(visit < rows ? weigh(visit, load(visit)) : 0);
    if (lane() == 0) keep(group, sum);
  }
}

CUNEST_DEVICE void summarise_block(Summary mine, Summary* of_block) {
  mine = merge_block(mine);
  if (threadIdx.x == 0) of_block[blockIdx.x] = {lesser(mine.total, vast_total), mine.longest, mine.first_bad_row};
}

// Sums the lengths of a level's rows, and finds the first that lies outside its pool.
// `sum(rows, sums, mine, weigh)` calls `sum_groups` with its own way to load a row.
template <class Sum> CUNEST_DEVICE void sum_rows(const Level& level, Summary* of_block, Sum sum) {
  const Rows rows(level);
  if (thread_in_grid() == 0) {
    const bool bad_owner = level.top_descriptor
                               ? !rows.count && level.top_form.read_unchecked(level.top_descriptor).length
                               : level.owners && global<const ScanTotals>(level.owners)->is_broken();
    *global<ScanTotals>(level.totals) = {rows.visits(), 0, 0, none, 0, 0, bad_owner};
  }
  Summary mine = {0, 0, none};
  sum(rows, global<size_type>(level.group_starts), mine, [&](size_type visit, Row row) {
    if (level.form.holds(row)) return row.length;
    if (row.length) mine.first_bad_row = lesser(mine.first_bad_row, visit);
    return 0ull;
  });
  summarise_block(mine, of_block);
}

#ifdef WITH_sum_listed_rows
// For rows that are in a table, or picked.
extern "C" __global__ void __launch_bounds__(scan_threads, 2) cunest_sum_listed_rows(Level level, Summary* of_block) {
  sum_rows(level, of_block, [&](const Rows& rows, size_type* sums, Summary& mine, auto weigh) {
    auto load = [&](size_type visit) {
      const size_type row = rows.row_of(visit), descriptor = rows.descriptor(row);
      return descriptor ? level.form.read_unchecked(descriptor) : Row{0, row < rows.count ? 0 : none};
    };
    sum_groups<2>(rows.visits(), sums, mine, load, weigh);
  });
}
#endif

#ifdef WITH_sum_spaced_rows
// For evenly spaced descriptors.
extern "C" __global__ void __launch_bounds__(scan_threads, 2) cunest_sum_spaced_rows(Level level, Summary* of_block) {
  sum_rows(level, of_block, [&](const Rows& rows, size_type* sums, Summary& mine, auto weigh) {
    auto load = [&](size_type row) { return level.form.read_unchecked(rows.first_descriptor + row * level.descriptor_stride); };
    sum_groups<4>(rows.count, sums, mine, load, weigh);
  });
}
#endif

#ifdef WITH_sum_slices
// For slices that lie side by side. Each is one load, unless a kernel moved them off their alignment.
extern "C" __global__ void __launch_bounds__(scan_threads, 2) cunest_sum_slices(Level level, Summary* of_block) {
  sum_rows(level, of_block, [&](const Rows& rows, size_type* sums, Summary& mine, auto weigh) {
    const bool is_aligned = rows.first_descriptor % 16 == 0;
    auto load = [&](size_type row) {
      if (!is_aligned) return global<const Row>(rows.first_descriptor)[row];
      const ulonglong2 words = global<const ulonglong2>(rows.first_descriptor)[row];
      return Row{words.x, words.y};
    };
    sum_groups<4>(rows.count, sums, mine, load, weigh);
  });
}
#endif

// Notes `group` for each tile in [first, end). The warp helps with a group that spans many.
CUNEST_DEVICE void mark_tiles(unsigned* tile_groups, unsigned group, unsigned first, unsigned end) {
  const bool many = end - first > 16;
  for (unsigned tile = first; !many && tile < end; tile++) tile_groups[tile] = group;
  for (unsigned left = __ballot_sync(all_lanes, many); left; left &= left - 1) {
    const unsigned holder = __ffs(left) - 1, its_group = from_lane(group, holder), its_end = from_lane(end, holder);
    for (unsigned tile = from_lane(first, holder) + lane(); tile < its_end; tile += 32) tile_groups[tile] = its_group;
  }
}

struct ScanEnd {
  size_type totals, group_starts, of_block;
  size_type max_total;  // more means that rows overlap, and then none is visited
  size_type tile_groups, max_tiles;  // 0 when only the starts are wanted
  size_type seams;                   // if not 0, the counters of reductions, to be zeroed
};

#ifdef WITH_finish_scan
extern "C" __global__ void __launch_bounds__(scan_threads) cunest_finish_scan(ScanEnd scan) {
  __shared__ size_type block_start;
  ScanTotals& totals = *global<ScanTotals>(scan.totals);
  const size_type rows = totals.rows;
  const Summary one = threadIdx.x < gridDim.x ? global<const Summary>(scan.of_block)[threadIdx.x] : Summary{0, 0, none};
  const Span span(rows);
  size_type* starts = global<size_type>(scan.group_starts);
  auto sum_of = [&](size_type group) { return group < span.end ? starts[group] : 0; };
  size_type next_sum = sum_of(span.begin + threadIdx.x), total = 0;
  const size_type before = sum_before_thread(one.total, total);
  if (threadIdx.x == blockIdx.x) block_start = before;
  __syncthreads();
  size_type running = block_start;

  const bool overlap = total > scan.max_total;
  const size_type cost = overlap || !scan.max_tiles ? 0 : total + rows * row_cost;
  unsigned shift = min_tile_shift;
  while (cost > scan.max_tiles << shift) shift++;
  auto tiles_before = [&](size_type point) { return (unsigned)((lesser(point, cost) + (1ull << shift) - 1) >> shift); };
  static_assert(seam_words % 4 == 0, "");
  for (size_type i = thread_in_grid(); scan.seams && i < scan.max_tiles * (seam_words / 4); i += threads_in_grid()) {
    global<ulonglong2>(scan.seams)[i] = make_ulonglong2(0, 0);
  }

  for (size_type first = span.begin; first < span.end; first += scan_threads) {
    const size_type group = first + threadIdx.x;
    const bool mine = group < span.end;
    const size_type sum = next_sum;
    next_sum = sum_of(group + scan_threads);
    const size_type start = sum_before_thread(sum, running);
    if (mine) starts[group] = start;
    const size_type begin = start + group * 32 * row_cost, end = mine ? begin + sum + 32 * row_cost : begin;
    mark_tiles(global<unsigned>(scan.tile_groups), (unsigned)group, tiles_before(begin), tiles_before(end));
  }

  if (blockIdx.x != gridDim.x - 1) return;
  const Summary all = merge_block(one);
  if (threadIdx.x != 0) return;
  totals.total = overlap ? 0 : total < vast_total ? total : none;
  totals.longest = all.longest;
  totals.first_bad_row = overlap ? lesser(all.first_bad_row, rows) : all.first_bad_row;
  totals.tiles = tiles_before(cost);
  totals.tile_shift = shift;
  starts[(rows + 31) / 32] = none;
}
#endif
