// Any run of frames. It joins the record that a heading has opened, or stands by itself.
//
// #1  0x00007ffff7d9a41b in solve () from /usr/lib64/libhalo.so      gdb, gfortran, sanitizers, ...
//     @     0x558056dc417b solve                                     glog
//  1# solve in /usr/lib64/libhalo.so                                 Boost
// [3:1] libhalo.so 0x7ffff7d9a41b solve                              Charm++
// C  [libhalo.so+0x1147]  solve+0x9                                  the JVM
// solve at /usr/lib64/libhalo.so (unknown line)                      Julia
// ./app(solve+0x1a)[0x55d3a0c011b4]                                  glibc
#include "../group.hpp"
#include "../reader.hpp"

namespace triage {
namespace {

constexpr std::size_t few = 8;  // records to look through for what has no number
constexpr std::uint64_t deepest_sane_stack = 2000;  // gdb does not say that a stack has overflowed

/// The innermost frame is also printed by itself, where a program stops.
bool starts_over(const crash_record& record, const log_frame& one) {
  return record.frames.size() == 1 && identity_of(record.frames[0]) == identity_of(one) &&
         record.frames[0].instruction == one.instruction && !record.is_reversed;
}

void add(crash_record& record, frame_text&& one, std::uint64_t number, assembler& records) {
  if (number <= 1 && record.frames.empty()) record.next_number = number;
  if (number >= deepest_sane_stack && record.signal == SIGSEGV) record.is_stack_overflow = true;
  if (record.frames.empty() && record.by != &gdb) records.take_up_message(record);
  // A signal that is only mentioned is believed with a few frames.
  if (record.is_only_mentioned && record.frames.empty()) record.counts_as = record_kind::fragment;
  if (record.is_only_mentioned && is_fatal_signal(record.signal) && record.frames.size() == 2)
    record.counts_as = record_kind::crash;
  if (record.counts_as == record_kind::exit_notice && record.by != &gdb)
    record.counts_as = record_kind::crash;
  records.add_frame(record, std::move(one), number);
}

/// eu-stack has the object behind a dash.
void take_module(cursor& in, frame_text& one) {
  cursor ahead = in;
  if (!one.has_address || !one.object.empty() || !ahead.is_after_gap() || !ahead.take("-") ||
      !ahead.is_after_gap() || !(is_alphabetic(ahead.peek()) || ahead.peek() == '/'))
    return;
  const auto up_to_next = ahead.take_until("#", 1);
  one.object = tidy_path(up_to_next ? *up_to_next : ahead.take_word());
  one.has_place = true;
  in = ahead;
}

bool read_numbered(cursor& in, const origin& from, std::uint64_t number, assembler& records,
                   bool may_be_gdbs) {
  const bool is_reversed = in.sees("Object \"") || in.sees("Source \"");
  frame_text one = take_frame(in);
  take_module(in, one);
  one.is_gdbs = one.is_gdbs && may_be_gdbs;
  const bool is_sure = one.has_address ? one.has_name || one.has_place : one.has_place;
  if (!is_sure && !one.has_address && !one.has_parameters) return false;
  crash_record* last = number == 0 ? records.find(anyone, from) : nullptr;
  if (last != nullptr && (last->by->does(repeats_top_frame) || last->is_only_mentioned) &&
      starts_over(*last, one))
    return records.touch(*last), true;
  crash_record* record = is_reversed ? nullptr : records.find_for_frame(anyone, from, number);
  if (record == nullptr && (last = records.find(anyone, from)) != nullptr) {
    // `up` and `frame` repeat a frame, and `bt -9` leaves many out.
    if (last->by == &gdb && number != 0 && number < last->next_number) return true;
    if (is_reversed ? last->frames.empty() || (last->is_reversed && last->lacks_start)
                    : last->by == &gdb && number != 0)
      record = last;
    if (record == nullptr && number == 0 && last->by->does(sees_overflow)) last->is_whole = true;
  }
  if (record == nullptr) {
    const bool is_gdbs = one.is_gdbs;
    if (!is_sure || (number != 0 && !is_gdbs && !is_reversed && records.has_crash())) return false;
    // A sanitizer goes on with the stacks of the block, which are not those of the fault.
    const bool is_harmless =
        last != nullptr && ((last->counts_as == record_kind::harmless && !last->is_only_mentioned &&
                             (last->by == &gdb) == is_gdbs) ||
                            (last->by->does(sees_overflow) && !is_gdbs && records.is_near(*last)));
    record = &records.open(is_gdbs ? gdb : anyone, from,
                           is_harmless              ? record_kind::harmless
                           : is_gdbs && number == 0 ? record_kind::crash
                                                    : record_kind::fragment);
    record->lacks_start = number != 0;
    record->next_number = number;
  }
  if (record->is_only_mentioned && one.is_gdbs) record->by = &gdb;
  if (is_reversed) record->is_reversed = true, record->lacks_start = number != 0;
  record->is_numbered = true;
  add(*record, std::move(one), is_reversed ? record->next_number : number, records);
  return true;
}

/// Without a mark, a frame has an address and a name, or is "solve at solve.jl:12" behind a signal.
bool is_frame(const frame_text& one, char initial, const crash_record* record) {
  if (!one.has_name) return one.has_address && one.in_object != 0;
  if (!one.has_address)
    return one.has_at && one.has_place && record != nullptr && record->signal != 0;
  if (one.has_place) return !one.has_at || initial == '/';
  return record != nullptr &&
         (one.has_at || one.has_parameters || one.in_function + one.in_object != 0);
}

/// Whether the word is an address or a library, in a line that is no list of registers or values.
bool looks_like_frame(cursor in, const origin& from) {
  const string_view word = in.take_run([](char) { return false; });
  const std::size_t digits = std::min(word.find("0x"), word.size());
  if (word.size() - digits < 8 && !contains(word, ".so") &&
      !(word.size() == 16 && starts_with(word, "0000")))
    return false;
  const string_view before{from.line_start,
                           static_cast<std::size_t>(word.data() - from.line_start)};
  string_view rest = in.rest().substr(0, 200);
  rest = take_until(rest, "\n");
  const auto has_value = [](string_view part) {
    return contains(part, "=") || contains(part, " 0x") || contains(part, " 0000");
  };
  return !has_value(word) && !has_value(before) && !has_value(rest);
}

bool read_unnumbered(cursor& in, const origin& from, assembler& records) {
  crash_record* record = records.find(
      anyone, from,
      [&](const crash_record& each) { return !each.is_numbered && records.is_near(each); }, few);
  if ((record == nullptr && records.has_crash()) ||
      (from.pid != 0 && !from.has_prefix && in.peek() != '0'))
    return false;
  const char mark =
      in.sees("C [") || in.sees("V [") || in.sees("@ 0x") || in.sees("@ 0000") ? in.peek() : '\0';
  if (mark != 0) in.step();
  cursor ahead = in;
  const auto number = in.sees("0000") ? std::nullopt : ahead.take_number(10, true);
  if (number && ahead.is_after_gap()) in = ahead;
  if (ahead = in; ahead.take("0x") && ahead.take_hex(12) && !ahead.is_after_gap())
    return false;  // Valgrind's, or a register
  const char initial = in.peek();
  frame_text one = take_frame(in, mark != 0 || number || records.is_adjacent());
  // Abseil has the frame's size, or "(unknown)", before the name.
  const bool has_size =
      starts_with(in.rest(), "  ") || (record != nullptr && record->has_frame_sizes);
  if (mark == '@' &&
      (one.has_name ? has_size && !one.has_parameters && one.function.empty() && in.peek() != '@'
                    : in.take_number(10, true).has_value()))
    one.function = take_frame(in).function;
  const bool is_counted = record != nullptr && record->is_reversed && number == record->next_number;
  if (mark == 0 ? !is_frame(one, initial, record) && !(is_counted && one.has_parameters)
                : !one.has_address && !one.has_place)
    return false;
  // What addr2line says of a frame may follow it.
  if (ahead = in; one.function.empty() && one.has_place && is_alphabetic(ahead.peek())) {
    const frame_text named = take_frame(ahead);
    if (named.has_parameters && !named.has_address && !named.source.empty())
      one.function = named.function, one.source = named.source, in = ahead;
  }
  if (one.function.empty() && one.has_place && in.sees("_Z")) one.function = take_function_name(in);
  if (record != nullptr && starts_over(*record, one)) return records.touch(*record), true;
  // Where nothing has shown a short tag to be one, it may be the frame's number.
  if (record == nullptr)
    record = &records.open(anyone, from.has_long_tag ? from : origin{}, record_kind::fragment);
  add(*record, std::move(one), record->next_number, records);
  return true;
}

/// The line of "=" with which UCX and glibc end.
bool read_end(cursor& in, const producer& by, const origin& from, assembler& records) {
  in.take_run([](char letter) { return letter != '='; });
  crash_record* record = records.find(
      by, from,
      [](const crash_record& each) {
        return each.by->does(passes_signal_on) && !each.frames.empty();
      },
      few);
  if (record != nullptr) record->is_whole = true, records.close(*record);
  return record != nullptr;
}

/// UCX's frames have only a number before them, which may be broken in two.
bool read_row(cursor& in, const origin& from, assembler& records) {
  if (in.take("=======")) return read_end(in, ucx, from, records);
  for (const bool one_word : {true, false}) {
    cursor ahead = in;
    const auto number = ahead.take_number(10, one_word);
    crash_record* record =
        number && ahead.is_after_gap() ? records.find_for_frame(ucx, from, *number) : nullptr;
    // A program's name may start with a digit.
    if (record == nullptr ||
        (one_word && record->next_number != *number && is_digit(ahead.peek()) && !ahead.sees("0x")))
      continue;
    frame_text one = take_frame(ahead);
    if (one.has_address && one.has_name)
      return records.add_frame(*record, std::move(one), *number), in = ahead, true;
  }
  return false;
}

/// Other ranks' lines may have come between a frame and its place.
bool read_place(cursor& in, const origin& from, assembler& records) {
  cursor ahead = in;
  crash_record* record = from.rank >= 0 && ahead.take_any({"at", "from"}) && ahead.is_after_gap()
                             ? records.find(anyone, from)
                             : nullptr;
  const frame_text place =
      record != nullptr && !record->frames.empty() ? take_frame(ahead) : frame_text{};
  if (!place.has_place || place.has_name) return false;
  log_frame& last = record->frames.back();
  if (last.source.empty() && last.object.empty())
    last.source = place.source, last.object = place.object;
  return in = ahead, true;
}

/// The number in "2# free" or in "[3:2] libc.so.6 0x7f51b91ff700", where 3 is the processor.
std::optional<std::uint64_t> take_other_number(cursor& in) {
  cursor ahead = in.without_tag();
  const bool is_pair = ahead.take("[");
  if (is_pair && !(ahead.take_number() && ahead.take(":"))) return std::nullopt;
  const auto number = ahead.take_number(10, !is_pair);
  if (!number || *number > 999 || !ahead.take(is_pair ? "]" : "#")) return std::nullopt;
  cursor text = in;
  text.move_to(ahead);
  if (is_pair ? !take_frame(text).has_address
              : !text.is_after_gap() || (is_digit(text.peek()) && !text.sees("0x0")))
    return std::nullopt;
  return in.move_to(ahead), number;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (cursor ahead = in; const auto number = take_other_number(ahead)) {
    if (read_numbered(ahead, from, *number, records, false)) return in = ahead, true;
  }
  if (const char* mark = in.take_any({"#", "[print_backtrace]"})) {
    if (in.without_tag().sees("0x0")) return false;
    cursor ahead = in.without_tag();
    const auto number = ahead.take_number(10, mark[0] == '#' && !is_digit(in.peek()));
    if (!number || (!ahead.take(":") && mark[0] != '#')) return false;
    in.move_to(ahead);
    return read_numbered(in, from, *number, records, true);
  }
  if (in.take("=======")) return read_end(in, anyone, from, records);
  if (read_place(in, from, records)) return true;
  // An anchor is at a frame's end.
  if (in.sees("[0x") && !records.is_listening(anyone) && !records.has_crash()) {
    for (cursor word = in.from(from.line_start);
         word.peek() != 0 && word.position() < in.position();) {
      if (cursor ahead = word; read_unnumbered(ahead, from, records)) return in = ahead, true;
      word.take_run([](char) { return false; });
    }
  }
  const cursor start = in;
  if (read_unnumbered(in, from, records)) return true;
  crash_record* record = looks_like_frame(start, from) ? records.find(anyone, from) : nullptr;
  if (record != nullptr && !record->is_whole && records.is_near(*record)) ++record->stray_frames;
  return false;
}

}  // namespace

reader ucx_reader() { return {&ucx, {}, "0123456789=", read_row}; }

reader backtrace_reader() {
  return {&anyone,
          {"#", "[print_backtrace]", "[0x7", "[0x5", "[0x4", "[0x2", "[0x1", "[0xf", "[0xa",
           "@ 0x7", "@ 0000", "C [lib"},
          any_initial,
          read};
}

}  // namespace triage
