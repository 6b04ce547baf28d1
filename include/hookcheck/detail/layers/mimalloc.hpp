// mimalloc.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// `mi_version` is 209 for 2.0.9. Releases that needed two digits for the last part count in
/// hundreds: 30401 is 3.4.1.
inline version mimalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const int number = constant_from<int>(owner, "mi_version");
  if (number <= 0) return {};
  const int last = number < 1000 ? 10 : 100;
  const int middle = number < 10000 ? 10 : 100;
  return parse_version(
      memory,
      format(memory, "{}.{}.{}", {number / last / middle, number / last % middle, number % last}));
}

inline void collect_mimalloc(const object& owner) {
  if (const address collect = find_address(owner.image, "mi_collect"))
    pointer_at<void(bool)>(collect)(true);
}

inline constexpr remedy mimalloc_remedies[] = {
    {purpose::align, advice("upgrade mimalloc (microsoft/mimalloc#700)")}};

inline constexpr layer mimalloc_layer = [] {
  layer it = named_layer("mimalloc", "mimalloc");
  it.symbol = "mi_heap_new";  // tracers wrap `mi_malloc`
  it.constant = {'m', "imalloc: error: "};
  it.version_of = mimalloc_version;
  it.library = "libmimalloc";
  it.settings = "MIMALLOC_PAGE_RESET MIMALLOC_PURGE_DELAY MIMALLOC_LARGE_OS_PAGES";
  it.has_heap = true;
  it.remedies = mimalloc_remedies;
  it.signs.code = {
      "libmimalloc*",
      "mi_malloc* mi_free* mi_heap_* mi_page_* _mi_malloc* _mi_free* _mi_page_* _mi_segment_*"};
  it.signs.diagnostics =
      "corrupted thread-free list|corrupted free list entry of size|double free detected of block|"
      "buffer overflow in heap block";
  return it;
}();

inline constexpr layer_extras mimalloc_extras = [] {
  layer_extras it{&mimalloc_layer};
  it.give_back = collect_mimalloc;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
