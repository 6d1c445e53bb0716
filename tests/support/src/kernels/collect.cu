#define KERNEL extern "C" __global__ void

// Row i gets `lengths[i]` numbers from i up. `outcomes[i]` is how often they were made, negated if they did not fit.
KERNEL collect_counts(cunest::Slice<cunest::Slice<int>> rows, cunest::Allocator<int> room, const unsigned* lengths, int* outcomes) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows.size()) return;
  int runs = 0;
  const bool fits = room.collect(rows[i], [&](auto push) {
    runs++;
    for (unsigned nth = 0; nth < lengths[i]; nth++) push(i + nth);
  });
  outcomes[i] = fits ? runs : -runs;
}

// Each new row is made from the one that it replaces. The first has its odd numbers twice, the second its even ones.
KERNEL collect_forms(cunest::Slice<Forms> all, cunest::Allocator<int> compact, cunest::Allocator<int> aligned) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= all.size()) return;
  compact.collect(all[i].compact, [&](auto& push) {
    for (int x : all[i].compact) {
      if (x % 2) push(x), push(x);
    }
  });
  aligned.collect(all[i].aligned, [&](auto&& push) {
    for (int x : all[i].aligned) {
      if (x % 2 == 0) push(x);
    }
  });
}

// Row i gets i elements, whose byte b is that of i + place + b.
template <unsigned Bytes>
__device__ void collect_bytes(cunest::Slice<cunest::Slice<unsigned char[Bytes]>>& rows, const cunest::Allocator<unsigned char[Bytes]>& room) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows.size()) return;
  room.collect(rows[i], [&](auto push) {
    unsigned char element[Bytes];
    for (unsigned place = 0; place < i; place++) {
      for (unsigned b = 0; b < Bytes; b++) element[b] = i + place + b;
      push(element);
    }
  });
}
KERNEL collect_1(cunest::Slice<cunest::Slice<unsigned char[1]>> rows, cunest::Allocator<unsigned char[1]> room) { collect_bytes(rows, room); }
KERNEL collect_12(cunest::Slice<cunest::Slice<unsigned char[12]>> rows, cunest::Allocator<unsigned char[12]> room) { collect_bytes(rows, room); }
KERNEL collect_600(cunest::Slice<cunest::Slice<unsigned char[600]>> rows, cunest::Allocator<unsigned char[600]> room) { collect_bytes(rows, room); }

// Each row is given 200 numbers the first time, and `lengths[i]` the second.
KERNEL collect_unevenly(cunest::Slice<cunest::Slice<int>> rows, cunest::Allocator<int> room, const unsigned* lengths, int* outcomes) {
  const unsigned i = threadIdx.x;
  if (i >= rows.size()) return;
  unsigned length = 200;
  outcomes[i] = room.collect(rows[i], [&](auto push) {
    for (unsigned nth = 0; nth < length; nth++) push(i);
    length = lengths[i];
  });
}
