// Checks the inputs of an operation, and ends its result.

CUNEST_DEVICE bool is_usable(const RowInput& input) {
  const Level& level = input.level;
  if (level.top_descriptor) return Rows(level).count || !level.top_form.read_unchecked(level.top_descriptor).length;
  return !level.owners || !global<const ScanTotals>(level.owners)->is_broken();
}

CUNEST_DEVICE bool has_failed(const RowInput& input) {
  bool found = false;
  for (size_type pool = 1 + lane(); input.counters && pool < input.pools; pool += 32) {
    const Counters& counters = global<const Counters>(input.counters)[pool];
    found |= counters.has_error() && !counters.replaced;
  }
  return __any_sync(all_lanes, found);
}

CUNEST_DEVICE size_type bytes_taken(const PoolRoom& room) {
  if (!room.stride) return 0;
  const Counters& counters = *global<const Counters>(room.counters);
  return lesser(counters.needed ? none : room.written_by_host + counters.grown, room.pool_bytes);
}

// The first warp of an operation's first kernel on its rows does it, while the others get to work.
CUNEST_DEVICE void check_inputs(const Lines& lines) {
  if (warp_in_grid() != 0) return;
  const RowJob& job = lines.job;
  const size_type role = role_of(job), taken[2] = {bytes_taken(job.rows), bytes_taken(job.elements)};
  const bool has_other = role != no_other && !is_grouping(job);
  const bool failed = has_failed(job.source) || (has_other && has_failed(job.other));
  if (lane() == 0) {
    status_of(job).taken[0] = taken[0];
    status_of(job).taken[1] = taken[1];
    if (failed) report(job, failed_input);
    if (!is_usable(job.source) || (has_other && !is_usable(job.other))) report(job, broken_rows);
    if (role == dense_values && InputRows(job, job.other)[0].length != lines.count * job.most) report(job, bad_dense);
    const size_type masks = role == mask_rows ? Rows(job.other.level).count : lines.count;
    if (masks != lines.count) report(job, bad_mask, lesser(masks, lines.count));
  }
  __syncwarp();
}

CUNEST_DEVICE size_type result_total(const RowJob& job) {
  return job.flat_total != none ? job.flat_total : global<const ScanTotals>(job.totals)->total;
}

CUNEST_DEVICE bool elements_fit(const RowJob& job) {
  const size_type total = result_total(job);
  return total <= job.elements.pool_bytes && total * job.elements.stride <= job.elements.pool_bytes;
}

// Zeroes what the last result took and this one does not, so that all that is free is zero.
CUNEST_DEVICE void wipe(const PoolRoom& room, size_type begin, size_type end) {
  if (begin >= end) return;
  const size_type first = lesser((begin + 15) / 16 * 16, end), last = greater(end / 16 * 16, first), mine = thread_in_grid();
  for (size_type at = first + 16 * mine; at < last; at += 16 * threads_in_grid()) {
    *global<ulonglong2>(room.pool + at) = make_ulonglong2(0, 0);
  }
  if (begin + mine < first) *global<unsigned char>(room.pool + begin + mine) = 0;
  if (last + mine < end) *global<unsigned char>(room.pool + last + mine) = 0;
}

// Every thread of a kernel calls it, once the earlier kernels have reported all faults.
CUNEST_DEVICE void finish_result(const RowJob& job) {
  const RowStatus& status = status_of(job);
  const bool has_rows = job.elements.stride, fits = !has_rows || elements_fit(job);
  const size_type total = has_rows ? lesser(result_total(job), job.elements.vast_length) : 0;
  const size_type count = Lines(job).count * job.per_row, bytes = total * job.elements.stride;
  wipe(job.rows, count * job.rows.stride, status.taken[0]);
  wipe(job.elements, fits ? bytes : 0, status.taken[1]);
  if (thread_in_grid() != 0) return;
  *global<Row>(job.root) = {job.rows.pool, count};
  Counters counters = {count * job.rows.stride - job.rows.written_by_host};
  const bool overlap = status.listed[0] > job.lists[0].capacity || status.listed[1] > job.lists[1].capacity;
  counters.bad_source = status.faults | (overlap || (!fits && role_of(job) != row_indices) ? broken_rows : 0u);
  counters.fullest = status.faults ? ~status.not_first_fault : 0;
  // Launches take these rows unchecked, round after round, so an error that nobody has seen must stay.
  if (role_of(job) == keys_apart) {
    restart_counters(job.rows, count * job.rows.stride, counters);
    return restart_counters(job.elements, bytes, {});
  }
  *global<Counters>(job.rows.counters) = counters;
  if (has_rows) *global<Counters>(job.elements.counters) = {(fits ? bytes : 0) - job.elements.written_by_host, fits ? 0 : bytes};
}

#ifdef WITH_finish_result
ROW_KERNEL(finish_result, row_threads) { finish_result(job); }
#endif
