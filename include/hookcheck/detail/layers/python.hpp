// CPython, whose `faulthandler` prints where the script was.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr layer python_layer = [] {
  layer it = named_layer("python", "Python");
  it.signs.handler.functions = "faulthandler_fatal_error faulthandler_dump* _Py_DumpStack";
  it.signs.shows_trampoline = true;
  it.signs.interpreter = "Py_Initialize";
  it.signs.commands = "python*";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
