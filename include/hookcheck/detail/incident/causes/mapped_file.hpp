// mapped-file: the file behind a mapping had no page to give.
#pragma once

#include "../../render/text.hpp"
#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr cure look_for_room =
    command("df -h /dev/shm /tmp", "on the job's nodes; a container needs a larger --shm-size");

inline void prove_room(verdict_draft& out, text folder, std::uint64_t bytes) {
  if (bytes == unlimited) return;
  out.prove(bytes == 0 ? "{} has no room left" : "{} has {} free",
            {folder, describe_size(out.memory(), bytes)});
}

inline void blame_file(const faulting_file& it, verdict_draft& out) {
  const bool is_short = it.offset >= it.size;
  const bool is_shared_memory = same(it.folder, "/dev/shm");
  out.say(verdict_kind::unrelated,
          is_short          ? "the mapped file {} is shorter than its mapping"
          : it.is_disk_full ? "there is no room left for the mapped file {}"
                            : "the kernel could not give a page of the mapped file {}",
          {it.path});
  out.prove(it.size == unlimited ? "the access was at byte {} of the file"
                                 : "the access was at byte {} of a file of {}",
            {it.offset, it.size});
  if (!is_shared_memory && !is_short) prove_room(out, it.folder, it.room);
  prove_room(out, "/dev/shm", it.shared_memory_room);
  if (is_short) {
    return out.advise(
        advice("give the file its size with ftruncate before it is used, and let nobody cut it"));
  }
  const text folder = shell_word(out.memory(), it.folder.empty() ? "/dev/shm" : it.folder);
  out.advise(command(
      format(out.memory(), "df -h {}", {folder}),
      is_shared_memory ? "make room there; in a container, raise --shm-size" : "make room there"));
}

inline bool explain_mapped_file(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  if (!crash.live.file.path.empty() && !crash.is_from_outside && crash.violated == nullptr) {
    blame_file(crash.live.file, out);
    return true;
  }
  if (crash.signal != SIGBUS || crash.code != fault_code::no_page || seen.has_suspect())
    return false;
  out.say(verdict_kind::unrelated,
          "a mapped file had no page to give: /dev/shm or a disk is full, or the file was cut "
          "short or replaced");
  out.advise(look_for_room);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
