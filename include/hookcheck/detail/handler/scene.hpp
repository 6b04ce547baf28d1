// What a dying process can still find out about itself.
#pragma once

#include "../observe/objects.hpp"
#include "../observe/routes.hpp"
#include "../rules/overview.hpp"
#include "../stack/unwind.hpp"
#include "fault_recovery.hpp"
#include "heap_state.hpp"

HOOKCHECK_DETAIL_BEGIN

/// What the handler knows beyond the evidence.
struct crash_scene {
  crash_evidence crash;
  host_facts host;
  text cause;  ///< "at address 0x8" or "sent by process 12"
  list<layer_record> live;
  bool knows_layers;
  bool is_swept;
};

/// The program and its arguments, if they are few enough to paste.
inline text own_command(arena& memory) {
  writer out{memory};
  text rest = read_file(memory, "/proc/self/cmdline");
  const char zero = 0;
  const bool is_short = rest.size() < 200;
  do {
    const text word = take_until(rest, {&zero, 1});
    out.separate(" ");
    out.add(word.empty() && !out.result().empty() ? "''" : shell_word(memory, word));
  } while (is_short && !rest.empty());
  return out.result();
}

/// `own_command` at start-up, in an object that has kept it from a program that sets its title.
inline const char* command_at_start = nullptr;

inline text describe_cause(arena& memory, const siginfo_t* info) {
  if (info == nullptr || info->si_code == SI_KERNEL) return "";
  if (!was_sent(info)) return format(memory, "at address {}", {hex{address_of(info->si_addr)}});
  return info->si_pid == process_id() ? "raised by the process itself"
                                      : format(memory, "sent by process {}", {info->si_pid});
}

/// The routes as they are now, read without a call to any of them.
inline void observe_layers(crash_scene& scene, arena& memory) {
  snapshot process{};

  observe_objects(process, memory, true);
  if (memory.exhausted() || process.libc == nullptr) return;
  hop_tracer tracer{process, memory};
  route_builder routes{process, memory, tracer};
  routes.trace();
  routes.finish();
  for (const layer_record& each : record_layers(process, memory)) {
    if (each.live) scene.live.push(memory, each);
  }
  for (const route& way : process.routes) {
    if (last_hop(way).state == reach::dangling &&
        last_hop(way).target == scene.crash.frames[0].instruction)
      scene.crash.said = {message_kind::dangling_hook, nullptr, label_of(way.entry)};
  }
  scene.knows_layers = true;
}

inline void examine_scene(crash_scene& scene, fault_recovery& safely, arena& memory) {
  crash_evidence& crash = scene.crash;
  if (!safely.attempt([&] { name_frames(memory, crash.frames); }))
    crash.missing.push(memory, "the names of frames, since the loader or a file did not answer");
  guarded::process_state* guard = nullptr;
  if (!safely.attempt([&] { guard = find_guard(); })) return;  // all else needs the loader too
  if (crash.signal == SIGABRT) {
    safely.attempt([&] {
      if (guard != nullptr) crash.said = guards_abort_message(*guard, memory);
      if (crash.said.kind == message_kind::none) crash.said = glibcs_abort_message();
    });
  }
  if (guard != nullptr && crash.said.speaker != &guard_layer) {
    scene.is_swept = safely.attempt([&] { sweep_guard(*guard, memory, crash); }, 6);
    if (!scene.is_swept)
      crash.missing.push(memory, "the sweep of the guarded blocks did not get to its end");
  }
  if (!under_memory_sanitizer && !crash.frames.empty())
    safely.attempt([&] { observe_layers(scene, memory); });
}

HOOKCHECK_DETAIL_END
