// What crash.hpp calls. See sys/form.hpp.
#pragma once

#include "../sys/form.hpp"

HOOKCHECK_DETAIL_INTERFACE_BEGIN

HOOKCHECK_DETAIL_CALL bool install_crash_handler() noexcept;

HOOKCHECK_DETAIL_INTERFACE_END
