// Frames as words, as rows and as JSON.
#pragma once

#include "../stack/symbolise.hpp"
#include "json_writer.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// "free in libc.so.6", "libc.so.6+0x8a3c" or "solve at solve.f90:12".
inline text describe_frame(arena& memory, const frame& one) {
  if (is_anonymous(one))
    return one.instruction == 0
               ? "code without a name"
               : format(memory, "code without a name at {}", {hex{one.instruction}});
  if (one.function.empty())
    return format(memory, one.in_object == 0 ? "{}" : "{}+{}",
                  {library_of(one), hex{one.in_object}});
  if (!one.source.empty()) return format(memory, "{} at {}", {one.function, file_name(one.source)});
  return one.object.empty() ? one.function
                            : format(memory, "{} in {}", {one.function, library_of(one)});
}

/// As glibc's `backtrace_symbols` has it: "./app(solve+0x1a)[0x55d3a0c011b4]".
inline text print_frame(arena& memory, const frame& one) {
  writer out{memory};
  out.add(one.object);
  if (!one.function.empty() || one.in_object != 0) {
    const address offset = one.function.empty() ? one.in_object : one.in_function;
    out.add(offset == 0 ? "({})" : "({}+{})", {one.function, hex{offset}});
  }
  if (one.instruction != 0 || is_anonymous(one)) out.add("[{}]", {hex{one.instruction}});
  if (!one.source.empty()) out.add(" at {}", {one.source});
  return out.result();
}

/// "solver.cpp:19", or else "libsolver.so+0x1a2b" with an address within the call.
inline text place_of(arena& memory, const frame& one) {
  if (!one.source.empty()) return file_name(one.source);
  if (one.object.empty())
    return format(memory, "{}, in no object that is still loaded", {hex{one.instruction}});
  return format(memory, "{}+{}", {library_of(one), hex{offset_to_look_up(one)}});
}

/// Without anonymous namespaces, and without its parameters if they make it longer than `room`.
inline text short_name(arena& memory, text function, std::size_t room) {
  constexpr text anonymous = "(anonymous namespace)::";
  writer out{memory};
  for (std::size_t at = 0; (at = function.find(anonymous)) != text::npos;) {
    out.add(text{function.data(), at});
    function = after(function, at + anonymous.size());
  }
  out.add(function);
  const text whole = out.result();
  return whole.size() <= room || !contains(whole, "(")
             ? whole
             : format(memory, "{}(...)", {qualified_name(whole)});
}

/// Of an interpreter or a runtime that lies beneath the last frame with a line, one frame is
/// enough.
inline range<frame> leading_frames(range<frame> frames, std::size_t most) {
  std::size_t end = frames.size();
  while (end != 0 && (frames[end - 1].source.empty() || is_start_up(frames[end - 1]))) --end;
  if (end != 0 && end < most) most = end + 1;
  return {frames.begin(), most < frames.size() ? most : frames.size()};
}

/// One line for each frame, with the places in a column.
[[gnu::noinline]] inline list<text> frame_lines(arena& memory, range<frame> frames) {
  constexpr text spaces = "                                                ";
  list<text> names;
  std::size_t width = 0;
  for (const frame& one : frames) {
    const text name = short_name(memory, one.function, spaces.size());
    names.push(memory, name);
    if (name.size() <= spaces.size() && name.size() > width) width = name.size();
  }
  list<text> lines;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const text name = names[index].empty() && width != 0 ? "?" : names[index];
    const text gap{spaces.data(), width > name.size() ? width - name.size() : 0};
    lines.push(memory, format(memory, name.empty() ? "{}{}{}" : "{}{}  {}",
                              {name, gap, place_of(memory, frames[index])}));
  }
  return lines;
}

inline void add_frames(json_writer& json, const char* key, range<frame> frames) {
  json.objects(key, frames, [&](const frame& one) {
    json.string_or_null("object", one.object);
    json.string_or_null("function", one.function);
    json.string_or_null("source", one.source);
    json.string_or_null(
        "address", one.instruction == 0 ? "" : format(json.memory(), "{}", {hex{one.instruction}}));
    json.number_or_null("object_offset", one.in_object, one.in_object != 0);
    json.number_or_null("function_offset", one.in_function, one.in_function != 0);
    if (!one.build_id.empty()) json.string("build_id", one.build_id);
    if (one.is_return_address) json.literal("return_address", "true");
    if (one.is_inlined) json.literal("inlined", "true");
  });
}

HOOKCHECK_DETAIL_PLAIN_END
