// oneTBB's allocator. Only its proxy library takes over `malloc`.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline version tbbmalloc_version(const snapshot& /*process*/, const object& proxy, arena& memory) {
  constexpr text marker = "TBBmalloc: VERSION\t\t";
  for (const object* library : proxy.needed) {
    if (!defines(library->image, "scalable_malloc")) continue;
    return parse_version(memory,
                         after(find_constant(library->image, marker, 1 << 20), marker.size()));
  }
  return {};
}

inline constexpr layer tbbmalloc_layer = [] {
  layer it = named_layer("tbbmalloc", "tbbmalloc");
  it.symbol = "__TBB_malloc_proxy";
  it.version_of = tbbmalloc_version;
  it.library = "libtbbmalloc";
  it.settings = "TBB_MALLOC_USE_HUGE_PAGES";
  it.has_heap = it.passes_foreign_blocks_on = true;
  it.signs.code = {"libtbbmalloc*",
                   "rml::internal::* scalable_malloc scalable_free scalable_realloc "
                   "scalable_aligned_* __TBB_malloc_*"};
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
