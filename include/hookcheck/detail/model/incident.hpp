// What is known of one failure. The guard, the signal handler and `triage` each only fill one in.
#pragma once

#include <signal.h>

#include "layer.hpp"
#include "settings.hpp"
#include "violation.hpp"

HOOKCHECK_DETAIL_BEGIN

struct fatal_signal {
  int number;
  const char* name;
};

inline constexpr fatal_signal fatal_signals[] = {{SIGSEGV, "SIGSEGV"},
                                                 {SIGBUS, "SIGBUS"},
                                                 {SIGILL, "SIGILL"},
                                                 {SIGFPE, "SIGFPE"},
                                                 {SIGABRT, "SIGABRT"}};
inline constexpr std::size_t fatal_signal_count = sizeof fatal_signals / sizeof *fatal_signals;

/// Its place in `fatal_signals`, or `fatal_signal_count`.
inline std::size_t index_of_signal(int number) {
  std::size_t index = 0;
  while (index < fatal_signal_count && fatal_signals[index].number != number) ++index;
  return index;
}

inline bool is_fatal_signal(int number) { return index_of_signal(number) < fatal_signal_count; }

inline text name_of_signal(int number) {
  if (number == SIGTERM) return "SIGTERM";
  return is_fatal_signal(number) ? fatal_signals[index_of_signal(number)].name : "";
}

enum class message_kind : unsigned char {
  none,
  diagnostic,  ///< an allocator or a checker has found damage
  hook_warning,
  hook_failure,  ///< a hook has ended the process
  other
};

/// What a process printed before it died.
struct abort_message {
  message_kind kind;
  const layer* speaker;
  text words;
};

/// Why an access faulted, by the signal's code.
enum class fault_code : unsigned char {
  unknown,
  unmapped,
  denied,  ///< the page is mapped, but not for this access
  no_page  ///< the file behind the mapping has no page there
};

/// How the job was started, for a line that starts it again. All words are fit for the shell.
struct job_command {
  text program;
  text own_words;      ///< this process's program and arguments
  text run_words;      ///< those behind the `--` of `run`, which may be a script's; or `own_words`
  text own_directory;  ///< in which this process has started; empty if `run` has started there too
  bool lacks_arguments;
  bool run_lacks_arguments;
  bool is_rank;            ///< a launcher has started this process
  bool run_is_launched;    ///< and it stands before `run_words`, not within them
  bool is_one_of_several;  ///< programs that the launcher has started as one job
  std::uint64_t ranks;     ///< 0 if it is not known
  bool is_under_run;
  bool run_guards;
  bool run_handles_crashes;
  text run_options;  ///< those of which `settings` tells nothing
  bool has_guard;    ///< by `run`, or compiled in
  bool guards_heap;  ///< all of `malloc`, and not only the wrappers' blocks or those of `new`
  bool has_crash_handler;
  options settings;
};

/// The check of all guarded blocks at a crash.
struct sweep_result {
  bool is_done;
  bool was_reported;  ///< the incident's violation was, before the crash
  std::size_t also_damaged;
  std::size_t ignored;  ///< damage of the kinds in `HOOKCHECK_IGNORE`, at any time
};

enum class signal_source : unsigned char { unknown, fault, relayed_fault, itself, other_process };
enum class thread_role : unsigned char { main, unknown, plain, worker };

/// The file in whose mapping a SIGBUS was.
struct faulting_file {
  text path;  ///< empty if there is none
  text folder;
  std::uint64_t offset;
  std::uint64_t size;  ///< this and the next two are `unlimited` if they are not known
  std::uint64_t room;
  std::uint64_t shared_memory_room;
  bool is_disk_full;
};

/// An allocator that has called a hook, which has called it in turn, by the stacks of all threads.
struct hook_deadlock {
  const object* allocator;
  const object* hook;  ///< null if there is none
  address in_hook;
};

/// What shows that a child of `fork` was not given the page of its fault.
enum class missing_page : unsigned char { unexplained, kept_by_parent, hole_in_heap };

/// What only the dying process can know.
struct live_facts {
  signal_source source;
  long sender;
  // Of the fault that began it all, which an earlier handler may have turned into an `abort`.
  int first_signal;
  address instruction;
  address last_system_call;
  bool holds_glibc_block;  ///< in one of its registers
  bool has_met_filling;    ///< of `--fill`, in an invalid operation that has trapped
  thread_role thread;
  const layer* worker_of;      ///< the runtime that has started a worker
  std::uint64_t thread_stack;  ///< its size; 0 on the main thread, or if it is not known
  faulting_file file;
  missing_page page;
  hook_deadlock deadlock;
  const snapshot* process;  ///< null if it could not be read
  list<layer_record> layers;
  list<finding> findings;  ///< the errors and warnings
};

/// What only a log has.
struct log_facts {
  text printer;          ///< whose backtrace it is; empty unless the incident is from a log
  text program;          ///< its path, where that is printed apart from the frames
  text refused_library;  ///< by the loader's message
  text script_language;
  text script_place;  ///< where an interpreter was
  std::uint64_t unread_frames;
  bool lacks_callers;     ///< only the place of the fault is known
  list<text> guard_rows;  ///< as a saved report has them
};

/// Whatever is not known is zero.
struct incident {
  int signal;
  address fault_address;
  fault_code code;
  abort_message said;
  raw_stack stack;
  list<frame> frames;        ///< as they are judged, the innermost first
  list<frame> shown_frames;  ///< as they are printed
  bool starts_in_handler;    ///< the first frames may be those of whoever printed them
  bool marks_handlers;       ///< the frames by which a handler returns are all known
  bool lacks_innermost;
  bool is_from_outside;  ///< another process sent the signal
  bool knows_stack;
  bool is_stack_overflow;
  bool is_launcher;
  violation* violated;
  sweep_result sweep;
  job_command job;
  host_facts host;
  list<text> missing;  ///< what the source of this record lacks
  live_facts live;
  log_facts log;
};

inline bool is_from_log(const incident& crash) { return !crash.log.printer.empty(); }

HOOKCHECK_DETAIL_END
