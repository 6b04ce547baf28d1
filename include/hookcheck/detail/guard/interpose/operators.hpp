// The bodies of the replaced `operator new` and `operator delete`.
#pragma once

#include <type_traits>

#include "new_handler.hpp"
#include "wrappers.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// The argument of that type among an operator's later ones.
template <class Wanted, class... Rest>
constexpr std::size_t argument_or(std::size_t value, [[maybe_unused]] const Rest&... rest) {
  [[maybe_unused]] const auto take = [&value](const auto& argument) {
    if constexpr (std::is_same_v<decltype(argument), const Wanted&>)
      value = static_cast<std::size_t>(argument);
  };
  (take(rest), ...);
  return value;
}

template <class Runtime>
[[gnu::noinline, gnu::cold]] void* new_after_failure(std::size_t size, std::size_t alignment,
                                                     heap_api from, bool may_throw,
                                                     library::call_site site) {
  const auto attempt = [&] { return library::allocate(size, alignment, from, false, site); };
#ifdef __cpp_exceptions
  try {
    if (!may_throw) return retry_with_new_handler<Runtime>(false, attempt);
  } catch (...) {
    return nullptr;
  }
#endif
  return retry_with_new_handler<Runtime>(may_throw, attempt);
}

template <class Runtime, heap_api From, class... Rest>
[[gnu::always_inline]] inline void* replaced_new(library::call_site site, std::size_t size,
                                                 Rest... rest) {
  if (auto* other =
          Runtime::template unguarded<From == heap_api::array_new, void*, std::size_t, Rest...>())
    return other(size, rest...);
  const std::size_t alignment = argument_or<std::align_val_t>(least_alignment, rest...);
  if (void* memory = library::allocate(size, alignment, From, false, site)) return memory;
  constexpr bool may_throw = !(std::is_same_v<Rest, const std::nothrow_t*> || ...);
  return new_after_failure<Runtime>(size, alignment, From, may_throw, site);
}

template <class Runtime, heap_api From, class... Rest>
[[gnu::always_inline]] inline void replaced_delete(library::call_site site, void* memory,
                                                   Rest... rest) {
  if (auto* other =
          Runtime::template unguarded<From == heap_api::array_new, void, void*, Rest...>())
    return other(memory, rest...);
  library::deallocate(memory, From, argument_or<std::size_t>(not_given, rest...),
                      argument_or<std::align_val_t>(least_alignment, rest...), site);
}

HOOKCHECK_DETAIL_GUARD_END
