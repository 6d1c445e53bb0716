// Compares text byte by byte, as Rust orders `str`.
//
// It comes after the files that compare values of any type, where its operators would hide the user's.
#ifndef CUNEST_TEXT_CUH
#define CUNEST_TEXT_CUH

namespace cunest {
namespace detail {

template <class T> struct IfLetter {};
template <> struct IfLetter<char> { using type = void; };
template <> struct IfLetter<const char> { using type = void; };

// Any form of text.
struct Text {
  const char* bytes;
  size_type length;

  template <class T, class = typename IfLetter<T>::type>
  CUNEST_FN Text(const Slice<T>& row) : bytes(row.data()), length(row.size()) {}
  template <class T, class = typename IfLetter<T>::type>
  CUNEST_FN Text(const CompactSlice<T>& row) : bytes(row.data()), length(row.size()) {}
  template <class T, class = typename IfLetter<T>::type> CUNEST_FN Text(T* terminated) : bytes(terminated), length(0) {
    while (bytes[length]) length++;
  }

  // Negative if this comes first, and 0 if the two are equal.
  CUNEST_FN int compare(Text other) const {
    for (size_type i = 0; i < length && i < other.length; i++) {
      if (bytes[i] != other.bytes[i]) return (unsigned char)bytes[i] - (unsigned char)other.bytes[i];
    }
    return length < other.length ? -1 : length > other.length;
  }
  CUNEST_FN bool starts_with(Text prefix) const {
    if (prefix.length > length) return false;
    for (size_type i = 0; i < prefix.length; i++) {
      if (bytes[i] != prefix.bytes[i]) return false;
    }
    return true;
  }
};

}  // namespace detail

// These are templates that convert both sides, so any operator of the user's own is a better match.
template <class = void> CUNEST_FN bool operator==(detail::Text a, detail::Text b) {
  return a.length == b.length && a.starts_with(b);
}
template <class = void> CUNEST_FN bool operator!=(detail::Text a, detail::Text b) {
  return a.length != b.length || !a.starts_with(b);
}
template <class = void> CUNEST_FN bool operator<(detail::Text a, detail::Text b) { return a.compare(b) < 0; }
template <class = void> CUNEST_FN bool operator<=(detail::Text a, detail::Text b) { return a.compare(b) <= 0; }
template <class = void> CUNEST_FN bool operator>(detail::Text a, detail::Text b) { return a.compare(b) > 0; }
template <class = void> CUNEST_FN bool operator>=(detail::Text a, detail::Text b) { return a.compare(b) >= 0; }

}  // namespace cunest

#endif
