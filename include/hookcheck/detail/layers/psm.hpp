// The libraries of Intel's PSM and PSM2 fabrics. Debian's libfabric loads both, on any machine.
// Their handler prints a backtrace and calls `exit`.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Early releases of PSM2 take the signals unless told not to, and later ones only if told to.
inline cure do_without_psm_backtrace(const snapshot& /*process*/, const object& library,
                                     unsigned /*signals*/, bool holds_one, arena& /*memory*/) {
  constexpr text price = "PSM then prints no backtrace";
  if (starts_with(library.name, "libinfinipath"))
    return is_set("IPATH_NO_BACKTRACE") ? cure{} : command("export IPATH_NO_BACKTRACE=1", price);
  if (is_set("HFI_BACKTRACE")) return command("unset HFI_BACKTRACE", price);
  return holds_one ? command("export HFI_NO_BACKTRACE=1", price) : cure{};
}

inline constexpr remedy psm_remedies[] = {
    {purpose::leave_signals,
     command("export IPATH_NO_BACKTRACE=1; unset HFI_BACKTRACE", "PSM sets no handler")}};

inline constexpr layer psm_layer = [] {
  layer it = named_layer("psm", "PSM");
  it.prints_faults = {"libinfinipath* libpsm2.so* libpsm2-*", do_without_psm_backtrace, nullptr};
  it.remedies = psm_remedies;
  it.signs.takes_signals = it.signs.shows_trampoline = true;
  it.signs.handler = {"libinfinipath* libpsm*",
                      "psm_sighdlr psmi_sighdlr psm3_sighdlr hfi_sighdlr ipath_sighdlr"};
  it.signs.transport.files = "libpsm*";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
