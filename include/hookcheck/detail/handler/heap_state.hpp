// What the heap of a dying process has to say: an allocator's abort message, and the guard's
// blocks.
#pragma once

#include "../guard/report/for_handler.hpp"
#include "../layers/known.hpp"
#include "../model/incident.hpp"
#include "../sys/mappings.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The allocator's diagnostic that `message` holds, if any.
inline abort_message diagnostic_in(text message) {
  abort_message found{};
  for_each_message(&crash_signs::diagnostics, [&](const layer& kind, text words) {
    if (found.speaker == nullptr && contains(message, words))
      found = {message_kind::diagnostic, &kind, words};
  });
  return found;
}

/// glibc keeps what it printed before `abort` for debuggers: from 2.15 on, behind a four-byte size.
inline abort_message glibcs_abort_message() {
  const address cell = find_address(libc_image(), "__abort_msg");
  const char* kept = cell == 0 ? nullptr : pointer_at<const char>(load_word(cell));
  return kept == nullptr ? abort_message{} : diagnostic_in({kept, 4 + ::strnlen(kept + 4, 4000)});
}

inline guarded::process_state* find_guard() {
  auto* guard = find_shared_state<guarded::process_state>();
  return guard == nullptr || guard->level == depth::off ? nullptr : guard;
}

/// Whether glibc's heap has a block in use at `pointer`: by its size, and the mark in the next.
inline bool is_glibc_block(const safe_reader& reader, address pointer) {
  constexpr address word = sizeof(address);
  const address size = pointer % (2 * word) != 0 ? 0 : reader.word_at(pointer - word) & ~address{7};
  if (size < 4 * word || size % (2 * word) != 0 || size > address{1} << 26) return false;
  const address next = reader.word_at(pointer - word + size);
  return (next & 9) == 1 && next > 4 * word && next < address{1} << 32;
}

inline bool holds_glibc_block(range<address> registers) {
  const safe_reader reader;
  for (const address value : registers) {
    if (is_glibc_block(reader, value)) return true;
  }
  return false;
}

HOOKCHECK_DETAIL_END
