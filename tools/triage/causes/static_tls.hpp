// static-tls: the loader has refused a library for want of static thread-local storage.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>
#include <hookcheck/detail/rules/static_tls.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_static_tls(const analysis& seen, verdict_draft& out) {
  if (!same(seen.crash.said.words, static_tls_message)) return false;
  const text library = seen.crash.log.refused_library;
  out.say(
      verdict_kind::unrelated,
      "{} could not be opened, since the room for thread-local variables (static TLS) was used up",
      {library.empty() ? "a library" : file_name(library)});
  if (!library.empty()) {
    out.advise(command(format(out.memory(), "export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}{}",
                              {shell_word(out.memory(), library)})));
  }
  out.advise(more_static_tls(static_tls_setting(out.memory(), 16384)));
  advise_inspection(seen, out, "names the libraries that have used it up");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
