// Who had a hand in a fault: an allocator, a hook, an MPI component or the launcher.
#pragma once

#include "frames.hpp"

HOOKCHECK_DETAIL_BEGIN

struct suspect {
  const frame* at;           ///< null if there is no suspect
  const crash_signs* signs;  ///< null for an allocator or a hook that we do not know
};

/// The first frame from `fault` on that is not the runtime's, or the end.
inline const frame* first_own_frame(const list<frame>& frames, const frame* fault) {
  while (fault != frames.end() && is_runtime(*fault)) ++fault;
  return fault;
}

/// The allocator that faulted, itself or in a helper such as `memcpy`.
inline suspect find_allocator(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  for (const frame* one = fault; one != frames.end() && one <= own; ++one) {
    const crash_signs* signs = signs_of(*one);
    if (signs != nullptr && signs->is_hook) break;
    if (signs != nullptr || is_heap_function(*one)) return {one, signs};
  }
  // An allocator that is linked into a program has static functions with names of all kinds.
  for (const frame* one = own; one != frames.end() && one < own + 4 && share_library(*one, *own);
       ++one) {
    const crash_signs* signs = signs_of(*one);
    if (signs != nullptr && !signs->is_hook && !signs->functions.empty() && !is_runtime(*one))
      return {one, signs};
  }
  return {};
}

/// The hook that was running at the fault, be it in the hook itself or in a callback.
inline suspect find_hook(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  suspect found{};
  for (const frame* one = fault; one != frames.end(); ++one) {
    const bool is_loader = matches("ld-* libdl.so* libdl-2*", library_of(*one)) ||
                           matches("dlopen* _dl_*", plain_name(one->function));
    // UCM also wraps `dlopen`, and has no part in what a library's constructor then does.
    if ((one > own && is_loader) || is_trampoline(*one)) break;
    const crash_signs* signs = signs_of(*one);
    const bool is_hook = signs != nullptr && signs->is_hook;
    if (found.at != nullptr && (!is_hook || !share_library(*one, *found.at))) return found;
    // ptmalloc2 calls functions that the patcher has too.
    if (is_hook && found.at == nullptr) found = {one, signs};
    if (is_hook && found.signs == &opal_patcher_signs && signs == &opal_ptmalloc2_signs)
      found.signs = signs;
  }
  if (found.at != nullptr || own == frames.end()) return found;

  // glibc's allocator calls into another library only through a hook variable or a patch.
  const frame* caller = own;
  while (caller != frames.end() && share_library(*caller, *own)) ++caller;
  if (own->object.empty() || caller == frames.end() || !is_in_libc(*caller) ||
      !is_heap_function(*caller))
    return {};
  const crash_signs* host = host_of(*own);
  return {own, host != nullptr && host->is_hook ? host : nullptr};
}

struct mpi_component {
  text framework;
  text name;
};

/// By its file, `mca_btl_vader.so`, its source, `mca/btl/vader/`, or a function,
/// `mca_btl_vader_send`.
inline mpi_component component_of(const frame& one) {
  const text library = library_of(one);
  const bool by_file = starts_with(library, "mca_");
  const std::size_t folder = by_file ? text::npos : one.source.rfind("mca/");
  text rest = by_file ? library : folder != text::npos ? after(one.source, folder) : one.function;
  if (!matches("mca ompi", take_until(rest, "_/"))) return {};
  const text framework = take_until(rest, "_/");
  const text name = take_until(rest, by_file || folder != text::npos ? "./" : "_.");
  // No job can do without `self` or `basic`, and `base` is the framework's own code.
  const bool is_optional =
      matches("btl pml mtl osc coll io fcoll spml smsc", framework) && !name.empty() &&
      !matches("base basic self", name) &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == text::npos;
  return is_optional ? mpi_component{framework, name} : mpi_component{};
}

/// The component that faulted, itself or in a network library that it called.
inline mpi_component find_component(const list<frame>& frames, const frame* fault) {
  for (const frame* one = fault; one != frames.end(); ++one) {
    const mpi_component found = component_of(*one);
    if (!found.name.empty()) return found;
    const bool is_below_components =
        matches(
            "libucs* libuct* libucp* libucc* libfabric* libibverbs* libmlx* libpsm* libhcoll* "
            "libopen-pal* libmca_common*",
            library_of(*one)) ||
        matches("uct_* ucp_* ucs_* ucc_* opal_* ompi_coll_base_* ompi_op_base_*", one->function);
    if (!is_below_components && !is_runtime(*one)) break;
  }
  return {};
}

inline constexpr text launchers =
    "mpirun mpirun.* mpirun_rsh mpiexec mpiexec.* orterun orted prterun prte prted oshrun "
    "hydra_pmi_proxy srun";

inline bool is_launchers(const frame& one) {
  return matches(launchers, library_of(one)) ||
         matches("orterun orte_daemon orte_submit_* HYD_* HYDU_*", one.function);
}

HOOKCHECK_DETAIL_END
