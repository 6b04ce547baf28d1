// The public view of a report's findings, and of their lines.
#pragma once

#include <cstddef>

#include "namespace.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN

/// A view of elements that someone else keeps.
template <class T>
class range {
 public:
  [[gnu::always_inline]] constexpr range() = default;
  [[gnu::always_inline]] constexpr range(const T* first, std::size_t count)
      : first_(first), size_(count) {}
  template <std::size_t Size>  // NOLINTNEXTLINE(google-explicit-constructor)
  [[gnu::always_inline]] constexpr range(const T (&items)[Size]) : range(items, Size) {}

  [[gnu::always_inline]] constexpr bool empty() const { return size_ == 0; }
  [[gnu::always_inline]] constexpr std::size_t size() const { return size_; }
  [[gnu::always_inline]] constexpr const T* begin() const { return first_; }
  [[gnu::always_inline]] constexpr const T* end() const { return first_ + size_; }
  [[gnu::always_inline]] constexpr const T& operator[](std::size_t index) const {
    return first_[index];
  }

 private:
  const T* first_ = nullptr;
  std::size_t size_ = 0;
};

HOOKCHECK_DETAIL_RELEASE_END
