// How the lanes of a warp pass values to each other.
#if defined(__CUDACC__) && !defined(CUNEST_LANES_CUH)
#define CUNEST_LANES_CUH

#define CUNEST_DEVICE __device__ __forceinline__

namespace cunest {
namespace detail {

inline constexpr unsigned all_lanes = 0xffffffffu;

CUNEST_DEVICE unsigned lane() {
  unsigned id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}
CUNEST_DEVICE size_type thread_in_grid() { return blockIdx.x * (size_type)blockDim.x + threadIdx.x; }
CUNEST_DEVICE size_type threads_in_grid() { return gridDim.x * (size_type)blockDim.x; }

template <class T> CUNEST_DEVICE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> CUNEST_DEVICE T greater(T a, T b) { return a < b ? b : a; }

// Says which address space it is, which spares the slower generic loads. Not with
// `__cvta_global_to_generic`: on this code, the optimiser of CUDA 13.0 then never finishes.
template <class T> CUNEST_DEVICE T* global(size_type address) {
  T* pointer = reinterpret_cast<T*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

CUNEST_DEVICE void prefetch(size_type address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Any trivially copyable value, in the unit that shuffles move.
template <class T> struct Words {
  static constexpr unsigned count = (sizeof(T) + 3) / 4;
  unsigned word[count];

  CUNEST_DEVICE static Words of(const T& value) {
    Words words = {};
    memcpy(words.word, &value, sizeof(T));
    return words;
  }
  CUNEST_DEVICE void copy_to(T& value) const { memcpy(&value, word, sizeof(T)); }
};

template <class T> CUNEST_DEVICE T from_lane(T value, unsigned source, unsigned lanes = all_lanes) {
  Words<T> words = Words<T>::of(value);
#pragma unroll
  for (unsigned i = 0; i < Words<T>::count; i++) {
    words.word[i] = __shfl_sync(lanes, words.word[i], source);
  }
  words.copy_to(value);
  return value;
}

// Combines each run of `Width` lanes. The run's first lane gets the result.
template <unsigned Width, class T, class Op> CUNEST_DEVICE T fold_lanes(T value, Op op) {
#pragma unroll
  for (unsigned step = 1; step < Width; step *= 2) value = op(value, from_lane(value, lane() ^ step));
  return value;
}

// The value of the lane `step` below this one. The lowest lanes get their own.
template <class T> CUNEST_DEVICE T from_below(T value, unsigned step) {
  Words<T> words = Words<T>::of(value);
#pragma unroll
  for (unsigned i = 0; i < Words<T>::count; i++) words.word[i] = __shfl_up_sync(all_lanes, words.word[i], step);
  words.copy_to(value);
  return value;
}

// Combines, in order, the values of this lane and of up to `reach` lanes below it, which is less than `Width`.
template <unsigned Width, class T, class Op> CUNEST_DEVICE T scan_lanes(T value, Op op, unsigned reach = lane() % Width) {
#pragma unroll
  for (unsigned step = 1; step < Width; step *= 2) {
    const T below = from_below(value, step);
    if (reach >= step) value = op(below, value);
  }
  return value;
}

// A step of a sorting network: of the lanes `flipped` apart, the one without the bit `gap` gets the
// value that comes first. Lanes from `count` on take no part.
template <class T, class Less>
CUNEST_DEVICE T order_lanes(T value, Less& less, unsigned flipped, unsigned gap, unsigned count) {
  const T other = from_lane(value, lane() ^ flipped);
  if (count < 32 && greater(lane(), lane() ^ flipped) >= count) return value;
  return (lane() & gap ? less(value, other) : less(other, value)) ? other : value;
}

// Sorts the values of the first `count` lanes, by a bitonic network.
template <class T, class Less> CUNEST_DEVICE T sort_lanes(T value, Less less, unsigned count = 32) {
#pragma unroll
  for (unsigned height = 0; height < 5; height++) {
    value = order_lanes(value, less, (2u << height) - 1, 1u << height, count);
#pragma unroll
    for (unsigned gap = 1u << height >> 1; gap; gap /= 2) value = order_lanes(value, less, gap, gap, count);
  }
  return value;
}

// The sum over this lane and those below it.
template <class T> CUNEST_DEVICE T sum_through_lane(T value) {
#pragma unroll
  for (unsigned step = 1; step < 32; step *= 2) {
    T below = __shfl_up_sync(all_lanes, value, step);
    if (lane() >= step) value += below;
  }
  return value;
}

// The same, with half the shuffles when the sum fits in 32 bits.
CUNEST_DEVICE size_type sum_lengths_through_lane(size_type length) {
  if (__any_sync(all_lanes, length >> 27 != 0)) return sum_through_lane(length);
  return sum_through_lane((unsigned)length);
}

// The sum over the warp, for every lane.
CUNEST_DEVICE size_type sum_lengths(size_type length) {
#if __CUDA_ARCH__ >= 800
  if (!__any_sync(all_lanes, length >> 27 != 0)) return __reduce_add_sync(all_lanes, (unsigned)length);
#endif
  return from_lane(sum_lengths_through_lane(length), 31);
}

// The active lanes that have this lane's `key`, for cards with no instruction that finds them.
CUNEST_DEVICE unsigned match_by_ballots(size_type key) {
  const unsigned active = __activemask();
  unsigned mine = 0;
  for (unsigned left = active; left;) {
    const bool is_same = key == __shfl_sync(active, key, __ffs(left) - 1);
    const unsigned same = __ballot_sync(active, is_same);
    if (is_same) mine = same;
    left &= ~same;
  }
  return mine;
}

// Lane 0 calls it once its warp has written its part of some work, of which there are `others` more.
// It gives how many came before, and leaves `arrivals` at 0 after the last. Only the last acquires
// the parts, since that empties the cache that other warps read.
CUNEST_DEVICE unsigned arrive(unsigned* arrivals, unsigned others) {
  unsigned arrived;
#if __CUDA_ARCH__ >= 700
  asm volatile("atom.release.gpu.inc.u32 %0, [%1], %2;" : "=r"(arrived) : "l"(arrivals), "r"(others) : "memory");
  if (arrived == others) asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
  __threadfence();
  arrived = atomicInc(arrivals, others);
  if (arrived == others) __threadfence();
#endif
  return arrived;
}

}  // namespace detail
}  // namespace cunest

#endif
