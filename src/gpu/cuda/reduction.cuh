// How a warp reduces rows, and how the parts of a row that crosses tiles are joined.
#if defined(__CUDACC__) && !defined(CUNEST_REDUCTION_CUH)
#define CUNEST_REDUCTION_CUH

namespace cunest {
namespace detail {

// Each tile has room for the rows that cross its ends: for so many reductions and scans of one launch,
// with so many words of results in all. Later reductions share one more room, of that many words each.
inline constexpr unsigned max_reductions = 4, max_partial_words = 32;
// Where each kind starts among a tile's 32-bit counters. First come the arrivals of each room, and
// padding. Then each end has a 64-bit record, and a count of its scans. Last, each room has two states.
inline constexpr unsigned first_record = max_reductions + 2, first_scan_count = first_record + 4;
inline constexpr unsigned first_state = first_scan_count + 2, seam_words = first_state + 2 * max_reductions;
// One thread reduces a short row, a team of lanes a middling one, and warps a longer one.
inline constexpr unsigned short_row = 24, middling_row = 192, team_lanes = 8;

// A user's function may leave out the position.
template <class F, class T>
CUNEST_DEVICE auto call(F& f, T& element, const Position& at, int) -> decltype(f(element, at)) {
  return f(element, at);
}
template <class F, class T>
CUNEST_DEVICE auto call(F& f, T& element, const Position&, long) -> decltype(f(element)) {
  return f(element);
}

template <class F, class T>
CUNEST_DEVICE auto takes_position(int) -> decltype((void)(*(F*)nullptr)(*(T*)nullptr, Position()), true) {
  return true;
}
template <class F, class T> CUNEST_DEVICE bool takes_position(long) { return false; }

template <class Out, class R> CUNEST_DEVICE void deliver(Out* out, size_type row, const R& result) {
  out[row] = result;
}
template <class Out, class R> CUNEST_DEVICE void deliver(Slice<Out>& out, size_type row, const R& result) {
  out[row] = result;
}
template <class Out, class R> CUNEST_DEVICE void deliver(Out& out, size_type row, const R& result) {
  out(row, result);
}

// The stretch of a row that one tile reduces.
struct Stretch {
  size_type address, row, row_index;
  size_type place;  // where it starts
  unsigned count;
};

// A row that starts in a tile and goes on, while one warp reduces all of it. In registers it would
// lower the occupancy of every kernel that reduces.
struct CutRow {
  Stretch next;
  size_type length;
  unsigned tile, last_tile;

  CUNEST_DEVICE void advance(size_type tile_size) {
    tile++;
    next.place += next.count;
    next.count = (unsigned)lesser(length - next.place, tile_size);
  }
};

// The user's reduction, and the three ways to share a stretch among lanes.
template <class T, class R, class Map, class Op> struct Reduction {
  const Rows& rows;
  const R& identity;
  Map& map;
  Op& op;

  CUNEST_DEVICE R operator()(const R& a, const R& b) const { return op(a, b); }

  // Shuffles are never optimised away, so the index travels only if `map` can see it.
  CUNEST_DEVICE Stretch of_lane(const Stretch& mine, const Member& member, unsigned holder) const {
    return {from_lane(mine.address, holder), rows.row_of(member.visit - lane() + holder),
            takes_position<Map, T>(0) ? from_lane(mine.row_index, holder) : 0, 0, from_lane(mine.count, holder)};
  }

  // Each run of `Lanes` lanes folds its stretch, and its first lane gets the result. Lanes take
  // elements by place and not by address, so the bits do not depend on where a row lies.
  // `batch` loads are in flight; more than four cost registers, and were slower.
  template <unsigned Lanes, unsigned batch = 4> CUNEST_DEVICE R fold(const Stretch& stretch) const {
    unsigned i = lane() % Lanes;
    T* next = rows.level.form.elements<T>(stretch.address) + stretch.place + i;
    R sum = identity;
    auto add = [&](unsigned k) {
      const size_type place = stretch.place + i + k * Lanes;
      const Position at = position(rows.level, stretch.row, place, stretch.row_index + place);
      const R value = call(map, next[k * Lanes], at, 0);
      sum = op(sum, value);
    };
#pragma unroll 1
    for (; i + (batch - 1) * Lanes < stretch.count; i += batch * Lanes, next += batch * Lanes) {
#pragma unroll
      for (unsigned k = 0; k < batch; k++) add(k);
    }
#pragma unroll
    for (unsigned k = 0; k + 1 < batch; k++) {
      if (i + k * Lanes < stretch.count) add(k);
    }
    return fold_lanes<Lanes>(sum, *this);
  }

  // Reduces the rows of the lanes in `left`, one for each team at a time, into those lanes' `result`.
  CUNEST_DEVICE void fold_by_teams(unsigned left, const Stretch& mine, const Member& member, R& result) const {
    constexpr unsigned teams = 32 / team_lanes;
    while (left) {
      const unsigned my_team = __popc(left & ((1u << lane()) - 1));
      const bool served = (left >> lane() & 1) && my_team < teams;
      unsigned waiting = 0;
#pragma unroll
      for (unsigned team = 0; team < teams; team++, left &= left - 1) {
        if (team == lane() / team_lanes) waiting = left;
      }
      Stretch stretch = of_lane(mine, member, (__ffs(waiting) - 1) % 32u);
      if (!waiting) stretch.count = 0;
      const R sum = from_lane(fold<team_lanes>(stretch), my_team % teams * team_lanes);
      if (served) result = sum;
    }
  }
};

// The place of one reduction among the counters and parts of all tiles.
struct SeamRoom {
  unsigned number, first_word;

  // The room for all the reductions that find no other.
  CUNEST_DEVICE static SeamRoom last() { return {max_reductions, max_partial_words}; }
  CUNEST_DEVICE bool is_last() const { return number == max_reductions; }

  // Warps run ahead of each other, so each reduction of a launch needs room of its own. A kernel can
  // copy its traversal, so the rooms taken are counted in memory, in a `record` at each end of each
  // tile. All ends see the same calls, and so agree. The launch's number only restarts the count: if
  // it repeats, as it may in a graph, the last room is taken, which is slower and gives the same bits.
  CUNEST_DEVICE static SeamRoom next(size_type record, unsigned words) {
    const unsigned taken = (record ^ launch_bits()) >> 16 ? 0 : (unsigned)record;
    const SeamRoom room = {taken & 0xff, taken >> 8 & 0xff};
    return room.is_last() || room.first_word + words > max_partial_words ? last() : room;
  }

  // The whole warp takes the next room, which is not the last, together.
  CUNEST_DEVICE static SeamRoom take(size_type& record, unsigned words) {
    const SeamRoom room = next(record, words);
    __syncwarp();
    if (lane() == 0) record = launch_bits() | (room.first_word + words) << 8 | (room.number + 1u);
    __syncwarp();
    return room;
  }

 private:
  CUNEST_DEVICE static size_type launch_bits() {
    size_type launch;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(launch));
    return launch << 16;
  }
};

// Joins the parts of rows that cross tiles, 32 at a time in a fixed tree. Whichever tile brings
// the last of 32 goes on with them, so nobody waits and the result does not depend on timing.
template <class R> struct Seams {
  static_assert(Words<R>::count <= max_partial_words, "cunest: a row's result is at most 128 bytes");

  unsigned* arrivals;  // zero between kernels
  volatile unsigned* parts;
  unsigned part_words;

  // A tile has two parts: the end of a row from earlier tiles, and the start of one that goes on.
  CUNEST_DEVICE volatile unsigned* part(unsigned tile, unsigned first_tile) const {
    return parts + (2 * tile + (tile == first_tile)) * part_words;
  }

  // Takes lane 0's `result`. True if the row is complete, and `result` is then the whole row's.
  template <class Op>
  CUNEST_DEVICE bool join(R& result, const R& identity, Op op, unsigned tile, unsigned first, unsigned last) const {
#pragma unroll 1
    for (unsigned height = 0, shift = 0; (last - first) >> shift; height++, shift += 5) {
      const unsigned leader = first + ((tile - first) >> (shift + 5) << (shift + 5));
      const unsigned others = lesser((last - leader) >> shift, 31u);
      if (!others) continue;
      Words<R> words = Words<R>::of(result);
      unsigned arrived = 0;
      if (lane() == 0) {
        for (unsigned i = 0; i < Words<R>::count; i++) part(tile, first)[i] = words.word[i];
        // Above the lowest height a bundle spans over 32 tiles, so this counter is no one else's.
        arrived = arrive(arrivals + leader + height, others);
      }
      __syncwarp();
      if (from_lane(arrived, 0) != others) return false;
      words = Words<R>::of(identity);
      if (lane() <= others) {
        for (unsigned i = 0; i < Words<R>::count; i++) words.word[i] = part(leader + (lane() << shift), first)[i];
      }
      words.copy_to(result);
      result = fold_lanes<32>(result, op);
      tile = leader;
    }
    return true;
  }
};

}  // namespace detail
}  // namespace cunest

#endif
