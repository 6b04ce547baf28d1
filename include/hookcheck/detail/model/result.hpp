// What an inspection concluded. It holds strings and numbers only, and no pointer into the process.
#pragma once

#include <cstdint>

#include "../sys/arena.hpp"
#include "../sys/text.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class severity : unsigned char { note, warning, error };

inline text name_of(severity level) {
  return level == severity::error ? "error" : level == severity::warning ? "warning" : "note";
}

inline constexpr const char* finding_ids[] = {
    "split-heap",   "misaligned-allocation", "shadowed-allocator", "dangling-hook",
    "lost-events",  "displaced-hook",        "patch-overrun",      "bypassed-cuda-hook",
    "known-defect", "legacy-mpi-heap",       "dead-hook",
};

struct finding {
  text id;
  severity level;
  text summary;  ///< free of addresses and counts, so that equal findings of many ranks are equal
  text risk;
  text where;  ///< the ranks that have it, in the report of a whole job
  list<text> layers;
  list<text> entry_points;
  list<text> routes;
  list<text> evidence;
  list<text> cures;  ///< one that starts with `export` or `unset` is a whole shell line
};

struct unchecked_item {
  text what;
  text why;
};

struct layer_record {
  text id;
  bool live;
  text object;
  text version;
};

struct hop_record {
  text mechanism;
  text layer;
  text title;            ///< "Open MPI 4.1.4"; empty for an object that we do not know
  text object;           ///< empty outside any loaded object
  std::uint64_t offset;  ///< within `object`, or else the address
};

struct route_record {
  text entry_point;
  text group;
  bool usual;  ///< false where only some callers take it
  list<hop_record> hops;
  list<text> callers;
};

struct setting {
  text name;
  text value;
};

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
  text cuda;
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

inline std::size_t count_of(const list<finding>& findings, severity level) {
  std::size_t count = 0;
  for (const finding& each : findings) count += each.level == level ? 1 : 0;
  return count;
}

HOOKCHECK_DETAIL_END
