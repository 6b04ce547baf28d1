// Failing as `operator new` does.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <new>

#include "../../sys/namespace.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

[[noreturn]] inline void throw_bad_alloc() {
#ifdef __cpp_exceptions
  throw std::bad_alloc{};
#else
  std::abort();
#endif
}

/// Calls the new-handler and `attempt` in turn. Null if there is no handler, or no use for one.
template <class Attempt>
void* retry_with_new_handler(Attempt attempt) {
  void* memory = nullptr;
  while (memory == nullptr && errno != EINVAL) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) break;
    handler();
    memory = attempt();
  }
  return memory;
}

}  // namespace guarded
HOOKCHECK_DETAIL_END
