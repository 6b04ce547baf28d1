// The private allocator. The host's heap may be the broken thing, so nothing here touches it.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "range.hpp"
#include "raw.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Hands out zeroed memory and frees it all at once. When the kernel refuses more, requests fail
/// and `exhausted` stays true: whoever built something in the arena must then discard it.
class arena {
 public:
  arena() = default;
  arena(arena&& other) noexcept : last_(other.last_), exhausted_(other.exhausted_) {
    other.last_ = nullptr;
  }
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  arena& operator=(arena&&) = delete;
  ~arena() {
    while (chunk* gone = last_) {
      last_ = gone->previous;
      unmap_pages(gone, gone->size);
    }
  }

  /// Aligned for pointers and 64-bit integers; null when exhausted.
  [[gnu::noinline]] void* allocate(std::size_t size) {
    size = (size + 7) & ~std::size_t{7};
    if ((last_ == nullptr || size > last_->size - last_->used) && !add_chunk(size)) return nullptr;
    void* block = reinterpret_cast<char*>(last_) + last_->used;
    last_->used += size;
    return block;
  }

  /// A larger home for the first `used` bytes of `block`, which itself stays readable.
  [[gnu::noinline]] void* enlarge(const void* block, std::size_t used, std::size_t size) {
    void* larger = allocate(size);
    if (larger != nullptr && used != 0) std::memcpy(larger, block, used);
    return larger;
  }

  bool exhausted() const { return exhausted_; }

 private:
  struct alignas(8) chunk {
    chunk* previous;
    std::size_t size;
    std::size_t used;
  };

  bool add_chunk(std::size_t needed) {
    std::size_t size = last_ == nullptr ? std::size_t{32} << 10 : 2 * last_->size;
    while (size < needed + sizeof(chunk)) size *= 2;
    // The first chunk is nearly always filled, and one call is cheaper than a fault per page.
    void* pages = exhausted_ ? nullptr : map_pages(size, last_ == nullptr ? MAP_POPULATE : 0);
    exhausted_ = pages == nullptr;
    if (exhausted_) return false;
    auto* added = static_cast<chunk*>(pages);
    *added = {last_, size, sizeof(chunk)};
    last_ = added;
    return true;
  }

  chunk* last_ = nullptr;
  bool exhausted_ = false;
};

/// What a `list` does whatever its elements are, so that it is compiled once. `each` is their size.
struct list_storage {
  [[gnu::noinline]] bool reserve(arena& memory, std::size_t wanted, std::size_t each) {
    if (wanted <= capacity) return true;
    void* larger = memory.enlarge(items, size * each, wanted * each);
    if (larger == nullptr) return false;
    items = larger;
    capacity = static_cast<unsigned>(wanted);
    return true;
  }

  [[gnu::noinline]] void push(arena& memory, const void* value, std::size_t each) {
    if (size < capacity || reserve(memory, capacity == 0 ? 2 : 2 * std::size_t{capacity}, each))
      std::memcpy(static_cast<char*>(items) + each * size++, value, each);
  }

  void* items = nullptr;
  unsigned size = 0;
  unsigned capacity = 0;
};

/// A growing array of plain data in an arena. A copy is a view of the same elements. A push into
/// an exhausted arena is dropped, so elements refer to each other by pointer, never by index.
/// Its small members are inlined by force, or unoptimised callers would need each for each type.
template <class T>
class list {
 public:
  [[gnu::always_inline]] list() = default;

  [[gnu::always_inline]] void push(arena& memory, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    stored_.push(memory, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }

  /// Pushes `value` unless an equal element is there.
  void insert(arena& memory, const T& value) {
    if (!contains(value)) push(memory, value);
  }

  [[gnu::always_inline]] bool reserve(arena& memory, std::size_t capacity) {
    return stored_.reserve(memory, capacity, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }

  bool contains(const T& value) const {
    for (const T& item : *this) {
      if (item == value) return true;
    }
    return false;
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  [[gnu::always_inline]] operator range<T>() const {
    return {static_cast<const T*>(stored_.items), stored_.size};
  }
  [[gnu::always_inline]] void clear() { stored_.size = 0; }
  [[gnu::always_inline]] bool empty() const { return stored_.size == 0; }
  [[gnu::always_inline]] std::size_t size() const { return stored_.size; }
  [[gnu::always_inline]] T* begin() { return static_cast<T*>(stored_.items); }
  [[gnu::always_inline]] T* end() { return static_cast<T*>(stored_.items) + stored_.size; }
  [[gnu::always_inline]] const T* begin() const { return static_cast<const T*>(stored_.items); }
  [[gnu::always_inline]] const T* end() const {
    return static_cast<const T*>(stored_.items) + stored_.size;
  }
  [[gnu::always_inline]] T& operator[](std::size_t index) {
    return static_cast<T*>(stored_.items)[index];
  }
  [[gnu::always_inline]] const T& operator[](std::size_t index) const {
    return static_cast<const T*>(stored_.items)[index];
  }

 private:
  list_storage stored_;
};

HOOKCHECK_DETAIL_PLAIN_END
