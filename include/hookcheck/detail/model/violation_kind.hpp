// The kinds of fault that the guard reports, and their ids.
#pragma once

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace guard {

enum class violation_kind {
  overflow,
  underflow,
  use_after_free,
  double_free,
  invalid_free,
  mismatched_free
};

}  // namespace guard
HOOKCHECK_DETAIL_RELEASE_END

HOOKCHECK_DETAIL_BEGIN

struct violation_name {
  guard::violation_kind kind;
  const char* id;
};

inline constexpr violation_name violation_names[] = {
    {guard::violation_kind::overflow, "overflow"},
    {guard::violation_kind::underflow, "underflow"},
    {guard::violation_kind::use_after_free, "use-after-free"},
    {guard::violation_kind::double_free, "double-free"},
    {guard::violation_kind::invalid_free, "invalid-free"},
    {guard::violation_kind::mismatched_free, "mismatched-free"},
};

inline const char* id_of(guard::violation_kind kind) {
  const violation_name* name = violation_names;
  while (name->kind != kind) ++name;
  return name->id;
}

HOOKCHECK_DETAIL_END
