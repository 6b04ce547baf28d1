// The function of interface.hpp.
#pragma once

#include "install.hpp"
#include "interface.hpp"

HOOKCHECK_DETAIL_INTERFACE_BEGIN

// NOLINTNEXTLINE(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_CALL bool install_crash_handler() noexcept {
  return detail::install_crash_handler();
}

HOOKCHECK_DETAIL_INTERFACE_END
