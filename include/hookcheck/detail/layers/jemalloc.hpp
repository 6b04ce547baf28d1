// jemalloc, built without a symbol prefix.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// `mallctl` would start a dormant jemalloc, so this finds the string that it would return:
/// "5.3.0-0-g54eaed1d…".
inline version jemalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const text tail = owner.is_program ? text{} : find_constant(owner.image, "-0-g", 1 << 20);
  if (tail.empty()) return {};
  const char* start = tail.data();
  while (is_digit(start[-1]) || start[-1] == '.') --start;
  return parse_version(memory, {start, static_cast<std::size_t>(tail.data() - start)});
}

/// src/jemalloc_cpp.cpp: a `delete` without a size is `free`, and an aligned `new` is
/// `aligned_alloc`. In a shared build both calls go through slots.
inline entry_id jemalloc_forward(const object& /*owner*/, entry_id entry) {
  if (!is_operator(entry) || has(entry, sized)) return nullptr;
  return has(entry, frees) ? free_entry : has(entry, aligned) ? aligned_alloc_entry : nullptr;
}

/// The arena 4096 is `MALLCTL_ARENAS_ALL`, from jemalloc 5.
inline void purge_jemalloc(const object& owner) {
  using control = int(const char*, void*, std::size_t*, void*, std::size_t);
  if (const address function = find_address(owner.image, "mallctl"))
    pointer_at<control>(function)("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

inline constexpr layer jemalloc_layer = [] {
  layer it = named_layer("jemalloc", "jemalloc");
  it.symbol = "mallctlnametomib";
  it.constant = {'<', "jemalloc>: "};
  it.version_of = jemalloc_version;
  it.library = "libjemalloc";
  it.settings = "MALLOC_CONF";
  it.has_heap = true;
  it.forward = jemalloc_forward;
  it.signs.code = {"libjemalloc*", "je_* _rjem_*"};
  it.signs.sources = "jemalloc/internal/ jemalloc/src/ src/jemalloc.c";
  it.signs.diagnostics =
      "size mismatch detected (true size|Invalid deallocation detected: the pointer";
  return it;
}();

inline constexpr layer_extras jemalloc_extras = [] {
  layer_extras it{&jemalloc_layer};
  it.give_back = purge_jemalloc;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
