// Allocation with canaries, a quarantine and a shadow map, on top of whatever allocator is live.
// HOOKCHECK_GUARD chooses the depth at run time. Defining HOOKCHECK_NO_GUARD, for the whole
// program, leaves only the plain calls.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <type_traits>
#if __has_include(<memory_resource>)
#include <memory_resource>
#endif

#include "detail/guard/interpose/new_handler.hpp"
#include "detail/guard/types.hpp"
#ifdef HOOKCHECK_NO_GUARD
#include "detail/guard/interpose/wrappers_off.hpp"
#else
#include "detail/guard/interpose/wrappers.hpp"
#endif

HOOKCHECK_DETAIL_GUARD_BEGIN

[[gnu::always_inline]] inline void* allocate_or_throw(std::size_t size, std::size_t alignment) {
  void* memory = wrappers::allocate(size, alignment, false);
  return memory != nullptr ? memory : retry_with_new_handler<own_runtime>(true, [=] {
    return wrappers::allocate(size, alignment, false);
  });
}

#ifdef __cpp_lib_memory_resource
struct guarded_resource final : std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    return allocate_or_throw(size, alignment);
  }
  void do_deallocate(void* memory, std::size_t size, std::size_t /*alignment*/) override {
    wrappers::deallocate(memory, size);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};
#endif

HOOKCHECK_DETAIL_GUARD_END

HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace guard {

// The functions are always inlined, so that a report names the line that called them.
#pragma GCC visibility push(hidden)

/// Null on failure, with `errno` set to `EINVAL` (an alignment that is no power of two) or
/// `ENOMEM`.
[[nodiscard, gnu::always_inline]] inline void* allocate(
    std::size_t size, std::size_t alignment = alignof(std::max_align_t)) noexcept {
  return detail::wrappers::allocate(size, alignment, false);
}

/// As `allocate`, for `count` elements of `size` bytes that are all zero.
[[nodiscard, gnu::always_inline]] inline void* allocate_zeroed(
    std::size_t count, std::size_t size,
    std::size_t alignment = alignof(std::max_align_t)) noexcept {
  return detail::wrappers::allocate(detail::total_size(count, size), alignment, true);
}

/// Keeps the contents and the alignment. Null always means failure, and `block` is then still
/// whole.
[[nodiscard, gnu::always_inline]] inline void* reallocate(void* block, std::size_t size) noexcept {
  return detail::wrappers::reallocate(block, size);
}

/// Takes null, or a block from one of the functions above.
[[gnu::always_inline]] inline void deallocate(void* block) noexcept {
  detail::wrappers::deallocate(block);
}

/// Checks every live and quarantined block, also while other threads run. Returns the number of
/// new violations, which is 0 unless a handler has let the program go on.
[[gnu::always_inline]] inline std::size_t verify() noexcept { return detail::wrappers::verify(); }

/// Counts for the whole process; all zero while the guard is off.
[[gnu::always_inline]] inline usage current_usage() noexcept {
  return detail::wrappers::current_usage();
}

/// Replaces printing and aborting, for the whole process; null restores them. Returns the last one.
[[gnu::always_inline]] inline violation_handler set_violation_handler(
    violation_handler handler) noexcept {
  return detail::wrappers::set_handler(handler);
}

#ifdef __cpp_lib_memory_resource
/// For `std::pmr`. It is never destroyed, so static containers can use it.
inline std::pmr::memory_resource* resource() noexcept {
  using type = detail::guarded::guarded_resource;
  alignas(type) static unsigned char storage[sizeof(type)];
  static auto* const instance = new (storage) type;
  return instance;
}
#endif

#pragma GCC visibility pop

/// Checks the code that runs while it lives, on any thread: for a test in any framework. A
/// violation does not abort then. At its end it checks every block, and looks for leaks. A leak is
/// a block that was made in the scope and is still live, unless the framework or a runtime keeps it
/// for itself. Scopes may nest.
class __attribute__((visibility("default"))) scope {
 public:
  /// Gets the report of a scope that has found a fault. It must not throw.
  using failure_handler = void (*)(const char* report);

  /// Without `on_failure`, a fault that `finish` has not returned is printed, and aborts.
  explicit scope(failure_handler on_failure = nullptr) noexcept : on_failure_(on_failure) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;

  ~scope() {
    if (result_.report == nullptr) finish_and_tell();
    detail::wrappers::drop_scope(open_);
  }

  /// Ends the scope early, and leaves the result to the caller. A second call returns the same.
  scope_result finish() noexcept {
    if (result_.report == nullptr) result_ = detail::wrappers::end_scope(open_);
    return result_;
  }

  static constexpr const char* guarded_nothing =
      "hookcheck: this scope guarded nothing. Unless the guard is off, include "
      "<hookcheck/guard_new.hpp> or <hookcheck/guard_malloc.hpp> in one source file\n";

 private:
  void finish_and_tell() noexcept {
    if (finish().guarded_blocks == 0) static_cast<void>(std::fputs(guarded_nothing, stderr));
    if (result_.ok()) return;
    if (on_failure_ != nullptr) return on_failure_(result_.report);
    static_cast<void>(std::fputs(result_.report, stderr));
    static_cast<void>(std::fflush(nullptr));
    std::abort();
  }

  failure_handler on_failure_;
  scope_result result_{};
  detail::guarded::open_scope* open_ = detail::wrappers::begin_scope();
};

/// For the standard containers. Blocks are aligned to `Alignment`, or to `T` if that needs more.
template <class T, std::size_t Alignment = alignof(std::max_align_t)>
struct allocator {
  static_assert(detail::is_power_of_two(Alignment), "the alignment must be a power of two");

  using value_type = T;
  using is_always_equal = std::true_type;
  template <class Other>
  struct rebind {
    using other = allocator<Other, Alignment>;
  };

  allocator() = default;
  template <class Other>
  // NOLINTNEXTLINE(google-explicit-constructor): containers convert their allocator
  constexpr allocator(const allocator<Other, Alignment>& /*other*/) noexcept {}

  [[nodiscard, gnu::always_inline]] T* allocate(std::size_t count) {
    constexpr std::size_t alignment = Alignment < alignof(T) ? alignof(T) : Alignment;
    return static_cast<T*>(detail::guarded::allocate_or_throw(bytes(count), alignment));
  }

  [[gnu::always_inline]] void deallocate(T* block, std::size_t count) noexcept {
    detail::wrappers::deallocate(const_cast<std::remove_cv_t<T>*>(block), bytes(count));
  }

  template <class Other>
  constexpr bool operator==(const allocator<Other, Alignment>& /*other*/) const noexcept {
    return true;
  }
  template <class Other>
  constexpr bool operator!=(const allocator<Other, Alignment>& /*other*/) const noexcept {
    return false;
  }

 private:
  static constexpr std::size_t bytes(std::size_t count) {
    return detail::total_size(count, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
};

}  // namespace guard
HOOKCHECK_DETAIL_RELEASE_END
