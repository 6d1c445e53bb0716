// Maps and sets: rows whose keys rise, in the order of src/validate/keys.rs.
#ifndef CUNEST_KEYED_CUH
#define CUNEST_KEYED_CUH

namespace cunest {
namespace detail {

// `of(a, b)` is below, at or above zero. A header adds its keys' structs, and `Late` puts off each
// use until all of those are known.
template <class T, class Late> struct KeyOrder {
  static CUNEST_FN int of(const T& a, const T& b) { return (b < a) - (a < b); }
};

template <class Late, class T> CUNEST_FN int key_order(const T& a, const T& b) { return KeyOrder<T, Late>::of(a, b); }

template <class Late, class T>
CUNEST_FN int row_order(const T* a, size_type a_size, const T* b, size_type b_size) {
  for (size_type i = 0; i < a_size && i < b_size; i++) {
    if (const int order = key_order<Late>(a[i], b[i])) return order;
  }
  return key_order<Late>(a_size, b_size);
}

template <class Late> struct KeyOrder<char, Late> {
  static CUNEST_FN int of(char a, char b) { return (unsigned char)a - (unsigned char)b; }
};

// IEEE 754's total order.
template <class Bits, class Late> struct FloatOrder {
  template <class T> static CUNEST_FN int of(const T& a, const T& b) {
    const Bits a_bits = same_bits<Bits>(a), b_bits = same_bits<Bits>(b);
    return a_bits < 0 && b_bits < 0 ? key_order<Late>(b_bits, a_bits) : key_order<Late>(a_bits, b_bits);
  }
};
template <class Late> struct KeyOrder<f16, Late> : FloatOrder<short, Late> {};
template <class Late> struct KeyOrder<bf16, Late> : FloatOrder<short, Late> {};
template <class Late> struct KeyOrder<float, Late> : FloatOrder<int, Late> {};
template <class Late> struct KeyOrder<double, Late> : FloatOrder<long long, Late> {};

template <class High, class Late> struct WideOrder {
  struct Halves {
    unsigned long long low;
    High high;
  };
  template <class T> static CUNEST_FN int of(const T& a, const T& b) {
    const Halves a_bits = same_bits<Halves>(a), b_bits = same_bits<Halves>(b);
    return a_bits.high != b_bits.high ? key_order<Late>(a_bits.high, b_bits.high) : key_order<Late>(a_bits.low, b_bits.low);
  }
};
template <class Late> struct KeyOrder<i128, Late> : WideOrder<long long, Late> {};
template <class Late> struct KeyOrder<u128, Late> : WideOrder<unsigned long long, Late> {};

template <class Late> struct RowOrder {
  template <class T> static CUNEST_FN int of(const T& a, const T& b) {
    return row_order<Late>(a.data(), a.size(), b.data(), b.size());
  }
};
template <class T, class Late> struct KeyOrder<Slice<T>, Late> : RowOrder<Late> {};
template <class T, class Late> struct KeyOrder<CompactSlice<T>, Late> : RowOrder<Late> {};

// A bare pointer has no length, so it has no order on the GPU.
template <class T, class Late> struct KeyOrder<T*, Late> {};

template <class T, size_type N, class Late> struct KeyOrder<T[N], Late> {
  static CUNEST_FN int of(const T (&a)[N], const T (&b)[N]) { return row_order<Late>(a, N, b, N); }
};
template <size_type Size, size_type Align, class Late> struct KeyOrder<Opaque<Size, Align>, Late> {
  template <class T> static CUNEST_FN int of(const T& a, const T& b) { return key_order<Late>(a.bytes, b.bytes); }
};
template <class T, class Late> struct KeyOrder<Box<T>, Late> {
  static CUNEST_FN int of(const Box<T>& a, const Box<T>& b) { return key_order<Late>(*a, *b); }
};
template <class T, class Late> struct KeyOrder<Option<T>, Late> {
  static CUNEST_FN int of(const Option<T>& a, const Option<T>& b) {
    return a.tag && b.tag ? key_order<Late>(a.value, b.value) : a.tag - b.tag;
  }
};
template <class Late> struct KeyOrder<Option<void>, Late> {
  static CUNEST_FN int of(const Option<void>& a, const Option<void>& b) { return a.tag - b.tag; }
};
template <class Late> struct KeyOrder<Unit, Late> {
  static CUNEST_FN int of(const Unit&, const Unit&) { return 0; }
};

template <bool> struct OnlyIf {};
template <> struct OnlyIf<true> { using type = void; };

template <class T> struct IsBareText { static constexpr bool value = Same<T, char*>::value || Same<T, const char*>::value; };
template <size_type N> struct IsBareText<char[N]> { static constexpr bool value = true; };

// Braces that hold a pointer to text. C++ would take the item after it for the text's length, so a
// second `find` takes them too, which makes the call ambiguous.
struct BracesWithBareText {
  template <class... Items, class = typename OnlyIf<(IsBareText<Items>::value || ...)>::type>
  CUNEST_FN BracesWithBareText(const Items&...) {}
};
// No argument converts to this.
struct NoBraces {
  CUNEST_FN explicit NoBraces(NoBraces*, NoBraces*, NoBraces*) {}
};

// What a search for a `T` is given: anything that converts to one, any integer for an integer, or any text for text.
template <class T> struct Wanted {
  using type = T;
  using refused = BracesWithBareText;
  static CUNEST_FN int order_of(const T& key, const T& wanted) { return key_order<void>(key, wanted); }
};

// One that the key's type cannot hold matches no key.
template <class T> struct WantedInteger {
  using type = WantedInteger;
  using refused = NoBraces;
  T value;
  bool fits;

  template <class I, class Promoted = decltype(*(const I*)0 % 1)>
  CUNEST_FN WantedInteger(const I& given)
      : value((T)given), fits((Promoted)value == (Promoted)given && (value > 0) == ((Promoted)given > 0)) {}
  static CUNEST_FN int order_of(T key, WantedInteger wanted) { return wanted.fits ? key_order<void>(key, wanted.value) : 1; }
};
template <> struct Wanted<signed char> : WantedInteger<signed char> {};
template <> struct Wanted<unsigned char> : WantedInteger<unsigned char> {};
template <> struct Wanted<short> : WantedInteger<short> {};
template <> struct Wanted<unsigned short> : WantedInteger<unsigned short> {};
template <> struct Wanted<int> : WantedInteger<int> {};
template <> struct Wanted<unsigned int> : WantedInteger<unsigned int> {};
template <> struct Wanted<long long> : WantedInteger<long long> {};
template <> struct Wanted<unsigned long long> : WantedInteger<unsigned long long> {};

struct WantedText {
  const char* ptr;
  size_type len;

  CUNEST_FN WantedText(const char* text, size_type size) : ptr(text), len(size) {}
  CUNEST_FN WantedText(const char* text) : ptr(text), len(0) {
    while (text[len]) len++;
  }
  template <class T, class = decltype(((const T*)0)->size())>
  CUNEST_FN WantedText(const T& text) : ptr(text.data()), len(text.size()) {}
};

template <> struct Wanted<String> {
  using type = WantedText;
  using refused = NoBraces;
  static CUNEST_FN int order_of(const String& key, WantedText wanted) {
    return row_order<void>(key.data(), key.size(), wanted.ptr, wanted.len);
  }
};

template <class T> struct KeyOfSet {
  using type = T;
  static CUNEST_FN const T& of(const T& element) { return element; }
};
template <class T> struct KeyOfMap {
  using type = decltype(T::key);
  static CUNEST_FN const type& of(const T& element) { return element.key; }
};

// The key's type is named only when a member is used, since `T` may be incomplete before that.
template <class T, template <class> class KeyOf> struct Keyed : Slice<T> {
  template <class E> using Argument = typename Wanted<typename KeyOf<E>::type>::type;
  template <class E> using Refused = typename Wanted<typename KeyOf<E>::type>::refused;

  // The element that has `key`, or null.
  template <class E = T> CUNEST_FN const T* find(const Argument<E>& key) const {
    for (size_type low = 0, high = this->len; low < high;) {
      const size_type middle = low + (high - low) / 2;
      const int order = Wanted<typename KeyOf<E>::type>::order_of(KeyOf<E>::of(this->ptr[middle]), key);
      if (order == 0) return this->ptr + middle;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return nullptr;
  }
  template <class E = T> CUNEST_FN T* find(const Argument<E>& key) {
    return const_cast<T*>(static_cast<const Keyed*>(this)->template find<E>(key));
  }
  template <class E = T> CUNEST_FN bool contains(const Argument<E>& key) const { return find<E>(key) != nullptr; }

  template <class E = T> void find(const Refused<E>&) const = delete;
  template <class E = T> void find(const Refused<E>&) = delete;
  template <class E = T> void contains(const Refused<E>&) const = delete;
};

}  // namespace detail

template <class T> struct Set : detail::Keyed<T, detail::KeyOfSet> {};
// `T` is an entry, with a `key` and a `value`.
template <class T> struct Map : detail::Keyed<T, detail::KeyOfMap> {
  // It would read as a lookup. Use `find(key)`, or `data()[place]`.
  template <class Key> void operator[](const Key&) const = delete;
};

namespace detail {
template <class T, class Late> struct KeyOrder<Set<T>, Late> : RowOrder<Late> {};
template <class T, class Late> struct KeyOrder<Map<T>, Late> : RowOrder<Late> {};
}  // namespace detail
}  // namespace cunest

// As a kernel's parameter, each is a row.
#ifdef CUNEST_SIGNATURE_CUH
namespace cunest_spelling {
template <class T> CUNEST_FN constexpr auto cunest_layer(cunest_type<cunest::Set<T>>) {
  return cunest_list<'S'>() + cunest_spell<T>();
}
template <class T> CUNEST_FN constexpr auto cunest_layer(cunest_type<cunest::Map<T>>) {
  return cunest_list<'S'>() + cunest_spell<T>();
}
}  // namespace cunest_spelling
#endif

#endif
