#include "reader.hpp"

#include <algorithm>
#include <cstring>
#include <hookcheck/detail/layers/known.hpp>
#include <hookcheck/detail/render/escape.hpp>
#include <hookcheck/detail/rules/static_tls.hpp>
#include <hookcheck/detail/stack/names.hpp>

namespace triage {

int take_signal_name(cursor& in) {
  if (in.take_any(
          {"SIGSEGV", "Segmentation fault", "segmentation violation", "segfault", "Segfault"}))
    return SIGSEGV;
  if (in.take_any({"SIGABRT", "Aborted"})) return SIGABRT;
  if (in.take_any({"SIGBUS", "Bus error", "bus error"})) return SIGBUS;
  if (in.take_any({"SIGILL", "Illegal instruction", "illegal instruction"})) return SIGILL;
  if (in.take_any({"SIGFPE", "Floating point exception", "Floating-point exception",
                   "floating point exception"}))
    return SIGFPE;
  return in.take("SIG") ? SIGTERM : 0;
}

int take_signal_number(cursor& in) {
  std::uint64_t number = in.take_number(10, true).value_or(0);
  if (number == 1 && in.take("1")) number = 11;  // broken in two
  return number < 65 ? static_cast<int>(number) : 0;
}

bool take_verdict_kind(cursor& in, verdict_kind& kind) {
  return std::any_of(std::begin(verdict_kinds), std::end(verdict_kinds),
                     [&](verdict_kind each) { return in.take(name_of(kind = each)); });
}

std::optional<std::uint64_t> take_address(cursor& in, string_view then) {
  cursor ahead = in;
  if (!ahead.take("0x")) return std::nullopt;
  const auto value = ahead.take_number(16);
  if (!value || (!then.empty() && !ahead.take(then))) return std::nullopt;
  in = ahead;
  return value;
}

std::string tidy_name(string_view raw) {
  if (std::all_of(raw.begin(), raw.end(), is_non_space)) return std::string{raw};
  std::string name;
  while (!raw.empty()) {
    const bool is_ascii = static_cast<unsigned char>(raw[0]) < 0x80;
    const character next =
        is_ascii ? character{static_cast<unsigned char>(raw[0]), 1} : first_character(raw);
    // Soft hyphens, spaces of no width and replacement marks come from archives and editors.
    const bool is_mark =
        next.code == 0xad || next.code == 0x200b || next.code == 0xfeff || next.code == 0xfffd;
    if (next.size != 0 && next.code != ' ' && !is_mark) name.append(raw.data(), next.size);
    raw.remove_prefix(std::max<std::size_t>(next.size, 1));
  }
  return name;
}

std::string tidy_path(std::string raw) {
  const std::size_t name = raw.rfind('/') + 1;
  const auto is_odd = [](char letter) { return !is_non_space(letter); };
  if (std::none_of(raw.begin() + static_cast<std::ptrdiff_t>(name), raw.end(), is_odd)) return raw;
  return raw.substr(0, name) + tidy_name(string_view{raw}.substr(name));
}

std::string tidy_symbol(string_view raw) {
  std::string name = tidy_name(raw);
  if (name.rfind("_Z", 0) == 0) {
    // An arena never gives memory back, and making one is a system call.
    static std::optional<arena> memory;
    static unsigned uses = 0;
    if (uses++ % 1024 == 0) memory.emplace();
    return std::string{readable_name(*memory, name)};
  }
  for (const string_view spaced : {"operator new", "operator delete", "(anonymous namespace)"}) {
    if (name.find(spaced[0] == '(' ? "(anon" : "operator") == std::string::npos) continue;
    const std::string joined = tidy_name(spaced);
    if (const std::size_t at = name.find(joined); at != std::string::npos)
      name.replace(at, joined.size(), spaced);
  }
  return name;
}

void take_cause(cursor& in, crash_record& record) {
  cursor ahead = in;
  for (int letters = 0; letters < 70 && std::strchr("#[/", ahead.peek()) == nullptr; ++letters) {
    if (ahead.take_any({"not mapped", "SEGV_MAPERR"})) {
      record.code = fault_code::unmapped;
    } else if (ahead.take_any({"nvalid permissions", "SEGV_ACCERR"})) {
      record.code = fault_code::denied;
    } else if (ahead.take_any({"physical address", "BUS_ADRERR"})) {
      record.code = fault_code::no_page;
    } else if (ahead.take_any({"kill(2)", "User function"})) {
      record.is_from_outside = true;
    } else if (ahead.take_any({"address 0x", "address: 0x", "addr 0x", "(@0x", "object [0x"}) ||
               (letters == 0 && ahead.take("at 0x"))) {
      record.fault_address = ahead.take_hex(12).value_or(0);
    } else {
      ahead.step();
      continue;
    }
    in = ahead;
  }
}

void set_message(crash_record& record, const abort_message& said) {
  record.message = said.kind;
  record.speaker = said.speaker;
  record.words = said.words;
}

using messages = std::vector<abort_message>;

messages with_layers(messages all, string_view crash_signs::*sort, message_kind kind) {
  for_each_message(sort, [&](const layer& speaker, string_view words) {
    all.push_back({kind, &speaker, words});
  });
  return all;
}

const messages& abort_messages() {
  static const messages all = [] {
    messages known = with_layers({}, &crash_signs::diagnostics, message_kind::diagnostic);
    known = with_layers(known, &crash_signs::failures, message_kind::hook_failure);
    for (const string_view words :
         {"*** stack smashing detected ***", "*** buffer overflow detected ***",
          "terminate called after throwing an instance"})
      known.push_back({message_kind::other, nullptr, words});
    known.push_back({message_kind::hook_warning, &glibc_layer, static_tls_message});
    return with_layers(known, &crash_signs::warnings, message_kind::hook_warning);
  }();
  return all;
}

const abort_message* take_message(cursor& in, const std::vector<abort_message>& known) {
  for (const abort_message& each : known) {
    if (in.take(each.words)) return &each;
  }
  return nullptr;
}

}  // namespace triage
