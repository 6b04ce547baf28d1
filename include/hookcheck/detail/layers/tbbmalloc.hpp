// oneTBB's allocator. Only its proxy library takes over `malloc`.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text tbbmalloc_version(const snapshot& /*process*/, const object& proxy, arena& memory) {
  constexpr text marker = "TBBmalloc: VERSION\t\t";
  for (const object* library : proxy.needed) {
    if (!defines(library->image, "scalable_malloc")) continue;
    return leading_version(memory,
                           after(find_constant(library->image, marker, 1 << 20), marker.size()));
  }
  return "";
}

inline constexpr layer tbbmalloc_layer{
    "tbbmalloc",
    "tbbmalloc",
    [](const object& owner) { return defines(owner.image, "__TBB_malloc_proxy"); },
    heap_role::own,
    tbbmalloc_version,
    "libtbbmalloc",
};

inline constexpr crash_signs tbbmalloc_signs{&tbbmalloc_layer,
                                             "tbbmalloc",
                                             false,
                                             "libtbbmalloc*",
                                             "",
                                             "rml::internal::* scalable_malloc scalable_free "
                                             "scalable_realloc scalable_aligned_* __TBB_malloc_*"};

HOOKCHECK_DETAIL_COLD_END
