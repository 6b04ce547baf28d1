// Which of Open MPI's components carry the job's transfers. It starts every btl that it can, with
// that btl's caches, also where the pml sends all messages by UCX or by libfabric. Only one-sided
// transfers can then use a btl.
#pragma once

#include "../stack/names.hpp"
#include "libfabric_fabrics.hpp"
#include "opal_parameters.hpp"
#include "opal_subscribers.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The start of `mca_base_component_t`, the same from Open MPI 2.0 on.
struct mca_component {
  int mca_version[3];
  char project[16];
  int project_version[3];
  char framework[32];
  int framework_version[3];
  char name[64];
};

/// Empty unless a component of `framework` lies at `where`.
inline text component_name(const safe_reader& reader, address where, text framework,
                           arena& memory) {
  mca_component it{};
  if (!reader.read(where, &it, sizeof it - 1)) return "";
  it.framework[sizeof it.framework - 1] = 0;
  return same(it.framework, framework) ? copy(memory, it.name) : "";
}

inline constexpr const char* selected_pml_symbol = "mca_pml_base_selected_component";

/// "ob1", "ucx" or "cm". Empty before `MPI_Init`.
inline text selected_pml(const snapshot& process, const object& opal, arena& memory) {
  for (const object& each : process.objects) {
    const address where = each.settled && each.needed.contains(&opal)
                              ? find_address(each.image, selected_pml_symbol)
                              : 0;
    if (where != 0) return component_name(safe_reader{}, where, "pml", memory);
  }
  return "";
}

/// Whether `owner` is Open MPI's own.
inline bool is_of_open_mpi(const object& owner) {
  return matches(
      "mca_* libmca_common* libopen-pal* libopen_mpi* libmpi.* libmpi_mpifh.* libmpi_usempi* "
      "libmpi_cxx.* libmpi_java.* libmpi_abi.* libompitrace.*",
      owner.name);
}

inline bool makes_window(text name) {
  return matches(
             "MPI_Win_create* MPI_Win_allocate* mpi_win_create* mpi_win_allocate* "
             "MPI_WIN_CREATE* MPI_WIN_ALLOCATE*",
             name) &&
         !has_part("keyval errhandler shared KEYVAL ERRHANDLER SHARED", name);
}

/// Whether anything loaded imports a call that makes a window, or takes MPI's calls by `dlsym`. A
/// profiling name does not count in a profiler, which defines the plain one, nor in the transfer
/// trial, which is known by naming its window through such a name too.
inline bool may_make_windows(const snapshot& process) {
  bool starts_mpi = false;
  for (const object& each : process.objects) {
    if (is_of_open_mpi(each)) continue;
    bool by_profiling_name = false;
    bool holds_trial = false;
    if (!each.settled ||
        any_slot(each.image,
                 [&](const char* name, address /*cell*/) {
                   const bool is_profiling = (name[0] | 0x20) == 'p';
                   const char* plain = is_profiling ? name + 1 : name;
                   if ((plain[0] | 0x20) != 'm' || (plain[1] | 0x20) != 'p') return false;
                   starts_mpi = starts_mpi || matches("MPI_Init* MPI_Session_init mpi_init*", name);
                   holds_trial =
                       holds_trial || matches("PMPI_Win_set_name pmpi_win_set_name*", name);
                   if (!makes_window(plain)) return false;
                   by_profiling_name = by_profiling_name || !defines(each.image, plain);
                   return !is_profiling;
                 }) ||
        (by_profiling_name && !holds_trial))
      return true;
  }
  return !starts_mpi;
}

/// One of the registration caches that OPAL has made.
struct opal_cache {
  enum : unsigned char { of_btl, of_knem, left_behind, of_other } sort;
  text btl;
  text provider;  ///< of btl/ofi; empty if it was not found
};

/// The module of btl/ofi has its `fi_info` just before its fabric and its domain.
inline text provider_of_btl(const safe_reader& reader, address module, arena& memory) {
  address words[128] = {};
  if (!reader.read(module, words, sizeof words)) return "";
  for (std::size_t at = 1; at + 2 < 128; ++at) {
    if (words[at] != 0 && words[at + 1] != 0 && reader.word_at(words[at + 1]) == fabric_class &&
        reader.word_at(words[at + 2]) == domain_class)
      return provider_in_info(reader, words[at], memory);
  }
  return "";
}

/// An item of OPAL's lists of the modules that are in use. Only that of caches has an `owner`.
struct selected_module {
  address header[2], next, previous, is_free, component, module, owner;
};

/// The items of the exported list `name`. Empty unless each is confirmed to be of `framework`.
inline list<selected_module> read_modules(const object& opal, const char* name, text framework,
                                          const safe_reader& reader, arena& memory) {
  const address ring = find_address(opal.image, name);
  if (ring == 0) return {};
  list<selected_module> items;
  selected_module item{};
  item.next = load_word(ring + opal_list_first * sizeof(address));
  while (item.next != ring + opal_list_sentinel * sizeof(address)) {
    if (items.size() == 256 || memory.exhausted() || !reader.read(item.next, &item, sizeof item) ||
        component_name(reader, item.component, framework, memory).empty())
      return {};
    items.push(memory, item);
  }
  return items;
}

inline list<opal_cache> read_opal_caches(const snapshot& process, const object& opal,
                                         arena& memory) {
  const safe_reader reader;
  const list<selected_module> btls =
      read_modules(opal, "mca_btl_base_modules_initialized", "btl", reader, memory);
  list<opal_cache> caches;
  for (const selected_module& each :
       read_modules(opal, "mca_rcache_base_modules", "rcache", reader, memory)) {
    opal_cache cache{each.owner == 0 ? opal_cache::of_knem : opal_cache::of_other, "", ""};
    // An mtl is a variable. A btl's module is on the heap, and is freed if the btl does not start.
    if (each.owner != 0 && !btls.empty() && object_at(process, each.owner) == nullptr)
      cache.sort = opal_cache::left_behind;
    for (const selected_module& btl : btls) {
      if (btl.module != each.owner) continue;
      cache = {opal_cache::of_btl, component_name(reader, btl.component, "btl", memory), ""};
      if (same(cache.btl, "ofi")) cache.provider = provider_of_btl(reader, btl.module, memory);
    }
    caches.push(memory, cache);
  }
  return caches;
}

/// What can use the caches of `opal`; or just those of `only_btl`, unless that is empty.
inline cache_use use_of_btls(snapshot& process, const object& opal, text only_btl, arena& memory) {
  const text pml = selected_pml(process, opal, memory);
  cache_use use{traffic::none, "", &opal, {}};
  list<text> others;
  for (const opal_cache& each : read_opal_caches(process, opal, memory)) {
    if (!only_btl.empty() && !same(each.btl, only_btl)) continue;
    if (each.sort == opal_cache::of_other) return {};
    if (each.sort == opal_cache::of_btl) use.components.insert(memory, each.btl);
    if (each.sort == opal_cache::of_knem) {
      use.opened_by = nullptr;
      others.insert(memory, "knem");
    } else if (each.sort == opal_cache::left_behind) {
      if (use.why.empty()) use.why = "it was left behind by a btl that did not start";
    } else if (copies_every_transfer(each.provider)) {
      use.why = format(memory, "it serves only btl/ofi over {}, which copies every transfer",
                       {each.provider});
    } else {
      others.insert(memory, format(memory, "btl/{}", {each.btl}));
    }
  }
  if (others.empty()) return use.why.empty() ? cache_use{} : use;
  if (!lists("ucx cm", pml)) return {};
  const bool has_osc = !deselects(mca_parameter(opal, "osc", memory), "rdma");
  use.carries = has_osc ? traffic::one_sided : traffic::none;
  use.why = format(memory, "it serves only {}, and messages go by pml {}{}",
                   {enumerate(memory, others), pml, has_osc ? "" : ", and osc/rdma is left out"});
  process.uses_windows = process.uses_windows || (has_osc && may_make_windows(process));
  return use;
}

inline text describe_pml(const snapshot& process, const object& opal, arena& memory) {
  const text pml = selected_pml(process, opal, memory);
  return pml.empty() ? "" : format(memory, "Open MPI has chosen pml {}", {pml});
}

HOOKCHECK_DETAIL_PLAIN_END
