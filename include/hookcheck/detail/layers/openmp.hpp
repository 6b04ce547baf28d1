// The runtimes of OpenMP, whose threads take the size of their stacks from `OMP_STACKSIZE`.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr layer openmp_layer = [] {
  layer it = named_layer("openmp", "OpenMP");
  it.signs.workers = {"libgomp* libomp* libiomp* libnvomp* libcraymp*",
                      "gomp_thread_start __kmp_launch_* _Z*__kmp_launch_*"};
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
