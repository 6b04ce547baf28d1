// Naming a setting that is not valid.
#pragma once

#include "../model/settings.hpp"
#include "../render/escape.hpp"
#include "../sys/streams.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

[[gnu::noinline]] inline void complain(arena& memory, const char* pattern, pieces values) {
  const text words = printable(memory, format(memory, pattern, values));
  write_error(format(memory, "hookcheck: {}\n", {words}));
}

/// The self-check and the guard each name their own bad variables, so that none is named twice.
enum class option_owner : unsigned char { self_check, guard };

[[gnu::noinline]] inline options read_variables_of(option_owner owner, arena& memory) {
  return read_variables(memory, [&](const option& known, text value, text valid) {
    if ((known.flag == nullptr) == (owner == option_owner::guard))
      complain(memory, "ignoring {}='{}': {}", {known.variable, value, valid});
  });
}

HOOKCHECK_DETAIL_PLAIN_END
