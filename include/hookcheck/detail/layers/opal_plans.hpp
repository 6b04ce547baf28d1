// What Open MPI's patcher will overwrite when `MPI_Init` runs.
#pragma once

#include "opal_events.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The patcher takes `dlsym(RTLD_NEXT, name)` and, failing that, the global definition. As a plugin
/// of its own, or in an OPAL that was opened late, it finds libc's, whose functions are long
/// enough.
inline void observe_planned_patches(snapshot& process, arena& memory, const object& opal) {
  if (opal.opened_with != nullptr || !cpu_is_known ||
      !defines(opal.image, "mca_patcher_overwrite_module") || opal_is_running(opal) ||
      constant_from<int>(opal, "opal_mem_hooks_support_level") != 0)
    return;
  for (const entry_point& entry : common_entry_points) {
    if (entry.member_of != family::mapping || lists("sbrk mmap64", label_of(&entry))) continue;
    definition victim;
    for (const object& each : process.objects) {
      const definition found =
          each.opened_with == nullptr ? definition_in(each, &entry) : definition{};
      if (found.owner == nullptr) continue;
      if (victim.owner == nullptr || (&each > &opal && victim.owner < &opal)) victim = found;
    }
    if (victim.size == 0 || victim.size >= native_cpu.absolute_jump_end) continue;
    if (deselects(mca_parameter(opal, "memory", memory), "patcher") ||
        deselects(mca_parameter(opal, "patcher", memory), "overwrite"))
      return;
    const hop patched{
        mechanism::symbol, reach::code, victim.where, victim.owner, native_cpu.absolute_jump_end,
        victim.size};
    process.planned_patches.push(memory, {&opal, &entry, patched});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
