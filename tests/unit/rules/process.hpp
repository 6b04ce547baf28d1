// A snapshot that is built by hand, for a rule to judge.
#pragma once

#include <catch2/catch.hpp>
#include <hookcheck/detail/rules/cures.hpp>
#include <string>
#include <vector>

namespace rule_tests {

using namespace hookcheck;
using namespace hookcheck::detail;
using words = std::vector<std::string>;

/// It starts with a program and glibc. Routes of one entry point must be added one after another.
struct [[gnu::visibility("hidden")]] process : snapshot {
  process() : snapshot{} {
    objects.reserve(memory, 16);
    routes.reserve(memory, 16);
    providers.reserve(memory, 16);
    program = &load("app");
    program->is_program = true;
    libc = &load("libc.so.6", &glibc_layer);
  }

  object& load(const char* name, const layer* kind = nullptr, const char* release = "") {
    object made{};
    made.path = made.name = name;
    made.kind = kind;
    made.version = parse_version(memory, release);
    made.title = kind == nullptr ? name : kind->name;
    made.has_heap = kind != nullptr && kind->has_heap;
    made.settled = true;
    if (made.has_heap) made.defined.push(memory, malloc_entry);
    objects.push(memory, made);
    if (made.has_heap)
      providers.push(memory, {objects.end() - 1, family::c, true, nullptr, {}, {}});
    return objects.end()[-1];
  }

  object& preload(const char* name, const layer* kind = nullptr) {
    object& made = load(name, kind);
    made.preloaded_as = name;
    return made;
  }

  /// The usual route of `entry`, which the program imports and `owner` defines.
  route& serve(entry_id entry, const object* owner) {
    route made{};
    made.entry = entry;
    made.usual = true;
    made.callers.push(memory, program);
    routes.push(memory, made);
    return divert(routes.end()[-1], mechanism::symbol, owner);
  }

  route& divert(route & way, mechanism how, const object* owner) {
    way.hops.push(memory, {how, reach::code, address_of(owner), owner, 0, 0});
    for (const provider& each : providers) {
      if (each.owner == owner && uses_heap(way.entry)) way.source = &each;
    }
    return way;
  }

  route& patch(entry_id entry, const object* patcher) {
    return divert(serve(entry, libc), mechanism::patch, patcher);
  }

  listener& listen(const object* owner) {
    listener made{};
    made.owner = owner;
    listeners.push(memory, made);
    return listeners.end()[-1];
  }

  void set(const char* name, const char* value) { host.settings.push(memory, {name, value}); }

  /// "error: summary" for each finding of the rule.
  words judged_by(void (*rule)(const snapshot&, findings&)) {
    found.items = {};
    found.cleared = {};
    rule(*this, found);
    words all;
    for (const finding& each : found.items)
      all.push_back(std::string{name_of(each.level)} + ": " + std::string{each.summary});
    return all;
  }

  /// Those of the first finding.
  words cures() const {
    words all;
    for (const cure& each : found.items[0].cures) all.emplace_back(each.words);
    return all;
  }

  arena memory;
  object* program;
  findings found{memory, "", {}, {}};
};

}  // namespace rule_tests
