// What every kernel of a row operation takes, and how it reads its rows.

constexpr unsigned row_threads = 128;

// What `RowJob::other` is to the rows. The last two are groupings: of the source's own elements, or of
// those in the other's pool, for which the source's pool has the keys and there is no descriptor.
enum OtherRole : size_type { no_other, mask_rows, row_indices, dense_values, keys_inside, keys_apart };
// Bits of `Counters::bad_source`.
enum Fault : unsigned { failed_input = 2, bad_index = 4, bad_key = 8, bad_mask = 16, bad_dense = 32, broken_rows = 64 };

// What the kernels of one operation tell each other. It starts as zeros.
struct RowStatus {
  size_type listed[2];  // the chunks in each list
  size_type taken[2];   // the bytes that the last result took in each pool
  size_type items;      // taken from each buffer of a sort, or from the second list by a running sum
  unsigned faults, longest, has_cut_rows;
  unsigned not_first_fault;  // the bits of its position, flipped
};

struct ChunkList {
  size_type chunks, capacity;
};

struct RowInput {
  Level level;
  size_type offset;  // of the number in each element
  size_type counters, pools;  // of its arena, which may have none
};

struct RowJob {
  RowInput source, other;
  size_type other_role;
  size_type most;        // the most elements of a result's row
  size_type descends;    // if not 0, the greatest key comes first
  size_type bounds[4];   // the least and the greatest key to keep, or else what stands for no number
  size_type word;        // elements are moved in words of so many bytes; if 0, places stand for them
  size_type root, per_row;  // the result's first pool has so many items for each row
  PoolRoom rows, elements;  // the second has a stride of 0 if the result has no rows
  size_type lengths;        // if not 0, the 32-bit lengths of the result's rows, or a grouping's sorted keys
  size_type totals, group_starts;
  size_type flat_total;  // unless `none`, the source's rows lie end to end with so many elements, as the result's will
  size_type status;
  ChunkList lists[2];
  size_type parts, items[2], most_items;
  size_type round, digit_bits;  // of a sort that takes several
  size_type finishes;           // if not 0, this kernel also ends the result
};

#define ROW_KERNEL(name, ...) \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) cunest_##name(const UNCOPIED RowJob job)

// A kernel that reads numbers is compiled for its `ROLE`, and for whether the source's and the result's
// elements are plain numbers. Addresses that are known so take a fraction of the instructions.
CUNEST_DEVICE size_type role_of(const RowJob& job) { return ROLE < 0 ? job.other_role : (size_type)ROLE; }
CUNEST_DEVICE bool is_grouping(const RowJob& job) { return role_of(job) >= keys_inside; }
constexpr bool has_plain_source = PLAIN & 1, has_plain_result = PLAIN & 2;

CUNEST_DEVICE RowStatus& status_of(const RowJob& job) { return *global<RowStatus>(job.status); }

CUNEST_DEVICE void report(const RowJob& job, Fault fault, size_type position = 0) {
  atomicOr(&status_of(job).faults, (unsigned)fault);
  if (fault & (bad_index | bad_key | bad_mask)) atomicMax(&status_of(job).not_first_fault, ~(unsigned)position);
}

// The rows of one input. One that lies outside its pool is reported, and reads as empty.
struct InputRows {
  const RowJob& job;
  Rows rows;

  CUNEST_DEVICE InputRows(const RowJob& of, const RowInput& input) : job(of), rows(input.level) {}
  CUNEST_DEVICE Row operator[](size_type row) const {
    const size_type descriptor = rows.descriptor(row);
    Row found = descriptor ? rows.level.form.read_unchecked(descriptor) : Row{0, 0};
    if (found.length && !rows.level.form.holds(found)) {
      report(job, broken_rows);
      found.length = 0;
    }
    return found;
  }
};

// The elements that one row of the result is made from.
struct Line {
  size_type address;
  unsigned length;
  size_type mask;  // the address of its mask, if it has one

  CUNEST_DEVICE size_type element(const RowJob& job, size_type place) const {
    if (has_plain_source) return address + place * sizeof(Bits);
    return address + place * (role_of(job) == dense_values ? job.other : job.source).level.form.stride;
  }
  CUNEST_DEVICE Bits bits(const RowJob& job, size_type place) const {
    return *job.source.level.form.elements<const Bits>(element(job, place) + (has_plain_source ? 0 : job.source.offset));
  }
};

// What turns a key into one that sorts in the job's direction, and back.
CUNEST_DEVICE Key flip_of(const RowJob& job) { return job.descends ? all_bits : 0; }

struct Lines {
  const RowJob& job;
  InputRows source;
  size_type count;

  CUNEST_DEVICE explicit Lines(const RowJob& of) : job(of), source(of, of.source), count(source.rows.count) {
    if (is_grouping(job)) count = job.most;
    if (role_of(job) == row_indices) count = InputRows(job, job.other)[0].length;
  }
  CUNEST_DEVICE Line operator[](size_type row) const {
    if (row >= count || is_grouping(job)) return {};
    if (role_of(job) != no_other) return with_other(row);
    const Row found = source[row];
    return {found.address, (unsigned)found.length};
  }

 private:
  CUNEST_DEVICE Line with_other(size_type row) const {
    const Row other = InputRows(job, job.other)[role_of(job) == mask_rows ? row : 0];
    const size_type picked = role_of(job) == row_indices ? global<const unsigned>(other.address)[row] : row;
    if (picked >= source.rows.count) report(job, bad_index, row);
    const Row found = source[picked];
    if (role_of(job) == row_indices) return {found.address, (unsigned)found.length};
    if (role_of(job) == dense_values) {
      const bool is_there = (row + 1) * job.most <= other.length;
      return {other.address + row * job.most * job.other.level.form.stride, is_there ? (unsigned)lesser(found.length, job.most) : 0};
    }
    if (found.length == other.length) return {found.address, (unsigned)found.length, other.address + job.other.offset};
    report(job, bad_mask, row);
    return {};
  }
};

CUNEST_DEVICE size_type warp_in_grid() { return from_lane(thread_in_grid() / 32, 0); }
