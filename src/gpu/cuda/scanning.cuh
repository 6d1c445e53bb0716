// How a warp scans rows, and how the tiles of a long row learn what comes before them.
#if defined(__CUDACC__) && !defined(CUNEST_SCANNING_CUH)
#define CUNEST_SCANNING_CUH

namespace cunest {
namespace detail {

// The tiles of a row are combined so many at a time, and then those bundles.
inline constexpr unsigned bundle_tiles = 32;

template <class Out, class T, class R> CUNEST_DEVICE void deliver(Out* out, T&, const Position& at, const R& result) {
  out[at.index] = result;
}
template <class Out, class T, class R> CUNEST_DEVICE void deliver(Slice<Out>& out, T&, const Position& at, const R& result) {
  out[at.index] = result;
}
template <class Out, class T, class R> CUNEST_DEVICE void deliver(Out& out, T& element, const Position& at, const R& result) {
  out(element, at, result);
}

// A row that is too long for one lane to hold, as the whole warp sees it.
struct LongRow {
  size_type address, length, row, row_index;
  size_type origin;  // where it starts on the line that the tiles are cut from
  unsigned tile_shift;

  CUNEST_DEVICE unsigned tile_of(size_type place) const { return (unsigned)((origin + place) >> tile_shift); }
  CUNEST_DEVICE Stretch in(size_type tile) const {
    const size_type begin = greater(tile << tile_shift, origin) - origin, end = lesser(((tile + 1) << tile_shift) - origin, length);
    return {address, row, row_index, begin, (unsigned)(end - begin)};
  }
};

// What each tile, and each bundle, of one long row comes to. Whichever warp first needs one claims it
// and works it out. So a warp waits only for warps that are running, however few the card runs at once.
template <class R> struct Carries {
  static_assert(Words<R>::count <= max_partial_words, "cunest: a row's result is at most 128 bytes");
  static constexpr unsigned nothing = ~0u;
  enum Kind : unsigned { of_tile, of_bundle };

  unsigned* states;  // `claimed`, and then `claimed + 1` once the value is there; anything else is stale
  volatile unsigned* values;
  unsigned claimed, first_tile;

  CUNEST_DEVICE unsigned slot(Kind kind, unsigned nth) const { return 2 * (first_tile + nth * (kind == of_tile ? 1 : bundle_tiles)) + kind; }

  // Claims one of [begin, end) that nobody has, or else waits until all are there and gives `nothing`.
  CUNEST_DEVICE unsigned claim_or_wait(Kind kind, unsigned begin, unsigned end) const {
    while (begin < end) {
      const bool is_there = lane() < end - begin;
      unsigned* state = states + slot(kind, is_there ? end - 1 - lane() : begin);
      const unsigned seen = is_there ? *(volatile unsigned*)state : claimed + 1;
      if (const unsigned free = __ballot_sync(all_lanes, (seen & ~1u) != claimed)) {
        const unsigned nearest = __ffs(free) - 1;
        if (__any_sync(all_lanes, lane() == nearest && atomicCAS(state, seen, claimed) == seen)) return end - 1 - nearest;
      } else if (!__any_sync(all_lanes, seen == claimed)) {
        end -= lesser(end - begin, 32u);
      }
    }
    __threadfence();
    __syncwarp();
    return nothing;
  }

  CUNEST_DEVICE void publish(Kind kind, unsigned nth, const R& value) const {
    const Words<R> words = Words<R>::of(value);
    __syncwarp();
    if (lane() == 0) {
      for (unsigned i = 0; i < Words<R>::count; i++) values[slot(kind, nth) * Words<R>::count + i] = words.word[i];
      __threadfence();
      *(volatile unsigned*)(states + slot(kind, nth)) = claimed + 1;
    }
    __syncwarp();
  }

  // Combines [begin, end), which are all there, one after another.
  template <class Op> CUNEST_DEVICE R combine(Kind kind, unsigned begin, unsigned end, R total, const Op& op) const {
#pragma unroll 1
    for (; begin < end; begin += 32) {
      Words<R> words;
      const unsigned own = slot(kind, lesser(begin + lane(), end - 1));
      for (unsigned i = 0; i < Words<R>::count; i++) words.word[i] = values[own * Words<R>::count + i];
      R value = total;
      words.copy_to(value);
#pragma unroll 1
      for (unsigned holder = 0; holder < lesser(end - begin, 32u); holder++) total = op(total, from_lane(value, holder));
    }
    return total;
  }
};

// The user's scan. Values are only ever combined with their neighbours, the earlier on the left.
template <class T, class R, class Map, class Op, class Out> struct Scan {
  const Rows& rows;
  const R& identity;
  Map& map;
  Op& op;
  Out& out;

  CUNEST_DEVICE R operator()(const R& a, const R& b) const { return op(a, b); }

  // Scans the first `count` elements of each lane's row, with neighbours on neighbouring lanes.
  CUNEST_DEVICE void short_rows(const Member& member, size_type row_index, unsigned count) const {
    const unsigned through = sum_through_lane(count), total = from_lane(through, 31);
    R carry = identity;
#pragma unroll 1
    for (unsigned mine = lane(); mine - lane() < total; mine += 32) {
      const unsigned holder = holder_of(mine, through), place = mine - from_lane(through - count, holder);
      T* element = rows.level.form.elements<T>(from_lane(member.row.address, holder)) + place;
      const Position at = position(rows.level, rows.row_of(member.visit - lane() + holder), place, from_lane(row_index, holder) + place);
      R value = identity;
      if (mine < total) value = call(map, *element, at, 0);
      value = scan_lanes<32>(value, *this, mine < total ? lesser(place, lane()) : 0);
      if (mine < total && place > lane()) value = op(carry, value);
      if (mine < total) deliver(out, *element, at, value);
      carry = from_lane(value, 31);
    }
  }

  // Gives what the stretch comes to. If it `Delivers`, each element's result comes after `carry`.
  template <bool Delivers> CUNEST_DEVICE R stretch(const Stretch& stretch, const R& carry) const {
    constexpr unsigned batch = sizeof(R) <= 16 ? 4 : 1;
    T* elements = rows.level.form.elements<T>(stretch.address) + stretch.place;
    auto at = [&](unsigned i) { return position(rows.level, stretch.row, stretch.place + i, stretch.row_index + stretch.place + i); };
    R total = identity;
#pragma unroll 1
    for (unsigned first = lane(); first - lane() < stretch.count; first += 32 * batch) {
      R mapped[4] = {identity, identity, identity, identity};
#pragma unroll
      for (unsigned k = 0, i = first; k < batch; k++, i += 32) {
        if (i < stretch.count) mapped[k] = call(map, elements[i], at(i), 0);
      }
#pragma unroll
      for (unsigned k = 0, i = first; k < batch; k++, i += 32) {
        const R through = scan_lanes<32>(mapped[k], *this);
        if (Delivers && i < stretch.count) deliver(out, elements[i], at(i), R(op(carry, R(op(total, through)))));
        total = op(total, from_lane(through, 31));
      }
    }
    return total;
  }

  // What the row's tiles before `tile` come to. It also sees that this tile's own total is there if a
  // later one needs it, since `out` may then overwrite the elements.
  CUNEST_DEVICE R carry_into(const LongRow& row, unsigned tile, const Carries<R>& carries) const {
    using Of = Carries<R>;
    const unsigned nth = tile - carries.first_tile, own_bundle = nth / bundle_tiles;
    const unsigned needed = lesser(nth + 1, row.tile_of(row.length - 1) - carries.first_tile);
    R recent = identity;
#pragma unroll 1
    for (unsigned bundle = own_bundle; bundle != Of::nothing; bundle = carries.claim_or_wait(Of::of_bundle, 0, own_bundle)) {
      const unsigned begin = bundle * bundle_tiles, end = begin + bundle_tiles;
#pragma unroll 1
      for (unsigned next; (next = carries.claim_or_wait(Of::of_tile, begin, lesser(end, needed))) != Of::nothing;) {
        carries.publish(Of::of_tile, next, stretch<false>(row.in(carries.first_tile + next), identity));
      }
      const R total = carries.combine(Of::of_tile, begin, lesser(end, nth), identity, *this);
      if (bundle == own_bundle) recent = total;
      else carries.publish(Of::of_bundle, bundle, total);
    }
    return op(carries.combine(Of::of_bundle, 0, own_bundle, identity, *this), recent);
  }

  // One warp scans all of a row's tiles, with the same operations in the same order.
  CUNEST_DEVICE void alone(const LongRow& row) const {
    R bundles = identity, recent = identity;
#pragma unroll 1
    for (unsigned first = row.tile_of(0), tile = first; tile <= row.tile_of(row.length - 1); tile++) {
      recent = op(recent, stretch<true>(row.in(tile), op(bundles, recent)));
      if ((tile - first + 1) % bundle_tiles == 0) bundles = op(bundles, recent), recent = identity;
    }
  }
};

}  // namespace detail
}  // namespace cunest

#endif
