// What the heap of a dying process has to say: an allocator's abort message, and the guard's
// blocks.
#pragma once

#include "../guard/report/for_handler.hpp"
#include "../layers/known.hpp"
#include "../verdict/evidence.hpp"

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

inline void describe_damage(arena& memory, const guarded::process_state& guard,
                            guarded::evidence found, crash_evidence& crash) {
  found.when = guarded::checkpoint::signal;
  guarded::frame_names names;
  const guarded::violation_account account = guarded::account_of(memory, guard, found, {}, names);
  guarded::violation_rows rows{memory};
  guarded::add_rows(memory, rows, account);
  crash.damage_kind = found.kind;
  crash.damage.push(memory, guarded::headline_of(memory, account));
  for (const guarded::violation_row& each : rows.all()) {
    if (same(each.label, "next")) crash.damage_step = each.value;
    if (same(each.label, "found") || same(each.label, "next")) continue;
    crash.damage.push(
        memory, format(memory, each.label.empty() ? "{}  {}" : "{}: {}", {each.label, each.value}));
  }
}

/// Names the first damaged block: a long overrun runs upwards, through the blocks that follow it.
inline void sweep_guard(guarded::process_state& guard, arena& memory, crash_evidence& crash) {
  guarded::evidence first;
  std::size_t damaged = 0;
  {
    // If the fault came with one of the locks held, the sweep goes on without them.
    const guarded::stop_the_world pause{guard, 1000};
    const guarded::private_access access;
    for (address user = 0; (user = guard.shadow.next_block(user + 32)) != 0;) {
      guarded::evidence found;
      if (guarded::examine(guard, user, found) && damaged++ == 0) first = found;
    }
  }
  if (damaged != 0) describe_damage(memory, guard, first, crash);
  if (damaged > 1)
    crash.damage.push(memory, format(memory, "also damaged: {} behind it",
                                     {counted(memory, damaged - 1, "block")}));
}

HOOKCHECK_DETAIL_END
