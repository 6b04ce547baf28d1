// AddressSanitizer and ThreadSanitizer: a shared library from gcc, a part of the program from
// clang. Their libraries also stand in for `memcpy` and much else.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr remedy asan_remedies[] = {
    {purpose::answer_warning,
     command("export LD_PRELOAD=$(gcc -print-file-name=libasan.so)${LD_PRELOAD:+:$LD_PRELOAD}")}};

// For a preload of ours: ASan refuses to start behind any, also one that takes nothing from it.
#define HOOKCHECK_DETAIL_ALLOW_PRELOAD \
  extern "C" const char* __asan_default_options() { return "verify_asan_link_order=0"; }

inline bool asan_checks_families(const snapshot& process) {
  const text options = setting_of(process, "ASAN_OPTIONS");
  return !contains(options, "alloc_dealloc_mismatch=0") &&
         !contains(options, "alloc_dealloc_mismatch=false");
}

inline constexpr layer asan_layer = [] {
  layer it = named_layer("asan", "AddressSanitizer");
  it.symbol = "__asan_init";
  it.library = "libasan";
  it.settings = "ASAN_OPTIONS";
  it.has_heap = true;
  it.unmaps_by_system_call = true;
  it.exclusive_files = "libasan.so* liblsan.so*";
  it.tells_new_from_malloc = asan_checks_families;
  it.remedies = asan_remedies;
  it.signs.code.functions = "__asan::Allocator::* __asan::asan_malloc __asan::asan_free";
  it.signs.sources = "asan_malloc_linux. asan_new_delete.";
  it.signs.hosts = "libasan.so* libclang_rt.asan*";
  it.signs.handler = {"libasan.so*", "__asan::AsanOnDeadlySignal* __ubsan::UBsanOnDeadlySignal"};
  it.signs.runtime = {"libasan.so* libclang_rt*", "__interceptor_* __asan* __sanitizer*"};
  it.signs.aborts.functions = "__sanitizer::Abort __sanitizer::Die";
  it.signs.reports =
      "heap-buffer-overflow|heap-use-after-free|attempting double-free|double-free|bad-free|"
      "attempting free on address which was not malloc()-ed|alloc-dealloc-mismatch|"
      "new-delete-type-mismatch|attempting to call malloc_usable_size|bad-malloc_usable_size";
  it.signs.warnings = "ASan runtime does not come first in initial library list";
  return it;
}();

inline constexpr layer tsan_layer = [] {
  layer it = named_layer("tsan", "ThreadSanitizer");
  it.symbol = "__tsan_init";
  it.library = "libtsan";
  it.settings = "TSAN_OPTIONS";
  it.has_heap = true;
  it.unmaps_by_system_call = true;
  it.exclusive_files = "libtsan.so*";
  it.signs.code.functions = "__tsan::user_alloc* __tsan::user_free";
  it.signs.hosts = "libtsan.so*";
  it.signs.handler.functions = "__tsan::TsanOnDeadlySignal";
  it.signs.runtime.files = "libtsan.so*";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
