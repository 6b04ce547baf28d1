// gperftools' tcmalloc.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text tcmalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const address function = owner.settled ? find_address(owner.image, "tc_version") : 0;
  if (function == 0) return "";
  int major = 0;
  int minor = 0;
  const char* patch = "";
  pointer_at<const char*(int*, int*, const char**)>(function)(&major, &minor, &patch);
  return format(memory, "{}.{}{}", {major, minor, patch});
}

inline constexpr layer tcmalloc_layer{
    "tcmalloc",
    "tcmalloc",
    [](const object& owner) {
      return defines(owner.image, "tc_malloc") ||
             program_holds_allocator(owner, 't', "cmalloc: large alloc");
    },
    heap_role::own,
    tcmalloc_version,
    "libtcmalloc",
};

inline constexpr crash_signs tcmalloc_signs{
    &tcmalloc_layer,
    "tcmalloc",
    false,
    "libtcmalloc*",
    "",
    "tcmalloc::* tc_malloc* tc_free* tc_calloc tc_realloc tc_memalign tc_new* tc_delete*",
    "src/tcmalloc.cc",
    "Attempt to free invalid pointer|Attempt to realloc invalid pointer|"
    "Attempt to get the size of an invalid pointer"};

HOOKCHECK_DETAIL_COLD_END
