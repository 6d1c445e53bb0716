// Lays rows out from their lengths: the GPU's half of "count, then fill".

// The length of each row of a level: from a buffer, from another level's rows, or all zero.
struct Lengths {
  size_type buffer, count, bytes_each;  // `bytes_each` is 0 if there is no buffer
  size_type from_rows;  // if not 0, `like` has them
  size_type source;     // if not 0, the ScanTotals of the rows that they come from
  size_type keeps_rows; // if not 0, each row's present length is added to the buffer's
  Level like;
};

struct Placing {
  Level level;
  Lengths lengths;
  PoolRoom room;
  size_type totals, group_starts;  // both 0 if all the rows are to be empty
  size_type capacities, pushes;  // if not 0, rows start with what they keep, and these tables serve an Appender
};

struct LengthReader {
  const Lengths& lengths;
  Rows rows, like;
  bool is_plain;  // the usual case: a 32-bit length for each row, and every row live

  CUNEST_DEVICE explicit LengthReader(const Placing& placing)
      : lengths(placing.lengths), rows(placing.level), like(placing.lengths.like),
        is_plain(lengths.bytes_each == 4 && !lengths.keeps_rows && !rows.level.table && rows.count <= lengths.count) {}

  CUNEST_DEVICE size_type operator()(size_type row) const {
    if (is_plain) return row < rows.count ? global<const unsigned>(lengths.buffer)[row] : 0;
    if (!rows.descriptor(row)) return 0;
    if (lengths.from_rows) return like.read(like.row_of(row)).length;
    if (!lengths.bytes_each || row >= lengths.count) return 0;
    const size_type given = lengths.bytes_each == 4 ? global<const unsigned>(lengths.buffer)[row]
                                                    : global<const size_type>(lengths.buffer)[row];
    const size_type kept = kept_of(row);
    return given + lesser(kept, ~given);
  }

  CUNEST_DEVICE size_type kept_of(size_type row) const { return lengths.keeps_rows ? rows.read(row).length : 0; }
};

CUNEST_DEVICE void write_descriptor(const Form& form, size_type descriptor, Row row) {
  size_type* words = global<size_type>(descriptor);
  if (form.length_word == 0) {
    words[0] = row.address | (row.length & form.length_mask) << form.length_shift;
  } else if (form.length_mask != none) {
    // A narrow length shares its word with other fields, which may be other rows' lengths.
    words[0] = row.address;
    unsigned char* length = global<unsigned char>(descriptor + form.length_word * 8 + form.length_shift / 8);
    for (unsigned i = 0; form.length_mask >> 8 * i; i++) length[i] = (unsigned char)(row.length >> 8 * i);
  } else if (form.is_slice() && descriptor % 16 == 0) {
    *global<ulonglong2>(descriptor) = make_ulonglong2(row.address, row.length);
  } else {
    words[0] = row.address;
    words[form.length_word] = row.length;
  }
}

// Starts a pool's counters again for new rows, which take `taken` bytes and have the errors of
// `fresh`. An older error stays unless the host has reported it.
CUNEST_DEVICE void restart_counters(const PoolRoom& room, size_type taken, Counters fresh) {
  Counters& counters = *global<Counters>(room.counters);
  const Counters old = counters;
  if (!old.reported && old.has_error()) {
    fresh.replaced = !fresh.has_error();
    fresh.needed = greater(fresh.needed, old.needed);
    fresh.too_long = greater(fresh.too_long, old.too_long);
    fresh.refused = old.refused;
    fresh.fullest = old.fullest;
    fresh.bad_source |= old.bad_source;
    if (fresh.rows == fresh.lengths) {
      fresh.rows = old.rows;
      fresh.lengths = old.lengths;
    }
  }
  fresh.grown = taken - room.written_by_host;
  counters = fresh;
}

#ifdef WITH_wipe_pool
// Zeroes what has been taken from a pool, so that all that is free is always zero.
extern "C" __global__ void cunest_wipe_pool(PoolRoom room) {
  const Counters& counters = *global<const Counters>(room.counters);
  const size_type taken = counters.needed ? none : room.written_by_host + counters.grown;
  const size_type bytes = lesser(taken, room.pool_bytes);
  for (size_type i = thread_in_grid(); i < bytes / 16; i += threads_in_grid()) {
    global<ulonglong2>(room.pool)[i] = make_ulonglong2(0, 0);
  }
  if (thread_in_grid() < bytes % 16) global<unsigned char>(room.pool)[bytes / 16 * 16 + thread_in_grid()] = 0;
}
#endif

#ifdef WITH_free_pool
extern "C" __global__ void cunest_free_pool(PoolRoom room) { restart_counters(room, 0, {}); }
#endif

#ifdef WITH_sum_lengths
// Sums the bytes that the rows will take.
extern "C" __global__ void __launch_bounds__(scan_threads, 2) cunest_sum_lengths(Placing placing, Summary* of_block) {
  const LengthReader length_of(placing);
  if (thread_in_grid() == 0) *global<ScanTotals>(placing.totals) = {length_of.rows.count, 0, 0, none, 0, 0};
  const size_type rows = length_of.rows.count;
  size_type* sums = global<size_type>(placing.group_starts);
  Summary mine = {0, 0, none};
  auto weigh = [&](size_type, size_type length) {
    mine.longest = greater(mine.longest, length);
    return placing.room.bytes_for(length);
  };
  if (length_of.is_plain) {
    auto load = [&](size_type row) { return global<const unsigned>(placing.lengths.buffer)[row]; };
    sum_groups<8>(rows, sums, mine, load, weigh);
  } else {
    sum_groups<1>(rows, sums, mine, length_of, weigh);
  }
  summarise_block(mine, of_block);
}
#endif

// Calls `place(row, address, length)` for each row, in the order that `cunest_sum_lengths` counted.
template <class Place>
CUNEST_DEVICE void for_each_new_row(const Placing& placing, const LengthReader& length_of, Place place) {
  for (size_type row = thread_in_grid(); row - lane() < length_of.rows.count; row += threads_in_grid()) {
    const size_type group_start = placing.group_starts ? global<const size_type>(placing.group_starts)[row / 32] : 0;
    const size_type length = length_of(row), bytes = placing.room.bytes_for(length);
    const size_type start = group_start + sum_lengths_through_lane(bytes) - bytes;
    if (row < length_of.rows.count) place(row, placing.room.pool + start, length);
  }
}

#ifdef WITH_place_rows
// Writes the descriptors. If anything is wrong the counters say why, and every row is empty, or else
// as it was if rows are kept.
extern "C" __global__ void cunest_place_rows(Placing placing) {
  const LengthReader length_of(placing);
  const PoolRoom& room = placing.room;
  const Lengths& lengths = placing.lengths;
  const ScanTotals totals = placing.totals ? *global<const ScanTotals>(placing.totals) : ScanTotals{length_of.rows.count};
  Counters counters = {};
  if (totals.total > room.pool_bytes) counters.needed = totals.total;
  if (totals.longest > room.max_length) counters.too_long = totals.longest;
  const size_type given = lengths.from_rows ? length_of.like.visits() : lesser(lengths.count, totals.rows);
  if (given != totals.rows) {
    counters.rows = totals.rows;
    counters.lengths = given;
  }
  counters.bad_source = lengths.source && global<const ScanTotals>(lengths.source)->is_broken();
  const bool fits = !counters.has_error();
  if (thread_in_grid() == 0) {
    const size_type taken = room.written_by_host + global<const Counters>(room.counters)->grown;
    restart_counters(room, fits ? totals.total : lengths.keeps_rows ? taken : 0, counters);
  }

  // Rows that are only emptied need no starts.
  if (!placing.totals) {
    for (size_type row = thread_in_grid(); row < length_of.rows.count; row += threads_in_grid()) {
      if (const size_type descriptor = length_of.rows.descriptor(row)) write_descriptor(placing.level.form, descriptor, {room.pool, 0});
    }
    return;
  }
  for_each_new_row(placing, length_of, [&](size_type row, size_type address, size_type length) {
    Row made = fits ? Row{address, length} : Row{room.pool, 0};
    if (placing.capacities) {
      const size_type kept = length_of.kept_of(row);
      global<size_type>(placing.capacities)[row] = fits ? length : kept;
      global<size_type>(placing.pushes)[row] = made.length = kept;
      if (!fits && lengths.keeps_rows) return;
    }
    if (const size_type descriptor = length_of.rows.descriptor(row)) write_descriptor(placing.level.form, descriptor, made);
  });
}
#endif
