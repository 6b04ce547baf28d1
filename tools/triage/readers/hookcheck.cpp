// The text report of hookcheck's own crash handler, whose words are a released format. Its frames
// are judged afresh.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer own_handler{"hookcheck", passes_signal_on | sees_overflow | marks_handlers};
constexpr std::size_t longest_part = 3000;

void read_sentence(cursor& in, crash_record& record) {
  if (in.take("the stack overflowed") || in.take("stack: overflowed")) {
    record.is_stack_overflow = true;
  } else if (in.take("the signal was sent by kill")) {
    record.is_from_outside = true;
  } else if (in.take("a hook on")) {
    cursor ahead = in;
    const std::string entry = ahead.take_word();
    if (!ahead.take("leads to code")) return;
    record.message = message_kind::dangling_hook;
    record.words = tidy_name(entry);
  } else if (in.take("allocated:")) {
    record.damage.push_back("allocated: " + tidy_path(in.take_until("(\":", 8).value_or("")));
    if (in.take("("))
      record.damage.back() += " (" + tidy_name(in.take_until(")").value_or("")) + ")";
  } else if (in.take("the guard has found a damaged block")) {
    record.damage = {"a block is damaged"};
  } else if (!record.damage.empty() && in.take("error[underflow]")) {
    record.damage[0] = "error[underflow]: a block was written before its start";
    record.damage_kind = hookcheck::guard::violation_kind::underflow;
  } else if (in.take("it printed")) {
    const std::string words = in.take("\"") ? tidy_name(in.take_until("\"\\").value_or("")) : "";
    for (const abort_message& known : abort_messages()) {
      if (cursor said{words}; said.take(known.words) && said.peek() == 0)
        set_message(record, known);
    }
  } else {
    in.step();
  }
}

bool read(cursor& in, const origin& from, assembler& records) {
  cursor signal = in;
  const int number = in.take("hookcheck: crash[") && signal.seek("signal:", longest_part)
                         ? take_signal_name(signal)
                         : 0;
  cursor frames = signal;
  if (number == 0 || !frames.seek("frames:", longest_part)) return false;

  crash_record& record = records.open(own_handler, from);
  records.set_signal(record, number);
  if (cursor place = in; place.seek(", pid", longest_part))
    record.pid = static_cast<long>(place.take_number().value_or(0) % 100000000);
  while (in.peek() != 0 && in.position() < frames.position() && record.damage.size() < 4)
    read_sentence(in, record);
  in = frames;
  while (auto one = take_symbol_line(in)) records.add_frame(record, std::move(*one));
  // Its last rows may have been cut or mixed with other output, and only they are then left unread.
  if (in.sees("next:")) {
    record.is_whole = true;
    in.seek("hookcheck: the signal is passed on", 1200);
  }
  records.close(record);
  return true;
}

}  // namespace

reader hookcheck_reader() { return {&own_handler, {"hookcheck: crash["}, "", read}; }

}  // namespace triage
