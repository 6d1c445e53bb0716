// What a team of threads does with one row of any length.
//
// The row is cut into tiles. Each warp of the team has a stretch of every tile, and holds it in registers.
#if defined(__CUDACC__) && !defined(CUNEST_TEAM_ROWS_CUH)
#define CUNEST_TEAM_ROWS_CUH

namespace cunest {

struct Warp;

namespace detail {

struct Ascending {
  template <class T> CUNEST_DEVICE bool operator()(const T& a, const T& b) const { return a < b; }
};

// Room for a value whose type may have no default constructor.
template <class T> union Unset {
  T value;
  CUNEST_DEVICE Unset() {}
};

// Where a row's results go. Unlike a row that lies in an arena, it need not be read again after each store.
template <class T> struct Target {
  static_assert(!Same<T, const T>::value, "cunest: a row of const elements cannot take results");
  T* first;
  size_type room;

  CUNEST_DEVICE T& operator[](size_type place) const {
    CUNEST_EXPECT(place < room, "a result past the end of its row");
    return first[place];
  }
  CUNEST_DEVICE Target from(size_type place) const { return {first + place, room - lesser(place, room)}; }
};
template <class T> CUNEST_DEVICE Target<T> target_of(T* first, int) { return {first, ~0ull}; }
template <class Row> CUNEST_DEVICE auto target_of(Row& row, int) -> decltype(target_of(row.data(), 0)) { return {row.data(), row.size()}; }
template <class Other> CUNEST_DEVICE Target<int> target_of(Other&, long) {
  static_assert(sizeof(Other) == 0, "cunest: a row's results go to a pointer or to a row");
  return {};
}

// For copies of the elements, which another type would convert unseen.
template <class T, class Out> CUNEST_DEVICE Target<Out> for_copies_of(const T*, Target<Out> out) {
  static_assert(Same<T, Out>::value, "cunest: elements are copied only to their own type; map_row converts them");
  return out;
}

template <class F, class T> __device__ auto result_of(int) -> Chosen<decltype(value_of(lvalue_of<F>()(lvalue_of<const T>())))>;
template <class F, class T> __device__ Chosen<void> result_of(long);

// What `map` makes of an element.
template <class Map, class T> struct Mapped {
  using Found = typename decltype(result_of<Map, T>(0))::type;
  static_assert(!Same<Found, void>::value, "cunest: a row's map takes one element, by value or as a const reference, and gives a value");
  using type = typename Either<Same<Found, void>::value, int, Found>::type;
};

// Enough for many loads to be in flight, and few enough to stay in registers.
template <class A, class B = A> inline constexpr int held_items = sizeof(A) <= 8 && sizeof(B) <= 8 ? 8 : sizeof(A) <= 32 && sizeof(B) <= 32 ? 2 : 1;

// One lane's part of its warp's stretch: every 32nd element from `place` on.
template <class T, int Count> struct Held {
  Unset<T> items[Count];
  size_type place;
  int left;  // from `place` to the end of the row, or of the stretch

  CUNEST_DEVICE bool has(int k) const { return 32 * k < left; }
  // The vote shows the compiler that the warp stays together.
  CUNEST_DEVICE bool warp_has_any() const { return __any_sync(all_lanes, has(0)); }
  CUNEST_DEVICE const T& operator[](int k) const { return items[k].value; }
  // Working on the first again costs less than a branch around each item.
  CUNEST_DEVICE T or_first(int k) const { return has(k) ? items[k].value : items[0].value; }
};

// Calls `visit(held)` with the whole team, for each tile.
template <int Count, class Team, class T, class Visit> CUNEST_DEVICE void for_each_tile(Team team, const T* row, size_type length, Visit visit) {
#pragma unroll 1
  for (size_type tile = 0; tile < length; tile += team.size() * Count) {
    const unsigned own = team.rank() / 32 * 32 * Count + lane();
    Held<T, Count> held;
    held.place = tile + own;
    held.left = (int)lesser(length - tile, (size_type)team.size() * Count) - (int)own;
    const T* from = row + held.place;
#pragma unroll
    for (int k = 0; k < Count; k++) {
      if (held.has(k)) held.items[k].value = from[32 * k];
    }
    visit(held);
  }
}

// Each warp brings its stretch's `total`. Gives `carry` combined with those of the warps before this one, and
// adds all of them to `carry`.
template <class Team, class R, class Op> CUNEST_DEVICE R carry_across_warps(Team team, const R& total, R& carry, Op& op) {
  R before = carry;
  if constexpr (Same<Team, Warp>::value) {
    __syncwarp();
    carry = op(carry, total);
  } else {
    __shared__ Words<R> of_warp[32];
    if (lane() == 0) of_warp[team.rank() / 32] = Words<R>::of(total);
    __syncthreads();
#pragma unroll 1
    for (unsigned warp = 0; warp < team.size() / 32; warp++) {
      R next = total;
      of_warp[warp].copy_to(next);
      if (warp == team.rank() / 32) before = carry;
      carry = op(carry, next);
    }
    __syncthreads();
  }
  return before;
}

// The type in which a row's values are combined.
template <class Identity, class T, class Map, class Op> struct RowTotal {
  using Value = typename Mapped<Map, T>::type;
  using type = Accumulator<Identity, Value, Op>;
  static_assert(Same<type, Accumulator<Identity, Value, Op, true>>::value, "cunest: unsigned values need an unsigned identity, such as 0u");
};

template <class R, class Team, class T, class Map, class Op>
CUNEST_DEVICE R reduce_by(Team team, const T* row, size_type length, const R identity, Map& map, Op& op) {
  constexpr int count = held_items<T>;
  R own = identity, total = identity;
  for_each_tile<count>(team, row, length, [&](const Held<T, count>& held) {
    if (!held.has(0)) return;
#pragma unroll
    for (int k = 0; k < count; k++) {
      const T item = held.or_first(k);
      const R value = map(item);
      if (held.has(k)) own = op(own, value);
    }
  });
  carry_across_warps(team, from_lane(fold_lanes<32>(own, op), 0), total, op);
  return total;
}

template <class Team, class T, class Map, class Out> CUNEST_DEVICE void map_by(Team team, const T* row, size_type length, Map& map, const Out out) {
  using Value = typename Mapped<Map, T>::type;
  constexpr int count = held_items<T, Value>;
  for_each_tile<count>(team, row, length, [&](const Held<T, count>& held) {
    if (!held.has(0)) return;
    const Out own = out.from(held.place);
    Unset<Value> values[count];
#pragma unroll
    for (int k = 0; k < count; k++) {
      const T item = held.or_first(k);
      values[k].value = map(item);
    }
#pragma unroll
    for (int k = 0; k < count; k++) {
      if (held.has(k)) own[32 * k] = values[k].value;
    }
  });
  team.sync();
}

template <class R, class Team, class T, class Map, class Op, class Out>
CUNEST_DEVICE void scan_by(Team team, const T* row, size_type length, const R identity, Map& map, Op& op, const Out out) {
  constexpr int count = held_items<T, R>;
  R carry = identity;
  for_each_tile<count>(team, row, length, [&](const Held<T, count>& held) {
    Unset<R> through[count];
    R total = identity;
    if (held.warp_has_any()) {
#pragma unroll
      for (int k = 0; k < count; k++) {
        const R among_lanes = scan_lanes<32>(held.has(k) ? R(map(held[k])) : identity, op);
        through[k].value = op(total, among_lanes);
        total = op(total, from_lane(among_lanes, 31));
      }
    }
    const R before = carry_across_warps(team, total, carry, op);
    if (!held.has(0)) return;
    const Out own = out.from(held.place);
#pragma unroll
    for (int k = 0; k < count; k++) {
      if (held.has(k)) own[32 * k] = R(op(before, through[k].value));
    }
  });
  team.sync();
}

template <class Team, class T, class Keep, class Out> CUNEST_DEVICE size_type filter_by(Team team, const T* row, size_type length, Keep& keep, const Out out) {
  constexpr int count = held_items<T>;
  auto plus = [](unsigned a, unsigned b) { return a + b; };
  size_type written = 0;
  for_each_tile<count>(team, row, length, [&](const Held<T, count>& held) {
    int places[count];
    unsigned in_warp = 0, in_tile = 0;
    if (held.warp_has_any()) {
#pragma unroll
      for (int k = 0; k < count; k++) {
        const bool is_kept = held.has(k) && keep(held[k]);
        const unsigned keepers = __ballot_sync(all_lanes, is_kept);
        places[k] = is_kept ? (int)in_warp + __popc(keepers & ((1u << lane()) - 1)) : -1;
        in_warp += __popc(keepers);
      }
    }
    const Out own = out.from(written + carry_across_warps(team, in_warp, in_tile, plus));
    if (in_warp) {
#pragma unroll
      for (int k = 0; k < count; k++) {
        if (places[k] >= 0) own[(unsigned)places[k]] = held[k];
      }
    }
    written += in_tile;
  });
  team.sync();
  return written;
}

// The lanes hold values, the greatest first. This puts `found` in its place, unless that is past the last lane.
// A lane that `is_free` has no value yet.
template <class T, class Less> CUNEST_DEVICE void insert_in_lanes(T& mine, const T& found, bool is_free, Less& less) {
  const T above = from_below(mine, 1);
  if (is_free || less(mine, found)) mine = lane() && less(above, found) ? above : found;
}

// Sorts the greatest that each lane holds, and leaves the others after the first.
template <class T, int Count, class Less> CUNEST_DEVICE T sort_greatest_held(Held<T, Count>& held, Less& less) {
  const unsigned lanes = __popc(__ballot_sync(all_lanes, held.has(0)));
  if (lanes < 32) {
    T mine = from_lane(held[0], 0);
#pragma unroll 1
    for (unsigned next = 1; next < lanes; next++) insert_in_lanes(mine, from_lane(held[0], next), lane() == next, less);
    return mine;
  }
#pragma unroll
  for (int k = 1; k < Count; k++) {
    const T best = held[0], other = held.or_first(k);
    const bool beats = less(best, other);
    held.items[0].value = beats ? other : best;
    held.items[k].value = beats ? best : other;
  }
  return sort_lanes(held[0], [&](const T& a, const T& b) { return less(b, a); });
}

// Gives lane i the ith greatest element of its warp's stretches, for the first `Most` lanes that have one.
//
// The first sort finds most of them at once. Any other element is put in its place only if it beats the last
// that is wanted, which few do.
template <unsigned Most, int Count, class Team, class T, class Less>
CUNEST_DEVICE void find_greatest(Team team, const T* row, size_type length, Less& less, T& mine) {
  bool is_first = true;
  for_each_tile<Count>(team, row, length, [&](Held<T, Count>& held) {
    if (!held.warp_has_any()) return;
    if (is_first) mine = sort_greatest_held(held, less);
    const T bar = from_lane(mine, Most - 1);
#pragma unroll
    for (int k = 0; k < Count; k++) {
      unsigned left = __ballot_sync(all_lanes, (k || !is_first) && held.has(k) && less(bar, held[k]));
#pragma unroll 1
      for (; left; left &= left - 1) insert_in_lanes(mine, from_lane(held[k], __ffs(left) - 1), false, less);
    }
    is_first = false;
  });
}

// The lanes of one warp, as a team.
struct Lanes {
  CUNEST_DEVICE unsigned rank() const { return lane(); }
  CUNEST_DEVICE unsigned size() const { return 32; }
};

template <unsigned Most, class Team, class T, class Less, class Out>
CUNEST_DEVICE size_type top_by(Team team, const T* row, size_type length, Less& less, const Out out) {
  static_assert(Most >= 1 && Most <= 32, "cunest: top_k takes from 1 to 32 elements; sort the row for more");
  if (!length) return 0;
  T mine = row[0];
  find_greatest<Most, held_items<T>>(team, row, length, less, mine);
  if constexpr (!Same<Team, Warp>::value) {
    // Only the last warp that has elements can have fewer than are wanted.
    constexpr unsigned stretch = 32 * held_items<T>;
    __shared__ Unset<T> of_warps[32 * Most];
    const unsigned first_tile = (unsigned)lesser(length, (size_type)team.size() / 32 * stretch);
    if (lane() < Most) of_warps[team.rank() / 32 * Most + lane()].value = mine;
    __syncthreads();
    if (__any_sync(all_lanes, team.rank() < 32 && length > stretch)) {
      find_greatest<Most, 1>(Lanes(), &of_warps[0].value, first_tile / stretch * Most + lesser(first_tile % stretch, Most), less, mine);
    }
  }
  const size_type found = lesser(length, (size_type)Most);
  __syncwarp();
  if (team.rank() < found) out[team.rank()] = mine;
  team.sync();
  return found;
}

// The members that `Warp` and `Block` share. An `out` is a pointer or a row, and may be `row` itself.
// When a call returns, the whole team can read what it wrote.
template <class Team> struct RowWork {
  // Combines `map(element)` over the row with `op`, which must be associative and commutative.
  template <class Row, class R, class Map, class Op> CUNEST_DEVICE auto reduce_row(const Row& row, R identity, Map map, Op op) const {
    using Total = typename RowTotal<R, decltype(value_of(*row.data())), Map, Op>::type;
    return reduce_by<Total>(Team(), row.data(), row.size(), identity, map, op);
  }

  // Gives each place of `out` the same for the row up to and with that place. Here `op` need not be commutative.
  template <class Row, class R, class Map, class Op, class Out>
  CUNEST_DEVICE void scan_row(const Row& row, R identity, Map map, Op op, Out&& out) const {
    using Total = typename RowTotal<R, decltype(value_of(*row.data())), Map, Op>::type;
    scan_by<Total>(Team(), row.data(), row.size(), identity, map, op, target_of(out, 0));
  }

  // Gives each place of `out` the `map(element)` of that place.
  template <class Row, class Map, class Out> CUNEST_DEVICE void map_row(const Row& row, Map map, Out&& out) const {
    map_by(Team(), row.data(), row.size(), map, target_of(out, 0));
  }

  // Copies to `out`, in order, the elements for which `keep(element)` holds, and gives their number.
  template <class Row, class Keep, class Out> CUNEST_DEVICE size_type filter_row(const Row& row, Keep keep, Out&& out) const {
    return filter_by(Team(), row.data(), row.size(), keep, for_copies_of(row.data(), target_of(out, 0)));
  }

  // Copies to `out` the `K` greatest elements, the greatest first, and gives their number, which a short row makes less.
  template <unsigned K, class Row, class Out, class Less = Ascending> CUNEST_DEVICE size_type top_k(const Row& row, Out&& out, Less less = {}) const {
    return top_by<K>(Team(), row.data(), row.size(), less, for_copies_of(row.data(), target_of(out, 0)));
  }
};

}  // namespace detail
}  // namespace cunest

#endif
