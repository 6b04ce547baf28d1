// The judgement of a crash in a log, which has some causes more than one in a dying process.
#pragma once

#include <hookcheck/detail/incident/judge.hpp>

#include "causes/device_memory.hpp"
#include "causes/hook_failure.hpp"
#include "causes/hook_warning.hpp"
#include "causes/native_code.hpp"
#include "causes/static_tls.hpp"
#include "causes/unread_frames.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

// clang-format off
/// What a layer has printed decides, whatever the frames show.
inline constexpr cause message_causes[] = {
    {"static-tls", explain_static_tls},
    {"hook-warning", explain_hook_warning},
    {"hook-failure", explain_hook_failure},
};

/// These are tried once no hook and no allocator is to blame.
inline constexpr cause log_causes[] = {
    {"device-memory", explain_device_memory},
    {"native-code", explain_native_code},
    {"unread-frames", explain_unread_frames},
};
// clang-format on

inline constexpr range<cause> causes_of_logs[] = {message_causes, causes, log_causes, last_causes};

/// What the dying process would have known for certain.
inline void add_suspicions(const incident& crash, verdict& made, arena& memory) {
  if (crash.signal == SIGBUS) made.next.push(memory, look_for_room);
  for (const layer_extras& extras : known_extras) {
    if (extras.suspicion_in == nullptr) continue;
    const suspicion found = extras.suspicion_in(crash.frames, extras.kind == printing_layer(crash));
    if (!found.words.empty()) made.evidence.push(memory, found.words);
    if (!found.test.empty()) made.next.push(memory, command(found.test));
  }
}

inline verdict judge_log(const incident& crash, arena& memory) {
  verdict made = judge_crash(analyse(crash, memory), memory, causes_of_logs);
  if (made.is_programs) add_suspicions(crash, made, memory);
  return made;
}

HOOKCHECK_DETAIL_COLD_END
