// The runtimes of Fortran compilers, whose signal handlers print a backtrace.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr layer gfortran_layer = [] {
  layer it = named_layer("gfortran", "gfortran");
  it.signs.handler = {
      "libgfortran*",
      "_gfortrani_backtrace* _gfortrani_show_backtrace backtrace_handler show_backtrace"};
  it.signs.shows_trampoline = true;
  it.signs.runtime.files = "libgfortran*";
  it.signs.aborts.functions = "_gfortran_abort _gfortran_runtime_error* _gfortran_os_error*";
  return it;
}();

inline constexpr layer intel_fortran_layer = [] {
  layer it = named_layer("intel-fortran", "Intel Fortran");
  it.signs.handler = {"libifcore*", "for__signal_hand* for__issue_diagn* for_emit_diagn* tbk_*"};
  it.signs.shows_trampoline = it.signs.has_arrays_on_stack = true;
  it.signs.runtime = {"libifcore* libintlc*", "__intel_* _intel_fast_*"};
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
