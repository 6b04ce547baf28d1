// static-tls: a library cannot be opened, since the static thread-local storage is used up.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// What the loader says behind the library's name.
inline constexpr text static_tls_message = "cannot allocate memory in static TLS block";

inline constexpr cure more_static_tls(text line) {
  return command(line, "each thread takes that many more bytes; it needs glibc 2.32");
}

inline text static_tls_setting(arena& memory, std::size_t bytes) {
  return format(memory,
                "export GLIBC_TUNABLES=${GLIBC_TUNABLES:+$GLIBC_TUNABLES:}"
                "glibc.rtld.optional_static_tls={}",
                {bytes});
}

inline void find_exhausted_static_tls(const snapshot& process, findings& out) {
  const failed_open& failure = process.failed_open;
  if (!failure.lacks_static_tls) return;
  draft full{out, severity::error};
  full.layer(process.libc);
  if (failure.tls_size != 0) full.proof("{} needs {} bytes", {failure.file, failure.tls_size});
  std::size_t wanted = failure.tls_size;
  for (const tls_user& each : failure.tls_users) {
    full.proof("{}, which was opened earlier, has taken {} bytes", {each.owner->path, each.size});
    wanted += each.size;
  }
  if (failure.tls_users.empty())
    full.proof("no library has taken any: the room is too small for this one alone");
  full.offer(preloading(process, "", {}, failure.file, out.memory));
  // The libraries that were to follow may need some too.
  constexpr std::size_t step = 8192;
  if (process.libc->version.newest >= release_number(2, 32))
    full.offer(more_static_tls(static_tls_setting(out.memory, (2 * wanted / step + 1) * step)));
  full.submit(
      "the program goes on without that library, or ends",
      "{} cannot be opened, since the room for thread-local variables (static TLS) is used up",
      {file_name(failure.file)});
}

HOOKCHECK_DETAIL_PLAIN_END
