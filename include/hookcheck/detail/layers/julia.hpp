// Julia, which stops its threads at a closed page.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_julias_fault(const frame& /*fault*/, const frame* own, bool is_closed_page,
                            bool /*is_program*/) {
  return own != nullptr && is_closed_page &&
         (matches("julia_* japi* jfptr_* jl_* ijl_* _jl_*", own->function) ||
          matches("libjulia* sys.so", library_of(*own)));
}

inline constexpr layer julia_layer = [] {
  layer it = named_layer("julia", "Julia");
  it.uses_faults = {"libjulia*", signal_bit(SIGSEGV), "stack limits and stopping threads", nullptr,
                    nullptr};
  return it;
}();

inline constexpr layer_extras julia_extras = [] {
  layer_extras it{&julia_layer};
  it.faults_there = is_julias_fault;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
