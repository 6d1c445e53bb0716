// The rows of one field path, and their division into tiles of equal work.
//
// Lay the rows end to end, each followed by `row_cost` units so that empty rows count too, and cut
// that line into tiles. A warp takes a tile, and reads its descriptors 32 at a time: a group.
// Only lengths decide the cuts, so it does not matter where the rows lie in their pool.
//
// The structs of `detail` are filled in by src/gpu/params.rs.
#if defined(__CUDACC__) && !defined(CUNEST_ROWS_CUH)
#define CUNEST_ROWS_CUH

namespace cunest {
namespace detail {

inline constexpr size_type none = ~0ull;
inline constexpr unsigned row_cost = 16;

struct Row {
  size_type address, length;
};

// Every kind of descriptor as masks and shifts, and the pool that its rows must lie in.
struct Form {
  size_type address_mask;
  long long length_word;  // from the address to the 64-bit word that holds the length
  size_type length_shift, length_mask;
  size_type fixed_length;  // 1 for a Box
  char* pool;
  size_type pool_bytes, stride, align_mask;
  size_type longest;  // what both the pool and the length field can hold

  CUNEST_DEVICE bool is_slice() const { return length_word == 1 && length_mask == none; }
  CUNEST_DEVICE Row read_unchecked(size_type descriptor) const {
    const size_type* words = global<const size_type>(descriptor);
    return {words[0] & address_mask, (words[length_word] >> length_shift & length_mask) | fixed_length};
  }
  CUNEST_DEVICE bool holds(Row row) const {
    size_type offset = row.address - (size_type)pool;
    // Not `&&`: one run of compares is cheaper than branches.
    return (row.length <= longest) & (offset <= pool_bytes) & (((unsigned)row.address & (unsigned)align_mask) == 0) &
           (row.length * stride + offset <= pool_bytes);
  }
  // The compiler knows that a parameter points to global memory, and so does what derives from it.
  template <class T> CUNEST_DEVICE T* elements(size_type address) const {
    return reinterpret_cast<T*>(pool + (address - (size_type)pool));
  }
  // A row that a kernel pointed outside its pool reads as empty.
  CUNEST_DEVICE Row read(size_type descriptor) const {
    Row row = read_unchecked(descriptor);
    if (!holds(row)) row.length = 0;
    return row;
  }
};

// The element that owns a row, and the link of that element's own row.
struct alignas(16) Link {
  unsigned row, place, index, up;
};
// Rows that need no table of links: the root's own, and those of that row's elements.
inline constexpr unsigned owned_by_root = 0xffffffffu, owned_by_top_row = 0xfffffffeu;

// What the scan of a level found.
struct ScanTotals {
  size_type rows, total, longest;
  size_type first_bad_row;  // or `none`
  size_type tiles, tile_shift;
  size_type bad_owner;  // if not 0, a row on the way to this level is bad

  CUNEST_DEVICE bool is_broken() const { return bad_owner || first_bad_row != none; }
};

// Where the descriptors of one path are.
struct Level {
  Form form;
  size_type table;  // their addresses, with 0 in a variant that is not live; or 0 if evenly spaced
  size_type first_descriptor, descriptor_stride;
  size_type top_descriptor;  // if not 0, the row of the owners, and `first_descriptor` counts from its start
  Form top_form;
  size_type owners;  // if not 0, the ScanTotals that counts the owners
  size_type rows_per_owner, max_rows;
  size_type links, first_link;
  size_type picks, pick_count;  // if not 0, the 32-bit numbers of the only rows to visit
  size_type totals;
  size_type group_starts;  // the index of each group's first element, and then `none`
  size_type tile_groups;   // the group that each tile starts in
};

// A level with the figures that only the GPU knows.
struct Rows {
  const Level& level;
  size_type count, first_descriptor;

  CUNEST_DEVICE explicit Rows(const Level& of) : level(of), count(of.max_rows), first_descriptor(of.first_descriptor) {
    if (level.top_descriptor) {
      Row top = level.top_form.read(level.top_descriptor);
      count = top.length;
      first_descriptor += top.address;
    } else if (level.owners) {
      count = lesser(count, global<const ScanTotals>(level.owners)->total * level.rows_per_owner);
    }
  }
  CUNEST_DEVICE size_type visits() const { return level.picks ? level.pick_count : count; }
  CUNEST_DEVICE size_type row_of(size_type visit) const {
    if (!level.picks) return visit;
    return visit < level.pick_count ? global<const unsigned>(level.picks)[visit] : none;
  }
  CUNEST_DEVICE size_type descriptor(size_type row) const {
    if (row >= count) return 0;
    return level.table ? global<const size_type>(level.table)[row] : first_descriptor + row * level.descriptor_stride;
  }
  CUNEST_DEVICE Row read(size_type row) const {
    size_type at = descriptor(row);
    return at ? level.form.read(at) : Row{0, 0};
  }
};

}  // namespace detail

// Where an element is.
struct Position {
  size_type row;    // which of the path's rows, counted in the order of their owners
  size_type place;  // where in that row
  size_type index;  // which of all the elements visited, counted row after row

  // Whether an element owns this row. If not, the root does.
  CUNEST_DEVICE bool has_parent() const {
    if (link_ >= detail::owned_by_top_row) return link_ == detail::owned_by_top_row;
    return detail::global<const detail::Link>(links_)[link_].index != detail::owned_by_root;
  }
  // The position of the element that owns this row.
  CUNEST_DEVICE Position parent() const {
    CUNEST_EXPECT(has_parent(), "the parent of a row that the root owns");
    if (link_ >= detail::owned_by_top_row) return {0, row, row, links_, detail::owned_by_root};
    detail::Link link = detail::global<const detail::Link>(links_)[link_];
    return {link.row, link.place, link.index, links_, link.up};
  }

  size_type links_;
  unsigned link_;
};

namespace detail {

CUNEST_DEVICE Position position(const Level& level, size_type row, size_type place, size_type index) {
  return {row, place, index, level.links, (unsigned)(level.first_link + (level.table ? row : 0))};
}

// One lane's row of a group, as one tile sees it.
struct Member {
  Row row;
  size_type visit;        // the row's turn; its number, unless rows were picked
  size_type group_index;  // of the group's first element
  unsigned tile, tile_shift;
  bool group_starts_here;

  // The index of the row's first element. The whole warp must ask together.
  CUNEST_DEVICE size_type index() const { return group_index + sum_lengths_through_lane(row.length) - row.length; }
  CUNEST_DEVICE unsigned tile_of(size_type index) const { return (unsigned)((index + visit * row_cost) >> tile_shift); }
  // How many elements of the row, whose first has `index`, come before `that_tile`.
  CUNEST_DEVICE size_type before(size_type index, size_type that_tile) const {
    const size_type start = index + visit * row_cost, cut = that_tile << tile_shift;
    return cut > start ? lesser(cut - start, row.length) : 0;
  }
};

// Calls `visit` with the whole warp, for each group that reaches into one of the warp's tiles.
template <class Visit> CUNEST_DEVICE void for_each_group(const Rows& rows, Visit visit) {
  CUNEST_EXPECT(blockDim.x % 32 == 0 && blockDim.y * blockDim.z * gridDim.y * gridDim.z == 1,
                "a traversal needs a one-dimensional launch of whole warps");
  const Level& level = rows.level;
  const ScanTotals& totals = *global<const ScanTotals>(level.totals);
  const unsigned tiles = (unsigned)totals.tiles, shift = (unsigned)totals.tile_shift;
  const bool all_rows_good = totals.first_bad_row == none;
  const size_type* starts = global<const size_type>(level.group_starts);
  // The shuffle shows the compiler that a warp stays together.
  for (size_type tile = from_lane(thread_in_grid() / 32, 0); tile < tiles; tile += threads_in_grid() / 32) {
    unsigned group = global<const unsigned>(level.tile_groups)[tile];
    size_type index = starts[group];
    bool starts_here = index + group * (32ull * row_cost) == tile << shift;
    for (;; starts_here = true) {
      const size_type turn = group * 32ull + lane(), descriptor = rows.descriptor(rows.row_of(turn));
      Row row = descriptor ? level.form.read_unchecked(descriptor) : Row{0, 0};
      const size_type next_index = starts[++group];
      // The next group's descriptors load while this group's elements do.
      if (!level.table && !level.picks && turn + 32 < rows.count) prefetch(descriptor + 32 * level.descriptor_stride);
      if (!all_rows_good && !level.form.holds(row)) row.length = 0;
      visit(Member{row, turn, index, (unsigned)tile, shift, starts_here});
      if (next_index == none || (next_index + group * (32ull * row_cost)) >> shift > tile) break;
      index = next_index;
    }
  }
}

// The lane whose row has the `nth` of all their elements, where each has counted those `through` its own.
CUNEST_DEVICE unsigned holder_of(unsigned nth, unsigned through) {
  unsigned holder = 0;
#pragma unroll
  for (unsigned step = 16; step; step /= 2) {
    if (from_lane(through, holder + step - 1) <= nth) holder += step;
  }
  return holder;
}

// Calls `visit(address of the row, position)` for each element, neighbours on neighbouring lanes.
template <unsigned Unroll = 4, class Visit> CUNEST_DEVICE void for_each_element(const Level& level, Visit visit) {
  const Rows rows(level);
  for_each_group(rows, [&](const Member& member) {
    const size_type index = member.index(), skipped = member.before(index, member.tile);
    const unsigned count = (unsigned)(member.before(index, member.tile + 1) - skipped);
    const unsigned filled = __ballot_sync(all_lanes, count != 0);
    if (!filled) return;
    if (count) prefetch(member.row.address + skipped * level.form.stride);
    // Only the first row can have begun in an earlier tile.
    const size_type first_place = from_lane(skipped, __ffs(filled) - 1);
    const size_type first_index = from_lane(index, __ffs(filled) - 1) + first_place;
    const unsigned through = sum_through_lane(count), total = from_lane(through, 31);
    for (unsigned done = 0; done < total;) {
      const unsigned mine = done + lane();
      const unsigned holder = holder_of(mine, through);
      const unsigned before = from_lane(through - count, holder);
      const size_type address = from_lane(member.row.address, holder);
      // Inside a long row, one search serves many rounds.
      const unsigned rounds = greater((from_lane(through, from_lane(holder, 0)) - done) / 32, 1u);
      if (mine < total) {
        const size_type row = rows.row_of(member.visit - lane() + holder);
        const size_type place = mine - before + (before ? 0 : first_place);
#pragma unroll(Unroll)
        for (size_type step = 0; step < rounds * 32; step += 32) {
          visit(address, position(level, row, place + step, first_index + mine + step));
        }
      }
      done += rounds * 32;
    }
  });
}

}  // namespace detail
}  // namespace cunest

#endif
