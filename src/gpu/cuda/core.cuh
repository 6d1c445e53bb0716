// The types that every generated header stands on. Valid under NVRTC, nvcc and plain C++17.
#ifndef CUNEST_CORE_CUH
#define CUNEST_CORE_CUH

#if defined(__CUDACC_RTC__)
#define CUNEST_FN __device__ __forceinline__
// NVRTC has no offsetof.
#define CUNEST_OFFSET_OF(type, member) ((unsigned long long)__INTADDR__(&(((type*)0)->member)))
#elif defined(__CUDACC__)
#include <stddef.h>
#define CUNEST_FN __host__ __device__ __forceinline__
#define CUNEST_OFFSET_OF(type, member) offsetof(type, member)
#else
#include <stddef.h>
#define CUNEST_FN inline
#define CUNEST_OFFSET_OF(type, member) offsetof(type, member)
#endif

// Keeps a variable that no kernel uses in the compiled module.
#if defined(_MSC_VER)
#define CUNEST_KEEP
#else
#define CUNEST_KEEP __attribute__((used))
#endif

#if !defined(CUNEST_BOUNDS_CHECK)
#define CUNEST_EXPECT(condition, what) ((void)0)
#elif defined(__CUDA_ARCH__)
#if !defined(__CUDACC_RTC__)
#include <stdio.h>
#endif
#define CUNEST_EXPECT(condition, what) \
  ((condition) ? (void)0 : (printf("cunest: " what "\n"), __trap()))
#else
#include <stdio.h>
#include <stdlib.h>
#define CUNEST_EXPECT(condition, what) \
  ((condition) ? (void)0 : (fputs("cunest: " what "\n", stderr), abort()))
#endif

namespace cunest {

using size_type = unsigned long long;

// Lets `T*` be spelt in front of a name even when T is an array.
template <class T> using Pointer = T*;

namespace detail {
struct Text;
}

// A row. Const is deep: a const row has const elements.
template <class T> struct Slice {
  using value_type = T;
  T* ptr;
  size_type len;

  CUNEST_FN size_type size() const { return len; }
  CUNEST_FN bool empty() const { return len == 0; }
  CUNEST_FN T* data() { return ptr; }
  CUNEST_FN const T* data() const { return ptr; }
  CUNEST_FN T* begin() { return ptr; }
  CUNEST_FN const T* begin() const { return ptr; }
  CUNEST_FN T* end() { return ptr + len; }
  CUNEST_FN const T* end() const { return ptr + len; }
  CUNEST_FN T& operator[](size_type i) {
    CUNEST_EXPECT(i < len, "index past the end of a row");
    return ptr[i];
  }
  CUNEST_FN const T& operator[](size_type i) const {
    CUNEST_EXPECT(i < len, "index past the end of a row");
    return ptr[i];
  }
  CUNEST_FN void truncate(size_type n) {
    if (n < len) len = n;
  }
  // For a row of text. `prefix` is another, or a C string.
  template <class Prefix, class Text = detail::Text> CUNEST_FN bool starts_with(const Prefix& prefix) const {
    return Text(*this).starts_with(prefix);
  }
};

// A row in 8 bytes: the address in the low 48 bits, the length in the high 16.
template <class T> struct CompactSlice {
  using value_type = T;
  size_type bits;

  CUNEST_FN size_type size() const { return bits >> 48; }
  CUNEST_FN bool empty() const { return size() == 0; }
  CUNEST_FN T* data() { return address(); }
  CUNEST_FN const T* data() const { return address(); }
  CUNEST_FN T* begin() { return address(); }
  CUNEST_FN const T* begin() const { return address(); }
  CUNEST_FN T* end() { return address() + size(); }
  CUNEST_FN const T* end() const { return address() + size(); }
  CUNEST_FN T& operator[](size_type i) {
    CUNEST_EXPECT(i < size(), "index past the end of a row");
    return address()[i];
  }
  CUNEST_FN const T& operator[](size_type i) const {
    CUNEST_EXPECT(i < size(), "index past the end of a row");
    return address()[i];
  }
  CUNEST_FN void truncate(size_type n) {
    if (n < size()) bits = (bits & 0xffffffffffffull) | (n << 48);
  }
  // For a row of text. `prefix` is another, or a C string.
  template <class Prefix, class Text = detail::Text> CUNEST_FN bool starts_with(const Prefix& prefix) const {
    return Text(*this).starts_with(prefix);
  }

 private:
  CUNEST_FN T* address() const {
#if defined(__CUDA_ARCH__)
    // A plain cast would be read with slower generic loads, and assuming `__isGlobal` of it can
    // crash the compiler.
    return static_cast<T*>(__cvta_global_to_generic(bits & 0xffffffffffffull));
#else
    return reinterpret_cast<T*>(bits & 0xffffffffffffull);
#endif
  }
};

// UTF-8 with no terminator.
using String = Slice<char>;

template <class T> struct Box {
  T* ptr;

  CUNEST_FN T* get() { return ptr; }
  CUNEST_FN const T* get() const { return ptr; }
  CUNEST_FN T& operator*() { return *ptr; }
  CUNEST_FN const T& operator*() const { return *ptr; }
  CUNEST_FN T* operator->() { return ptr; }
  CUNEST_FN const T* operator->() const { return ptr; }
};

template <class T> struct Option {
  unsigned char tag;
  T value;

  CUNEST_FN bool has_value() const { return tag != 0; }
  CUNEST_FN explicit operator bool() const { return has_value(); }
  CUNEST_FN void reset() { tag = 0; }
  CUNEST_FN T& emplace() {
    tag = 1;
    return value;
  }
  CUNEST_FN T& operator*() {
    CUNEST_EXPECT(has_value(), "the value of an empty Option");
    return value;
  }
  CUNEST_FN const T& operator*() const {
    CUNEST_EXPECT(has_value(), "the value of an empty Option");
    return value;
  }
  CUNEST_FN T* operator->() { return &**this; }
  CUNEST_FN const T* operator->() const { return &**this; }
};

// An Option of a type of size zero.
template <> struct Option<void> {
  unsigned char tag;

  CUNEST_FN bool has_value() const { return tag != 0; }
  CUNEST_FN explicit operator bool() const { return has_value(); }
  CUNEST_FN void reset() { tag = 0; }
  CUNEST_FN void emplace() { tag = 1; }
};

// An array as the root, where a plain array parameter would decay to a pointer.
template <class T, size_type N> struct Array {
  using value_type = T;
  T items[N];

  CUNEST_FN size_type size() const { return N; }
  CUNEST_FN T* begin() { return items; }
  CUNEST_FN const T* begin() const { return items; }
  CUNEST_FN T* end() { return items + N; }
  CUNEST_FN const T* end() const { return items + N; }
  CUNEST_FN T& operator[](size_type i) {
    CUNEST_EXPECT(i < N, "index past the end of an array");
    return items[i];
  }
  CUNEST_FN const T& operator[](size_type i) const {
    CUNEST_EXPECT(i < N, "index past the end of an array");
    return items[i];
  }
};

// `()`, `PhantomData` and empty arrays, as the elements of a row.
struct Unit {};

// A `#[layout(pod)]` field.
template <size_type Size, size_type Align> struct alignas(Align) Opaque {
  unsigned char bytes[Size];

  template <class T> CUNEST_FN T& as() {
    static_assert(sizeof(T) == Size && alignof(T) <= Align, "cunest: not this field's layout");
    return *reinterpret_cast<T*>(bytes);
  }
  template <class T> CUNEST_FN const T& as() const { return const_cast<Opaque*>(this)->as<T>(); }
};

}  // namespace cunest

#endif
