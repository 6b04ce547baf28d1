// mimalloc.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `mi_version` is 209 for 2.0.9. Releases that needed two digits for the last part count in
/// hundreds: 30401 is 3.4.1.
inline text mimalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const int number = constant_from<int>(owner, "mi_version");
  if (number <= 0) return "";
  const int last = number < 1000 ? 10 : 100;
  const int middle = number < 10000 ? 10 : 100;
  return format(memory, "{}.{}.{}",
                {number / last / middle, number / last % middle, number % last});
}

inline constexpr layer mimalloc_layer{
    "mimalloc",
    "mimalloc",
    [](const object& owner) {
      return defines(owner.image, "mi_malloc") ||
             program_holds_allocator(owner, 'm', "imalloc: error: ");
    },
    heap_role::own,
    mimalloc_version,
    "libmimalloc",
};

inline constexpr crash_signs mimalloc_signs{
    &mimalloc_layer,
    "mimalloc",
    false,
    "libmimalloc*",
    "",
    "mi_malloc* mi_free* mi_heap_* mi_page_* _mi_malloc* _mi_free* _mi_page_* _mi_segment_*",
    "",
    "corrupted thread-free list|corrupted free list entry of size|double free detected of block|"
    "buffer overflow in heap block"};

HOOKCHECK_DETAIL_COLD_END
