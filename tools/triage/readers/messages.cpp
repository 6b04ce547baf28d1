// What an allocator, a hook or the C++ runtime says before `abort`, and what the layers print when
// their hooks fail. The words are in the layers' files.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer warning{"warning"};

bool read(cursor& in, const origin& from, assembler& records) {
  // glibc before 2.26 names the program first.
  const auto program = in.take("*** Error in `") ? in.take_until("'") : std::nullopt;
  if (program && !in.take("':")) return false;
  const abort_message* said = take_message(in, abort_messages());
  // One in quotation marks is only talked of.
  const char next = in.peek();
  if (said == nullptr || ((next == '"' || next == '`' || next == '\'') && !in.is_after_gap() &&
                          said->kind != message_kind::hook_warning))
    return false;
  const bool is_warning = said->kind == message_kind::hook_warning;
  crash_record& record = records.open(is_warning ? warning : before_abort, from);
  set_message(record, *said);
  record.program = tidy_name(program.value_or(""));
  record.signal = is_warning ? 0 : SIGABRT;
  if (is_warning) records.close(record);
  return true;
}

}  // namespace

reader messages_reader() {
  reader made{&before_abort, {"*** Error in `"}, "", read};
  for (const abort_message& each : abort_messages()) made.anchors.push_back(each.words);
  return made;
}

}  // namespace triage
