// What the guard tells Memcheck and the sanitizers about its blocks.
#pragma once

#include "block.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

// Looked for at run time, since a program can be given the leak checker without being recompiled.
[[gnu::weak, gnu::visibility("default")]] void add_leak_root(const void*, std::size_t) __asm__(
    "__lsan_register_root_region");

inline bool has_leak_sanitizer() { return &add_leak_root != nullptr; }

#ifdef HOOKCHECK_DETAIL_TELL_ASAN
inline constexpr bool tells_asan = true;
#else
inline constexpr bool tells_asan = false;
#endif

/// False under Valgrind's other tools, which should see the guard as it really runs.
inline bool runs_under_memcheck() {
#ifdef HOOKCHECK_DETAIL_TELL_MEMCHECK
  const char byte = 0;
  char validity = 0;
  return VALGRIND_GET_VBITS(&byte, &validity, 1) == 1;
#else
  return false;
#endif
}

/// Lets this thread touch canaries and poison, which stay inaccessible to all others.
class private_access : pinned {
 public:
  private_access() { HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_DISABLE_ERROR_REPORTING); }
  ~private_access() { HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_ENABLE_ERROR_REPORTING); }
};

[[gnu::always_inline]] inline void tell_allocated(const block& it, [[maybe_unused]] bool zeroed,
                                                  bool under_memcheck) {
  if (under_memcheck) {
    HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MALLOCLIKE_BLOCK(it.user, it.size, 0, zeroed));
  } else if (tells_asan && it.store == backing::heap) {
    annotate::mark_inaccessible(pointer_at<void>(it.home->begin), it.user - it.home->begin);
    annotate::mark_inaccessible(pointer_at<void>(it.end()), it.home->end - it.end());
  }
}

[[gnu::always_inline]] inline void tell_freed(const block& it, bool under_memcheck) {
  if (under_memcheck) {
    HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_FREELIKE_BLOCK(it.user, 0));
  } else if (tells_asan && it.store == backing::heap) {
    annotate::mark_inaccessible(pointer_at<void>(it.user), it.size);
  }
}

HOOKCHECK_DETAIL_GUARD_END
