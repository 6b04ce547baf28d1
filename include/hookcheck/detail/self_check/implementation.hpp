// The functions of interface.hpp that concern one process.
#pragma once

#include "interface.hpp"
#include "self_check.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_INTERFACE_BEGIN

HOOKCHECK_DETAIL_CALL inspection* inspect(const inspection* earlier) noexcept {
  return run_inspection(earlier);
}

HOOKCHECK_DETAIL_CALL inspection* repair() noexcept { return run_repair(nullptr); }
HOOKCHECK_DETAIL_CALL inspection* share(inspection* done) noexcept { return retain(done); }
HOOKCHECK_DETAIL_CALL void drop(inspection* done) noexcept { detail::release(done); }

HOOKCHECK_DETAIL_CALL report_view view(const inspection* done) noexcept {
  if (done == nullptr) return {{}, 1};
  return {done->outcome.findings, done->outcome.unchecked.size()};
}

HOOKCHECK_DETAIL_CALL bool is_live(const inspection* done, std::string_view layer) noexcept {
  if (done == nullptr) return false;
  for (const layer_record& each : done->outcome.layers) {
    if (same(each.id, layer) && each.live) return true;
  }
  return false;
}

HOOKCHECK_DETAIL_CALL bool is_finding(std::string_view id) noexcept {
  return rule_named(id) != nullptr;
}

HOOKCHECK_DETAIL_CALL void render(const inspection* done, bool json,
                                  void (*take)(void*, std::string_view), void* into) {
  arena memory;
  take(into, render_whole(memory, done, json));
}

HOOKCHECK_DETAIL_CALL std::optional<int> self_check(int& argc, char** argv) noexcept {
  return run_self_check(argc, argv);
}

HOOKCHECK_DETAIL_INTERFACE_END
// NOLINTEND(misc-definitions-in-headers)
