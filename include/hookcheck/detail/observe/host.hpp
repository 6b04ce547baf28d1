// The facts about the host that a maintainer asks for.
#pragma once

#include <gnu/libc-version.h>

#include "../sys/signals.hpp"
#include "hops.hpp"
#include "name_filter.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void observe_signals(snapshot& process, arena& memory, hop_tracer& tracer) {
  process.host.sigsegv = process.host.sigbus = "default";
  for (int number = 1; number < _NSIG; ++number) {
    const address handler = signal_handler(number);
    if (handler == 0) continue;
    text owner = "ignored";
    if (handler != 1) {
      const hop target = tracer.locate(mechanism::symbol, handler);
      process.signals.push(memory, {number, target});
      owner = target.state == reach::dangling ? "dangling"
              : target.owner == nullptr       ? "code outside any library"
                                              : target.owner->path;
    }
    if (number == SIGSEGV) process.host.sigsegv = owner;
    if (number == SIGBUS) process.host.sigbus = owner;
  }
}

/// Where a core file would go, or why there will be none, by the rules in core(5).
inline text core_destination(snapshot& process, arena& memory) {
  if (!is_dumpable()) {
    return "none: the process is not dumpable";
  }
  text pattern = read_file(memory, "/proc/sys/kernel/core_pattern");
  if (starts_with(pattern, "|") || starts_with(pattern, "@")) {
    pattern = after(pattern, 1);
    return format(memory, "handed to {}", {take_until(pattern, " ")});
  }
  if (process.host.core_limit < page_size()) {
    return "none: the core size limit is too low (ulimit -c unlimited)";
  }
  if (pattern.empty()) {
    leave_unchecked(process, memory, "where a core file would go",
                    "/proc/sys/kernel/core_pattern is empty or cannot be read");
    return "unknown";
  }
  if (!starts_with(pattern, "/"))
    pattern = format(memory, "{}/{}", {working_directory(memory), pattern});
  const text directory = copy(memory, {pattern.data(), pattern.size() - file_name(pattern).size()});
  if (!contains(directory, "%") && !can_access(directory.data(), W_OK)) {
    return format(memory, "none: {} is not writable", {directory});
  }
  const bool adds_pid =
      !contains(pattern, "%p") && same(read_file(memory, "/proc/sys/kernel/core_uses_pid"), "1");
  return format(memory, "{}{}", {pattern, adds_pid ? ".%p" : ""});
}

/// Whether an item of `LD_PRELOAD` is `owner`. The loader finds a bare name on its search path, and
/// expands `$LIB` in a directory.
inline bool names_object(text preload, const object& owner) {
  return same(preload, owner.path) || ((!contains(preload, "/") || contains(preload, "$")) &&
                                       same(file_name(preload), owner.name));
}

inline void observe_preloads(snapshot& process, arena& memory) {
  for (text rest :
       {copy(memory, variable_at_start("LD_PRELOAD")), read_file(memory, "/etc/ld.so.preload")}) {
    while (!rest.empty()) {
      const text item = take_until(rest, ": \t\n");
      if (!item.empty()) process.host.preloads.push(memory, item);
    }
  }
  for (text rest = variable_at_start("LD_PRELOAD"); !rest.empty();) {
    const text item = take_until(rest, ": ");
    for (object& each : process.objects) {
      if (each.opened_with == nullptr && names_object(item, each))
        each.preloaded_as = copy(memory, item);
    }
  }
}

inline void observe_settings(host_facts& host, arena& memory) {
  for (char** item = environment(); item != nullptr && *item != nullptr; ++item) {
    if (!setting_hashes.admits_hash(hash_of_setting(*item))) continue;
    text value = *item;
    const text name = take_until(value, "=");

    for (const layer* kind : known_layers) {
      if (contains(kind->settings, name) && lists(kind->settings, name))
        host.settings.push(memory, {copy(memory, name), copy(memory, value)});
    }
  }
}

inline void observe_host(snapshot& process, arena& memory) {
  host_facts& host = process.host;
  const utsname names = system_names();
  host.name = copy(memory, names.nodename);
  host.kernel = copy(memory, names.release);
  host.cpu = copy(memory, names.machine);
  host.glibc = ::gnu_get_libc_version();
  host.program = process.objects.empty() ? "" : process.objects[0].path;
  host.pid = process_id();
  host.rank = launcher_rank();
  host.stack_limit = soft_limit(RLIMIT_STACK);
  host.core_limit = soft_limit(RLIMIT_CORE);
  host.locked_limit = soft_limit(RLIMIT_MEMLOCK);
  host.core_file = core_destination(process, memory);
  host.has_shared_memory = free_space("/dev/shm", host.shared_memory_free);
  observe_preloads(process, memory);
  observe_settings(host, memory);
}

HOOKCHECK_DETAIL_PLAIN_END
