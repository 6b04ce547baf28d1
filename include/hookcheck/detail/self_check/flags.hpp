// Taking the flags out of a program's arguments.
#pragma once

#include "../model/violation_kind.hpp"
#include "../rules/judge.hpp"
#include "options.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The ids in `ignored` that no finding or violation has, with what would be valid; or nothing.
inline text unknown_ids(text ignored, arena& memory) {
  list<text> unknown;
  list<text> kinds;
  for (const char* id : violation_ids) kinds.push(memory, id);
  while (!ignored.empty()) {
    const text id = take_until(ignored, ", ");
    if (!id.empty() && rule_named(id) == nullptr && !kinds.contains(id))
      unknown.push(memory, format(memory, "'{}'", {id}));
  }
  return unknown.empty()
             ? ""
             : format(memory,
                      "there is no finding{} {}; the finding ids are {}; the violations are {}",
                      {unknown.size() == 1 ? "" : " with the ids", enumerate(memory, unknown),
                       finding_ids(memory), enumerate(memory, kinds)});
}

/// False if `argument` is not ours.
inline bool read_flag(options& into, text argument, arena& memory) {
  text value = argument;
  const text flag = take_until(value, "=");
  if (!same(flag, "--hookcheck") && !starts_with(flag, "--hookcheck-")) return false;
  const bool bare = flag.size() == argument.size();
  text valid =
      "the flags are --hookcheck[=MODE], --hookcheck-format=F, --hookcheck-output=PATH, "
      "--hookcheck-ignore=IDS, --hookcheck-repair and --hookcheck-time-limit=SECONDS";
  for (const option* known : known_options) {
    if (known->flag == nullptr || !same(flag, known->flag)) continue;
    if (!bare || known->bare != nullptr) valid = known->read(into, bare ? known->bare : value);
    if (!bare && known == &ignore_option) valid = unknown_ids(value, memory);
  }
  if (!valid.empty()) {
    complain(memory, "bad flag '{}': {}", {argument, valid});
    into.bad_flag = true;
  }
  return true;
}

/// Reads the variables and then the flags, which it removes from `argv`, up to a `--`.
inline options read_options(int& argc, char** argv) {
  arena memory;
  options read = read_variables_of(option_owner::self_check, memory);
  if (const text fault = unknown_ids(read.ignored, memory); !fault.empty())
    complain(memory, "in HOOKCHECK_IGNORE, {}", {fault});
  if (argv == nullptr || argc < 2) return read;
  int kept = 1;
  bool ours = true;
  for (int index = 1; index < argc; ++index) {
    ours = ours && argv[index] != nullptr && !same(argv[index], "--");
    if (!ours || !read_flag(read, argv[index], memory)) argv[kept++] = argv[index];
  }
  if (kept < argc) argv[kept] = nullptr;
  argc = kept;
  return read;
}

HOOKCHECK_DETAIL_PLAIN_END
