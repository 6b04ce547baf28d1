// The judgement of a crash.
#pragma once

#include "../model/incident.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

enum class verdict_kind : unsigned char { hook_layer, heap_corruption, unrelated };

inline constexpr verdict_kind verdict_kinds[] = {
    verdict_kind::hook_layer, verdict_kind::heap_corruption, verdict_kind::unrelated};

inline text name_of(verdict_kind kind) {
  return kind == verdict_kind::hook_layer        ? "hook-layer"
         : kind == verdict_kind::heap_corruption ? "heap-corruption"
                                                 : "unrelated";
}

struct verdict {
  text cause;  ///< its id; empty in a report of a release that had none
  verdict_kind kind;
  text layer;     ///< an id, or empty
  text function;  ///< of the fault, or empty
  text summary;
  text fault;
  list<text> evidence;
  list<text> bystanders;
  list<text> missing;
  list<cure> next;
  finding explanation;  ///< without an id if no finding explains the death
  list<finding> notes;  ///< that the inspection alone does not give
  bool is_idle;         ///< the frames are those of a thread that only waits
  bool is_hang;         ///< it waits within a hook
  bool is_programs;     ///< nothing but the place of the fault is known of its cause
};

HOOKCHECK_DETAIL_COLD_END
