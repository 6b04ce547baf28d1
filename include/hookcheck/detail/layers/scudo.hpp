// LLVM's hardened allocator.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr layer scudo_layer = [] {
  layer it = named_layer("scudo", "Scudo");
  it.symbol = "__scudo_print_stats";
  it.constant = {'S', "cudo ERROR: "};
  it.library = "libclang_rt.scudo";
  it.settings = "SCUDO_OPTIONS";
  it.has_heap = true;
  it.signs.code = {"libclang_rt.scudo*", "scudo::* __scudo::*"};
  it.signs.diagnostics =
      "corrupted chunk header at address|race on chunk header at address|"
      "invalid chunk state when|misaligned pointer when|allocation type mismatch when|"
      "invalid sized delete when";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
