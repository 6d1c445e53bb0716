// The number type that a row operation is compiled for: `NUMBER_BYTES` wide, and of `NUMBER_KIND`
// 'u'nsigned, 'i'nteger, 'f'loat or 'b'float. Numbers travel as their bits.

using Bits = Either<NUMBER_BYTES <= 2, Either<NUMBER_BYTES == 1, unsigned char, unsigned short>::type,
                    Either<NUMBER_BYTES == 4, unsigned, Either<NUMBER_BYTES == 8, size_type, u128>::type>::type>::type;
// Unsigned, and in the order of the numbers.
using Key = Either<(NUMBER_BYTES > 4), Bits, unsigned>::type;

constexpr bool is_float = NUMBER_KIND == 'f' || NUMBER_KIND == 'b';
constexpr Key sign_bit = Key(1) << (8 * NUMBER_BYTES - 1), all_bits = sign_bit | (sign_bit - 1);
constexpr unsigned fraction_bits = NUMBER_KIND == 'b' ? 7 : NUMBER_BYTES == 2 ? 10 : NUMBER_BYTES == 4 ? 23 : 52;

using Real = Either<is_float && NUMBER_BYTES <= 4, float, double>::type;
using Sum = Either<is_float, Real, Key>::type;

template <class To, class From> CUNEST_DEVICE To low_bytes_of(const From& from) {
  To to = {};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Each number's own, but with the NaNs that have a sign first.
CUNEST_DEVICE Key ordered(Key bits) { return NUMBER_KIND == 'u' ? bits : bits ^ (is_float && bits & sign_bit ? all_bits : sign_bit); }

// Every NaN gets the one greatest key.
CUNEST_DEVICE Key key_of(Key bits) {
  const Key infinity = (sign_bit - 1) & (Key)(none << fraction_bits);
  return is_float && (bits & (sign_bit - 1)) > infinity ? all_bits : ordered(bits);
}

CUNEST_DEVICE Bits bits_of_key(Key key) {
  return (Bits)(NUMBER_KIND == 'u' ? key : key ^ (!is_float || key & sign_bit ? sign_bit : all_bits));
}

// An integer's bits, with its sign carried up.
CUNEST_DEVICE Key widened(Key bits) { return NUMBER_KIND == 'i' ? (bits ^ sign_bit) - sign_bit : bits; }

CUNEST_DEVICE Real real_of(Bits bits) {
#if NUMBER_KIND == 'b'
  return low_bytes_of<float>((unsigned)bits << 16);
#elif NUMBER_KIND == 'f' && NUMBER_BYTES == 2
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#elif NUMBER_KIND == 'f'
  return low_bytes_of<Real>(bits);
#elif NUMBER_KIND == 'i'
  return (Real)(Either<NUMBER_BYTES <= 4, int, Either<NUMBER_BYTES == 8, long long, i128>::type>::type)widened(bits);
#else
  return (Real)bits;
#endif
}

// For floats alone. It rounds to the nearest, and ties to even.
CUNEST_DEVICE Bits bits_of_real(Real value) {
#if NUMBER_KIND == 'b'
  const unsigned bits = low_bytes_of<unsigned>(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#elif NUMBER_KIND == 'f' && NUMBER_BYTES == 2
  Bits bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  return low_bytes_of<Bits>(value);
#endif
}

CUNEST_DEVICE Sum summand_of(Bits bits) { return is_float ? (Sum)real_of(bits) : (Sum)widened(bits); }

// A key with its place in its row. No two of a row are equal, which makes any sort of them stable.
#if NUMBER_BYTES <= 4
struct Item {
  size_type both;

  CUNEST_DEVICE static Item of(Bits bits, Key flip, unsigned place) { return {(size_type)(key_of(bits) ^ flip) << 32 | place}; }
  CUNEST_DEVICE static Item last() { return {none}; }
  CUNEST_DEVICE unsigned place() const { return (unsigned)both; }
  CUNEST_DEVICE bool operator<(const Item& other) const { return both < other.both; }
};
#else
struct alignas(16) Item {
  Key its_key;
  unsigned its_place;

  CUNEST_DEVICE static Item of(Bits bits, Key flip, unsigned place) { return {key_of(bits) ^ flip, place}; }
  CUNEST_DEVICE static Item last() { return {all_bits, ~0u}; }
  CUNEST_DEVICE unsigned place() const { return its_place; }
  CUNEST_DEVICE bool operator<(const Item& other) const {
    return its_key != other.its_key ? its_key < other.its_key : its_place < other.its_place;
  }
};
#endif
static_assert(sizeof(Item) == (NUMBER_BYTES <= 4 ? 8 : 2 * NUMBER_BYTES), "");

// A key that gives its number's bits back, and so is all that a sort of plain numbers needs to move.
struct WholeKey {
  // Taking this away moves the NaNs that have a sign from the least keys to the greatest.
  static constexpr Key signed_nans = is_float ? (Key)((1ull << fraction_bits) - 1) : 0;
  Key key;

  CUNEST_DEVICE static WholeKey of(Bits bits, Key flip, unsigned) { return {((ordered(bits) - signed_nans) & all_bits) ^ flip}; }
  CUNEST_DEVICE static WholeKey last() { return {all_bits}; }
  CUNEST_DEVICE Bits bits(Key flip) const { return bits_of_key(((key ^ flip) + signed_nans) & all_bits); }
  CUNEST_DEVICE bool operator<(const WholeKey& other) const { return key < other.key; }
};
