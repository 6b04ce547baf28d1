#include "violations.hpp"

#include <algorithm>
#include <hookcheck/detail/incident/render_violation.hpp>

namespace triage {
namespace {

text trimmed(text words) {
  while (starts_with(words, " ")) words.remove_prefix(1);
  while (!words.empty() && words.back() == ' ') words.remove_suffix(1);
  return words;
}

std::uint64_t number_after(text words, text mark, unsigned base = 10) {
  text rest = after(words, std::min(words.find(mark), words.size()) + mark.size());
  return take_number(rest, base);
}

/// "solve  solve.f90:12" or "?  libsolver.so+0x1a2b".
frame frame_in_row(text line) {
  frame one{};
  // Release 0.1 has "/opt/libsolver.so+0x1a2b (solve+0xd)".
  if (const std::size_t name = line.find(" ("); name != text::npos && line.find("+0x") < name) {
    text rest = after(line, name + 2);
    one.function = take_until(rest, "+)");
    line = line.substr(0, name);
  }
  const std::size_t gap = line.rfind(' ');
  const text place = after(line, gap + 1);
  if (contains(place, "+0x")) {
    one.object = place.substr(0, place.rfind("+0x"));
    one.in_object = number_after(after(place, one.object.size()), "+0x", 16);
  } else if (contains(place, ":")) {
    one.source = place;
  } else {
    return one;
  }
  if (gap != text::npos) one.function = trimmed(line.substr(0, gap));
  if (one.function == "?") one.function = {};
  return one;
}

void read_row(saved_violation& saved, text label, text value, bool is_first) {
  violation& it = saved.it;
  if (lists("block pointer", label) && starts_with(value, "0x")) {
    it.block = number_after(value, "0x", 16);
    it.size = number_after(value, ", ");
    it.alignment = number_after(value, "aligned to ");
  } else if (label == "damage" && !is_first) {
    it.damage_words = format(saved.memory, "{} {}", {it.damage_words, value});
  } else if (lists("damage access pointer", label)) {
    const auto behind = static_cast<std::ptrdiff_t>(number_after(value, "offset "));
    it.offset = behind - static_cast<std::ptrdiff_t>(number_after(value, "offset -"));
    if (label == "damage") it.damage_words = value;
  } else if (label == "call") {
    it.call_words = is_first ? value : format(saved.memory, "{} {}", {it.call_words, value});
  } else if (label == "called" || label == "in flight") {
    if (it.called.frames.size() < most_frames)
      it.called.frames.push(saved.memory, frame_in_row(value));
  } else if (label == "found" && is_first) {
    it.circumstance = value.substr(0, value.find(", in "));
    if (it.circumstance != value)
      it.found.frames.push(saved.memory, frame_in_row(after(value, it.circumstance.size() + 5)));
  } else if (lists("written read accessed allocated freed found", label)) {
    block_stack& stack = label == "allocated" ? it.allocated
                         : label == "freed"   ? it.freed
                         : label == "found"   ? it.found
                                              : it.accessed;
    if (stack.frames.size() < most_frames) stack.frames.push(saved.memory, frame_in_row(value));
  }
}

std::uint64_t digest_of(const frame& one) {
  return one.source.empty() ? digest(library_of(one), offset_to_look_up(one))
                            : digest(file_name(one.source));
}

/// By the places of the frames that a text shows too. 0 if there are none.
std::uint64_t digest_of(const block_stack& stack, std::size_t most) {
  std::uint64_t hash = 0;
  for (const frame& one : leading_frames(stack.frames, most))
    hash = hash * 1000003 + digest_of(one);
  return hash;
}

std::uint64_t digest_of_block(const violation& it) {
  auto hash = static_cast<std::uint64_t>(it.kind);
  for (const block_stack* stack : {&it.accessed, &it.allocated, &it.freed})
    hash = hash * 1000003 + digest_of(*stack, most_frames_shown);
  return hash + digest_of(it.called, most_frames_shown);
}

/// Whether the call in which it was noticed is about this block.
bool is_found_at_own_call(const violation& it) {
  return starts_with(it.circumstance, "at the ") || !type_of(it.kind).is_damage;
}

/// Where damage is noticed differs from rank to rank. The `free` of a block tells two bugs apart
/// only if that has no stack, as behind a wrapper such as `xmalloc`.
std::uint64_t digest_of_call(const violation& it) {
  const bool is_telling = it.allocated.frames.size() <= 1 || !type_of(it.kind).is_damage;
  return is_telling && is_found_at_own_call(it) ? digest_of(it.found, 3) : 0;
}

/// A block with nothing but its site may be from a wrapper, and then only its size tells two bugs
/// apart. Ranks often have one array in several sizes, so for them the name must suggest a wrapper.
bool is_known_by_size(const saved_violation& saved) {
  const violation& it = saved.it;
  if (it.allocated.frames.size() != 1 || !it.accessed.frames.empty() || digest_of_call(it) != 0)
    return false;
  return saved.host.rank < 0 ||
         has_part("malloc calloc realloc _alloc _new Alloc", it.allocated.frames[0].function);
}

bool has_function(const block_stack& stack, text function) {
  return any_frame(stack.frames, [&](const frame& one) { return one.function == function; });
}

/// The innermost function within which the block was both allocated and misused or freed, or none.
/// Who has called that makes no other bug.
text owner_of(const violation& it) {
  const block_stack& use = !it.called.frames.empty()                                  ? it.called
                           : !it.accessed.frames.empty() || !is_found_at_own_call(it) ? it.accessed
                                                                                      : it.found;
  for (const frame& one : it.allocated.frames) {
    if (!one.function.empty() && has_function(use, one.function) &&
        (it.freed.frames.empty() || has_function(it.freed, one.function)))
      return one.function;
  }
  return {};
}

/// The places of a stack up to `owner`, with each function once.
struct call_path {
  call_path(const block_stack& stack, text owner) {
    std::vector<text> functions;
    for (const frame& one : leading_frames(stack.frames, most_frames_shown)) {
      ends_in_recursion = !one.function.empty() &&
                          std::count(functions.begin(), functions.end(), one.function) != 0;
      if (ends_in_recursion) continue;
      functions.push_back(one.function);
      places.push_back(digest_of(one));
      if (!owner.empty() && one.function == owner) break;
    }
  }

  std::vector<std::uint64_t> places;
  bool ends_in_recursion = false;  ///< so that its outer frames are not known
};

bool is_same_path(const block_stack& one, const block_stack& other, text owner) {
  const call_path first{one, owner};
  const call_path second{other, owner};
  const auto [rest, other_rest] = std::mismatch(first.places.begin(), first.places.end(),
                                                second.places.begin(), second.places.end());
  if (rest == first.places.end())
    return other_rest == second.places.end() || first.ends_in_recursion;
  return other_rest == second.places.end() && second.ends_in_recursion;
}

/// The function that has made the access, or has had the runtime make it.
text writer_of(const violation& it) {
  for (const frame& one : it.accessed.frames) {
    if (!is_runtime(one)) return one.function;
  }
  return {};
}

bool differs_only_in_callers(const violation& whole, const violation& part) {
  const text owner = owner_of(whole);
  const bool is_block_known = !owner.empty() || whole.allocated.frames.size() > 1;
  const bool is_same_call =
      !is_found_at_own_call(part) || (owner.empty() && digest_of_call(part) == 0) ||
      (is_found_at_own_call(whole) && is_same_path(whole.found, part.found, owner));
  return is_same_call && is_same_path(whole.allocated, part.allocated, owner) &&
         is_same_path(whole.freed, part.freed, owner) &&
         is_same_path(whole.called, part.called, owner) &&
         is_same_path(whole.accessed, part.accessed, is_block_known ? writer_of(whole) : owner);
}

bool has_lines(const violation& it) {
  return any_frame(it.allocated.frames, [](const frame& one) { return !one.source.empty(); });
}

}  // namespace

std::shared_ptr<saved_violation> violation_named(string_view id) {
  for (const violation_type& each : violation_types) {
    if (id != id_of(each.kind)) continue;
    auto saved = std::make_shared<saved_violation>();
    saved->it.kind = each.kind;
    saved->host.rank = -1;
    return saved;
  }
  return nullptr;
}

void set_next_step(saved_violation& saved, string_view line) {
  line = copy(saved.memory, line);
  const std::size_t comment = std::min(line.rfind("  # "), line.size());
  saved.it.next = command(line.substr(0, comment), after(line, comment + 4));
  for (const text mark : {"--watch=", "HOOKCHECK_WATCH="}) {
    text rest = after(line, std::min(line.find(mark), line.size()) + mark.size());
    if (saved.it.watch.empty()) saved.it.watch = take_until(rest, " ");
  }
}

std::shared_ptr<saved_violation> violation_in_rows(const std::vector<std::string>& rows, long rank,
                                                   long pid) {
  if (rows.empty() || !starts_with(rows[0], "error[")) return nullptr;
  text headline = after(rows[0], 6);
  auto saved = violation_named(take_until(headline, "]"));
  if (saved == nullptr) return nullptr;
  saved->it.summary = copy(saved->memory, trimmed(after(headline, 1)));
  saved->host.rank = rank;
  saved->host.pid = pid;
  text label;
  for (std::size_t index = 1; index < rows.size(); ++index) {
    const text line = trimmed(copy(saved->memory, rows[index]));
    // A function's name has no space behind a colon.
    const text first = line.substr(0, line.find(": "));
    const bool has_label = first != line && first.size() <= 12;
    if (has_label) label = first;
    read_row(*saved, label, has_label ? trimmed(after(line, first.size() + 1)) : line, has_label);
  }
  return saved;
}

std::uint64_t identity_of(const saved_violation& saved) {
  return (digest_of_block(saved.it) ^ digest_of_call(saved.it)) +
         (is_known_by_size(saved) ? saved.it.size : 0);
}

bool is_same_bug(const saved_violation& saved_whole, const saved_violation& saved_part) {
  const violation& whole = saved_whole.it;
  const violation& part = saved_part.it;
  if (whole.kind != part.kind) return false;
  if (whole.size != part.size && (is_known_by_size(saved_whole) || is_known_by_size(saved_part)))
    return false;
  if (differs_only_in_callers(whole, part)) return true;
  if (digest_of_block(whole) == digest_of_block(part))
    return digest_of_call(part) == 0 || digest_of_call(part) == digest_of_call(whole);
  // A rank that the launcher is ending has little time for a symboliser.
  watch_id one{};
  watch_id other{};
  return has_lines(whole) && !has_lines(part) && read_watch_id(whole.watch, one) &&
         read_watch_id(part.watch, other) && one.site == other.site;
}

}  // namespace triage
