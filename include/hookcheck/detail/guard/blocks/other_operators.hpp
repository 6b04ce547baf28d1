// Code whose `new` and `delete` are not the guard's. They reach it as `malloc` and `free`, or as
// plainer operators, so that a correct program seems to mix them.
#pragma once

#include "../../stack/symbols.hpp"
#include "../../sys/relocations.hpp"
#include "../report/violation.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline bool names_operator(text name) {
  return starts_with(name, "_Znwm") || starts_with(name, "_Znam") || starts_with(name, "_ZdlPv") ||
         starts_with(name, "_ZdaPv");
}

/// Whether it has operators of its own over `malloc` and `free`, as with `-static-libstdc++`.
[[gnu::noinline, gnu::cold]] inline bool has_private_operators(const dl_phdr_info& info,
                                                               const elf_image& image) {
  if (carries_guard(image) || defines(image, "malloc") ||
      starts_with(file_name(info.dlpi_name), "libhookcheck"))
    return false;
  bool uses_heap = false;

  const bool imports_operator = any_slot(image, [&](text name, address /*cell*/) {
    uses_heap = uses_heap || same(name, "malloc") || same(name, "free");

    return names_operator(name);
  });
  // A stripped copy of the runtime's `new` still has the name of the type that it throws.
  return !imports_operator && uses_heap &&
         (has_symbol_with(info, "_ZdlPv") || has_symbol_with(info, "_Znwm") ||
          !find_constant(image, "St9bad_alloc", ~std::size_t{0}).empty());
}

/// Whether one of its slots leads to an operator that is not the guard's, as under `RTLD_DEEPBIND`.
[[gnu::noinline, gnu::cold]] inline bool binds_other_operators(const elf_image& image) {
  return any_slot(image, [](const char* name, address cell) {
    const address target = names_operator(name) ? load_word(cell) : 0;
    if (target == 0) return false;
    const elf_image owner = object_holding(target).image;
    return find_address(owner, name) == target && !carries_guard(owner);
  });
}

/// Whether such code could be why `it` comes back by the call of another origin. The search is
/// slow, so a yes holds for that pair of origins from then on.
[[gnu::noinline, gnu::cold]] inline bool other_operators_explain(const process_state& state,
                                                                 const block& it,
                                                                 heap_api released) {
  const heap_api from = it.api();
  static bool is_explained[4][4];
  if (from == released || from == heap_api::wrapper || released == heap_api::wrapper) return false;
  bool& answer = is_explained[static_cast<int>(from)][static_cast<int>(released)];
  if (load(answer)) return true;
  const object_list_lock lock;
  const address site = lock.timed_out() ? 0 : site_of(state, it.stack());
  const auto explains = [&](const dl_phdr_info& info, const elf_image& image) {
    // `operator delete` ends in a jump to `free`, and so may its caller: only `new` leaves a site.
    const bool is_suspect = from == heap_api::malloc ? segment_at(image, site) != nullptr
                                                     : released == heap_api::malloc;
    return binds_other_operators(image) || (is_suspect && has_private_operators(info, image));
  };
  if (!lock.timed_out() && !any_loaded_object(explains)) {
    const code_place place = place_of_code(site);
    if (place.object[0] == 0) return true;  // its library is closed, and nothing can be proven
    if (from != heap_api::malloc || !names_operator(place.symbol)) return false;
  }
  store(answer, true);
  return true;
}

HOOKCHECK_DETAIL_GUARD_END
