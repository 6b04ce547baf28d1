// The patcher in OPAL, the base library of Open MPI 2.0 and later.
#pragma once

#include "libfabric.hpp"
#include "opal_plans.hpp"
#include "ucm.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline version opal_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const elf_symbol* given = find_symbol(owner.image, "opal_version_string");
  if (given == nullptr) return {};
  const char* letters = pointer_at<const char>(owner.image.bias + given->st_value);
  return parse_version(memory, {letters, given->st_size});
}

/// btl/uct starts the patcher, and forwards to UCX only while one of its modules is in use.
inline bool leave_out_uct(const snapshot& process, const object* victim, cure& it, arena& memory) {
  const text transports = setting_of(process, "OMPI_MCA_btl");
  if (!is(victim, ucm_layer) || starts_with(transports, "^") || !lists(transports, "uct"))
    return false;
  const text uct = "uct";
  it = command(without_btls(transports, {&uct, 1}, memory), "Open MPI then does without btl/uct");
  return true;
}

/// Leaves out the btls whose caches carry no messages.
inline bool leave_out_btls(const snapshot& process, const object* opal, cure& it, arena& memory) {
  list<text> btls;
  for (const listener& each : process.listeners) {
    if (each.use.opened_by != opal) continue;
    for (const text name : each.use.components) btls.insert(memory, name);
  }
  if (btls.empty()) return false;
  it = command(without_btls(mca_parameter(*opal, "btl", memory), btls, memory),
               format(memory, "no message uses btl/{}; one-sided transfers take another component",
                      {enumerate(memory, btls)}));
  return true;
}

inline constexpr text without_opal_cache = "Open MPI then has no registration cache of its own";
inline constexpr cure no_patcher = command(without_patcher);

/// The patcher costs nothing to lose unless something depends on it. Without it no monitor is
/// imported, and libfabric patches over `victim` in its turn.
inline bool fit_end_of_patcher(const snapshot& process, const object* victim, cure& it,
                               arena& memory) {
  for (const listener& each : process.listeners) {
    if (each.depended_on && same(layer_id(each.owner), "opal-patcher"))
      it.price = without_opal_cache;
  }
  for (const listener& each : process.listeners) {
    if (is(victim, ucm_layer) && is(each.owner, libfabric_layer) &&
        (each.fed_by != nullptr || each.is_at_work)) {
      const cure rest = end_of_memhooks(process, memory);
      it = join_cures(memory, it, rest);
      return !rest.words.empty();
    }
  }
  return true;
}

inline bool only_own_cache_listens(const snapshot& process, const object* opal, cure& /*it*/,
                                   arena& /*memory*/) {
  const listener* own = listener_in(process, opal);
  return own != nullptr && own->client == nullptr;
}

/// Either may still be loaded by `MPI_Init`, so only one that is at work can rule the other out.
inline text rule_out_uct(const snapshot& process, const layer& patcher, arena& memory) {
  const object* opal = first_object(process, patcher);
  const object* ucm = first_object(process, ucm_layer);
  const listener* own = listener_in(process, opal);
  if ((opal == nullptr) == (ucm == nullptr) ||
      !(opal != nullptr ? own != nullptr && own->is_at_work : is_live(process, *ucm)))
    return "";
  return format(memory, "no conflict of Open MPI's patcher with UCX, as with btl/uct: {}",
                {opal != nullptr ? "UCX is not loaded" : "OPAL is not loaded"});
}

/// By its file, `mca_btl_vader.so`, its source, `mca/btl/vader/` or `rmaps_seq.c`, or a function,
/// `mca_btl_vader_send`.
inline component open_mpi_component(const frame& one, const frame& own, arena& memory) {
  const text library = library_of(one);
  const bool by_file = starts_with(library, "mca_");
  const std::size_t folder = by_file ? text::npos : one.source.rfind("mca/");
  text rest = by_file ? library : folder != text::npos ? after(one.source, folder) : one.function;
  const bool is_prte = starts_with(rest, "prte_") || has_part("prte prrte", one.source) ||
                       starts_with(library, "libprrte");
  if (!matches("mca ompi orte prte", take_until(rest, "_/"))) {
    rest = file_name(one.source);
    if (!starts_with(rest, "rmaps_")) return {};
  }
  const text framework = take_until(rest, "_/");
  text name = take_until(rest, by_file || folder != text::npos ? "./" : "_.");
  // The launcher's mappers have shorter names in their code.
  const bool is_of_launcher = matches("rmaps ras plm", framework);
  if (is_of_launcher && same(name, "rr")) name = "round_robin";
  if (is_of_launcher && same(name, "lb")) name = "load_balance";
  if (is_of_launcher && matches("rf rank", name)) name = "rank_file";
  // No job can do without `self` or `basic`, and `base` is the framework's own code.
  const bool is_optional =
      (is_of_launcher || matches("btl pml mtl osc coll io fcoll spml smsc", framework)) &&
      !name.empty() && !matches("base basic self", name) &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == text::npos;
  if (!is_optional) return {};
  return {
      format(memory, "Open MPI's component {}/{}", {framework, name}),
      command(format(memory, "export {}_MCA_{}=^{}",
                     {is_of_launcher && is_prte ? "PRTE" : "OMPI", framework, name}),
              format(memory, "leaves it out, where another {} can take its place", {framework})),
      contains(own.function, "convertor")};
}

/// The patcher takes the size of a segment from the first line that /proc/self/maps has for it.
/// Where libibverbs guards against `fork`, registering a part of a segment splits it into several.
inline defect_case examine_shmdt(const snapshot& process, const object& /*opal*/, arena& memory) {
  bool can_harm = false;
  for (const listener& each : process.listeners) can_harm = can_harm || is_in_use(process, each);
  if (!can_harm ||
      (process.transfers.empty() && !process.objects[0].imported.contains(shmdt_entry)))
    return {};
  defect_case found{
      "at shmdt, Open MPI tells the caches only of the segment's first mapping, and registering a "
      "part of a segment can split it into several",
      {}};
  if (cure it = no_patcher;
      fit_end_of_patcher(process, first_object(process, ucm_layer), it, memory))
    found.cures.push(memory, it);
  return found;
}

inline constexpr defect opal_patcher_defects[] = {
    {shmdt_entry,
     0,
     nullptr,
     severity::note,
     "Open MPI's patcher can pass on only a part of a detached shared memory segment",
     "none, unless the program sends from a System V segment, detaches it, and uses the address "
     "again",
     nullptr,
     {},
     examine_shmdt,
     false,
     true}};

inline constexpr remedy opal_patcher_remedies[] = {
    {purpose::unpatch, no_patcher, 0, nullptr, fit_end_of_patcher},
    {purpose::leave_out, {}, 0, nullptr, leave_out_btls},
    {purpose::share_hooks, {}, 0, "OMPI_MCA_btl", leave_out_uct},
    {purpose::drop_cache, command("export OMPI_MCA_mpi_leave_pinned=0", without_opal_cache), 0,
     nullptr, only_own_cache_listens},
    {purpose::answer_warning,
     command("export OMPI_MCA_mpi_leave_pinned=0 OMPI_MCA_mpi_leave_pinned_pipeline=0")}};

/// The library's number is 20 in Open MPI 2, 40 in 3 and 4, and 80 in 5.
inline constexpr layer opal_patcher_layer = [] {
  layer it = named_layer("opal-patcher", "Open MPI");
  it.symbol = "opal_patcher_base_select";
  it.version_of = opal_version;
  it.settings =
      "OMPI_MCA_memory OMPI_MCA_patcher OMPI_MCA_pml OMPI_MCA_btl OMPI_MCA_osc OMPI_MCA_mtl "
      "OMPI_MCA_mpi_leave_pinned OMPI_MCA_mpi_leave_pinned_pipeline "
      "OMPI_MCA_opal_common_ucx_opal_mem_hooks";
  it.never_chains = true;
  it.observe = observe_planned_patches;
  it.listen = listen_to_opal;
  it.subscribe = subscribe_to_opal;
  it.events_end = "MPI_Finalize";
  it.rule_out = rule_out_uct;
  it.defects = opal_patcher_defects;
  it.remedies = opal_patcher_remedies;
  it.signs.title = "Open MPI's memory patcher";
  it.signs.is_hook = true;
  it.signs.code = {
      "mca_patcher_*",
      "intercept_mmap intercept_munmap intercept_mremap intercept_madvise intercept_brk "
      "intercept_shmat intercept_shmdt _intercept_m* _intercept_brk _intercept_shm* "
      "opal_mem_hooks_* opal_patcher_* mca_patcher_* mca_base_patcher_*"};
  it.signs.sources = "mca/memory/patcher/ mca/patcher/ memory_patcher_component.c";
  it.signs.hosts = "libopen-pal.so.20* libopen-pal.so.40* libopen-pal.so.80*";
  it.signs.plugins.files = "mca_*";
  it.signs.handler = {"libopen-pal*", "opal_backtrace_* show_stackframe"};
  it.signs.transport = {"libopen-pal* libmca_common*", "opal_* ompi_coll_base_* ompi_op_base_*"};
  it.signs.notorious = {"libopen-pal*", "opal_*"};
  it.signs.warnings = "no memory registration hooks were found on the system";
  it.signs.failures =
      "Open MPI intercepted a call to free memory that is still being used|"
      "Attempt to free memory that is still in use by an ongoing MPI communication";
  return it;
}();

inline constexpr layer_extras opal_patcher_extras = [] {
  layer_extras it{&opal_patcher_layer};
  it.describe_transport = describe_pml;
  it.component_of = open_mpi_component;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
