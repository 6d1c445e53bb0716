// Lays out the rows of a result, and moves elements into them.

CUNEST_DEVICE unsigned result_length(const RowJob& job, const Lines& lines, size_type row, const Line& line) {
  if (!job.lengths) return (unsigned)lesser((size_type)line.length, job.most);
  return row < lines.count ? global<const unsigned>(job.lengths)[row] : 0;
}

#ifdef WITH_sum_result
// A single block also does the work of `cunest_finish_scan`.
extern "C" __global__ void __launch_bounds__(scan_threads, 2) cunest_sum_result(const UNCOPIED RowJob job, Summary* of_block) {
  const Lines lines(job);
  if (thread_in_grid() == 0) *global<ScanTotals>(job.totals) = {lines.count, 0, 0, none, 0, 0};
  // Unless it is given lengths, it is the operation's first kernel. The next meets the same faults again.
  if (thread_in_grid() == 0 && !job.lengths) status_of(job) = {};
  Summary mine = {0, 0, none};
  size_type* sums = global<size_type>(job.group_starts);
  const Level& level = job.source.level;
  auto as_it_is = [](size_type, unsigned length) { return (size_type)length; };
  if (job.lengths) {
    sum_groups<8>(lines.count, sums, mine, [&](size_type row) { return global<const unsigned>(job.lengths)[row]; }, as_it_is);
  } else if (job.other_role == no_other && !level.table) {
    // With no branch before them, a batch of loads is in flight at once.
    auto load = [&](size_type row) { return level.form.read_unchecked(lines.source.rows.first_descriptor + row * level.descriptor_stride); };
    sum_groups<4>(lines.count, sums, mine, load, [&](size_type, Row row) { return level.form.holds(row) ? lesser(row.length, job.most) : 0; });
  } else {
    sum_groups<1>(lines.count, sums, mine, [&](size_type row) { return result_length(job, lines, row, lines[row]); }, as_it_is);
  }
  if (gridDim.x > 1) return summarise_block(mine, of_block);
  __syncthreads();
  const bool has_group = threadIdx.x * 32ull < lines.count;
  size_type total = 0;
  const size_type start = sum_before_thread(has_group ? sums[threadIdx.x] : 0, total);
  if (has_group) sums[threadIdx.x] = start;
  if (threadIdx.x == 0) global<ScanTotals>(job.totals)->total = total;
}
#endif

// Where the first of the warp's 32 rows goes among the result's elements.
CUNEST_DEVICE unsigned start_of_group(const RowJob& job, size_type row, const Line& line) {
  if (job.flat_total == none) return (unsigned)global<const size_type>(job.group_starts)[row / 32];
  const Form& form = job.source.level.form;
  const unsigned filled = __ballot_sync(all_lanes, line.length != 0);
  const size_type offset = from_lane(line.address, filled ? __ffs(filled) - 1 : 0) - (size_type)form.pool;
  return (unsigned)lesser(offset / (has_plain_source ? sizeof(Bits) : form.stride), job.flat_total);
}

// Writes the result's descriptors, and calls `visit(row, line, start, length)` with the whole warp.
// If the elements do not fit, every line is empty.
template <class Visit> CUNEST_DEVICE void lay_out_rows(const RowJob& job, Visit visit) {
  const Lines lines(job);
  const bool all_fit = elements_fit(job);
  for_each_line(lines, job.lengths ? backwards : forwards, [&](size_type row, Line line) {
    unsigned start = start_of_group(job, row, line), length = result_length(job, lines, row, line);
    const unsigned through = sum_through_lane(length);
    // Only a kernel that wrote what it was lent to read can make flat rows overrun.
    const bool overruns = __any_sync(all_lanes, (size_type)start + through > job.flat_total);
    if (overruns) report(job, broken_rows);
    start += through - length;
    if (overruns || !all_fit) start = length = 0;
    if (row < lines.count) global<ulonglong2>(job.rows.pool)[row] = make_ulonglong2(job.elements.pool + start * job.elements.stride, length);
    if (!length) line.length = 0;
    visit((unsigned)row, line, start, length);
  });
}

// A warp gathers tokens for the result's elements in shared memory, so that its stores fill whole lines.
constexpr unsigned staged_tokens = 32 * thread_row;

template <class Token> CUNEST_DEVICE Token* own_tokens() {
  __shared__ Token of_warp[row_threads / 32][staged_tokens];
  return of_warp[threadIdx.x / 32];
}

// Calls `emit(index, token)` for `count` elements of the result from `start` on.
template <class Token, class Emit> CUNEST_DEVICE void emit_run(const RowJob& job, unsigned start, const Token* tokens, unsigned count, Emit emit) {
  const unsigned skew = ((unsigned)job.elements.pool / sizeof(Token) + start) % 32;
#pragma unroll 4
  for (int i = lane() - skew; i < (int)count; i += 32) {
    if (i >= 0) emit(start + i, tokens[i]);
  }
}

// Each lane has a row, with `count` tokens unless it `is_skipped`. The whole warp calls `fill(is_due, offset)`
// until each row has been due, and has put its tokens at that offset in the warp's own.
template <class Token, class Fill, class Emit>
CUNEST_DEVICE void write_staged_rows(const RowJob& job, unsigned start, unsigned count, bool is_skipped, Fill fill, Emit emit) {
  if (is_skipped) count = 0;
  const unsigned through = sum_through_lane(count), before = through - count, skipped = __ballot_sync(all_lanes, is_skipped);
  for (unsigned left = __ballot_sync(all_lanes, count != 0); left;) {
    const unsigned base = from_lane(before, __ffs(left) - 1);
    const bool is_due = (left >> lane() & 1) && through - base <= staged_tokens;
    unsigned due = __ballot_sync(all_lanes, is_due);
    left &= ~due;
    fill(is_due, before - base);
    __syncwarp();
    // The rows up to the next that is skipped lie side by side in the result.
    while (due) {
      const unsigned first = __ffs(due) - 1, later_skips = skipped >> first << first, run = due & ~later_skips & (later_skips - 1);
      const unsigned begin = from_lane(before, first), end = from_lane(through, 31 - __clz(run));
      emit_run(job, from_lane(start, first), own_tokens<Token>() + (begin - base), end - begin, emit);
      due &= ~run;
    }
    __syncwarp();
  }
}

template <class Word> CUNEST_DEVICE void move_words(size_type to, size_type from, unsigned bytes) {
  if (bytes == sizeof(Word)) *global<Word>(to) = *global<const Word>(from);
  else copy_words<Word>(to, from, bytes);
}

// Makes the element at `from` the result's element number `index`.
CUNEST_DEVICE void move_element(const RowJob& job, unsigned index, size_type from) {
  if (has_plain_result) return move_words<Bits>(job.elements.pool + index * sizeof(Bits), from, sizeof(Bits));
  const size_type to = job.elements.pool + index * job.elements.stride;
  const unsigned bytes = (unsigned)job.elements.stride;
  if (job.word == 4) move_words<unsigned>(to, from, bytes);
  else if (job.word == 8) move_words<size_type>(to, from, bytes);
  else if (job.word == 16) move_words<ulonglong2>(to, from, bytes);
  else move_words<unsigned char>(to, from, bytes);
}

// What stands for an element on its way to the result: a plain number itself, or else its address.
constexpr bool moves_numbers = has_plain_source && has_plain_result;
using Moved = Either<moves_numbers, Bits, size_type>::type;

CUNEST_DEVICE Moved pick_up(const RowJob& job, const Line& line, size_type place) {
  return moves_numbers ? (Moved)line.bits(job, place) : (Moved)line.element(job, place);
}

CUNEST_DEVICE void put_down(const RowJob& job, unsigned index, Moved moved) {
  if (moves_numbers) global<Moved>(job.elements.pool)[index] = moved;
  else move_element(job, index, (size_type)moved);
}

#ifdef WITH_adopt_rows
// The result's descriptors of one pool still lead into the source. This copies their rows to where
// `cunest_place_rows` will point them.
extern "C" __global__ void cunest_adopt_rows(Level in_source, const size_type* shifts, Placing placing, Counters* of_result) {
  const ScanTotals& totals = *global<const ScanTotals>(placing.totals);
  const ScanTotals& originals = *global<const ScanTotals>(in_source.totals);
  // A bad owner has been reported already, perhaps as a pool that is too small.
  if (originals.first_bad_row != none && thread_in_grid() == 0) of_result->bad_source |= broken_rows;
  if (originals.is_broken() || totals.total > placing.room.pool_bytes) return;
  for_each_element(in_source, [&](size_type row, const Position& at) {
    const size_type from = row + at.place * in_source.form.stride;
    copy_element(from + shifts[at.link_], from, in_source.form.stride);
  });
}
#endif
