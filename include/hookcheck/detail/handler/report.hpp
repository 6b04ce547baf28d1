// The report of a dying process.
#pragma once

#include "../render/text.hpp"
#include "../self_check/destination.hpp"
#include "../verdict/judge.hpp"
#include "../verdict/render.hpp"
#include "scene.hpp"

HOOKCHECK_DETAIL_BEGIN

inline text crash_report_text(arena& memory, const crash_scene& scene, const verdict& made,
                              bool colour) {
  page out{memory, colour};
  add_crash_headline(out, scene.crash, made);
  out.row(crash_indent, "where", describe_place(memory, scene.host));
  out.row(crash_indent, "signal", scene.cause.empty() ? "{}" : "{}, {}",
          {name_of_signal(scene.crash.signal), scene.cause});
  add_crash_rows(out, scene.crash, made);
  if (scene.is_swept && scene.crash.damage.empty())
    out.row(crash_indent, "guard", "no block is damaged");
  out.row(crash_indent, "stack", "{}; the limit is {}{}",
          {scene.crash.is_stack_overflow ? "overflowed"
           : scene.crash.knows_stack     ? "no overflow"
                                         : "unchecked",
           describe_size(memory, scene.host.stack_limit),
           is_main_thread() ? "" : ", but this thread may have been given another"});
  list<text> layers;
  for (const layer_record& each : scene.live) {
    layers.insert(memory, same(each.id, unknown_layer)
                              ? file_name(each.object)
                              : with_version(memory, each.id, each.version));
  }
  out.row(crash_indent, "live", scene.knows_layers ? enumerate(memory, layers) : "unchecked");
  for (const frame& one : scene.crash.frames)
    out.row(crash_indent, "frames", print_frame(memory, one), false);
  add_next_steps(out, made);
  out.line("the signal is passed on", {});
  return out.result();
}

inline text crash_report_json(arena& memory, const crash_scene& scene, const verdict& made) {
  json_writer json{memory};
  json.open_document();
  json.open("crashes", '[');
  json.open("", '{');
  add_crash_members(json, scene.crash, made);
  json.literal("stack_overflow", scene.crash.is_stack_overflow ? "true"
                                 : scene.crash.knows_stack     ? "false"
                                                               : "null");
  json.number_or_null("stack_limit", scene.host.stack_limit, scene.host.stack_limit != unlimited);
  json.string("host", scene.host.name);
  json.literal("pid", scene.host.pid);
  json.number_or_null("rank", static_cast<std::uint64_t>(scene.host.rank), scene.host.rank >= 0);
  scene.knows_layers ? add_json_layers(json, scene.live) : json.literal("layers", "null");
  add_backtrace(json, scene.crash);
  json.close('}');
  json.close(']');
  return json.close_document("crashes");
}

[[gnu::noinline]] inline void print_crash_report(crash_state& state, int number,
                                                 const siginfo_t* info, void* context) {
  fault_recovery safely{state, number};
  call_stack calls{};
  bool is_unwound = false;
  {
    const wild_call from_caller{info, context};
    is_unwound = safely.attempt([&] { unwind(calls); });
  }
  safely.on_report_stack([&] {
    if (state.reserve != nullptr) unmap_pages(state.reserve, crash_reserve_size);
    state.reserve = nullptr;
    arena memory;
    crash_scene scene{};
    scene.crash.signal = number;
    scene.crash.frames = bare_frames(
        memory, calls,
        context == nullptr ? calls.instructions[0] : interruption_of(context).instruction);
    // An earlier handler may have turned the overflow into an `abort`.
    const bool is_nested = calls.signals > 1;
    const address stack =
        is_nested || context == nullptr ? calls.first_stack : interruption_of(context).stack;
    scene.crash.knows_stack = stack != 0;
    scene.crash.is_stack_overflow =
        (is_nested || number == SIGSEGV) && has_overflowed(stack, is_nested ? nullptr : info);
    scene.crash.marks_handlers = true;
    scene.crash.is_from_outside =
        was_sent(info) && info != nullptr && info->si_pid != process_id() && !is_nested;
    const bool is_wild =
        number == SIGSEGV && !was_sent(info) && address_of(info->si_addr) >= page_size();
    if (!is_unwound)
      scene.crash.missing.push(memory, "the rest of the stack, which could not be unwound");
    scene.cause = describe_cause(memory, info);
    scene.host.name = copy(memory, system_names().nodename);
    scene.host.pid = process_id();
    scene.host.rank = -1;
    scene.host.stack_limit = soft_limit(RLIMIT_STACK);
    options asked;
    asked.output = state.output;
    bool colour = false;
    safely.attempt([&] {  // the environment may be what was overwritten
      scene.crash.command = command_at_start != nullptr ? command_at_start : own_command(memory);
      scene.host.rank = launcher_rank();
      colour = wants_colour(asked);
    });
    examine_scene(scene, safely, memory);
    scene.crash.may_be_heap_pointer = is_wild && !scene.is_swept;
    safely.attempt(
        [&] {
          const verdict made = judge_crash(scene.crash, memory);
          const text words = state.json ? crash_report_json(memory, scene, made)
                                        : crash_report_text(memory, scene, made, colour);
          if (!memory.exhausted()) return deliver(memory, asked, words);
          write_error("hookcheck: the process has crashed, and there is no memory to say more\n");
        },
        4);
  });
}

HOOKCHECK_DETAIL_END
