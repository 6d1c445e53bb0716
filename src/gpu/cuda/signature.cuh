// Leaves a kernel's parameter types in the compiled module, for checked launches.
//
// The types are spelt as a list of numbers. The list is a template argument of a variable, and so a
// part of its symbol in PTX and cubins alike. src/codegen/cpp_type.rs reads it.
#if defined(__CUDACC__) && !defined(CUNEST_SIGNATURE) && !defined(CUNEST_NO_SIGNATURES)
#if !defined(__clang__) && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ < 1202
// There `__PRETTY_FUNCTION__` is no constant.
#define CUNEST_SIGNATURE(...) static_assert(false, "cunest: checked launches need CUDA 12.2 or later")
#elif __cplusplus >= 201703L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#define CUNEST_SIGNATURE_CUH

namespace cunest_spelling {

using cunest::size_type;

template <class T> struct cunest_type {};
template <size_type... N> struct cunest_list {
  template <size_type... A> CUNEST_FN constexpr cunest_list<N..., A...> operator+(cunest_list<A...>) const { return {}; }
};

// FNV-1a of a kernel's name, without its spaces.
CUNEST_FN constexpr size_type cunest_hash(const char* value) {
  size_type bits = 0xcbf29ce484222325ull;
  for (; *value; value++) {
    if (*value != ' ') bits = (bits ^ (unsigned char)*value) * 0x100000001b3ull;
  }
  return bits;
}

// Word `N` of the compiler's name for `T`, which follows the first `=` of this function's.
template <class T> CUNEST_FN constexpr size_type cunest_word(size_type N) {
  const char* value = __PRETTY_FUNCTION__;
  while (*value && *value++ != '=') {}
  size_type bits = 0;
  for (size_type i = 0; i < 8 * N + 8 && value[i]; i++) {
    if (i >= 8 * N) bits |= (size_type)(unsigned char)value[i] << i % 8 * 8;
  }
  return bits;
}
template <class T, size_type N = 0> CUNEST_FN constexpr auto cunest_name() {
  if constexpr (N == 12 || cunest_word<T>(N) == 0) return cunest_list<0>();
  else return cunest_list<cunest_word<T>(N)>() + cunest_name<T, N + 1>();
}

// A generated header overloads `cunest_generated` for each of its types.
template <class T>
CUNEST_FN constexpr auto cunest_fingerprint(cunest_type<T> value, int) -> decltype(cunest_generated(value)) {
  return {};
}
template <class T> CUNEST_FN constexpr cunest_list<0, 0> cunest_fingerprint(cunest_type<T>, long) { return {}; }

// `void` and a struct that is only declared have no size.
template <class T, size_type N = sizeof(T)> CUNEST_FN constexpr size_type cunest_size(int) { return N; }
template <class T> CUNEST_FN constexpr size_type cunest_size(long) { return 0; }

template <class T> struct cunest_const { using type = cunest_list<>; };
template <class T> struct cunest_const<const T> { using type = cunest_list<'c'>; };
template <class T> struct cunest_bare : cunest::detail::Plain<T> {};
template <class T> struct cunest_bare<volatile T> : cunest::detail::Plain<T> {};

// A type is its layers, from the outside in, and then the type that they hold.
template <class T> CUNEST_FN constexpr auto cunest_spell() {
  return typename cunest_const<T>::type() + cunest_layer(cunest_type<typename cunest_bare<T>::type>());
}

template <class T> CUNEST_FN constexpr auto cunest_layer(cunest_type<T> value) {
  return cunest_list<'=', cunest::detail::Meaning<T>::value, cunest_size<T>(0)>() + cunest_fingerprint(value, 0) +
         cunest_name<T>();
}
CUNEST_FN constexpr cunest_list<'=', 'i', 16, 0, 0, 0> cunest_layer(cunest_type<cunest::i128>) { return {}; }
CUNEST_FN constexpr cunest_list<'=', 'u', 16, 0, 0, 0> cunest_layer(cunest_type<cunest::u128>) { return {}; }

#define CUNEST_LAYER(value, type)                                               \
  template <class T> CUNEST_FN constexpr auto cunest_layer(cunest_type<type>) { \
    return cunest_list<value>() + cunest_spell<T>();                            \
  }
CUNEST_LAYER('*', T*)
CUNEST_LAYER('&', T&)
CUNEST_LAYER('S', cunest::Slice<T>)
CUNEST_LAYER('C', cunest::CompactSlice<T>)
CUNEST_LAYER('B', cunest::Box<T>)
CUNEST_LAYER('O', cunest::Option<T>)
CUNEST_LAYER('T', cunest::Traversal<T>)
CUNEST_LAYER('L', cunest::Allocator<T>)
CUNEST_LAYER('P', cunest::Appender<T>)
#undef CUNEST_LAYER
template <class T, size_type N> CUNEST_FN constexpr auto cunest_layer(cunest_type<T[N]>) {
  return cunest_list<'[', N>() + cunest_spell<T>();
}
template <class T, size_type N> CUNEST_FN constexpr auto cunest_layer(cunest_type<cunest::Array<T, N>>) {
  return cunest_list<'A', N>() + cunest_spell<T>();
}

template <size_type N, class... T> CUNEST_FN constexpr auto cunest_describe(void (*)(T...)) {
  return (cunest_list<N>() + ... + cunest_spell<T>());
}

// Taking the address is what makes the compiler emit the variable.
CUNEST_FN constexpr bool cunest_keep(const void*) { return true; }

}  // namespace cunest_spelling

// Its symbol also holds the kernel's own symbol, which C++ has no other way to give.
template <auto F, class T> __device__ CUNEST_KEEP unsigned char cunest_signature_v1 = 1;

// Lets `Module::checked` find a kernel: `CUNEST_SIGNATURE(scale<float>);`
#define CUNEST_SIGNATURE(...)                                                                \
  static_assert(::cunest_spelling::cunest_keep(                                              \
      &::cunest_signature_v1<&__VA_ARGS__,                                                   \
                             decltype(::cunest_spelling::cunest_describe<                    \
                                      ::cunest_spelling::cunest_hash(#__VA_ARGS__)>(&__VA_ARGS__))>))

#else
#define CUNEST_SIGNATURE(...) static_assert(false, "cunest: checked launches need C++17")
#endif
#endif
