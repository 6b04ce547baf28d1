// Sending the calls of a function to a stub, after the loader has bound some of them.
#pragma once

#include "loader.hpp"
#include "overwrite.hpp"
#include "relocations.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct redirection {
  const char* name;
  address code;  ///< where the function is
  address stub;
};

/// For functions that `redefine_all_versions` has redirected: binds each slot that leads to one of
/// them again. The objects must be kept mapped.
[[gnu::noinline]] inline void rebind_slots(range<redirection> all) {
  address lowest = ~address{0};
  address highest = 0;
  for (const redirection& each : all) {
    if (each.code < lowest) lowest = each.code;
    if (each.code > highest) highest = each.code;
  }
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    return any_slot(image, [&](const char* name, address cell) {
      const address value = load_word(cell);
      for (const redirection& each : value<lowest || value> highest ? range<redirection>{} : all) {
        if (each.code == value && same(each.name, name)) write_word(image, cell, each.stub);
      }
      return false;
    });
  });
}

HOOKCHECK_DETAIL_COLD_END
