// Goes between a header and the generated walk.
#ifdef __CUDACC__
#define FN __device__ __noinline__
#define ENTRY extern "C" __global__
#else
#define FN
#define ENTRY extern "C"
#endif

using Word = unsigned long long;

// Compiles only if the field has the very type that is named.
template <class Named, class Actual> CUNEST_FN const Actual& exactly(const Actual& field) {
  static_assert(cunest::detail::Same<Named, Actual>::value, "the field has another type");
  return field;
}

struct Sum {
  Word total;

  CUNEST_FN void add(Word word) {
    total = (((total << 5 | total >> 59) ^ word) * 0x9E3779B97F4A7C15ull) ^ 1;
  }
  template <class Named, class Actual> FN void leaf(const Actual& field) {
    // A misaligned field must not add up.
    if ((Word)&exactly<Named>(field) % alignof(Actual)) add(1);
    for (Word i = 0; i < sizeof(Actual); i++) add(((const unsigned char*)&field)[i]);
  }
};

FN void add_root(Sum& sum, const Root& root);

ENTRY void checksum(const Root* root, Word* total) {
  Sum sum{0};
  add_root(sum, *root);
  *total = sum.total;
}
