// Balanced traversal of the rows of one field path.
#if defined(__CUDACC__) && !defined(CUNEST_TRAVERSAL_CUH)
#define CUNEST_TRAVERSAL_CUH

namespace cunest {

// A kernel parameter: the rows of one field path, whose elements are `T`.
//
// Every thread of the grid must make each call. The launch is one-dimensional, with whole warps.
template <class T> class Traversal {
 public:
  CUNEST_DEVICE size_type rows() const { return detail::global<const detail::ScanTotals>(level_.totals)->rows; }
  CUNEST_DEVICE size_type elements() const { return detail::global<const detail::ScanTotals>(level_.totals)->total; }

  // Calls `f(element)` or `f(element, position)` once for each element.
  template <class F> CUNEST_DEVICE void for_each(F f) const {
    expect_element_type();
    detail::for_each_element(level_, [&](size_type row, const Position& at) {
      detail::call(f, level_.form.elements<T>(row)[at.place], at, 0);
    });
  }

  // Combines `map(element)` or `map(element, position)` over each row with `op`, which must be
  // associative and commutative. `out` is a pointer or slice indexed by row, or a function of (row, result).
  // Numbers are combined in a type that holds both `identity` and what `op` makes of `map`'s values.
  // The same lengths and values give the same bits, in any launch.
  template <class R, class Map, class Op, class Out>
  CUNEST_DEVICE void reduce_rows(R identity, Map map, Op op, Out out) const {
    using Usual = Total<R, Map, Op, false>;
    using Signed = Total<R, Map, Op, true>;
    if constexpr (!detail::Same<Usual, Signed>::value) {
      if (identity < 0) return reduce_as<Signed>(identity, map, op, out);
    }
    reduce_as<Usual>(identity, map, op, out);
  }

  // Gives each element what `reduce_rows` would for its row up to and with itself. Here `op` need not
  // be commutative, and `map` may be called twice for an element. `out` is a pointer or slice indexed by
  // `Position::index`, or a function of (element, position, result) that may overwrite that element.
  template <class R, class Map, class Op, class Out>
  CUNEST_DEVICE void scan_rows(R identity, Map map, Op op, Out out) const {
    using Usual = Total<R, Map, Op, false>;
    using Signed = Total<R, Map, Op, true>;
    if constexpr (!detail::Same<Usual, Signed>::value) {
      if (identity < 0) return scan_as<Signed>(identity, map, op, out);
    }
    scan_as<Usual>(identity, map, op, out);
  }

  // Calls `f(Slice<T> elements, Position first, Warp)` for each row, with all threads of one warp.
  template <class F> CUNEST_DEVICE void for_each_row_by_warp(F f) const {
    for_each_row(f, Warp(), detail::thread_in_grid() / 32, detail::threads_in_grid() / 32);
  }

  // Calls `f(Slice<T> elements, Position first, Block)` for each row, with all threads of one block.
  template <class F> CUNEST_DEVICE void for_each_row_by_block(F f) const {
    for_each_row(f, Block(), blockIdx.x, gridDim.x);
  }

 private:
  template <class R, class Map, class Op, bool Negative>
  using Total = detail::Accumulator<R, decltype(detail::value_of(detail::call(detail::lvalue_of<Map>(), detail::lvalue_of<T>(), Position(), 0))), Op, Negative>;

  CUNEST_DEVICE void expect_element_type() const {
    CUNEST_EXPECT(sizeof(T) == level_.form.stride, "a traversal of another element type");
  }

  // The record of the row that starts in `tile` and goes on, or else of the one that reaches into it.
  CUNEST_DEVICE size_type& seam_record(unsigned tile, bool starts_here) const {
    return detail::global<size_type>(seam_counters_ + 4 * detail::first_record * max_tiles_)[2 * tile + starts_here];
  }

  CUNEST_DEVICE detail::CutRow& cut_row(unsigned tile) const {
    return detail::global<detail::CutRow>(parts_ + 4 * 4 * detail::max_partial_words * max_tiles_)[tile];
  }

  template <class R> CUNEST_DEVICE detail::Seams<R> seams_in(detail::SeamRoom room, unsigned part_words) const {
    return {detail::global<unsigned>(seam_counters_) + room.number * max_tiles_,
            detail::global<unsigned>(parts_) + room.first_word * 2 * max_tiles_, part_words};
  }

  template <class R, class Map, class Op, class Out>
  CUNEST_DEVICE void reduce_as(const R identity, Map& map, Op& op, Out& out) const {
    using namespace detail;
    expect_element_type();
    const Rows rows(level_);
    const Reduction<T, R, Map, Op> reduction = {rows, identity, map, op};
    bool is_out_of_rooms = false;
    for_each_group(rows, [&](const Member& member) {
      const size_type length = member.row.length;
      const bool is_long = length > middling_row, any_long = __any_sync(all_lanes, is_long);
      Stretch mine = {member.row.address, rows.row_of(member.visit)};
      if (any_long || takes_position<Map, T>(0)) mine.row_index = member.index();
      // Only long rows are cut. The others belong to the tile that their group starts in.
      bool complete = !is_long && mine.row < rows.count && member.group_starts_here;
      if (complete) mine.count = (unsigned)length;
      if (is_long) {
        mine.place = member.before(mine.row_index, member.tile);
        mine.count = (unsigned)(member.before(mine.row_index, member.tile + 1) - mine.place);
        const bool is_cut = mine.count && mine.count != length;
        if (is_cut && SeamRoom::next(seam_record(member.tile, !mine.place), Words<R>::count).is_last()) {
          if (!mine.place) cut_row(member.tile) = {mine, length, member.tile, member.tile_of(mine.row_index + length - 1)};
          is_out_of_rooms = true;
          mine.count = 0;
        }
      }
      // Rows that wait their turn start loading now.
      if (length > short_row && mine.count) prefetch(mine.address + mine.place * sizeof(T));
      if (length > short_row && mine.count > 128 / sizeof(T)) prefetch(mine.address + mine.place * sizeof(T) + 128);

      const Stretch alone = {mine.address, mine.row, mine.row_index, 0, length > short_row ? 0 : mine.count};
      R result = reduction.template fold<1>(alone);
      reduction.fold_by_teams(__ballot_sync(all_lanes, complete && length > short_row), mine, member, result);
      for (unsigned left = any_long ? __ballot_sync(all_lanes, is_long && mine.count) : 0; left; left &= left - 1) {
        const unsigned holder = __ffs(left) - 1;
        Stretch stretch = reduction.of_lane(mine, member, holder);
        stretch.place = from_lane(mine.place, holder);
        R sum = reduction.template fold<32>(stretch);
        if (from_lane(mine.count != length, holder)) {
          const unsigned first = from_lane(member.tile_of(mine.row_index), holder);
          const unsigned last = from_lane(member.tile_of(mine.row_index + length - 1), holder);
          const SeamRoom room = SeamRoom::take(seam_record(member.tile, first == member.tile), Words<R>::count);
          const Seams<R> seams = seams_in<R>(room, Words<R>::count);
          if (!seams.join(sum, identity, reduction, member.tile, first, last)) continue;
        }
        sum = from_lane(sum, 0);
        if (lane() == holder) {
          result = sum;
          complete = true;
        }
      }
      // Keeping `mine.row` until here would take the registers that let four loads be in flight.
      if (complete) deliver(out, rows.row_of(member.visit), result);
    });
    if (__any_sync(all_lanes, is_out_of_rooms)) reduce_cut_rows_alone(reduction, out);
  }

  // The warp that a cut row starts with does the work of all its tiles, in the same order of
  // operations. No other warp then uses that row's seams, so any number of reductions can share them.
  template <class R, class Map, class Op, class Out>
  CUNEST_DEVICE void reduce_cut_rows_alone(const detail::Reduction<T, R, Map, Op>& reduction, Out& out) const {
    using namespace detail;
    const ScanTotals& totals = *global<const ScanTotals>(level_.totals);
    // The votes and shuffles show the compiler that the warp stays together, which saves registers.
    unsigned first = from_lane((unsigned)(thread_in_grid() / 32), 0);
#pragma unroll 1
    while (__syncwarp(), __any_sync(all_lanes, first < totals.tiles)) {
      CutRow& row = cut_row(first);
      bool is_done = __any_sync(all_lanes, !SeamRoom::next(seam_record(first, true), Words<R>::count).is_last());
      if (!is_done) {
        R sum = reduction.template fold<32, 1>(row.next);
        const Seams<R> seams = seams_in<R>(SeamRoom::last(), max_partial_words);
        is_done = seams.join(sum, reduction.identity, reduction, from_lane(row.tile, 0), first, from_lane(row.last_tile, 0));
        __syncwarp();
        if (lane() == 0 && is_done) deliver(out, row.next.row, sum);
        if (lane() == 0) row.advance(1ull << totals.tile_shift);
      }
      if (is_done) first += threads_in_grid() / 32;
    }
  }

  template <class R, class Map, class Op, class Out>
  CUNEST_DEVICE void scan_as(const R identity, Map& map, Op& op, Out& out) const {
    using namespace detail;
    expect_element_type();
    const Rows rows(level_);
    const Scan<T, R, Map, Op, Out> scan = {rows, identity, map, op, out};
    for_each_group(rows, [&](const Member& member) {
      const size_type length = member.row.length, index = member.index();
      // Only long rows are cut. The others belong to the tile that their group starts in.
      const bool is_long = length > middling_row;
      const unsigned count = is_long || !member.group_starts_here ? 0 : (unsigned)length;
      if (count) prefetch(member.row.address);
      scan.short_rows(member, index, count);
      const bool is_here = is_long && member.before(index, member.tile) != member.before(index, member.tile + 1);
      for (unsigned left = __ballot_sync(all_lanes, is_here); left; left &= left - 1) {
        const unsigned holder = __ffs(left) - 1;
        const size_type visit = member.visit - lane() + holder, its_index = from_lane(index, holder);
        const LongRow row = {from_lane(member.row.address, holder), from_lane(length, holder), rows.row_of(visit),
                             its_index, its_index + visit * row_cost, member.tile_shift};
        const bool starts_here = row.tile_of(0) == member.tile, is_cut = row.tile_of(0) != row.tile_of(row.length - 1);
        if (is_cut && !SeamRoom::next(seam_record(member.tile, starts_here), Words<R>::count).is_last()) {
          scan.template stretch<true>(row.in(member.tile), scan.carry_into(row, member.tile, take_carries<R>(row, member.tile)));
        } else if (starts_here) {
          scan.alone(row);
        }
      }
    });
  }

  // All tiles of a row have seen as many scans, so that count tells this one's states from stale ones.
  template <class R> CUNEST_DEVICE detail::Carries<R> take_carries(const detail::LongRow& row, unsigned tile) const {
    using namespace detail;
    const bool starts_here = row.tile_of(0) == tile;
    const SeamRoom room = SeamRoom::take(seam_record(tile, starts_here), Words<R>::count);
    unsigned *counters = global<unsigned>(seam_counters_), scans = 0;
    if (lane() == 0) scans = ++counters[first_scan_count * max_tiles_ + 2 * tile + starts_here];
    return {counters + (first_state + 2 * room.number) * max_tiles_, seams_in<R>(room, 0).parts, 2 * from_lane(scans, 0), row.tile_of(0)};
  }

  template <class F, class Team>
  CUNEST_DEVICE void for_each_row(F& f, Team team, size_type first, size_type teams) const {
    using namespace detail;
    expect_element_type();
    const Rows rows(level_);
    for (size_type visit = first; visit < this->rows(); visit += teams) {
      const size_type row = rows.row_of(visit);
      if (row >= rows.count) continue;
      const size_type earlier = visit / 32 * 32 + lane();
      const size_type skipped = sum_lengths(earlier < visit ? rows.read(rows.row_of(earlier)).length : 0);
      const size_type index = global<const size_type>(level_.group_starts)[visit / 32] + skipped;
      const Row found = rows.read(row);
      // `f` may shorten its row, so the whole team reads the length first.
      team.sync();
      f(Slice<T>{level_.form.elements<T>(found.address), found.length}, position(level_, row, 0, index), team);
    }
  }

  detail::Level level_;
  size_type seam_counters_, parts_, max_tiles_;
  size_type zeros_[2];  // modules that were built with the first release count their reductions here
};

}  // namespace cunest

#endif
