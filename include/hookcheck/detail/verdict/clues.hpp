// What the address, the signal's code and the kind of call say, where the names alone mislead.
#pragma once

#include "suspects.hpp"

HOOKCHECK_DETAIL_BEGIN

template <class Test>
bool any_frame(const list<frame>& frames, Test test) {
  for (const frame& one : frames) {
    if (test(one)) return true;
  }
  return false;
}

inline bool is_in_mpi(const frame& one) {
  return matches("libmpi* mca_*", library_of(one)) ||
         matches("MPI_* PMPI_* mpi_* pmpi_* ompi_*", one.function);
}

/// Whether a name is plainly no function's or file's, but has a piece of an address or of a library
/// in it.
inline bool is_misread(const frame& one) {
  const text folder{one.object.data(), one.object.size() - file_name(one.object).size()};
  return has_part("` .so. x0000", one.function) || contains(one.object, "`") ||
         has_part("0x .so.", folder);
}

/// Why frames in which no suspect was found still clear nobody; or empty.
inline text doubt_about(const crash_evidence& crash, const frame& fault, arena& memory) {
  if (crash.printer.empty()) return {};
  std::uint64_t unread = crash.unread_frames;
  for (const frame& one : crash.frames) unread += is_misread(one) ? 1U : 0U;
  if (unread != 0)
    return format(memory, "{} could not be read", {counted(memory, unread, "frame")});
  if (crash.lacks_callers) return "the log names a file, but no function and no caller";
  if (crash.starts_in_handler && &fault == crash.frames.begin() && is_named_as_handler(fault))
    return "no frame shows where the signal handler ends";
  return has_part("._Cfunc_ runtime.cgocall", fault.function) ? "Go prints no frames of C code"
                                                              : "";
}

/// MPICH's handles are integers, which other MPI libraries take for pointers. That of
/// MPI_COMM_WORLD is told anywhere; those of datatypes, operations and the rest only within MPI.
inline bool is_at_mpich_handle(const crash_evidence& crash, const frame* own) {
  const address page = crash.fault_address & ~address{0xfff};
  if (own == crash.frames.end()) return page == 0x44000000;
  return any_frame(crash.frames, is_in_mpi) &&
         (page == 0x44000000 ||
          (is_in_mpi(*own) && (page == 0x4c000000 || page == 0x4c001000 || page == 0x58000000 ||
                               page == 0x54000000 || page == 0x1c000000)));
}

/// Where Linux puts the first thread's stack on x86-64.
inline bool is_near_stack(std::uint64_t place) { return place >> 34 == 0x7fffffffffff >> 34; }

/// libc's stubs for these calls touch no memory, so they fault only while their code is replaced.
inline bool is_patched_under_foot(const crash_evidence& crash, const frame& fault) {
  return (crash.signal == SIGSEGV || crash.signal == SIGILL) && !crash.is_stack_overflow &&
         !crash.lacks_innermost && (is_in_libc(fault) || fault.object.empty()) &&
         fault.in_function < 32 &&
         matches("munmap mmap mmap64 madvise mremap shmat shmdt brk", system_call_name(fault));
}

/// The transport that copied from memory which is mapped and yet closed to the CPU; or null.
inline const layer* copier_of_device_memory(const crash_evidence& crash, const frame* fault) {
  const frame* own = first_own_frame(crash.frames, fault);
  if (crash.code != fault_code::denied || own == crash.frames.end() ||
      (own == fault && !has_part("pack bcopy", own->function)))
    return nullptr;
  for (const layer* kind : known_layers) {
    const frame_pattern& code = kind->signs.transport;
    if (matches(code.files, library_of(*own)) || matches(code.functions, own->function))
      return kind;
  }
  return nullptr;
}

/// The runtime that faults on purpose there, and counts on its own handler; or empty. Julia stops
/// its threads at a closed page, and the JVM's compiled code also tests for null by faulting.
inline text runtime_that_faults(const crash_evidence& crash, const frame* fault) {
  const frame* own = first_own_frame(crash.frames, fault);
  if (crash.signal != SIGSEGV || fault == crash.frames.end() || is_in_libc(*fault)) return {};
  for (const layer* kind : known_layers) {
    if (kind->signs.faults_there != nullptr &&
        kind->signs.faults_there(*fault, own == crash.frames.end() ? nullptr : own,
                                 crash.code == fault_code::denied,
                                 matches(kind->signs.commands, file_name(crash.program))))
      return kind->name;
  }
  return {};
}

/// The layer whose signal handler printed the backtrace, or null.
inline const layer* printing_layer(const crash_evidence& crash) {
  for (const layer* kind : known_layers) {
    if (same(kind->name, crash.printer) && kind->signs.takes_signals) return kind;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_END
