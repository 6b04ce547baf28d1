// Why a child of `fork` lacks a page.
#pragma once

#include "../model/incident.hpp"
#include "../sys/mappings.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// A field of `/proc/self/stat`, by its number in proc(5), from 3 on; or 0.
inline std::uint64_t stat_field(text stat, unsigned number) {
  text rest = after(stat, stat.rfind(')') + 2);
  for (unsigned at = 3; at < number; ++at) take_until(rest, " ");
  return take_number(rest);
}

/// The flags of the mapping at `where` in the text of an `smaps`; empty if there is none.
inline text mapping_flags_at(text smaps, address where) {
  for (bool is_within = false; !smaps.empty();) {
    text line = take_until(smaps, "\n");
    if (is_within && starts_with(line, "VmFlags:")) return line;
    const std::uint64_t begin = take_number(line, 16);
    if (!starts_with(line, "-")) continue;
    line = after(line, 1);
    is_within = where >= begin && where < take_number(line, 16);
  }
  return {};
}

/// `where` must be unmapped. The parent may have ended, or may lack the page too.
inline missing_page explain_missing_page(arena& memory, address where) {
  constexpr std::uint64_t forked_without_exec = 0x40;  // PF_FORKNOEXEC
  const text stat = read_file(memory, "/proc/self/stat");
  if ((stat_field(stat, 9) & forked_without_exec) == 0) return missing_page::unexplained;
  const text smaps =
      read_file(memory, format(memory, "/proc/{}/smaps", {stat_field(stat, 4)}).data());
  const text flags = mapping_flags_at(smaps, where);
  if (!flags.empty())
    return lists(flags, "dc") ? missing_page::kept_by_parent : missing_page::unexplained;
  const std::uint64_t heap = stat_field(stat, 47);
  return heap != 0 && where >= heap && where < program_break() ? missing_page::hole_in_heap
                                                               : missing_page::unexplained;
}

HOOKCHECK_DETAIL_COLD_END
