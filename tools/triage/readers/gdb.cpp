// Thread 1 "app" received signal SIGSEGV, Segmentation fault.
// Thread 2 (Thread 0x7f51b91ff700 (LWP 9127)):
//
// Each thread has a record. Those that did not have the signal count only for what they show.
#include "../reader.hpp"

namespace triage {
namespace {

crash_record& start_over(const origin& from, assembler& records, record_kind counts_as) {
  if (crash_record* earlier = from.rank < 0 ? records.find(gdb, from) : nullptr)
    records.close(*earlier);
  return records.open(gdb, from, counts_as);
}

bool read_stop(cursor& in, const origin& from, assembler& records, std::uint64_t thread) {
  int signal = take_signal_name(in);
  if (signal == 0) signal = take_signal_number(in);
  if (signal == 0 || !in.seek(",", signal == SIGTERM ? 8 : 1) || !in.seek(".", 40)) return false;
  // The end of a crash that was reported above.
  if (in.take("The program no longer exists.") && records.find(gdb, from) != nullptr) return true;
  crash_record& record = start_over(from, records, record_kind::crash);
  record.stop = {signal, static_cast<long>(thread)};
  records.set_signal(record, signal);
  if (in.take("[Switching to") && in.seek("(LWP", 40)) {
    record.stop.thread = -take_id(in);
    in.take(")]");
  }
  cursor ahead = in;
  if (frame_text one = take_frame(ahead); one.is_gdbs) {
    records.add_frame(record, std::move(one), 0);
    in = ahead;
  }
  return true;
}

bool read_thread(cursor& in, const origin& from, assembler& records) {
  const auto number = in.take_number();
  if (!number || *number > 1000000) return false;
  if (in.take("\""))
    return in.seek("\" received signal", 20) && read_stop(in, from, records, *number);
  if (in.take("received signal")) return read_stop(in, from, records, *number);
  if (!in.take_any({"(Thread 0x", "(process"}) && !in.sees("(LWP")) return false;
  const long id = in.seek("(LWP", 30) ? take_id(in) : 0;
  crash_record* const earlier = records.find(gdb, from);
  if (earlier != nullptr && earlier->counts_as == record_kind::harmless &&
      !earlier->is_only_mentioned)
    return true;
  auto stop = earlier != nullptr ? earlier->stop : crash_record{}.stop;
  if (earlier != nullptr && earlier->counts_as == record_kind::crash && stop.signal != 0) {
    // The thread that had the signal is read once, where it has all its frames.
    if (earlier->frames.size() > 1) stop.thread = 0;
    if (stop.thread != 0) earlier->counts_as = record_kind::exit_notice;
  }
  const bool is_stopped =
      stop.thread == static_cast<long>(*number) || (id != 0 && stop.thread == -id);
  crash_record& record = start_over(from, records,
                                    !is_stopped        ? record_kind::bystander
                                    : stop.signal != 0 ? record_kind::crash
                                                       : record_kind::exit_notice);
  if (!is_stopped) record.stop = stop;
  if (is_stopped && stop.signal != 0) records.set_signal(record, stop.signal);
  return true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take_any({"Program received signal", "Program terminated with signal"}))
    return read_stop(in, from, records, 1);
  if (in.take("Thread")) return read_thread(in, from, records);
  if (!in.take("Breakpoint") || !in.take_number() || !in.take(",")) return false;
  start_over(from, records, record_kind::harmless);
  return true;
}

}  // namespace

reader gdb_reader() {
  return {&gdb,
          {"Program received signal", "Program terminated with signal", "Thread %\"", "Thread %(",
           "Thread % received", "Breakpoint"},
          "",
          read};
}

}  // namespace triage
