// duplicate-runtime: two copies of one runtime are loaded, and work is split between them.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether `caller` can call `callee`. A program may call any library that it has opened.
inline bool leads_to(const object& caller, const object& callee, arena& memory) {
  if (caller.is_program) return true;
  list<const object*> reached;
  reached.push(memory, &caller);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
  for (std::size_t index = 0; index < reached.size(); ++index) {
    for (const object* needed : reached[index]->needed) reached.insert(memory, needed);
  }
  return reached.contains(&callee);
}

/// The call that starts `copy` for `asker`, or for anyone if that is null; else null.
inline const runtime_call* start_of(const duplicated_runtime& runtime, const runtime_copy& copy,
                                    const object* asker, arena& memory) {
  for (const runtime_call& call : runtime.calls) {
    if (call.starts && call.copy == copy.owner &&
        (asker == nullptr || leads_to(*call.caller, *asker, memory)))
      return &call;
  }
  return nullptr;
}

inline const runtime_copy& copy_reached(const duplicated_runtime& runtime,
                                        const runtime_call& call) {
  const runtime_copy* found = runtime.copies.begin();
  while (found->owner != call.copy) ++found;
  return *found;
}

/// A library that asks one copy about what another has started.
struct split_work {
  const runtime_call* ask;    ///< null if there is none
  const object* started;      ///< the other copy
  const runtime_call* start;  ///< null if no slot shows who has started that
};

inline split_work find_split_at(const duplicated_runtime& runtime, const runtime_call& ask,
                                arena& memory) {
  const shared_runtime& kind = *runtime.kind;
  const runtime_copy& asked = copy_reached(runtime, ask);
  const bool is_in_use = asked.is_started || start_of(runtime, asked, nullptr, memory) != nullptr;
  const bool is_sound = kind.shares_variables ? !is_in_use
                        : kind.starts_once
                            ? is_in_use || asked.is_stub
                            : start_of(runtime, asked, ask.caller, memory) != nullptr;
  if (is_sound) return {};
  for (const runtime_copy& other : runtime.copies) {
    // Shared variables are wrong only for the copy that has taken them from another.
    if (&other == &asked || (kind.shares_variables && other.owner != ask.caller)) continue;
    const runtime_call* start =
        start_of(runtime, other, kind.shares_variables ? nullptr : ask.caller, memory);
    if (kind.starts_once ? other.is_started : start != nullptr) return {&ask, other.owner, start};
  }
  return {};
}

inline bool is_crossing_caller(const snapshot& process, const object* caller) {
  for (const mpi_crossing& each : process.mpi_crossings) {
    if (each.caller == caller) return true;
  }
  return false;
}

/// A caller that was built for another interface has a finding of its own.
inline split_work find_split_work(const snapshot& process, const duplicated_runtime& runtime,
                                  arena& memory) {
  for (const runtime_call& call : runtime.calls) {
    if (call.starts || is_crossing_caller(process, call.caller)) continue;
    const split_work found = find_split_at(runtime, call, memory);
    if (found.ask != nullptr) return found;
  }
  return {};
}

/// The library for whose sake `copy` was loaded.
inline const object& importer_of(const snapshot& process, const object& copy) {
  if (copy.opened_with != nullptr) return *copy.opened_with;
  for (const object& each : process.objects) {
    if (each.needed.contains(&copy)) return each;
  }
  return copy;
}

/// `kept` is the copy to preload if either would do.
inline void cure_by_one_copy(const snapshot& process, const shared_runtime& kind,
                             const object* kept, const object* other, const object& rebuilt,
                             draft& out) {
  const auto can_replace = [&](const object* one, const object* replaced) {
    return !one->is_program && kind.can_replace != nullptr && kind.can_replace(*one, *replaced);
  };
  if (!can_replace(kept, other)) std::swap(kept, other);
  if (can_replace(kept, other))
    out.offer(preloading(process, kept->path, {&kept, 1}, "", out.memory()));
  out.advise(kind.rebuild, {rebuilt.name});
}

inline void submit_two_copies(const shared_runtime& kind, const object& one, const object& other,
                              draft& out) {
  const object& first = &one < &other ? one : other;
  const object& second = &one < &other ? other : one;
  out.layer(&first);
  out.proof("the copies are {} and {}", {first.path, second.path});
  out.submit(kind.risk, "two copies of {} split the work: {} and {}",
             {kind.name, first.name, second.name});
}

inline void report_split_work(const snapshot& process, const shared_runtime& kind,
                              const split_work& split, findings& out) {
  draft two{out, kind.level};
  const runtime_call& ask = *split.ask;
  if (split.start != nullptr) {
    two.proof("{} calls {} in {}",
              {split.start->caller->name, readable_name(out.memory, split.start->name),
               split.started->name});
  } else {
    two.proof("{} has been started", {split.started->name});
  }
  two.proof(kind.shares_variables ? "{} uses the variable {} of {}, and needs its own"
                                  : "{} calls {} in {}, which knows nothing of that",
            {ask.caller->name, ask.name, ask.copy->name});
  if (kind.shares_variables) {
    cure_by_one_copy(process, kind, ask.copy, split.started, *split.start->caller, two);
  } else {
    cure_by_one_copy(process, kind, split.started, ask.copy, *ask.caller, two);
  }
  submit_two_copies(kind, *split.started, *ask.copy, two);
}

inline bool report_harmed_copy(const snapshot& process, const duplicated_runtime& runtime,
                               findings& out) {
  for (const runtime_copy& each : runtime.copies) {
    if (each.harmed_by == nullptr) continue;
    draft harmed{out, severity::error};
    harmed.proof("{}", {each.harm});
    cure_by_one_copy(process, *runtime.kind, each.owner, each.harmed_by,
                     importer_of(process, *each.harmed_by), harmed);
    submit_two_copies(*runtime.kind, *each.owner, *each.harmed_by, harmed);
    return true;
  }
  return false;
}

/// The real copy that `caller` was linked with, itself or by way of a binding; or null.
inline const object* linked_copy(const duplicated_runtime& runtime, const object& caller) {
  for (const runtime_copy& each : runtime.copies) {
    for (const object* needed : each.is_stub ? list<const object*>{} : caller.needed) {
      if (needed == each.owner ||
          (matches(runtime.kind->bindings, needed->name) && needed->needed.contains(each.owner)))
        return each.owner;
    }
  }
  return nullptr;
}

/// A stub is sound for the serial library that brings it, and for nobody else.
inline bool report_stub_in_front(const snapshot& process, const duplicated_runtime& runtime,
                                 findings& out) {
  for (const runtime_call& call : runtime.calls) {
    const object* real = linked_copy(runtime, *call.caller);
    if (real == nullptr || !copy_reached(runtime, call).is_stub) continue;
    draft stub{out, severity::error};
    stub.layer(real);
    stub.proof("{} was linked with {}, but its {} reaches {}",
               {call.caller->name, real->name, call.name, call.copy->path});
    if (!cure_by_unloading(process, call.copy, stub)) {
      stub.advise("link {} without {}, and with the parallel build of any library that needs that",
                  {call.caller->name, call.copy->name});
    }
    stub.submit("each process believes that it is alone, and does the whole job by itself",
                "the calls of {} end in {}, a stub of {}",
                {call.caller->name, call.copy->name, runtime.kind->name});
    return true;
  }
  return false;
}

/// False if nothing shows that the copies meet.
inline bool report_meeting_copies(const snapshot& process, const duplicated_runtime& runtime,
                                  findings& out) {
  if (report_harmed_copy(process, runtime, out) || report_stub_in_front(process, runtime, out))
    return true;
  const split_work split = find_split_work(process, runtime, out.memory);
  if (split.ask != nullptr) report_split_work(process, *runtime.kind, split, out);
  return split.ask != nullptr;
}

/// It is a note, until the process dies in one of the copies.
inline void report_loaded_copies(const snapshot& process, const duplicated_runtime& runtime,
                                 severity level, findings& out) {
  draft loaded{out, level};
  list<const object*> owners;
  for (const runtime_copy& each : runtime.copies) owners.push(out.memory, each.owner);
  if (out.memory.exhausted()) return;
  loaded.layer(owners[0]);
  for (const object* each : owners)
    loaded.proof("{} came with {}", {each->path, importer_of(process, *each).name});
  cure_by_one_copy(process, *runtime.kind, owners[0], owners[1], importer_of(process, *owners[1]),
                   loaded);
  loaded.submit("none, unless what one copy has made is handed to the other",
                "{} is loaded more than once: {}",
                {runtime.kind->name, names_of(out.memory, owners)});
}

/// Many healthy jobs have two copies that never meet.
inline void find_duplicate_runtimes(const snapshot& process, findings& out) {
  const text own_id = out.id;
  for (const duplicated_runtime& runtime : process.duplicated_runtimes) {
    out.id = runtime.kind->finding;
    const bool do_meet = report_meeting_copies(process, runtime, out);
    out.id = own_id;
    if (!do_meet) report_loaded_copies(process, runtime, severity::note, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
