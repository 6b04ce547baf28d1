// The guard's variables. They are read once, at the first allocation.
#pragma once

#include "report/message.hpp"
#include "state.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

[[gnu::noinline]] inline depth chosen_depth() {
  char buffer[64];
  const depth_setting asked = read_depth(buffer);
  if (!asked.bad_value.empty()) {
    message{}
        .add("hookcheck: HOOKCHECK_GUARD=")
        .add_from_outside(asked.bad_value)
        .add(" is not one of on, thorough and off; using on\n")
        .print();
  }
  return asked.level;
}

[[gnu::noinline]] inline void read_settings(process_state& state) {
  if (is_privileged()) return;
  char buffer[64];
  const text watch = initial_setting("HOOKCHECK_WATCH", buffer);
  state.watch.is_on = read_watch_id(watch, state.watch.id);
  if (!state.watch.is_on && !watch.empty()) {
    message{}
        .add("hookcheck: HOOKCHECK_WATCH=")
        .add_from_outside(watch)
        .add(" {}; nothing is watched\n", {watch_id_rule})
        .print();
  }
  const text going = initial_setting("HOOKCHECK_KEEP_GOING", buffer);
  state.keeps_going = same(going, "1");
  if (!state.keeps_going && !going.empty() && !same(going, "0")) {
    message{}
        .add("hookcheck: HOOKCHECK_KEEP_GOING=")
        .add_from_outside(going)
        .add(" is neither 1 nor 0; using 0\n")
        .print();
  }
  const text ignored = initial_setting("HOOKCHECK_IGNORE", buffer);
  for (const violation_name& name : violation_names) {
    if (lists(ignored, name.id)) state.ignored |= 1U << static_cast<unsigned>(name.kind);
  }
}

HOOKCHECK_DETAIL_COLD_GUARD_END
