// Next steps that several causes offer. None names a run that sees no more than this one has.
#pragma once

#include "blame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr text larger_stacks = "ulimit -s unlimited; export OMP_STACKSIZE=1G";

inline void advise_on_launcher(verdict_draft& out) {
  out.advise(command("hookcheck inspect",
                     "the launcher gets your LD_PRELOAD too; give that to the ranks only"));
  out.advise(command("type -a mpirun mpiexec; mpirun --version",
                     "is it of the MPI that its libraries are from?"));
}

/// A job that was under `run` has had the inspection, so only its full report can say more.
inline void advise_inspection(const analysis& seen, verdict_draft& out, text purpose,
                              bool needs_full_report = false) {
  if (seen.is_launcher) return advise_on_launcher(out);
  const job_command& job = seen.job;
  const mode chosen = job.settings.chosen;
  if (job.is_under_run && (chosen == mode::report || chosen == mode::only)) return;
  rerun_request wanted{};
  wanted.inspects = true;
  wanted.reports_all = needs_full_report || job.is_under_run;
  out.advise(rerun(out.memory(), job, wanted,
                   job.is_under_run && !needs_full_report ? "lists every hook" : purpose));
}

inline void advise_on_heap(const analysis& seen, verdict_draft& out) {
  if (seen.is_launcher) return advise_on_launcher(out);
  const violation* found = seen.crash.violated;
  const bool has_own_step = found != nullptr && !found->next.words.empty();
  out.advise(has_own_step ? found->next : closer_look_at_heap(out.memory(), seen.job));
}

inline void advise_crash_handler(const analysis& seen, verdict_draft& out, text purpose) {
  rerun_request wanted{};
  wanted.handles_crashes = true;
  out.advise(rerun(out.memory(), seen.job, wanted, purpose));
}

/// A debugger on each rank is no way to wait for a crash that may not come again.
inline void advise_debugger(const analysis& seen, verdict_draft& out) {
  const job_command& job = seen.job;
  if (seen.is_stopped() || !(job.is_rank || any_frame(seen.frames, is_in_mpi))) {
    const text gdb = format(out.memory(), "gdb {}-ex run -ex 'bt full' --args",
                            {seen.is_stopped() ? "-ex 'catch syscall exit_group' " : ""});
    return out.advise(rerun_under(out.memory(), job, gdb, "the values at the fault"));
  }
  if (!job.has_crash_handler)
    advise_crash_handler(seen, out, "judges the next crash where it happens");
  out.advise(
      command("ulimit -c unlimited",
              format(out.memory(), "in the job; then for the values: gdb -ex 'bt full' {} core",
                     {job.program})));
}

inline bool may_have_left_stack(const analysis& seen) {
  const incident& crash = seen.crash;
  if (crash.signal != SIGSEGV || crash.knows_stack) return false;
  // Where Linux puts the first thread's stack on x86-64.
  const bool is_near_stack = std::uint64_t{crash.fault_address} >> 34 == 0x7fffffffffff >> 34;
  const layer* printer = printing_layer(crash);
  return (crash.code != fault_code::denied && is_near_stack) ||
         (printer != nullptr && printer->signs.has_arrays_on_stack && seen.has(seen.fault) &&
          seen.fault == seen.own && !starts_with(library_of(*seen.own), "lib") &&
          !is_in_mpi(*seen.own));
}

inline void advise_source_line(const analysis& seen, verdict_draft& out) {
  if (!seen.has(seen.own) || !lacks_source(*seen.own) || seen.crash.lacks_innermost) return;
  frame call = *seen.own;
  call.is_return_address = seen.own != seen.frames.begin() + seen.place.handler_frames;
  out.advise(command(resolve_later(out.memory(), {&call, 1}), "the source line"));
}

/// For a crash in which neither a hook nor the heap shows.
inline void advise_on_program(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  if (seen.has(seen.own) && seen.own->function.empty() && host_of(*seen.own) != nullptr) {
    out.admit("a name for {}: that library also holds {}",
              {out.name(seen.own), host_of(*seen.own)->signs.title});
  }
  if (seen.is_launcher) return advise_on_launcher(out);
  out.made.is_programs = true;
  advise_source_line(seen, out);
  const bool has_frames = seen.has(seen.fault) &&
                          !is_anonymous(seen.has(seen.own) ? *seen.own : *seen.fault) &&
                          !crash.lacks_innermost && !crash.log.lacks_callers;
  if (!has_frames && !seen.job.has_crash_handler) {
    advise_crash_handler(seen, out, "prints the native frames, and judges them");
    if (crash.log.lacks_callers
            ? may_have_left_stack(seen)
            : seen.frames.empty() && crash.log.script_place.empty() && crash.signal == SIGSEGV)
      out.advise(command(larger_stacks, "an overflowed stack leaves no backtrace"));
    return;
  }
  if (may_have_left_stack(seen))
    out.advise(command(larger_stacks, "if large arrays filled the stack"));
  advise_debugger(seen, out);
  constexpr address first_page = 4096;
  if (!is_from_log(crash) && crash.signal == SIGSEGV && crash.fault_address >= first_page &&
      !crash.is_stack_overflow && !seen.job.guards_heap) {
    rerun_request wanted{};
    wanted.guards_heap = wanted.handles_crashes = true;
    out.advise(rerun(out.memory(), seen.job, wanted, "if it ran off the end of a heap block"));
  }
}

/// What the frames rule out, as the end of a summary.
inline text cleared_by_frames(const analysis& seen) {
  for (const frame* one = seen.fault; seen.has(one); ++one) {
    if (layer_of(*one) != nullptr || is_heap_function(*one))
      return "a hook or an allocator is only a caller, further up the stack";
  }
  return is_from_log(seen.crash) && seen.has(seen.fault) && is_anonymous(*seen.fault)
             ? "no frame with a name involves hooks or the heap"
             : "no frame involves hooks or the heap";
}

/// `words` lead up to the frame that is the program's.
inline void blame_program(const analysis& seen, verdict_draft& out, text words) {
  out.say(verdict_kind::unrelated, "{} {}; {}",
          {words, out.name(seen.has(seen.own) ? seen.own : seen.fault), cleared_by_frames(seen)});
  const frame* named = seen.own;
  while (seen.has(named) && named->function.empty()) ++named;
  if (is_from_log(seen.crash) && seen.has(named) && named != seen.own && !is_runtime(*named))
    out.prove("the first frame with a name is {}", {out.name(named)});
  advise_on_program(seen, out);
}

HOOKCHECK_DETAIL_COLD_END
