// AddressSanitizer and ThreadSanitizer: a shared library from gcc, a part of the program from
// clang.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr layer asan_layer{
    "asan",
    "AddressSanitizer",
    [](const object& owner) { return defines(owner.image, "__asan_init"); },
    heap_role::own,
    nullptr,
    "libasan",
};

inline constexpr layer tsan_layer{
    "tsan",
    "ThreadSanitizer",
    [](const object& owner) { return defines(owner.image, "__tsan_init"); },
    heap_role::own,
    nullptr,
    "libtsan",
};

// Their libraries also stand in for `memcpy` and much else.
inline constexpr crash_signs asan_signs{
    &asan_layer,
    "AddressSanitizer",
    false,
    "",
    "libasan.so* libclang_rt.asan*",
    "__asan::Allocator::* __asan::asan_malloc __asan::asan_free",
    "asan_malloc_linux. asan_new_delete.",
    "",
    "",
    "ASan runtime does not come first in initial library list",
    "export LD_PRELOAD=$(gcc -print-file-name=libasan.so)${LD_PRELOAD:+:$LD_PRELOAD}"};

inline constexpr crash_signs tsan_signs{&tsan_layer,   "ThreadSanitizer",
                                        false,         "",
                                        "libtsan.so*", "__tsan::user_alloc* __tsan::user_free"};

HOOKCHECK_DETAIL_COLD_END
