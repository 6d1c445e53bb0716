// Making and growing rows inside a kernel.
#if defined(__CUDACC__) && !defined(CUNEST_ALLOCATE_CUH)
#define CUNEST_ALLOCATE_CUH

namespace cunest {
namespace detail {

// A pool's counters, which live in its arena and start as zeros.
struct Counters {
  size_type grown;         // bytes taken beyond what the host wrote; wraps below zero
  size_type needed;        // if not 0, the bytes that the pool should have had
  size_type too_long;      // if not 0, a length that its descriptor could not hold
  size_type refused;       // pushes into full rows
  size_type fullest;       // among those rows, the most pushes (high half) and which row (low half)
  size_type rows, lengths; // if they differ, so many lengths were given for so many rows
  unsigned bad_source;     // if not 0, the lengths came from rows that a kernel had broken
  unsigned short reported; // if not 0, the host has returned these errors
  unsigned short replaced; // if not 0, the rows that these errors are about are gone

  CUNEST_DEVICE bool has_error() const { return needed | too_long | refused | bad_source | (rows ^ lengths); }
  CUNEST_DEVICE void note_new_error() { reported = replaced = 0; }
};

// A pool that rows are taken from.
struct PoolRoom {
  size_type pool, pool_bytes, written_by_host, stride;
  size_type row_align_mask;
  size_type max_length;  // what the descriptor can hold
  size_type vast_length;  // more than any pool holds, yet a warp's sum of bytes cannot wrap
  size_type counters;

  CUNEST_DEVICE size_type bytes_for(size_type length) const {
    return (lesser(length, vast_length) * stride + row_align_mask) & ~row_align_mask;
  }
};

// A bit of `Counters::bad_source`.
inline constexpr unsigned collected_unevenly = 128;

template <class F, class A> CUNEST_DEVICE auto can_call(const F& f, const A& argument, int) -> decltype(f(argument), void(), Same<F, F>());
template <class F, class A> CUNEST_DEVICE Same<F, void> can_call(const F&, const A&, long);

// Unlike an array, this can be assigned.
template <class T> struct Whole {
  T value;
};

// The start of a row that is being collected, in a thread's local memory until its length is known.
template <class T> struct Kept {
  // It has mostly left the nearest cache by then, so it is read back several elements at a time.
  static constexpr unsigned batch_length = sizeof(T) <= 4 ? 8 : sizeof(T) <= 16 ? 2 : 1;
  static constexpr size_type capacity = 512 / (batch_length * sizeof(T)) * batch_length;
  alignas(16) alignas(T) Whole<T> elements[capacity ? capacity : 1];

  CUNEST_DEVICE void put(size_type place, const T& value) {
    if (capacity && place <= capacity - 1) elements[place] = reinterpret_cast<const Whole<T>&>(value);
  }
  CUNEST_DEVICE void copy_to(Whole<T>* row, unsigned length) const {
#pragma unroll 1
    for (unsigned first = 0; first < length; first += batch_length) {
      Whole<T> batch[batch_length];
#pragma unroll
      for (unsigned k = 0; k < batch_length; k++) batch[k] = elements[first + k];
#pragma unroll
      for (unsigned k = 0; k < batch_length; k++) {
        if (first + k < length) row[first + k] = batch[k];
      }
    }
  }
};

// The lanes that are here together with the same key.
struct Peers {
  unsigned lanes;

#if __CUDA_ARCH__ >= 700
  CUNEST_DEVICE explicit Peers(size_type key) : lanes(__match_any_sync(__activemask(), key)) {}
#else
  CUNEST_DEVICE explicit Peers(size_type key) : lanes(match_by_ballots(key)) {}
#endif
  CUNEST_DEVICE unsigned below() const { return lanes & ((1u << lane()) - 1); }
  CUNEST_DEVICE unsigned last() const { return 31 - __clz(lanes); }

  // The sum over this lane and the peers below it. Each step doubles the reach of `previous`.
  CUNEST_DEVICE size_type sum_through(size_type value) const {
    if (lanes == all_lanes) return sum_lengths_through_lane(value);
    int previous = 31 - __clz(below());
    for (unsigned step = 0; step < 5; step++) {
      const unsigned source = previous < 0 ? lane() : previous;
      const size_type theirs = from_lane(value, source, lanes);
      if (previous >= 0) value += theirs;
      previous = from_lane(previous, source, lanes);
    }
    return value;
  }
};

}  // namespace detail

// A kernel parameter: the spare capacity of one pool, whose elements are `T`.
template <class T> class Allocator {
 public:
  // A new row of `length` zeroed elements. If it does not fit, the row is empty and the arena
  // reports what was needed. Any threads may call it; those that do so together share one atomic.
  CUNEST_DEVICE Slice<T> allocate(size_type length) const {
    using namespace detail;
    CUNEST_EXPECT(sizeof(T) == room_.stride, "an allocator of another element type");
    Counters& counters = *global<Counters>(room_.counters);
    if (length > room_.max_length) {
      atomicMax(&counters.too_long, length);
      counters.note_new_error();
      length = 0;
    }
    const size_type bytes = room_.bytes_for(length);
    const Peers peers(room_.counters);
    const size_type through = peers.sum_through(bytes);
    size_type base = 0;
    if (lane() == peers.last() && through) {
      base = room_.written_by_host + atomicAdd(&counters.grown, through);
      if (base > room_.pool_bytes || through > room_.pool_bytes - base) {
        atomicMax(&counters.needed, base + through < base ? none : base + through);
        counters.note_new_error();
      }
    }
    const size_type start = from_lane(base, peers.last(), peers.lanes) + through - bytes;
    const bool fits = start <= room_.pool_bytes && bytes <= room_.pool_bytes - start;
    return {reinterpret_cast<T*>(pool_ + (fits ? start : 0)), fits ? length : 0};
  }

  // Points `row` at a new row, and says whether it fitted.
  CUNEST_DEVICE bool allocate(Slice<T>& row, size_type length) const { return point(row, allocate(length)) == length; }
  CUNEST_DEVICE bool allocate(CompactSlice<T>& row, size_type length) const { return point(row, allocate(length)) == length; }

  // Points `row`, a slice or a compact slice, at a new row of all that `produce(push)` gives to `push`, in
  // order, and says whether it fitted. For a row that is too long to keep meanwhile, `produce` runs again.
  template <class Row, class Produce> CUNEST_DEVICE bool collect(Row& row, const Produce& produce) const {
    using namespace detail;
    constexpr bool is_writable = !Same<const T, T>::value;
    constexpr bool is_row = Same<Row, Slice<T>>::value || Same<Row, CompactSlice<T>>::value;
    static_assert(is_writable, "cunest: an allocator's elements cannot be const");
    static_assert(is_row || !is_writable, "cunest: collect needs a writable Slice<T> or CompactSlice<T>, where T is the allocator's element");
    if constexpr (is_writable && is_row) {
      Kept<T> kept;
      size_type length = 0;
      const auto keep = [&](const T& value) { kept.put(length++, value); };
      constexpr bool takes_push = decltype(can_call(produce, keep, 0))::value;
      static_assert(takes_push, "cunest: collect needs a function that takes `auto push`, and is not mutable");
      if constexpr (takes_push) {
        produce(keep);
        return finish_row(row, kept, length, produce);
      }
    }
    return false;
  }

 private:
  template <class Row, class Produce>
  CUNEST_DEVICE bool finish_row(Row& row, const detail::Kept<T>& kept, size_type length, const Produce& produce) const {
    using namespace detail;
    Slice<T> made = allocate(length);
    Whole<T>* elements = reinterpret_cast<Whole<T>*>(made.ptr);
    size_type pushes = made.len;
    if (made.len <= kept.capacity) {
      kept.copy_to(elements, (unsigned)made.len);
    } else {
      pushes = 0;
      const auto put = [&](const T& value) {
        if (pushes < made.len) elements[pushes] = reinterpret_cast<const Whole<T>&>(value);
        pushes++;
      };
      produce(put);
      if (pushes != length) {
        Counters& counters = *global<Counters>(room_.counters);
        atomicOr(&counters.bad_source, collected_unevenly);
        counters.note_new_error();
        made.truncate(pushes);
      }
    }
    point(row, made);
    return pushes == length;
  }

  // Each gives the length.
  CUNEST_DEVICE static size_type point(Slice<T>& row, Slice<T> at) {
    row = at;
    return at.len;
  }
  CUNEST_DEVICE static size_type point(CompactSlice<T>& row, Slice<T> at) {
    row.bits = reinterpret_cast<size_type>(at.ptr) | at.len << 48;
    return at.len;
  }

  // The compiler knows that a parameter points to global memory, which spares the slower generic stores.
  union {
    detail::PoolRoom room_;
    char* pool_;
  };
};

// A kernel parameter: rows that each have a capacity, whose elements are `T`.
template <class T> class Appender {
 public:
  CUNEST_DEVICE size_type rows() const { return detail::Rows(level_).count; }

  // Adds a zeroed element to `row`, from any thread. If the row is full or does not exist, the
  // result is null and the arena reports what was needed.
  CUNEST_DEVICE T* emplace(size_type row) const {
    using namespace detail;
    CUNEST_EXPECT(sizeof(T) == level_.form.stride, "an appender of another element type");
    const Form& form = level_.form;
    const size_type descriptor = Rows(level_).descriptor(row);
    if (!descriptor) return refuse(row, 1);
    const size_type capacity = global<const size_type>(capacities_)[row];
    const Peers peers(descriptor);
    size_type first = 0;
    if (lane() == peers.last()) {
      const size_type count = __popc(peers.lanes);
      first = atomicAdd(global<size_type>(pushes_) + row, count);
      // The length counts only what fits, so it never passes the capacity, even for a moment.
      if (first < capacity) {
        atomicAdd(global<size_type>(descriptor) + form.length_word, lesser(count, capacity - first) << form.length_shift);
      }
    }
    const size_type place = from_lane(first, peers.last(), peers.lanes) + __popc(peers.below());
    // If owners overlap, rows share a descriptor, and the address may be that of a smaller row.
    const size_type address = *global<const size_type>(descriptor) & form.address_mask;
    if (place >= capacity || !form.holds(Row{address, place + 1})) return refuse(row, place + 1);
    return global<T>(address) + place;
  }

  // Adds `value` to `row`, and says whether it fitted.
  CUNEST_DEVICE bool push(size_type row, const T& value) const {
    T* element = emplace(row);
    if (element) memcpy(element, &value, sizeof(T));
    return element != nullptr;
  }

 private:
  CUNEST_DEVICE T* refuse(size_type row, size_type pushes) const {
    using namespace detail;
    Counters& counters = *global<Counters>(counters_);
    atomicAdd(&counters.refused, 1ull);
    counters.note_new_error();
    atomicMax(&counters.fullest, lesser(pushes, 0xffffffffull) << 32 | lesser(row, 0xffffffffull));
    return nullptr;
  }

  detail::Level level_;
  size_type capacities_, pushes_, counters_;
};

}  // namespace cunest

#endif
