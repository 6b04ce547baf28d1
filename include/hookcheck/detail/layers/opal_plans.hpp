// What Open MPI's patcher will overwrite when `MPI_Init` runs.
#pragma once

#include "opal_events.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Whether a selection such as "^patcher" or "a,b" leaves `component` out.
inline bool deselects(text selection, text component) {
  const bool negated = starts_with(selection, "^");
  return !selection.empty() && lists(after(selection, negated ? 1 : 0), component) == negated;
}

/// An MCA parameter, from the environment or else from the user's or the installation's file.
inline text mca_parameter(const object& opal, text name, arena& memory) {
  const text variable_name = format(memory, "OMPI_MCA_{}", {name});
  if (is_set(variable_name.data())) return variable(variable_name.data());
  const text directory{opal.path.data(), opal.path.size() - opal.name.size()};
  for (const text path : {format(memory, "{}/.openmpi/mca-params.conf", {variable("HOME")}),
                          format(memory, "{}../etc/openmpi-mca-params.conf", {directory})}) {
    text found;
    for (text rest = read_file(memory, path.data()); !rest.empty();) {
      text line = take_until(rest, "\n");
      writer packed{memory, 0};
      for (const char letter : line) {  // as in Open MPI, a "#" after a value is a part of it
        if (letter != ' ' && letter != '\t') packed.add(letter);
      }
      text value = packed.result();
      if (same(take_until(value, "="), name)) found = value;
    }
    if (!found.empty()) return found;
  }
  return "";
}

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

HOOKCHECK_DETAIL_COLD_END
