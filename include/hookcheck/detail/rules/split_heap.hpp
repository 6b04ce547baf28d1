// split-heap: a block from one heap can reach another heap's release.
#pragma once

#include "partial_operators.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A plugin that serves its own `new` and `delete`, and uses no library that has C++ in it.
inline bool has_private_pool(const object& caller, const route& way) {
  if (caller.opened_with == nullptr || caller.is_cxx_runtime || family_of(way.entry) == family::c ||
      first_hop(way).owner != &caller)
    return false;
  for (const object* needed : caller.needed) {
    if (!needed->is_loader && !matches("libc.so* libm.so* libgcc_s.so*", needed->name))
      return false;
  }
  return true;
}

/// Whether `caller` brings blocks to `way`, or takes them from it, that others may handle.
inline bool exchanges_blocks(const snapshot& process, const object& caller, const route& way) {
  if (!has(way.entry, libc_alias)) return !has_private_pool(caller, way);
  if (caller.is_loader) {
    // Old loaders pair `__libc_memalign` with `free`, for the thread-local data of late libraries.
    for (const object& each : process.objects) {
      if (each.has_dynamic_tls) return true;
    }
    return false;
  }
  // A wrapper passes calls on by these names, and other code uses them as a closed pair.
  for (const entry_id own : caller.defined) {
    if (family_of(own) == family::c && !has(own, libc_alias)) return false;
  }
  for (const entry_id partner : caller.imported) {
    if (has(partner, libc_alias) && has(partner, frees) != has(way.entry, frees)) return false;
  }
  return true;
}

inline list<const object*> importers_of(const snapshot& process, const route& way, arena& memory) {
  list<const object*> importers;
  for (const object* caller : way.callers) {
    if (exchanges_blocks(process, *caller, way)) importers.push(memory, caller);
  }
  return importers;
}

/// The route whose heap counts as a family's own: that of its plainest allocation.
inline const route* home_route(const snapshot& process, family served) {
  return usual_route(process, plainest_of(served, allocates));
}

/// What becomes of a block that is given to another heap, from best to worst.
enum class crossing : unsigned char { none, passed_on, unproven, harmful };

/// No trial frees a block across heaps, so this goes by what is known of the taker.
inline crossing crossing_of(const snapshot& process, const route& giving, const route& taking) {
  if (!has(giving.entry, allocates) || !takes_blocks(taking.entry)) return crossing::none;
  const object* giver = heap_of(giving.source)->owner;
  const object* taker = heap_of(taking.source)->owner;
  if (giver == nullptr || taker == nullptr || giver < taker ||
      heap_of(taking.source)->dies_of.contains(heap_of(giving.source)))
    return crossing::harmful;
  crossing so_far = crossing::passed_on;
  for (const object& each : process.objects) {
    if (&each == giver) break;
    if (&each < taker || (&each != taker && !each.defined.contains(free_entry))) continue;
    if (layer_of(&each).passes_foreign_blocks_on) continue;
    if (!each.reaches_next_free) return crossing::harmful;
    so_far = crossing::unproven;
  }
  return so_far;
}

/// One route that leaves its family's heap.
struct stray_route {
  const route* way;
  const route* home;
  list<const object*> importers;
  const route* counterpart = nullptr;
  crossing worst = crossing::none;
  bool harmful = false;
};

/// Finds a route in the same family, on another heap, that loaded code takes for the opposite
/// purpose.
inline void find_counterpart(const snapshot& process, stray_route& stray) {
  for (const route& way : process.routes) {
    if (family_of(way.entry) != family_of(stray.way->entry) || way.callers.empty() ||
        has(way.entry, libc_alias) || !are_apart(heap_of(way.source), heap_of(stray.way->source)))
      continue;
    for (const crossing each :
         {crossing_of(process, way, *stray.way), crossing_of(process, *stray.way, way)}) {
      if (each <= stray.worst) continue;
      stray.worst = each;
      stray.counterpart = &way;
    }
  }
}

inline bool is_same_split(const stray_route& one, const stray_route& other) {
  const provider* away = heap_of(one.way->source);
  const provider* home = heap_of(one.home->source);
  const provider* other_away = heap_of(other.way->source);
  const provider* other_home = heap_of(other.home->source);
  return one.harmful == other.harmful &&
         ((away == other_away && home == other_home) ||
          (one.harmful && away == other_home && home == other_away));
}

inline list<stray_route> find_stray_routes(const snapshot& process, arena& memory) {
  list<stray_route> strays;
  const route* home = nullptr;
  for (const route& way : process.routes) {
    if (way.source == nullptr) continue;
    if (home == nullptr || family_of(home->entry) != family_of(way.entry)) {
      home = home_route(process, family_of(way.entry));
    }
    if (home == nullptr || !are_apart(heap_of(way.source), heap_of(home->source))) continue;
    stray_route stray{&way, home, importers_of(process, way, memory)};
    find_counterpart(process, stray);
    if (stray.worst == crossing::passed_on) continue;
    // Whoever takes glibc's hooks gets the blocks that libc and the loader allocate inside, too.
    const bool half_hooked =
        last_hop(*home).how == mechanism::hook_variable && way.entry == memalign_entry;
    stray.harmful = stray.counterpart != nullptr && (!stray.importers.empty() || half_hooked);
    const bool by_loader = !way.callers.empty() && way.callers[way.callers.size() - 1]->is_loader;
    if (stray.harmful || (way.usual && (!has(way.entry, libc_alias) || by_loader)))
      strays.push(memory, stray);
  }
  return strays;
}

/// The first route between the same two heaps whose harm is not in doubt, or null.
inline const stray_route* first_proven(const list<stray_route>& strays, const stray_route& first) {
  for (const stray_route& stray : strays) {
    if (is_same_split(stray, first) && stray.worst != crossing::unproven) return &stray;
  }
  return nullptr;
}

/// The guard is not to blame for a split between the allocator beneath it and another.
inline const object* blamed_for(const snapshot& process, const route& way, const route& other) {
  const object* owner = heap_of(way.source)->owner;
  const object* beneath = process.underlying_allocator;
  return is(owner, guard_layer) && beneath != nullptr && beneath != heap_of(other.source)->owner
             ? beneath
             : owner;
}

/// With the C++ runtime in the global scope, every library gets that one's `new` and `delete`.
inline void cure_late_operators(const snapshot& process, const object& owner, draft& out) {
  for (const object& each : process.objects) {
    if (!each.is_cxx_runtime || each.opened_with == nullptr || owner.defined.contains(malloc_entry))
      continue;
    cure_by_preloading(process, each.path, nullptr, out);
    break;
  }
  out.advise(owner.opened_with == &owner ? "build {} without its own allocation functions"
                                         : "link {} without {}",
             {owner.opened_with->name, owner.name});
}

inline void cure_split(const snapshot& process, const stray_route& stray, draft& out) {
  const object* home = blamed_for(process, *stray.home, *stray.way);
  const object* away = blamed_for(process, *stray.way, *stray.home);
  // Only RTLD_DEEPBIND gets past a definition that was there at start-up.
  const route* usual = usual_route(process, stray.way->entry);
  const object* global = first_hop(*usual).owner;
  if (global != nullptr && global->opened_with != nullptr) {
    for (const object* late : {away, home}) {
      if (late == nullptr || late->opened_with == nullptr) continue;
      if (!is_layers_library(*late)) return cure_late_operators(process, *late, out);
      cure_by_preloading(process, late->path, nullptr, out);
      return out.advise("link {} without {}", {late->opened_with->name, late->name});
    }
  } else if (!stray.way->usual && first_hop(*stray.way).how == mechanism::symbol) {
    for (const object* importer : stray.importers) {
      if (importer->opened_with == nullptr) continue;
      out.advise("open {} without RTLD_DEEPBIND", {importer->opened_with->name});
      if (home != process.libc) cure_by_unloading(process, home, out);
      return;
    }
  }
  // glibc has every entry point, so it is the one to keep; of two others, the one that came first.
  const bool keep_home = away != process.libc && (home == process.libc || home < away);
  const object* unwanted = keep_home ? away : home;
  if (last_hop(*stray.way).how == mechanism::hook_variable ||
      last_hop(*stray.home).how == mechanism::hook_variable) {
    out.advise("have {} set all four of glibc's hooks, or none", {title_of(unwanted)});
    cure_by_layer(process, unwanted, purpose::remove_heap, out);
  } else {
    cure_by_removing_heap(process, unwanted, out);
  }
}

inline void report_split(const snapshot& process, const list<stray_route>& strays,
                         const stray_route& first, findings& out) {
  const provider& home = *heap_of(first.home->source);
  const provider& away = *heap_of(first.way->source);
  draft split{out, first.harmful ? severity::error : severity::note};
  const object* home_owner = blamed_for(process, *first.home, *first.way);
  const object* away_owner = blamed_for(process, *first.way, *first.home);
  split.layer(home_owner);
  split.layer(away_owner);
  list<text> entries;
  list<const object*> importers;
  for (const stray_route& stray : strays) {
    if (!is_same_split(stray, first)) continue;
    split.route(*stray.way);
    if (heap_of(stray.way->source) != &away) continue;  // the same two heaps, the other way round
    entries.insert(out.memory, label_of(stray.way->entry));
    for (const object* importer : stray.importers) importers.insert(out.memory, importer);
  }
  const route& partner = first.counterpart != nullptr ? *first.counterpart : *first.home;
  split.show(partner);
  const text stray_names = enumerate(out.memory, entries, 6);
  if (importers.empty()) {
    split.proof(first.harmful ? "glibc calls {} itself" : "nothing that is loaded imports {}",
                {stray_names});
  } else {
    split.proof(
        "{} {} {}, served by {}; {} is served by {}",
        {names_of(out.memory, importers), importers.size() == 1 ? "imports" : "import", stray_names,
         title_of(away_owner), label_of(partner.entry), title_of(heap_of(partner.source)->owner)});
  }
  for (const provider* side : {&away, &home}) {
    if (!side->proof.empty()) split.proof("they are two heaps: {}", {side->proof});
  }
  for (const provider* side : {&away, &home}) {
    if (!side->dies_of.empty())
      split.proof("a copy of the process died when {} was given the other's block",
                  {title_of(side->owner)});
  }
  cure_split(process, first, split);
  if (first.harmful) {
    split.submit("freeing or resizing such a block corrupts memory or crashes",
                 "blocks can cross between the heaps of {} and {}",
                 {title_of(home_owner), title_of(away_owner)});
  } else {
    split.submit("none today; a library that calls it would split the heap", "{} leaves {} to {}",
                 {title_of(home_owner), stray_names, title_of(away_owner)});
  }
}

/// A hook that chains looks like one that does not, so two owners are a warning.
inline void find_mixed_hook_owners(const snapshot& process, findings& out) {
  draft mixed{out, severity::warning};
  list<const object*> owners;
  for (const route& way : process.routes) {
    const hop& last = last_hop(way);
    if (last.how != mechanism::hook_variable || last.owner == nullptr ||
        owners.contains(last.owner))
      continue;
    owners.push(out.memory, last.owner);
    mixed.layer(last.owner);
    mixed.route(way);
  }
  if (owners.size() < 2) return;
  mixed.proof("glibc's hook variables are set by more than one library");
  for (const object* owner : owners) cure_by_layer(process, owner, purpose::remove_heap, mixed);
  mixed.advise("let only one of them set hooks");
  mixed.submit("unless each passes calls on to the other, one frees the other's blocks",
               "{} each hold a part of the heap's hooks", {names_of(out.memory, owners)});
}

/// No slot shows what such a library does with blocks, and most keep theirs to themselves. So it
/// is a note, until the process dies there.
inline void report_hidden_heap(const snapshot& process, const object& library, severity level,
                               findings& out) {
  const route* usual = usual_route(process, malloc_entry);
  const provider* heap = usual == nullptr ? nullptr : heap_of(usual->source);
  const object* home = heap == nullptr ? process.libc : blamed_for(process, *usual, *usual);
  const layer* kind = library.has_heap ? library.kind : library.hidden_heap;
  draft hidden{out, level};
  hidden.layer(home);
  hidden.layer_named(kind != nullptr ? kind->id : unknown_layer);
  hidden.proof("{} has a malloc and a free of its own, which serve no other library",
               {library.path});
  hidden.advise("link {} without its static allocator; to use that, preload its shared library",
                {library.name});
  hidden.advise(
      "in {}, free no block that came from elsewhere, such as strdup's, and hand none out",
      {library.name});
  hidden.submit("it crashes if it frees another library's block, or another frees one of its own",
                "{} has a hidden {}, beside the heap of {}",
                {library.name, kind != nullptr ? kind->name : "allocator", title_of(home)});
}

/// A block must go back to the heap that it came from, whichever entry points its users call.
inline void find_split_heaps(const snapshot& process, findings& out) {
  const list<stray_route> strays = find_stray_routes(process, out.memory);
  for (const stray_route& stray : strays) {
    const stray_route* first = strays.begin();
    while (!is_same_split(*first, stray)) ++first;
    if (first != &stray) continue;
    if (const stray_route* proven = first_proven(strays, stray)) {
      report_split(process, strays, *proven, out);
    } else if (stray.harmful) {
      out.unchecked.push(
          out.memory,
          {format(out.memory, "whether blocks can cross between the heaps of {} and {}",
                  {title_of(heap_of(stray.home->source)->owner),
                   title_of(heap_of(stray.way->source)->owner)}),
           "one may pass on the blocks that are not its own, and no safe trial could tell"});
    }
  }
  find_partial_operators(process, out);
  find_mixed_hook_owners(process, out);
  for (const object& each : process.objects) {
    if (each.hidden_heap != nullptr) report_hidden_heap(process, each, severity::note, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
