// gperftools' tcmalloc.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline version tcmalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const address function = owner.settled ? find_address(owner.image, "tc_version") : 0;
  if (function == 0) return {};
  int major = 0;
  int minor = 0;
  const char* patch = "";
  pointer_at<const char*(int*, int*, const char**)>(function)(&major, &minor, &patch);
  return parse_version(memory, format(memory, "{}.{}{}", {major, minor, patch}));
}

inline void release_tcmalloc_pages(const object& owner) {
  if (const address release = find_address(owner.image, "MallocExtension_ReleaseFreeMemory"))
    pointer_at<void()>(release)();
}

inline constexpr layer tcmalloc_layer = [] {
  layer it = named_layer("tcmalloc", "tcmalloc");
  it.symbol = "tc_version";  // tracers wrap `tc_malloc`
  it.constant = {'t', "cmalloc: large alloc"};
  it.version_of = tcmalloc_version;
  it.library = "libtcmalloc";
  it.settings = "TCMALLOC_RELEASE_RATE TCMALLOC_AGGRESSIVE_DECOMMIT";
  it.has_heap = true;
  it.signs.code = {
      "libtcmalloc*",
      "tcmalloc::* tc_malloc* tc_free* tc_calloc tc_realloc tc_memalign tc_new* tc_delete*"};
  it.signs.sources = "src/tcmalloc.cc";
  it.signs.diagnostics =
      "Attempt to free invalid pointer|Attempt to realloc invalid pointer|"
      "Attempt to get the size of an invalid pointer";
  return it;
}();

inline constexpr layer_extras tcmalloc_extras = [] {
  layer_extras it{&tcmalloc_layer};
  it.give_back = release_tcmalloc_pages;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
