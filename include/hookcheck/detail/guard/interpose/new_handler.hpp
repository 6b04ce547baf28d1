// Failing as `operator new` does.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <new>

#include "../../sys/namespace.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// The C++ runtime that this code is linked with. The preloaded guard has another such type.
struct own_runtime {
  static std::new_handler new_handler(bool /*may_throw*/) { return std::get_new_handler(); }

  [[noreturn]] static void throw_bad_alloc() {
#ifdef __cpp_exceptions
    throw std::bad_alloc{};
#else
    std::abort();
#endif
  }

  /// The operator that is to serve the call in place of the guard's, or null.
  template <bool IsArray, class Result, class... Arguments>
  static constexpr auto unguarded() -> Result (*)(Arguments...) {
    return nullptr;
  }
};

/// Calls the new-handler and `attempt` in turn, and then throws if it may.
template <class Runtime, class Attempt>
void* retry_with_new_handler(bool may_throw, Attempt attempt) {
  while (const std::new_handler handler =
             errno == EINVAL ? nullptr : Runtime::new_handler(may_throw)) {
    handler();
    if (void* memory = attempt()) return memory;
  }
  if (may_throw) Runtime::throw_bad_alloc();
  return nullptr;
}

HOOKCHECK_DETAIL_GUARD_END
