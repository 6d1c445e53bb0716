// Combines the numbers of each row.
//
// `load` fetches what `map` needs of an element. They are apart so that many loads are in flight at once.

template <class T> CUNEST_DEVICE void put(const RowJob& job, size_type row, T value) { global<T>(job.rows.pool)[row] = value; }

struct OfNumbers {
  // If so, the warp that writes a row of one chunk folds it too.
  static constexpr bool only_cut_rows = false;
  CUNEST_DEVICE static Bits load(const RowJob& job, const Line& line, size_type place) { return line.bits(job, place); }
};

struct Summing : OfNumbers {
  using Total = Sum;
  CUNEST_DEVICE static Total identity() { return 0; }
  CUNEST_DEVICE static Total map(const RowJob&, Bits bits, unsigned) { return summand_of(bits); }
  CUNEST_DEVICE static Total op(Total a, Total b) { return a + b; }
  CUNEST_DEVICE static void finish(const RowJob& job, size_type row, unsigned, Total total, Total*) { put(job, row, total); }
};

struct Averaging : OfNumbers {
  using Total = double;
  CUNEST_DEVICE static Total identity() { return 0; }
  CUNEST_DEVICE static Total map(const RowJob&, Bits bits, unsigned) { return real_of(bits); }
  CUNEST_DEVICE static Total op(Total a, Total b) { return a + b; }
  CUNEST_DEVICE static void finish(const RowJob& job, size_type row, unsigned length, Total total, Total*) { put(job, row, (Real)(total / length)); }
};

struct FindingFirst : OfNumbers {
  using Total = Key;
  CUNEST_DEVICE static Total identity() { return all_bits; }
  CUNEST_DEVICE static Total map(const RowJob& job, Bits bits, unsigned) { return key_of(bits) ^ flip_of(job); }
  CUNEST_DEVICE static Total op(Total a, Total b) { return lesser(a, b); }
  CUNEST_DEVICE static void finish(const RowJob& job, size_type row, unsigned length, Total total, Total*) {
    put(job, row, length ? bits_of_key(total ^ flip_of(job)) : low_bytes_of<Bits>(job.bounds));
  }
};

struct PlacingFirst : OfNumbers {
  using Total = Item;
  CUNEST_DEVICE static Total identity() { return Item::last(); }
  CUNEST_DEVICE static Total map(const RowJob& job, Bits bits, unsigned place) { return Item::of(bits, flip_of(job), place); }
  CUNEST_DEVICE static Total op(Total a, Total b) { return lesser(a, b); }
  CUNEST_DEVICE static void finish(const RowJob& job, size_type row, unsigned, Total total, Total*) { put(job, row, total.place()); }
};

template <class Fold> struct OpOf {
  CUNEST_DEVICE typename Fold::Total operator()(typename Fold::Total a, typename Fold::Total b) const { return Fold::op(a, b); }
};

// Each run of `Lanes` lanes combines its own places, and its first lane gets the result.
template <class Fold, unsigned Lanes> CUNEST_DEVICE typename Fold::Total fold_places(const RowJob& job, const Line& line, Places places) {
  constexpr unsigned batch = Lanes == 1 ? thread_row : batch_loads;
  typename Fold::Total total = Fold::identity();
#pragma unroll 1
  for (unsigned place = places.begin + lane() % Lanes; place < places.end; place += Lanes * batch) {
    const unsigned left = places.end - place;
    decltype(Fold::load(job, line, 0)) loaded[batch];
#pragma unroll
    for (unsigned k = 0; k < batch; k++) loaded[k] = k * Lanes < left ? Fold::load(job, line, (size_type)place + k * Lanes) : 0;
#pragma unroll
    for (unsigned k = 0; k < batch; k++) {
      if (k * Lanes < left) total = Fold::op(total, Fold::map(job, loaded[k], place + k * Lanes));
    }
    if (Lanes == 1) break;
  }
  return fold_lanes<Lanes>(total, OpOf<Fold>());
}

// Gives what all the parts of a row come to, and leaves in each what those before it do.
template <class Fold> CUNEST_DEVICE typename Fold::Total join_parts(typename Fold::Total* parts, unsigned count) {
  using Total = typename Fold::Total;
  Total total = Fold::identity();
  for_each_place<32>({0, count}, [&](size_type nth) { return read_part(parts + nth); }, [&](unsigned nth, bool is_there, Total part) {
    const Total through = scan_lanes<32>(is_there ? part : Fold::identity(), OpOf<Fold>()), below = from_below(through, 1);
    if (is_there) parts[nth] = lane() ? Fold::op(total, below) : total;
    total = Fold::op(total, from_lane(through, 31));
  });
  return total;
}

#ifdef WITH_count_rows
ROW_KERNEL(count_rows, row_threads) {
  const Lines lines(job);
  for_each_line(lines, forwards, [&](size_type row, const Line& line) {
    if (row < lines.count) put(job, row, line.length);
  });
}
#endif

template <class Fold> CUNEST_DEVICE void fold_short(const RowJob& job) {
  const Lines lines(job);
  for_each_line(lines, forwards, [&](size_type row, const Line& line) {
    const bool is_short = line.length <= thread_row;
    const typename Fold::Total total = fold_places<Fold, 1>(job, line, {0, is_short ? line.length : 0});
    if (row < lines.count) Fold::finish(job, row, line.length, total, nullptr);
    if (!__any_sync(all_lanes, !is_short)) return;
    __syncwarp();
    for_each_team_row(job, !is_short && line.length <= team_row, line, [&](unsigned holder, const Line& its) {
      const typename Fold::Total total = fold_places<Fold, team_lanes>(job, its, {0, its.length});
      if (its.length && lane() % team_lanes == 0) Fold::finish(job, row - lane() + holder, its.length, total, nullptr);
    });
    list_for_warps(job, line.length > team_row, {line.address, line.length, (unsigned)row});
  });
}

template <class Fold> CUNEST_DEVICE void fold_chunks(const RowJob& job) {
  using Total = typename Fold::Total;
  static_assert(sizeof(Total) <= sizeof(Item), "");
  if (Fold::only_cut_rows && !status_of(job).has_cut_rows) return;
  for_each_chunk(job, forwards, [&](const WarpChunk& chunk) {
    if (Fold::only_cut_rows && chunk.is_whole_row()) return;
    Total total = fold_places<Fold, 32>(job, chunk.line, chunk.places);
    Total* parts = chunk.parts<Total>(job);
    if (!chunk.is_whole_row()) {
      if (lane() == 0) parts[chunk.nth] = total;
      if (!chunk.arrives_last(job)) return;
      total = join_parts<Fold>(parts, chunk.chunks_in_row());
    }
    if (lane() == 0) Fold::finish(job, chunk.row, chunk.length, total, parts);
  });
}
