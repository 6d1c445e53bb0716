// How rows are shared among threads.
//
// Each warp reads 32 descriptors. A thread works on a short row, and a team of lanes on a middling one.
// Longer rows are cut into chunks, which are listed in any order and shared among the warps of a later
// kernel. Only a row's own length decides the order of the operations on it.

constexpr unsigned thread_row = 16, team_row = 128, chunk_length = 2048;
// One warp joins the parts of a row, so a vast row has longer chunks.
constexpr unsigned most_chunks = 8192;
// The loads that each lane has in flight.
constexpr unsigned batch_loads = 8;

struct alignas(16) Chunk {
  size_type address;  // of the row
  unsigned length, row, start;  // `start` is where the row goes among the result's elements
  unsigned first_item;          // of the row, in a sort's buffers
  unsigned nth, arrivals;
};

// Some neighbouring places of a row.
struct Places {
  unsigned begin, end;
};

// A second pass goes backwards, so that it starts with what the first left in the cache.
enum Direction { forwards, backwards };

// Calls `visit(row, line)` with the whole warp, for each 32 rows. Those past the last are empty.
template <class Visit> CUNEST_DEVICE void for_each_line(const Lines& lines, Direction direction, Visit visit) {
  check_inputs(lines);
  const unsigned groups = (unsigned)((lines.count + 31) / 32);
  for (unsigned turn = (unsigned)warp_in_grid(); turn < groups; turn += (unsigned)(threads_in_grid() / 32)) {
    const size_type row = 32 * (direction == backwards ? groups - 1 - turn : turn) + lane();
    visit(row, lines[row]);
  }
}

// Calls `visit(holder, line)` with the whole warp, until each `wanted` row has gone from the lane that
// holds it to a team. A team with nothing to do gets an empty line.
template <class Visit> CUNEST_DEVICE void for_each_team_row(const RowJob& job, bool wanted, const Line& mine, Visit visit) {
  for (unsigned left = __ballot_sync(all_lanes, wanted); left;) {
    unsigned waiting = 0;
#pragma unroll
    for (unsigned team = 0; team < 32 / team_lanes; team++, left &= left - 1) {
      if (team == lane() / team_lanes) waiting = left;
    }
    const unsigned holder = (__ffs(waiting) - 1) % 32u, length = from_lane(mine.length, holder);
    visit(holder, Line{from_lane(mine.address, holder), waiting ? length : 0, role_of(job) == mask_rows ? from_lane(mine.mask, holder) : 0});
  }
}

// Whether it holds for any run of `Lanes` lanes, whose own lanes all agree.
template <unsigned Lanes> CUNEST_DEVICE bool for_any_team(bool holds) { return Lanes == 32 ? holds : __any_sync(all_lanes, holds); }

// Each run of `Lanes` lanes has its own places. Calls `visit(place, is_there, load(place))` with the
// whole warp, for the next `Lanes` places of each in turn.
template <unsigned Lanes, class Load, class Visit> CUNEST_DEVICE void for_each_place(Places places, Load load, Visit visit) {
#pragma unroll 1
  for (unsigned first = places.begin; for_any_team<Lanes>(first < places.end); first += Lanes * batch_loads) {
    const unsigned own = first + lane() % Lanes;
    auto batch = [&](int left, bool is_full) {
      decltype(load(0)) loaded[batch_loads] = {};
#pragma unroll
      for (int k = 0; k < (int)batch_loads; k++) {
        if (k * (int)Lanes < left) loaded[k] = load((size_type)own + k * Lanes);
      }
      // Or else the compiler saves registers by using the first loads before it starts the last.
      __syncwarp();
#pragma unroll
      for (int k = 0; k < (int)batch_loads; k++) {
        if (!is_full && k && k % 2 == 0 && !for_any_team<Lanes>(first + k * Lanes < places.end)) break;
        visit(own + k * Lanes, k * (int)Lanes < left, loaded[k]);
      }
    };
    if (Lanes == 32 && places.end - first >= 32 * batch_loads) batch(32 * batch_loads, true);
    else batch((int)(places.end - own), false);
  }
}

// Gives `loaded` the `load(place)` for each place of one thread's row.
template <class T, class Load> CUNEST_DEVICE void load_short_row(unsigned length, T (&loaded)[thread_row], Load load) {
#pragma unroll
  for (unsigned place = 0; place < thread_row; place++) loaded[place] = place < length ? load(place) : T();
}

CUNEST_DEVICE unsigned chunks_in(unsigned length, unsigned each) { return length ? (length - 1) / each + 1 : 0; }

// The whole warp lists the chunks of those of its rows that are `wanted`. A row's lie side by side.
CUNEST_DEVICE void list_chunks(const RowJob& job, unsigned list, unsigned each, bool wanted, Chunk mine) {
  if (!__any_sync(all_lanes, wanted)) return;
  const unsigned count = wanted ? chunks_in(mine.length, each) : 0, through = sum_through_lane(count);
  size_type first = 0;
  if (lane() == 31) first = atomicAdd(&status_of(job).listed[list], (size_type)through);
  first = from_lane(first, 31);
  // Only rows that overlap can fill the list, which is then not used.
  if (first + from_lane(through, 31) > job.lists[list].capacity) return;
  Chunk* chunks = global<Chunk>(job.lists[list].chunks) + first;
  const bool has_many = count > 8;
#pragma unroll 1
  for (unsigned nth = 0; !has_many && nth < count; nth++) {
    chunks[through - count + nth] = {mine.address, mine.length, mine.row, mine.start, mine.first_item, nth, 0};
  }
  for (unsigned left = __ballot_sync(all_lanes, has_many); left; left &= left - 1) {
    Chunk its = from_lane(mine, __ffs(left) - 1);
    const unsigned before = from_lane(through - count, __ffs(left) - 1), its_count = from_lane(count, __ffs(left) - 1);
#pragma unroll 1
    for (its.nth = lane(); its.nth < its_count; its.nth += 32) chunks[before + its.nth] = its;
  }
}

CUNEST_DEVICE size_type chunks_listed(const RowJob& job, unsigned list) {
  const size_type listed = status_of(job).listed[list];
  return listed <= job.lists[list].capacity ? listed : 0;
}

CUNEST_DEVICE unsigned chunk_length_in(unsigned length) { return greater(chunk_length, chunks_in(length, 256 * most_chunks) * 256); }

// Lists the rows of those lanes that are `wanted`, for `for_each_chunk`.
CUNEST_DEVICE void list_for_warps(const RowJob& job, bool wanted, const Chunk& mine) {
  list_chunks(job, 0, chunk_length_in(mine.length), wanted, mine);
  if (wanted && mine.length > chunk_length && !status_of(job).has_cut_rows) atomicOr(&status_of(job).has_cut_rows, 1u);
}

// A chunk that a warp has taken from the first list.
struct WarpChunk : Chunk {
  Line line;
  Places places;
  size_type first_number;  // of its row's chunks in the list

  CUNEST_DEVICE bool is_whole_row() const { return length <= chunk_length; }
  CUNEST_DEVICE unsigned chunks_in_row() const { return chunks_in(length, chunk_length_in(length)); }
  // There is one for each chunk of the row.
  template <class T> CUNEST_DEVICE T* parts(const RowJob& job) const { return global<T>(job.parts) + first_number; }

  // The whole warp calls it once it has written its chunk's part. True if no part of the row is missing.
  CUNEST_DEVICE bool arrives_last(const RowJob& job) const {
    const unsigned others = chunks_in_row() - 1;
    unsigned arrived = 0;
    __syncwarp();
    if (lane() == 0) arrived = arrive(&global<Chunk>(job.lists[0].chunks)[first_number].arrivals, others);
    __syncwarp();
    return from_lane(arrived, 0) == others;
  }
};

// Calls `visit(chunk)` with the whole warp, for each chunk of the first list.
template <class Visit> CUNEST_DEVICE void for_each_chunk(const RowJob& job, Direction direction, Visit visit) {
  const size_type count = chunks_listed(job, 0);
  if (job.finishes) finish_result(job);
  for (size_type turn = warp_in_grid(); turn < count; turn += threads_in_grid() / 32) {
    const size_type number = direction == backwards ? count - 1 - turn : turn;
    const Chunk chunk = global<const Chunk>(job.lists[0].chunks)[number];
    const size_type mask = role_of(job) == mask_rows ? Lines(job)[chunk.row].mask : 0;
    const unsigned each = chunk_length_in(chunk.length), begin = chunk.nth * each;
    visit(WarpChunk{chunk, {chunk.address, chunk.length, mask}, {begin, begin + lesser(chunk.length - begin, each)}, number - chunk.nth});
  }
}

// Loads in flight limit such a kernel. This leaves a large card three quarters full, with the registers for a batch.
#if NUMBER_BYTES <= 4 && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900)
#define CHUNK_KERNEL(name) ROW_KERNEL(name, row_threads, 1536 / row_threads)
#else
#define CHUNK_KERNEL(name) ROW_KERNEL(name, row_threads)
#endif

// Reads what another warp of this kernel wrote.
template <class T> CUNEST_DEVICE T read_part(const T* part) {
  Words<T> words;
  for (unsigned i = 0; i < Words<T>::count; i++) words.word[i] = reinterpret_cast<const volatile unsigned*>(part)[i];
  return low_bytes_of<T>(words);
}
