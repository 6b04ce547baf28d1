// What an inspection concluded. It holds no pointer into the inspected objects.
#pragma once

#include "entry_points.hpp"
#include "finding.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline text name_of(severity level) {
  return level == severity::error ? "error" : level == severity::warning ? "warning" : "note";
}

constexpr cure command(text line, text price = {}) { return {line, price, true}; }
constexpr cure advice(text words) { return {words, {}, false}; }

/// One step that does what both do. It is advice unless both are commands.
[[gnu::noinline]] inline cure join_cures(arena& memory, const cure& one, const cure& other) {
  if (one.words.empty() || other.words.empty()) return one.words.empty() ? other : one;
  if (same(one.words, other.words)) return one;
  const bool both = one.is_command && other.is_command;
  writer price{memory};
  for (const text part : {one.price, other.price}) {
    if (!part.empty()) price.separate("; ");
    price.add(part);
  }
  return {format(memory, both ? "{}; {}" : "do both: {}; and {}", {one.words, other.words}),
          price.result(), both};
}

enum class mechanism : unsigned char { symbol, got, patch, hook_variable };

inline text name_of(mechanism how) {
  if (how == mechanism::symbol) return "symbol";
  return how == mechanism::got ? "got" : how == mechanism::patch ? "patch" : "hook-variable";
}

inline constexpr text unknown_layer = "unknown";

struct unchecked_item {
  text what;
  text why;
  bool has_place = false;  ///< `what` ends with the ranks or the files that it is about
};

struct layer_record {
  text id;
  bool live;
  text object;
  text version;
};

struct hop_record {
  mechanism how;
  text layer;
  text title;            ///< "glibc 2.36"; empty for an object that we do not know
  text object;           ///< empty outside any loaded object
  std::uint64_t offset;  ///< within `object`, or else the address
};

struct route_record {
  text entry_point;
  entry_id entry;  ///< null for one that only another release knows
  bool usual;      ///< false where only some callers take it
  list<hop_record> hops;
  list<text> callers;
};

struct setting {
  text name;
  text value;
};

[[gnu::noinline]] inline text value_of(const list<setting>& settings, text name) {
  for (const setting& each : settings) {
    if (same(each.name, name)) return each.value;
  }
  return "";
}

/// What a maintainer asks for first.
struct host_facts {
  text name;
  text program;
  long pid;
  long rank;  ///< -1 without a launcher
  text glibc;
  text kernel;
  text cpu;
  list<text> preloads;
  text sigsegv;
  text sigbus;
  std::uint64_t stack_limit;
  std::uint64_t core_limit;
  std::uint64_t locked_limit;
  text core_file;
  bool has_shared_memory;
  std::uint64_t shared_memory_free;
  list<setting> layer_facts;  ///< by id, for each layer that has a `describe`; may be empty
  list<setting> settings;
};

struct result {
  text allocator;  ///< the answer to "which malloc am I using?"
  host_facts host;
  list<layer_record> layers;
  list<route_record> routes;
  list<finding> findings;
  list<unchecked_item> unchecked;
  list<text> cleared;
  std::size_t ignored;
};

/// Whether it is printed outside the full report. A change to the process is never silent.
inline bool is_alarm_or_repair(const finding& found) {
  return found.level != severity::note || found.repaired;
}

/// "glibc 2.36"
[[gnu::noinline]] inline text with_version(arena& memory, text name, text version) {
  return format(memory, version.empty() ? "{}" : "{} {}", {name, version});
}

inline list<finding> worst_first(arena& memory, range<finding> findings) {
  list<finding> sorted;
  for (const severity level : {severity::error, severity::warning, severity::note}) {
    for (const bool repaired : {true, false}) {
      for (const finding& each : findings) {
        if (each.level == level && each.repaired == repaired) sorted.push(memory, each);
      }
    }
  }
  return sorted;
}

inline text describe_cure(arena& memory, const cure& it) {
  return it.price.empty()
             ? it.words
             : format(memory, it.is_command ? "{}  # {}" : "{}; {}", {it.words, it.price});
}

HOOKCHECK_DETAIL_PLAIN_END
