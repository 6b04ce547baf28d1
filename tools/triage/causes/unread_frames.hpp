// unread-frames: frames are lacking or were not read, so those that are there clear nobody.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

/// Whether a name is plainly no function's or file's, but has a piece of an address or of a library
/// in it.
inline bool is_misread(const frame& one) {
  const text folder{one.object.data(), one.object.size() - file_name(one.object).size()};
  return has_part("` .so. x0000", one.function) || contains(one.object, "`") ||
         has_part("0x .so.", folder);
}

/// Why frames in which no suspect was found still clear nobody; or empty.
inline text doubt_about(const incident& crash, const frame& fault, arena& memory) {
  std::uint64_t unread = crash.log.unread_frames;
  for (const frame& one : crash.frames) unread += is_misread(one) ? 1U : 0U;
  if (unread != 0)
    return format(memory, "{} could not be read", {counted(memory, unread, "frame")});
  if (crash.log.lacks_callers) return "the log names a file, but no function and no caller";
  if (crash.starts_in_handler && &fault == crash.frames.begin() && is_named_as_handler(fault))
    return "no frame shows where the signal handler ends";
  return has_part("._Cfunc_ runtime.cgocall", fault.function) ? "Go prints no frames of C code"
                                                              : "";
}

inline bool explain_unread_frames(const analysis& seen, verdict_draft& out) {
  const text doubt = seen.has_place() ? doubt_about(seen.crash, *seen.fault, out.memory()) : "";
  if (doubt.empty()) return false;
  out.say(verdict_kind::unrelated, "there is too little to tell: {}", {doubt});
  advise_on_program(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
