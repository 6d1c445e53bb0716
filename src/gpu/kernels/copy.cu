// Moves an arena's bytes for any type. No kernel here follows a pointer, so the bytes may be anything.

CUNEST_DEVICE void store_bytes(size_type address, size_type bytes, size_type value) {
  if (bytes == 1) *global<unsigned char>(address) = value;
  else if (bytes == 2) *global<unsigned short>(address) = value;
  else if (bytes == 4) *global<unsigned>(address) = value;
  else *global<size_type>(address) = value;
}

// The descriptors that lead from evenly spaced elements to one pool.
struct Descriptors {
  size_type first, stride;  // of the elements
  size_type count;
  Route route;

  CUNEST_DEVICE size_type operator[](size_type row) const {
    if (route.turn_count == 0) return first + row * stride + route.offset;
    return find_descriptor(route, first + row / route.rows * stride, row % route.rows);
  }
};

// Every address but null moves, so a wild pointer is as wild in the copy as it was before.
CUNEST_DEVICE size_type moved(size_type word, size_type delta) { return word ? word + delta : 0; }

#ifdef WITH_copy_moved
// Copies elements of `stride` words, and moves the address in each word whose bit is in `mask`.
// `from` may be `to`.
extern "C" __global__ void cunest_copy_moved(size_type from, size_type to, size_type words,
                                             size_type stride, size_type mask, size_type delta) {
  for (size_type pair = thread_in_grid(); pair < (words + 1) / 2; pair += threads_in_grid()) {
    const size_type first = 2 * pair % stride, second = first + 1 == stride ? 0 : first + 1;
    const bool move_first = first < 64 && (mask >> first & 1);
    const bool move_second = second < 64 && (mask >> second & 1);
    if (from == to && !move_first && !move_second) continue;
    if (2 * pair + 1 < words) {
      ulonglong2 both = global<const ulonglong2>(from)[pair];
      if (move_first) both.x = moved(both.x, delta);
      if (move_second) both.y = moved(both.y, delta);
      global<ulonglong2>(to)[pair] = both;
    } else {
      const size_type word = global<const size_type>(from)[2 * pair];
      global<size_type>(to)[2 * pair] = move_first ? moved(word, delta) : word;
    }
  }
}
#endif

// An address that an element has, unless there is a tag and it has another value.
struct Address {
  unsigned offset, tag_offset, tag_bytes, tag_value;
};

struct Addresses {
  size_type stride, team_shift, len;
  Address table[64];
  Row pools[32];  // their elements; one pool for each row of blocks
};

#ifdef WITH_move_addresses
// Moves many addresses of each element where they lie, with 2^`team_shift` threads for an element.
extern "C" __global__ void cunest_move_addresses(const UNCOPIED Addresses addresses, size_type delta) {
  const unsigned shift = (unsigned)addresses.team_shift, team = 1u << shift;
  const Row pool = addresses.pools[blockIdx.y];
  for (size_type index = thread_in_grid() >> shift; index < pool.length; index += threads_in_grid() >> shift) {
    const size_type element = pool.address + index * addresses.stride;
    unsigned tag_offset = ~0u, tag_bytes = 0, tag = 0;
    for (unsigned nth = threadIdx.x & (team - 1); nth < addresses.len; nth += team) {
      const Address address = addresses.table[nth];
      if (address.tag_bytes && (address.tag_offset != tag_offset || address.tag_bytes != tag_bytes)) {
        tag = (unsigned)load_bytes(element + (tag_offset = address.tag_offset), tag_bytes = address.tag_bytes);
      }
      size_type* word = global<size_type>(element + address.offset);
      if (!address.tag_bytes || tag == address.tag_value) *word = moved(*word, delta);
    }
  }
}
#endif

#ifdef WITH_move_route
// Moves the addresses that neither a mask nor a table can name, where they lie.
extern "C" __global__ void cunest_move_route(const UNCOPIED Descriptors descriptors, size_type delta) {
  for (size_type row = thread_in_grid(); row < descriptors.count; row += threads_in_grid()) {
    if (const size_type at = descriptors[row]) *global<size_type>(at) = moved(*global<size_type>(at), delta);
  }
}
#endif

#ifdef WITH_copy_strided
// Copies `units` pieces of `unit` bytes, `each` from every element, between arrays of two strides.
extern "C" __global__ void cunest_copy_strided(size_type from, size_type from_stride, size_type to,
                                               size_type to_stride, size_type units,
                                               size_type each, size_type unit) {
  for (size_type index = thread_in_grid(); index < units; index += threads_in_grid()) {
    const size_type element = index / each, within = index % each * unit;
    store_bytes(to + element * to_stride + within, unit, load_bytes(from + element * from_stride + within, unit));
  }
}
#endif

template <class Word>
CUNEST_DEVICE void copy_by_team(size_type to, size_type from, unsigned bytes, unsigned rank, unsigned team) {
  // A source may lie across the bus, where each batch of loads costs a round trip.
  constexpr unsigned batch = sizeof(Word) == 16 ? 4 : 8;
  const unsigned words = bytes / sizeof(Word);
#pragma unroll 1
  for (unsigned first = rank; first < words; first += batch * team) {
    Word loaded[batch];
#pragma unroll
    for (unsigned k = 0; k < batch; k++) {
      if (first + k * team < words) loaded[k] = global<const Word>(from)[first + k * team];
    }
#pragma unroll
    for (unsigned k = 0; k < batch; k++) {
      if (first + k * team < words) global<Word>(to)[first + k * team] = loaded[k];
    }
  }
}

#ifdef WITH_copy_pieces
// Makes many small copies, with 2^`team_shift` threads for each. A piece has its source's address,
// and then its length in the 16 bits above its target's distance from `base`.
extern "C" __global__ void cunest_copy_pieces(const ulonglong2* pieces, size_type count, size_type base,
                                              size_type team_shift) {
  const unsigned team = 1u << team_shift, rank = threadIdx.x & (team - 1);
  for (size_type index = thread_in_grid() >> team_shift; index < count; index += threads_in_grid() >> team_shift) {
    const ulonglong2 piece = pieces[index];
    const size_type from = piece.x, to = base + (piece.y << 16 >> 16);
    const unsigned bytes = piece.y >> 48, low_bits = (unsigned)(from | to) | bytes;
    if (low_bits % 16 == 0) {
      copy_by_team<ulonglong2>(to, from, bytes, rank, team);
    } else if (low_bits % 4 == 0) {
      copy_by_team<unsigned>(to, from, bytes, rank, team);
    } else {
      copy_by_team<unsigned char>(to, from, bytes, rank, team);
    }
  }
}
#endif

// Some short pieces, and the bytes that they bring.
struct Packet {
  size_type words[256];
};
constexpr unsigned packet_piece_bytes = 128, packet_team = 16;

#ifdef WITH_copy_packet
// One block makes the pieces at `list` in the packet, with a team for each. A source that is less than the
// packet's size lies there too. If bit i of `round_starts` is set, piece i comes after all those before it.
extern "C" __global__ void __launch_bounds__(64 * packet_team)
cunest_copy_packet(const UNCOPIED Packet packet, size_type list, size_type base, size_type round_starts) {
  const unsigned index = threadIdx.x / packet_team, rank = threadIdx.x % packet_team;
  const size_type source = packet.words[list / 8 + 2 * index], rest = packet.words[list / 8 + 2 * index + 1];
  const unsigned char* from = reinterpret_cast<const unsigned char*>(source < sizeof(Packet) ? (size_type)&packet + source : source);
  unsigned char* to = global<unsigned char>(base + (rest << 16 >> 16));
  const int own_round = __popcll(round_starts << (63 - index));
  for (int round = 1; round <= __popcll(round_starts); round++) {
    const unsigned bytes = round == own_round ? rest >> 48 : 0;
    unsigned char loaded[packet_piece_bytes / packet_team];
#pragma unroll
    for (unsigned k = 0; k < sizeof(loaded); k++) loaded[k] = rank + k * packet_team < bytes ? from[rank + k * packet_team] : 0;
#pragma unroll
    for (unsigned k = 0; k < sizeof(loaded); k++) {
      if (rank + k * packet_team < bytes) to[rank + k * packet_team] = loaded[k];
    }
    __syncthreads();
  }
}
#endif
