// What a shell or a launcher says of a process that has died, which may be all that a log has:
//
// run.sh: line 9: 90412 Segmentation fault      (core dumped) mpirun -n 4 ./app
// mpirun noticed that process rank 3 with PID 0 on node n7 exited on signal 11 (Segmentation
//     fault).
// YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Segmentation fault (signal 11)
// srun: error: n7: task 3: Segmentation fault
#include <hookcheck/detail/verdict/suspects.hpp>

#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer exit_notice{"shell or launcher"};

bool read(cursor& in, const origin& from, assembler& records) {
  int signal = 0;
  bool is_launcher = false;
  origin process = from;
  if (in.take("exited on signal") || in.take("Caught signal number") ||
      in.take("KILLED BY SIGNAL:")) {
    signal = take_signal_number(in);
  } else if (in.take("]: segfault at")) {  // the kernel
    signal = in.take_number(16) && in.take("ip") ? SIGSEGV : 0;
  } else if (in.take("EXIT STRING:")) {
    signal = in.seek("(signal", 40) ? take_signal_number(in) : 0;
  } else if (in.take("srun: error:")) {
    signal = in.seek("task", 100) && in.seek(":", 60) ? take_signal_name(in) : 0;
  } else {
    // Anyone may write of a segmentation fault. A shell gives the process's id, or speaks of its
    // core.
    const auto id =
        in.take(": line") && in.take_number() && in.take(":") ? in.take_number() : std::nullopt;
    const bool has_id = id.has_value();
    process.pid = static_cast<long>(id.value_or(0) % 100000000);
    signal = take_signal_name(in);
    if (!in.take("(core dumped)") && !has_id) return false;
    const std::string command = cursor{in}.take_word();
    is_launcher = has_id && matches(launchers, file_name(command));
  }
  if (signal == 0) return false;
  crash_record& record = records.open(exit_notice, process, record_kind::exit_notice);
  record.signal = signal;
  record.is_launcher = is_launcher;
  records.close(record);
  return true;
}

}  // namespace

reader exit_notice_reader() {
  return {&exit_notice,
          {"exited on signal", "Caught signal number", "KILLED BY SIGNAL:", "EXIT STRING:",
           "]: segfault at", "srun: error:", ": line", "Segmentation fault (core", "Aborted (core",
           "Bus error (core", "Illegal instruction (core", "Floating point exception (core"},
          "",
          read};
}

}  // namespace triage
