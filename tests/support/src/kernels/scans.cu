#define KERNEL extern "C" __global__ void

// A polynomial hash, whose `then` is associative but not commutative.
struct Hash {
  unsigned value, power;

  __device__ static Hash of(int x) { return {(unsigned)x, 31}; }
  __device__ static Hash then(const Hash& a, const Hash& b) { return {a.value * b.power + b.value, a.power * b.power}; }
};

KERNEL hash_prefixes(cunest::Traversal<const int> rows, unsigned (*out)[3]) {
  auto store = [&](const int&, cunest::Position at, Hash hash) {
    out[at.index][0] = hash.value, out[at.index][1] = at.row, out[at.index][2] = at.place;
  };
  rows.scan_rows(Hash{0, 1}, [](int x) { return Hash::of(x); }, [](Hash a, Hash b) { return Hash::then(a, b); }, store);
}

KERNEL add_up_in_place(cunest::Traversal<int> rows) {
  rows.scan_rows(0, [](int x) { return x; }, [](int a, int b) { return a + b; }, [](int& element, auto, int sum) { element = sum; });
}

// Doubling is exact, so round `i` gives the bits of the first with an exponent `i` higher.
KERNEL scan_and_reduce_copies(cunest::Traversal<const int> rows, int rounds, float* running, int* sums) {
  for (int i = 0; i < rounds; i++) {
    const cunest::Traversal<const int> copy = rows;
    copy.scan_rows(0, [=](int x) { return x * (0.1f * (1 << i)); }, [](float a, float b) { return a + b; }, cunest::Slice<float>{running + i * rows.elements(), rows.elements()});
    if (i == 1) copy.reduce_rows(0, [](int x) { return x; }, [](int a, int b) { return a + b; }, cunest::Slice<int>{sums, rows.rows()});
  }
}

KERNEL hash_by_team(cunest::Traversal<const int> rows, unsigned by_block, unsigned* out) {
  auto hash = [&](cunest::Slice<const int> row, cunest::Position at, auto team) {
    const bool is_there = team.rank() < row.size();
    const Hash hash = team.scan(Hash::of(is_there ? row[team.rank()] : 0), [](Hash a, Hash b) { return Hash::then(a, b); });
    if (is_there) out[at.index + team.rank()] = hash.value;
  };
  if (by_block) rows.for_each_row_by_block(hash);
  else rows.for_each_row_by_warp(hash);
}

// Odd rows go down by their number's tens alone, so that different numbers tie.
KERNEL sort_by_team(cunest::Traversal<int> rows, unsigned by_block) {
  auto sort = [](cunest::Slice<int> row, cunest::Position at, auto team) {
    if (at.row % 2) team.sort(row, [](int a, int b) { return a / 10 > b / 10; });
    else team.sort(cunest::CompactSlice<int>{(cunest::size_type)row.data() | row.size() << 48});
  };
  if (by_block) rows.for_each_row_by_block(sort);
  else rows.for_each_row_by_warp(sort);
}
