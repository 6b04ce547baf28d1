// The line to paste that takes the user further. It stands where the program stood, so it also
// works behind a launcher.
#pragma once

#include "../../stack/symbols.hpp"
#include "../../sys/output.hpp"
#include "../../sys/shell_word.hpp"
#include "../watch/sites.hpp"
#include "evidence.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

struct next_step {
  text watch;  ///< the id, if the command has one
  text command;
  text purpose;
  text note;
};

inline bool is_at_access(checkpoint when) {
  return when == checkpoint::page_fault || when == checkpoint::watchpoint;
}

inline bool is_preloaded(const process_state& state) {
  return starts_with(file_name(place_of_code(address_of(state.interposer)).object),
                     "libhookcheck-guard");
}

inline bool has_crash_library() {
  return any_loaded_object([](const dl_phdr_info& info, const elf_image& /*image*/) {
    return starts_with(file_name(info.dlpi_name), "libhookcheck-crash");
  });
}

inline text own_command(arena& memory) {
  writer out{memory};
  for (text rest = read_file(memory, "/proc/self/cmdline"); !rest.empty();) {
    const text argument = take_until(rest, {"\0", 1});
    out.separate(" ");
    out.add(argument.empty() ? "''" : shell_word(memory, argument));
  }
  return out.result().empty() ? "PROGRAM" : out.result();
}

/// This program again, with one more setting. Whatever let this run get past other faults stays.
inline text run_again(arena& memory, const process_state& state, text option, text setting) {
  const bool uses_command = is_preloaded(state);
  const text ignored = state.ignored == 0 ? "" : variable_at_start("HOOKCHECK_IGNORE");
  writer out{memory};
  if (!uses_command || !ignored.empty()) out.add("env ");
  if (!ignored.empty()) out.add("HOOKCHECK_IGNORE={} ", {shell_word(memory, ignored)});
  if (uses_command) {
    out.add("hookcheck run {}{}{} -- ", {option, has_crash_library() ? " --crash" : "",
                                         state.keeps_going ? " --keep-going" : ""});
  } else {
    out.add("{}{} ", {setting, state.keeps_going ? " HOOKCHECK_KEEP_GOING=1" : ""});
  }
  const text typed = uses_command ? variable_at_start(run_command_variable) : "";
  out.add(typed.empty() ? own_command(memory) : typed);
  return out.result();
}

inline watch_target watch_target_for(const evidence& found) {
  switch (found.kind) {
    case violation_kind::overflow:
      return static_cast<watch_target>(
          smaller(static_cast<std::size_t>(found.offset) - found.it.size, 7));
    case violation_kind::underflow:
      return watch_target::front;
    case violation_kind::use_after_free:
    case violation_kind::double_free:
      return watch_target::freed;
    case violation_kind::invalid_free:
    case violation_kind::mismatched_free:
      break;
  }
  return watch_target::stacks;
}

/// Why a watched run has not stopped at the write.
inline text why_missed(arena& memory, const process_state& state, const evidence& found) {
  const watch_state& watch = state.watch;
  if (found.it.store != backing::pages) return "there were no guard pages left for this block";
  if (found.kind == violation_kind::overflow && watch.count == 0) {
    return format(
        memory, "only a hardware watchpoint stops a write so near the end, and there is none: {}",
        {watch.failure == EACCES || watch.failure == EPERM ? "perf_event_open is not allowed here"
                                                           : "that needs x86-64 and Linux 5.13"});
  }
  return "no watch saw the write: a device or the kernel may have made it, or the block had no "
         "watchpoint at that time";
}

/// `site` is the block's whole one.
[[gnu::noinline]] inline next_step next_step_for(arena& memory, const process_state& state,
                                                 const evidence& found, address site) {
  const block& it = found.it;
  const watch_state& watch = state.watch;
  const next_step explain{
      {}, format(memory, "hookcheck explain {}", {id_of(found.kind)}), "says what to look for", {}};
  const next_step memcheck{
      {}, format(memory, "valgrind {}", {own_command(memory)}), "checks every access", {}};
  if (is_at_access(found.when) || state.under_memcheck) return explain;
  if (it.alignment == 0) {
    if (found.kind == violation_kind::invalid_free || state.level == depth::thorough)
      return memcheck;
    return {{},
            run_again(memory, state, "--guard=thorough", "HOOKCHECK_GUARD=thorough"),
            "puts guard pages around the blocks",
            {}};
  }
  const watch_id id{watch_target_for(found), hash_of_site(site), size_hash(it.size),
                    static_cast<std::uint32_t>(it.history.ordinal)};
  const bool is_damage =
      id.target != watch_target::stacks && found.kind != violation_kind::double_free;
  const bool was_tried = watch.is_on && watch.id.target == id.target && watch.id.size == id.size &&
                         (watch.id.site == id.site || watch.id.site == 0) &&
                         (watch.id.ordinal == id.ordinal || !is_damage);
  if (was_tried && !is_damage) return explain;
  if (was_tried) return {{}, memcheck.command, memcheck.purpose, why_missed(memory, state, found)};
  const text digits = print_watch_id(memory, id);
  return {digits,
          run_again(memory, state, format(memory, "--guard --watch={}", {digits}),
                    format(memory, "HOOKCHECK_WATCH={}", {digits})),
          !is_damage                               ? "shows the block's whole stacks"
          : found.when == checkpoint::poison_fault ? "stops at the read"
                                                   : "stops at the write",
          watch.is_on && watch.id.target == id.target && watch.id.size == id.size
              ? why_missed(memory, state, found)
              : text{}};
}

HOOKCHECK_DETAIL_COLD_GUARD_END
