// What each preload keeps from start-up, since the program may change it.
#pragma once

#include <hookcheck/detail/incident/job.hpp>
#include <hookcheck/detail/sys/streams.hpp>
#include <new>

HOOKCHECK_DETAIL_COLD_BEGIN

inline void keep_environment() {
  std::size_t count = 0;
  std::size_t size = sizeof(char*);
  for (; environ != nullptr && environ[count] != nullptr; ++count)
    size += sizeof(char*) + std::strlen(environ[count]) + 1;
  auto* items = static_cast<char**>(map_pages(size));
  if (items == nullptr) return;
  auto* letters = reinterpret_cast<char*>(items + count + 1);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t length = std::strlen(environ[index]) + 1;
    items[index] = static_cast<char*>(std::memcpy(letters, environ[index], length));
    letters += length;
  }
  environment_at_start = items;
}

inline void keep_arguments() {
  const errno_keeper keeper;
  alignas(arena) static char never_freed[sizeof(arena)];
  arena& memory = *::new (never_freed) arena;
  arguments_at_start = read_arguments(memory);
  directory_at_start = working_directory(memory);
}

inline void keep_streams() {
  static kept_streams kept;
  note_streams(kept);
  streams_at_start = &kept;
}

HOOKCHECK_DETAIL_COLD_END
