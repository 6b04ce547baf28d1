// What the heap of a dying process has to say: an allocator's last words, and the guard's blocks.
#pragma once

#include "../guard/quarantine/verify.hpp"
#include "../layers/known.hpp"
#include "../sys/shared_state.hpp"
#include "../verdict/evidence.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The allocator's objection that `message` holds, if any.
inline remark objection_in(text message) {
  for (const crash_signs* signs : known_signs) {
    for (text rest = signs->objections; !rest.empty();) {
      const text words = take_until(rest, "|");
      if (contains(message, words)) return {remark_kind::objection, signs, words};
    }
  }
  return {};
}

/// glibc keeps what it printed before `abort` for debuggers: from 2.15 on, behind a four-byte size.
inline remark glibcs_last_words() {
  address cell = 0;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    return (cell = find_address(image, "__abort_msg")) != 0;
  });
  const char* kept = cell == 0 ? nullptr : pointer_at<const char>(load_word(cell));
  return kept == nullptr ? remark{} : objection_in({kept, 4 + ::strnlen(kept + 4, 4000)});
}

inline guarded::process_state* find_guard() {
  auto* guard = static_cast<guarded::process_state*>(find_shared_state(note_type::guard));
  return guard == nullptr || guard->level == guarded::depth::off ? nullptr : guard;
}

inline remark guards_last_words(const guarded::process_state& guard) {
  if (!load(guard.has_aborted)) return {};
  text rest = guard_signs.objections;
  for (int kind = 0; kind < static_cast<int>(guard.aborted_for); ++kind) take_until(rest, "|");
  return {remark_kind::objection, &guard_signs, take_until(rest, "|")};
}

inline void describe_damage(arena& memory, const guarded::evidence& found, list<text>& lines) {
  guarded::message out;
  guarded::add_headline(out, found);
  guarded::add_block_history(out, found);
  for (text rest = after(out.c_str(), text{"hookcheck: "}.size()); !rest.empty();) {
    writer line{memory};
    for (text words = take_until(rest, "\n"); !words.empty();) {
      const text word = take_until(words, " ");
      if (!word.empty()) line.separate(" ");
      line.add(word);
    }
    lines.push(memory, line.result());
  }
}

/// Names the first damaged block: a long overrun runs upwards, through the blocks that follow it.
inline void sweep_guard(guarded::process_state& guard, arena& memory, list<text>& lines) {
  // If the fault came with one of the locks held, the sweep goes on without them.
  const guarded::standstill pause{guard, 1000};
  const guarded::private_access access;
  std::size_t damaged = 0;
  for (address user = 0; (user = guard.blocks.next_block(user + 32)) != 0;) {
    guarded::evidence found;
    if (guarded::examine(guard, user, found) && damaged++ == 0)
      describe_damage(memory, found, lines);
  }
  if (damaged > 1)
    lines.push(memory, format(memory, "also damaged: {} behind it",
                              {counted(memory, damaged - 1, "block")}));
}

HOOKCHECK_DETAIL_END
