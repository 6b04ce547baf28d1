// The libraries of Intel's PSM and PSM2 fabrics. Debian's libfabric loads both, on any machine.
// Their handler prints a backtrace and calls `exit`.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Early releases of PSM2 take the signals unless told not to, and later ones only if told to.
inline cure do_without_psm_backtrace(const snapshot& /*process*/, const object& library,
                                     unsigned /*signals*/, bool holds_one, arena& /*memory*/) {
  constexpr text price = "PSM then prints no backtrace";
  if (starts_with(library.name, "libinfinipath"))
    return is_set("IPATH_NO_BACKTRACE") ? cure{} : command("export IPATH_NO_BACKTRACE=1", price);
  if (is_set("HFI_BACKTRACE")) return command("unset HFI_BACKTRACE", price);
  return holds_one ? command("export HFI_NO_BACKTRACE=1", price) : cure{};
}

inline constexpr signal_taker psm_signal_taker{"psm", "PSM", "libinfinipath* libpsm2.so* libpsm2-*",
                                               do_without_psm_backtrace, nullptr};

HOOKCHECK_DETAIL_COLD_END
