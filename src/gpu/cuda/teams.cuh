// Threads that share a row: a warp, or a block.
#if defined(__CUDACC__) && !defined(CUNEST_TEAMS_CUH)
#define CUNEST_TEAMS_CUH

namespace cunest {
namespace detail {

// A bitonic network, which needs no memory but the row's. Every step puts the lesser element first,
// so the steps that reach past the row's end can be left out. Those within 32 elements use registers.
template <class Team, class T, class Less> CUNEST_DEVICE void sort_in_place(Team team, T* row, size_type length, Less& less) {
  auto each_32 = [&](auto sort) {
    team.sync();
    for (size_type first = team.rank() / 32 * 32; first < length; first += team.size()) {
      const unsigned count = (unsigned)lesser(length - first, 32ull);
      const T sorted = sort(row[first + (lane() < count ? lane() : 0)], count);
      __syncwarp();
      if (lane() < count) row[first + lane()] = sorted;
    }
  };
  each_32([&](T value, unsigned count) { return sort_lanes(value, less, count); });
  for (size_type run = 32; run < length; run *= 2) {
    for (size_type gap = run; gap >= 32; gap /= 2) {
      team.sync();
      for (size_type pair = team.rank();; pair += team.size()) {
        const size_type low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == run ? 2 * run - 1 : gap);
        if (low >= length) break;
        if (high >= length) continue;
        const T a = row[low], b = row[high];
        if (less(b, a)) row[low] = b, row[high] = a;
      }
    }
    each_32([&](T value, unsigned count) {
#pragma unroll
      for (unsigned gap = 16; gap; gap /= 2) value = order_lanes(value, less, gap, gap, count);
      return value;
    });
  }
  team.sync();
}

template <class Team, class T, class Less> CUNEST_DEVICE void sort_in_place(Team, const T*, size_type, Less&) {
  static_assert(sizeof(T) == 0, "cunest: a row of const elements cannot be sorted in place");
}

}  // namespace detail

// The 32 threads that share a row. All of them must make each call but those of `rank` and `size`.
struct Warp : detail::RowWork<Warp> {
  CUNEST_DEVICE unsigned rank() const { return detail::lane(); }
  CUNEST_DEVICE unsigned size() const { return 32; }
  CUNEST_DEVICE void sync() const { __syncwarp(); }

  // Combines one value from each thread, in a fixed order. Every thread gets the result.
  template <class T, class Op> CUNEST_DEVICE detail::Accumulator<T, T, Op> reduce(T value, Op op) const {
    return detail::from_lane(detail::fold_lanes<32, detail::Accumulator<T, T, Op>>(value, op), 0);
  }

  // Gives each thread its own value combined, in order, with those of the threads before it.
  template <class T, class Op> CUNEST_DEVICE detail::Accumulator<T, T, Op> scan(T value, Op op) const {
    return detail::scan_lanes<32, detail::Accumulator<T, T, Op>>(value, op);
  }

  // Sorts `row` in place, so that no element is `less` than one before it. Equal ones may change their order.
  // The row goes by reference, since a copy of a const one would have elements that can be written.
  template <class Row, class Less = detail::Ascending> CUNEST_DEVICE void sort(Row&& row, Less less = {}) const {
    detail::sort_in_place(*this, row.data(), row.size(), less);
  }
};

// The block that shares a row, with the same members as `Warp`.
struct Block : detail::RowWork<Block> {
  CUNEST_DEVICE unsigned rank() const { return threadIdx.x; }
  CUNEST_DEVICE unsigned size() const { return blockDim.x; }
  CUNEST_DEVICE void sync() const { __syncthreads(); }

  template <class T, class Op> CUNEST_DEVICE detail::Accumulator<T, T, Op> reduce(T mine, Op op) const {
    using R = detail::Accumulator<T, T, Op>;
    __shared__ detail::Words<R> of_warp[32];
    R value = detail::fold_lanes<32, R>(mine, op);
    if (detail::lane() == 0) of_warp[threadIdx.x / 32] = detail::Words<R>::of(value);
    __syncthreads();
    R next = value;
    of_warp[0].copy_to(value);
    for (unsigned warp = 1; warp < blockDim.x / 32; warp++) {
      of_warp[warp].copy_to(next);
      value = op(value, next);
    }
    __syncthreads();
    return value;
  }

  template <class T, class Op> CUNEST_DEVICE detail::Accumulator<T, T, Op> scan(T mine, Op op) const {
    using R = detail::Accumulator<T, T, Op>;
    __shared__ detail::Words<R> of_warp[32];
    const unsigned warp = threadIdx.x / 32, lane = detail::lane();
    const R value = detail::scan_lanes<32, R>(mine, op);
    if (lane == 31) of_warp[warp] = detail::Words<R>::of(value);
    __syncthreads();
    R before = value;
    if (lane < warp) of_warp[lane].copy_to(before);
    __syncthreads();
    before = detail::from_lane(detail::scan_lanes<32>(before, op, lane < warp ? lane : 0), (warp - 1) % 32);
    return warp ? R(op(before, value)) : value;
  }

  template <class Row, class Less = detail::Ascending> CUNEST_DEVICE void sort(Row&& row, Less less = {}) const {
    detail::sort_in_place(*this, row.data(), row.size(), less);
  }
};

}  // namespace cunest

#endif
