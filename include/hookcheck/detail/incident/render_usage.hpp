// Who holds live blocks, as text: for `--usage`, after an allocation that has failed, and for
// leaks.
#pragma once

#include <utility>

#include "render_violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct memory_place {
  std::size_t blocks;
  std::size_t bytes;
  block_stack allocated;
};

struct memory_list {
  std::size_t blocks;
  std::size_t bytes;
  list<memory_place> places;  ///< the largest first
  std::size_t refused_size;
  block_stack refused;  ///< the request that has failed, if any
};

/// "800 bytes", or "763.0 MiB".
inline text describe_bytes(arena& memory, std::size_t bytes) {
  if (bytes >> 47 != 0)
    return "more than any machine has, as when a size is negative or has overflowed";
  if (bytes < std::size_t{1} << 20) return counted(memory, bytes, "byte");
  const bool is_large = bytes >= std::size_t{10} << 30;
  const std::size_t tenths = ((bytes >> (is_large ? 20 : 10)) * 10 + 512) >> 10;
  return format(memory, "{}.{} {}", {tenths / 10, tenths % 10, is_large ? "GiB" : "MiB"});
}

inline text describe_amount(arena& memory, std::size_t bytes, std::size_t blocks) {
  return format(memory, "{} in {}",
                {describe_bytes(memory, bytes), counted(memory, blocks, "block")});
}

/// The frames of a test's own, without those of the framework that has called it.
inline range<frame> frames_of_test(range<frame> frames) {
  std::size_t count = 1;
  while (count < frames.size() &&
         !matches("Catch::* testing::* doctest::*", qualified_name(frames[count].function)))
    ++count;
  return {frames.begin(), frames.empty() ? 0 : count};
}

/// Stacks that differ only in what is not shown, as in an unrolled loop, become one place.
inline list<memory_place> places_as_shown(arena& memory, range<memory_place> places,
                                          std::size_t most_frames) {
  list<memory_place> shown;
  list<text> words;
  for (const memory_place& each : places) {
    memory_place one{each.blocks, each.bytes, {}};
    for (const frame& call : leading_frames(frames_of_test(each.allocated.frames), most_frames))
      one.allocated.frames.push(memory, call);
    const text lines = enumerate(memory, frame_lines(memory, one.allocated.frames), most_frames);
    std::size_t at = 0;
    while (at < words.size() && !same(words[at], lines)) ++at;
    if (at == words.size()) {
      shown.push(memory, one);
      words.push(memory, lines);
      continue;
    }
    shown[at].blocks += one.blocks;
    shown[at].bytes += one.bytes;
    for (; at != 0 && shown[at].bytes > shown[at - 1].bytes; --at) {
      std::swap(shown[at], shown[at - 1]);
      std::swap(words[at], words[at - 1]);
    }
  }
  return shown;
}

inline void add_place_rows(arena& memory, list<labelled_row>& rows, const memory_list& all,
                           text label, std::size_t most_frames) {
  std::size_t blocks = all.blocks;
  std::size_t bytes = all.bytes;
  for (const memory_place& each : places_as_shown(memory, all.places, most_frames)) {
    rows.push(memory, {label, describe_amount(memory, each.bytes, each.blocks)});
    add_stack_rows(memory, rows, "allocated", each.allocated.frames);
    blocks -= each.blocks;
    bytes -= each.bytes;
  }
  if (blocks != 0 && !all.places.empty())
    rows.push(memory, {"elsewhere", describe_amount(memory, bytes, blocks)});
}

/// The line asks only for the innermost frame of each place.
inline void add_resolve_row(arena& memory, list<labelled_row>& rows, const memory_list& all) {
  list<frame> shown;
  list<frame> first;
  for (const memory_place& each : all.places) {
    for (const frame& one : each.allocated.frames) shown.push(memory, one);
    if (!each.allocated.frames.empty()) first.push(memory, each.allocated.frames[0]);
  }
  add_resolve_row(memory, rows, shown, first);
}

/// `moment` is such as "at exit".
[[gnu::noinline]] inline text usage_text(arena& memory, const memory_list& all, text moment,
                                         const host_facts& host) {
  constexpr std::size_t most_frames = 4;
  list<labelled_row> rows;
  rows.push(memory, {"where", describe_place(memory, host)});
  if (all.refused_size != 0)
    rows.push(memory, {"refused", format(memory, "a request for {}",
                                         {describe_bytes(memory, all.refused_size)})});
  add_stack_rows(memory, rows, "asked by", leading_frames(all.refused.frames, most_frames));
  add_place_rows(memory, rows, all, "held", most_frames);
  add_resolve_row(memory, rows, all);
  page out{memory, false};
  out.unbroken_headline(format(memory, "note[usage]: the program held {} {}",
                               {describe_amount(memory, all.bytes, all.blocks), moment}));
  add_violation_page(out, rows);
  return out.result();
}

[[gnu::noinline]] inline text leak_text(arena& memory, const memory_list& all) {
  list<labelled_row> rows;
  add_place_rows(memory, rows, all, "leaked", most_frames_shown);
  add_resolve_row(memory, rows, all);
  page out{memory, false};
  out.unbroken_headline(
      format(memory, "leaked {} in {}",
             {counted(memory, all.bytes, "byte"), counted(memory, all.blocks, "guarded block")}));
  add_violation_page(out, rows);
  return out.result();
}

HOOKCHECK_DETAIL_COLD_END
