// What an allocator, a hook or the C++ runtime says before `abort`, and what the layers print when
// their hooks fail. The words are in the layers' files.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer warning{"warning"};

/// The loader names the library, and a colon, before its message.
std::string library_before(string_view line) {
  const std::size_t colon = line.rfind(':');
  if (colon == string_view::npos) return "";
  const string_view before = line.substr(0, colon);
  const string_view word = before.substr(before.find_last_of(" \t'\"(:") + 1);
  return contains(word, ".so") ? tidy_name(word) : "";
}

bool read(cursor& in, const origin& from, assembler& records) {
  const string_view line{from.line_start,
                         static_cast<std::size_t>(in.position() - from.line_start)};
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
  if (is_warning && said->speaker == &glibc_layer) record.refused_library = library_before(line);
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
