// Writes the rows of a result whose elements come in the order of the source's.
//
// Each struct turns elements into tokens for its `emit`. With `fill`, a thread does so for a short row.
// With `write`, each run of `Lanes` lanes does for some places of a longer one, and gives the count. The
// `Total` that it goes on from comes from `start`, which gets the row's parts if it has several chunks.

template <unsigned Lanes> CUNEST_DEVICE unsigned first_lane() { return lane() / Lanes * Lanes; }

// A row's greatest number, and the sum of e to the power of each less that, go in its first part.
struct Normalising : OfNumbers {
  using Token = Bits;
  struct Total {
    Real greatest, sum;
  };
  static constexpr bool only_cut_rows = true;
  CUNEST_DEVICE static Real infinity() { return low_bytes_of<float>(0x7f800000u); }
  CUNEST_DEVICE static Total identity() { return {-infinity(), 0}; }
  CUNEST_DEVICE static Total map(const RowJob&, Bits bits, unsigned) {
    const Real value = real_of(bits);
    return {value, value == infinity() ? low_bytes_of<float>(0x7fc00000u) : Real(1)};
  }
  CUNEST_DEVICE static Total op(Total a, Total b) {
    const Total high = a.greatest < b.greatest ? b : a, low = a.greatest < b.greatest ? a : b;
    return {high.greatest, high.sum + low.sum * exp(low.greatest == high.greatest ? Real(0) : low.greatest - high.greatest)};
  }
  CUNEST_DEVICE static void finish(const RowJob&, size_type, unsigned, Total total, Total* first_part) { *first_part = total; }
  CUNEST_DEVICE static void emit(const RowJob& job, unsigned index, Bits bits) { global<Bits>(job.elements.pool)[index] = bits; }

  CUNEST_DEVICE static void fill(const RowJob& job, const Line& line, Token* room) {
    Bits bits[thread_row];
    load_short_row(line.length, bits, [&](size_type place) { return line.bits(job, place); });
    Real powers[thread_row], greatest = -infinity(), sum = 0;
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) {
      powers[place] = place < line.length ? real_of(bits[place]) : -infinity();
      greatest = greater(greatest, powers[place]);
    }
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) sum += powers[place] = exp(powers[place] - greatest);
    const Real scale = 1 / sum;
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) {
      if (place < line.length) room[place] = bits_of_real(powers[place] * scale);
    }
  }

  template <unsigned Lanes> CUNEST_DEVICE static Total start(const RowJob& job, const Line& line, const Total* parts, unsigned) {
    return parts ? *parts : from_lane(fold_places<Normalising, Lanes>(job, line, {0, line.length}), first_lane<Lanes>());
  }

  template <unsigned Lanes> CUNEST_DEVICE static unsigned write(const RowJob& job, const Line& line, Places places, Total total, Token* room) {
    const Real scale = 1 / total.sum;
    for_each_place<Lanes>(places, [&](size_type place) { return line.bits(job, place); }, [&](unsigned place, bool is_there, Bits bits) {
      if (is_there) room[place - places.begin] = bits_of_real(exp(real_of(bits) - total.greatest) * scale);
    });
    return places.end - places.begin;
  }
};

struct Moving {
  using Token = Moved;
  using Total = unsigned;
  CUNEST_DEVICE static void emit(const RowJob& job, unsigned index, Moved moved) { put_down(job, index, moved); }
};

struct Copying : Moving {
  CUNEST_DEVICE static void fill(const RowJob& job, const Line& line, Token* room) {
    Moved moved[thread_row];
    load_short_row(line.length, moved, [&](size_type place) { return pick_up(job, line, place); });
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) {
      if (place < line.length) room[place] = moved[place];
    }
  }

  template <unsigned Lanes> CUNEST_DEVICE static Total start(const RowJob&, const Line&, const Total*, unsigned) { return 0; }

  template <unsigned Lanes> CUNEST_DEVICE static unsigned write(const RowJob& job, const Line& line, Places places, Total, Token* room) {
    for_each_place<Lanes>(places, [&](size_type place) { return pick_up(job, line, place); }, [&](unsigned place, bool is_there, Moved moved) {
      if (is_there) room[place - places.begin] = moved;
    });
    return places.end - places.begin;
  }
};

// As a fold, it counts the elements that `Test` keeps.
template <class Test> struct Filtering : Moving, Test {
  CUNEST_DEVICE static Total identity() { return 0; }
  CUNEST_DEVICE static Total map(const RowJob& job, Bits bits, unsigned) { return Test::keeps(job, bits); }
  CUNEST_DEVICE static Total op(Total a, Total b) { return a + b; }
  CUNEST_DEVICE static void finish(const RowJob& job, size_type row, unsigned, Total total, Total*) { global<unsigned>(job.lengths)[row] = total; }

  // A plain number that has been tested is not loaded again.
  CUNEST_DEVICE static Moved kept(const RowJob& job, const Line& line, unsigned place, Bits tested) {
    return moves_numbers && role_of(job) != mask_rows ? (Moved)tested : pick_up(job, line, place);
  }

  CUNEST_DEVICE static void fill(const RowJob& job, const Line& line, Token* room) {
    Bits bits[thread_row];
    load_short_row(line.length, bits, [&](size_type place) { return Test::load(job, line, place); });
#pragma unroll
    for (unsigned place = 0; place < thread_row; place++) {
      if (place < line.length && Test::keeps(job, bits[place])) *room++ = kept(job, line, place, bits[place]);
    }
  }

  // It gives how many the earlier chunks keep.
  template <unsigned Lanes> CUNEST_DEVICE static Total start(const RowJob&, const Line&, const Total* parts, unsigned nth) { return parts ? parts[nth] : 0; }

  template <unsigned Lanes> CUNEST_DEVICE static unsigned write(const RowJob& job, const Line& line, Places places, Total, Token* room) {
    const unsigned own_team = all_lanes >> (32 - Lanes) << first_lane<Lanes>(), below = (1u << lane()) - 1;
    unsigned count = 0;
    for_each_place<Lanes>(places, [&](size_type place) { return Test::load(job, line, place); }, [&](unsigned place, bool is_there, Bits bits) {
      const bool is_kept = is_there && Test::keeps(job, bits);
      const unsigned keepers = __ballot_sync(all_lanes, is_kept) & own_team;
      if (is_kept) room[count + __popc(keepers & below)] = kept(job, line, place, bits);
      count += __popc(keepers);
    });
    return count;
  }
};

struct InRange : OfNumbers {
  CUNEST_DEVICE static bool keeps(const RowJob& job, Bits bits) {
    const Key key = key_of(bits);
    return (key >= low_bytes_of<Key>(Row{job.bounds[0], job.bounds[1]})) & (key <= low_bytes_of<Key>(Row{job.bounds[2], job.bounds[3]}));
  }
};

struct InMask : OfNumbers {
  CUNEST_DEVICE static Bits load(const RowJob& job, const Line& line, size_type place) {
    return *global<const unsigned char>(line.mask + place * job.other.level.form.stride);
  }
  CUNEST_DEVICE static bool keeps(const RowJob&, Bits flag) { return flag; }
};
