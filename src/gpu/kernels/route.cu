// Finds the descriptors of one pool inside an element, as `Route::find` does on the host.

// Spares each thread a copy of a parameter whose address is taken, on the cards that can.
#if __CUDA_ARCH__ >= 700
#define UNCOPIED __grid_constant__
#else
#define UNCOPIED
#endif

using namespace cunest;
using namespace cunest::detail;

constexpr unsigned max_turns = 16;

// Into each item of an array, or into one variant of an enum.
struct Turn {
  size_type tag_bytes;  // 0 for an array
  size_type offset;     // of the tag; for an array, its stride
  size_type value;      // of the tag; for an array, its length
  size_type rows;       // for an array, the descriptors in each item
};

struct Route {
  size_type offset;  // of the first descriptor
  size_type rows;    // how many an element has, counting those of variants that are not live
  size_type turn_count;
  Turn turns[max_turns];
};

CUNEST_DEVICE size_type load_bytes(size_type address, size_type bytes) {
  return bytes == 1   ? *global<const unsigned char>(address)
         : bytes == 2 ? *global<const unsigned short>(address)
         : bytes == 4 ? *global<const unsigned>(address)
                      : *global<const size_type>(address);
}

// The address of an element's `nth` descriptor, or 0 if its variant is not live.
CUNEST_DEVICE size_type find_descriptor(const Route& route, size_type element, size_type nth) {
#pragma unroll 1
  for (size_type i = 0; i < route.turn_count; i++) {
    const Turn& turn = route.turns[i];
    if (!turn.tag_bytes) {
      element += nth / turn.rows % turn.value * turn.offset;
    } else if (load_bytes(element + turn.offset, turn.tag_bytes) != turn.value) {
      return 0;
    }
  }
  return element + route.offset;
}
