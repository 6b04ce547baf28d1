// The lines that name a signal or announce a backtrace, before its frames or behind them.
#include <hookcheck/detail/incident/suspects.hpp>

#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer exit_notice{"shell or launcher"};
constexpr producer gfortran{"gfortran", starts_in_handler | has_plain_frames};
constexpr producer mvapich{"MVAPICH", starts_in_handler | has_plain_frames};
constexpr producer psm{"PSM", starts_in_handler | has_plain_frames};
constexpr producer glibc{"message", passes_signal_on | has_plain_frames};
constexpr producer jvm{"JVM", has_plain_frames};
constexpr producer julia{"Julia", has_plain_frames};
constexpr producer lldb{"lldb", has_plain_frames | repeats_top_frame};
constexpr producer systemd{"systemd", has_plain_frames | looks_afterwards};

enum class role : unsigned char {
  crash,
  start,     ///< of the frames of a crash, which may have been opened already
  notice,    ///< a death, with or without frames to follow
  last,      ///< the same, from outside, when all has been printed
  mention,   ///< anyone may write this; it counts if frames come with it
  reversed,  ///< the same, and the outermost frame comes first
  harmless,
  skip  ///< a place that is no frame of the backtrace
};

constexpr int follows = -1;  ///< the signal's name or number comes next

/// The words have "|" between them. What stands behind a "^" must be there, and is left to be read.
struct heading {
  string_view words;
  role is;
  int signal;
  const producer* by = &anyone;
};

constexpr heading table[] = {
    {"Program received signal|Program aborted. Backtrace:", role::crash, follows, &gfortran},
    {"Backtrace for this error:|Error termination. Backtrace:", role::start, 0, &gfortran},
    {"*** Break ***|*** caught|*** Caught signal (|Caught a fatal signal:|Caught signal "
     "number|[BUG]|"
     "Caught ^SIG|*** ^SIG|*** Signal ^%(",
     role::notice, follows},  // ROOT, R, Ceph, GASNet, PETSc, Ruby, VTK, glog, folly
    {"Caught signal ^%(", role::crash, follows, &ucx},
    {"==== backtrace", role::start, 0, &ucx},
    {"[error_sighandler] Caught error:", role::crash, follows, &mvapich},
    {"======= Backtrace: =========", role::crash, SIGABRT, &glibc},
    {"terminated with signal ^% at PC", role::notice, follows, &psm},
    {"^SIGSEGV (0xb) at|^SIGBUS (0x7) at|^SIGILL (0x4) at|^SIGFPE (0x8) at", role::notice, follows,
     &jvm},
    {"Native frames:", role::mention, 0, &jvm},
    {"] signal (|] signal ^%(|signal (^%):", role::notice, follows, &julia},
    {"in expression starting at|PC: ^@", role::skip, 0},
    {"stop reason = signal", role::notice, follows, &lldb},
    {"dumped core.", role::notice, 0, &systemd},
    {"exited on signal|died from signal|died with signal|exited with signal|KILLED BY SIGNAL:|"
     ") terminated with signal|EXIT STRING:|srun: error:|: line ^%:|]: ^segfault at",
     role::last, follows},
    {"Direct leak of|Indirect leak of|WARNING: ThreadSanitizer|: runtime error:", role::harmless,
     0},
    {"C++ Traceback|Stack walkback", role::reversed, 0},
    {"acktrace|tack trace|tack Trace", role::mention, 0},
    {"Signal: ^%(|Signal ^% received|^SIGSEGV|^SIGBUS|^SIGABRT|^SIGILL|^SIGFPE|^Segmentation "
     "fault|^Bus error|"
     "^Segfault|^segmentation violation|^Aborted (|^Illegal instruction|^Floating point exception",
     role::mention, follows}};

const std::vector<heading> headings = [] {
  std::vector<heading> all;
  for (const heading& row : table) {
    for (string_view rest = row.words; !rest.empty();)
      all.push_back({take_until(rest, "|"), row.is, row.signal, row.by});
  }
  return all;
}();

bool take_words(cursor& in, string_view words) {
  if (in.peek() != words[words[0] == '^' ? 1 : 0]) return false;
  const std::size_t kept = words.find('^');
  cursor ahead = in;
  if ((kept != 0 && !ahead.take(words.substr(0, kept))) ||
      (kept != string_view::npos && !starts_with_anchor(ahead.rest(), words.substr(kept))))
    return false;
  return in = ahead, true;
}

int take_signal(cursor& in, const heading& it, long& pid) {
  if (it.signal != follows) return it.signal;
  if (starts_with(it.words, "Program aborted")) return SIGABRT;
  if (starts_with(it.words, "srun") && !(in.seek("task", 100) && in.seek(":", 60))) return 0;
  if (it.words[0] != ':')
    return is_digit(in.peek()) ? take_signal_number(in) : take_signal_name(in);
  if (in.take_number() && in.take(":")) pid = take_id(in);
  return pid == 0 ? 0 : take_signal_name(in);
}

/// "at 44000098 ip 00007f1a2b098efa sp 00007ffd12345678 error 4 in
/// libmpi.so.40[7f1a2b000000+b0000]"
void take_kernels_place(cursor in, crash_record& record) {
  if (!in.take("at")) return;
  record.fault_address = in.take_number(16).value_or(0);
  log_frame one;
  one.instruction = in.take("ip") ? in.take_number(16).value_or(0) : 0;
  if (!in.seek("error", 24) || !in.take_number(16) || !in.take("in")) return;
  one.object = tidy_name(in.take_until("[", 2).value_or(""));
  if (!one.object.empty()) record.frames.push_back(std::move(one));
}

/// A shell gives the process's command behind the signal.
void add_exit_notice(cursor in, const origin& from, int signal, assembler& records) {
  const bool is_launcher = from.pid != 0 && matches(launchers, file_name(cursor{in}.take_word()));
  if (records.has_crash() && !is_launcher) return;
  crash_record& record = records.open(exit_notice, from, record_kind::exit_notice);
  record.signal = signal;
  record.is_launcher = is_launcher;
  take_kernels_place(in, record);
  records.close(record);
}

crash_record& open(const heading& it, const origin& from, int signal, assembler& records) {
  const bool is_start = it.is == role::start;
  crash_record* awaiting = is_start ? records.find_for_frame(*it.by, from, 0) : nullptr;
  if (awaiting != nullptr) return *awaiting;
  crash_record& record = records.open(*it.by, from,
                                      it.is == role::crash || is_start ? record_kind::crash
                                      : it.is == role::notice          ? record_kind::exit_notice
                                                                       : record_kind::harmless);
  record.is_only_mentioned = it.is == role::mention || it.is == role::reversed;
  record.is_reversed = it.is == role::reversed;
  record.signal = signal;
  if (!record.is_only_mentioned && signal != 0) records.set_signal(record, signal);
  if (it.words[0] == 'E') set_message(record, {message_kind::other, nullptr, "Error termination"});
  return record;
}

/// lldb names the signal where the program stops, and again above the backtrace.
bool is_same_stop(const heading& it, const crash_record& record, int signal) {
  return it.by == &lldb && record.by == &lldb && record.signal == signal &&
         record.frames.size() <= 1;
}

bool read(cursor& in, const origin& from, assembler& records) {
  const auto it = std::find_if(headings.begin(), headings.end(),
                               [&](const heading& each) { return take_words(in, each.words); });
  origin process = from;
  int signal = it == headings.end() ? 0 : take_signal(in, *it, process.pid);
  if (it == headings.end() || (signal == 0 && it->signal == follows)) return false;
  const bool is_last = in.take("(core dumped)") || it->is == role::last;
  if (cursor again = in;
      signal != 0 && again.take_any({"(", ":", "):"}) && take_signal_name(again) != 0)
    in = again;
  crash_record* record = records.find(anyone, is_last ? origin{} : from);
  if (record != nullptr && !records.is_near(*record)) record = nullptr;
  // Abseil has this frame behind its heading and nowhere else, and glog before it and again.
  if (it->is == role::skip && in.peek() == '@' && record != nullptr && record->frames.empty())
    return true;
  if (it->is == role::skip) return in.take("@"), take_frame(in), true;
  if (record != nullptr && record->by == &anyone && record->signal == 0 &&
      is_fatal_signal(signal) && !record->frames.empty() &&
      record->counts_as != record_kind::harmless &&
      (is_last || record->is_reversed || (it->is == role::mention && records.is_adjacent()))) {
    if (!record->lacks_start) record->counts_as = record_kind::crash;
    records.set_signal(*record, signal);
  } else if (is_last) {
    return add_exit_notice(in, process, signal, records), true;
  } else if (it->is == role::mention && record != nullptr &&
             (record->frames.size() <= 1 || record->by == &gdb)) {
    if (record->signal == 0 && record->is_only_mentioned) record->signal = signal;
  } else if (record == nullptr || !is_same_stop(*it, *record, signal)) {
    if (signal == 0 && (it->by == &systemd || it->is == role::reversed) && record != nullptr &&
        record->frames.empty())
      signal = record->signal;
    record = &open(*it, from, signal, records);
  }
  records.touch(*record);
  record->has_frame_sizes |= in.sees("received at time");
  if (in.take("(tid:") && record->pid == 0) record->pid = take_id(in);
  if (it->by == &ucx && it->is == role::start) in.seek("====", 12);
  if (signal != 0 && record->fault_address == 0) take_cause(in, *record);
  return true;
}

}  // namespace

reader headings_reader() {
  reader made{&exit_notice, {}, "", read};
  for (const heading& each : headings) made.anchors.push_back(each.words);
  return made;
}

}  // namespace triage
