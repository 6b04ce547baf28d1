// A route in words.
#pragma once

#include "result.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// "libc.so.6, patched -> libhook.so+0x81a10", with the title of the last hop's layer.
[[gnu::noinline]] inline text describe_hops(arena& memory, const list<hop_record>& hops,
                                            bool with_offsets) {
  writer out{memory};
  for (const hop_record& step : hops) {
    const bool named = step.how == mechanism::symbol;
    if (named && &step != hops.begin()) out.add(", passed on -> ");
    if (step.how == mechanism::got) out.add("redirected -> ");
    if (step.how == mechanism::patch) out.add(", patched -> ");
    if (step.how == mechanism::hook_variable) out.add(", hook variable -> ");
    if (step.object.empty()) {
      out.add(with_offsets ? "{}, outside any library" : "outside any library", {hex{step.offset}});
    } else {
      out.add(with_offsets && !named ? "{}+{}" : "{}", {file_name(step.object), hex{step.offset}});
    }
    if (!step.title.empty() && &step + 1 == hops.end()) out.add(" ({})", {step.title});
  }
  return out.result();
}

HOOKCHECK_DETAIL_PLAIN_END
