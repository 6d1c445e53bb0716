#define KERNEL extern "C" __global__ void

template <class Visit> __device__ void by_team(const cunest::Traversal<int>& rows, unsigned by_block, Visit visit) {
  if (by_block) rows.for_each_row_by_block(visit);
  else rows.for_each_row_by_warp(visit);
}

// Associative but not commutative, and with no default constructor.
struct Polynomial {
  unsigned value, power;

  __device__ Polynomial(unsigned its_value, unsigned its_power) : value(its_value), power(its_power) {}
  __device__ operator unsigned() const { return value; }
};

// The last thread reports, since every thread is to get the result.
KERNEL __launch_bounds__(1024) reduce_and_scan(cunest::Traversal<int> rows, unsigned by_block, long long* sums, unsigned* hashes) {
  by_team(rows, by_block, [&](const cunest::Slice<int> row, cunest::Position at, auto team) {
    const auto sum = team.reduce_row(row, 0, [](int x) { return x * (1ll << 32); }, [](auto a, auto b) { return a + b; });
    if (team.rank() == team.size() - 1) sums[at.row] = sum;
    auto then = [](Polynomial a, Polynomial b) { return Polynomial(a.value * b.power + b.value, a.power * b.power); };
    team.scan_row(row, Polynomial(0, 1), [](int x) { return Polynomial(x, 31); }, then, hashes + at.index);
  });
}

// Each call reads what the one before wrote. What is left is followed by `i32::MIN`.
KERNEL __launch_bounds__(1024) chain_in_place(cunest::Traversal<int> rows, unsigned by_block) {
  by_team(rows, by_block, [&](cunest::Slice<int> row, cunest::Position, auto team) {
    team.map_row(row, [](int x) { return x % 7; }, row);
    cunest::Slice<int> kept = {row.data(), team.filter_row(row, [](int x) { return x != 3; }, row)};
    team.scan_row(kept, 0, [](int x) { return x; }, [](int a, int b) { return a + b; }, kept);
    cunest::Slice<int> rest = {kept.end(), row.size() - kept.size()};
    team.map_row(rest, [](int) { return -2147483647 - 1; }, rest);
  });
}

template <int Words> struct Marked {
  int value, marks[Words];
};

// Structs of each size that a thread holds another number of, which tie by their tens.
template <int Words, class Team> __device__ void pick_marked(Team team, cunest::Slice<int> row, int* room, int* out) {
  cunest::Slice<Marked<Words>> all = {(Marked<Words>*)room, row.size()};
  team.map_row(row, [](int x) { return Marked<Words>{x, {-x}}; }, all);
  all.len = team.filter_row(all, [](const Marked<Words>& one) { return one.value % 2 == 0; }, all);
  all.len = team.template top_k<5>(all, all, [](const Marked<Words>& a, const Marked<Words>& b) { return a.value / 10 > b.value / 10; });
  team.map_row(all, [](const Marked<Words>& one) { return -one.marks[0]; }, out);
}

// `room` has 10 words for each element.
KERNEL __launch_bounds__(1024) pick(cunest::Traversal<int> rows, unsigned by_block, int* room, int (*out)[64]) {
  by_team(rows, by_block, [&](cunest::Slice<int> row, cunest::Position at, auto team) {
    int* own = out[at.row];
    const cunest::size_type found = team.template top_k<32>(row, cunest::Slice<int>{own, 32});
    if (team.rank() == team.size() - 1) own[63] = found;
    team.template top_k<1>(row, own + 32);
    team.template top_k<8>(row, own + 33);
    pick_marked<1>(team, row, room + 10 * at.index, own + 41);
    pick_marked<4>(team, row, room + 10 * at.index, own + 46);
    pick_marked<9>(team, row, room + 10 * at.index, own + 51);
  });
}

KERNEL sum_in_shared_memory(cunest::Traversal<int> rows, float* sums) {
  __shared__ float room[1000];
  rows.for_each_row_by_block([&](cunest::Slice<int> row, cunest::Position at, cunest::Block block) {
    cunest::Slice<float> held = {room, row.size()};
    block.map_row(cunest::CompactSlice<int>{(cunest::size_type)row.data() | row.size() << 48}, [](int x) { return x * 0.1f; }, held);
    const float sum = block.reduce_row(held, 0, [](float x) { return x; }, [](auto a, auto b) { return a + b; });
    if (block.rank() == 0) sums[at.row] = sum;
  });
}
