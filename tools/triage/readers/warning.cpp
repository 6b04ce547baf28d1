// What the layers print when their hooks fail. The messages are in the layers' files.

#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer warning{"warning"};

const auto warnings = layers_messages(&crash_signs::warnings, message_kind::hook_warning);

bool read(cursor& in, const origin& from, assembler& records) {
  const abort_message* said = take_message(in, warnings);
  if (said == nullptr) return false;
  crash_record& record = records.open(warning, from);
  set_message(record, *said);
  record.is_whole = true;
  records.close(record);
  return true;
}

}  // namespace

reader warning_reader() {
  reader made{&warning, {}, "", read};
  for (const abort_message& each : warnings) made.anchors.push_back(each.words);
  return made;
}

}  // namespace triage
