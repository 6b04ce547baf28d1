// What is behind a message of `dlerror`, for the failures that the set-up can cause.
#pragma once

#include <hookcheck/detail/rules/lost_runpath.hpp>
#include <hookcheck/detail/rules/static_tls.hpp>
#include <hookcheck/detail/self_check/inspection.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr text not_found_message = ": cannot open shared object file: No such file";

/// Whether `image` comes between its callers and libc's `dlopen`. Ours keeps the caller.
inline bool wraps_dlopen(const elf_image& image) {
  static const char own_object = 0;
  return defines(image, "dlopen") && !is_libc(image) && !starts_with(soname(image), "libdl.") &&
         segment_at(image, address_of(&own_object)) == nullptr;
}

/// The object other than libc that gets the calls of `dlopen` from `opener`, or null. A tracer
/// defines that name, or rewrites the slot.
inline const object* dlopen_wrapper_of(const snapshot& process, const object& opener) {
  const object* wrapper = nullptr;
  any_slot(opener.image, [&](const char* name, address cell) {
    if (!same(name, "dlopen")) return false;
    wrapper = object_at(process, load_word(cell));
    if (wrapper == nullptr || wrapper == &opener || defines(wrapper->image, name)) {
      wrapper = callee_of(process, opener, name, cell);
      if (wrapper != nullptr && !wraps_dlopen(wrapper->image)) wrapper = nullptr;
    }
    return true;
  });
  return wrapper == &opener ? nullptr : wrapper;
}

/// The folder in the RUNPATH or RPATH of `image` that holds `name`; or empty. A program's RPATH
/// counts for a wrapper too.
inline text search_own_folders(const elf_image& image, text path, bool is_program, text name,
                               arena& memory) {
  address offset = tag_value(image, DT_RUNPATH);
  if (offset == 0 && !is_program) offset = tag_value(image, DT_RPATH);
  const text origin{path.data(), path.size() - file_name(path).size()};
  for (text rest = offset == 0 ? "" : image.strings + offset; !rest.empty();) {
    text folder = take_until(rest, ":");
    for (const text mark : {"$ORIGIN", "${ORIGIN}"}) {
      if (!starts_with(folder, mark)) continue;
      const text below = after(folder, mark.size() + 1);
      folder = format(memory, "{}{}", {origin.empty() ? "./" : origin, below});
    }
    if (can_access(format(memory, "{}/{}", {folder, name}).data(), R_OK))
      return copy(memory, folder);
  }
  return {};
}

/// Programs try many libraries that are nowhere, and those are worth no inspection.
inline bool may_be_set_ups_fault(text message) {
  if (contains(message, static_tls_message)) return true;
  const text name{message.data(), message.find(':') == text::npos ? 0 : message.find(':')};
  if (!contains(message, not_found_message) || contains(name, "/")) return false;
  arena memory;
  const object_list_lock lock;
  return !lock.timed_out() &&
         any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
           const bool is_program = info.dlpi_name == nullptr || info.dlpi_name[0] == 0;
           const text path = is_program ? read_link(memory, "/proc/self/exe") : info.dlpi_name;
           return !search_own_folders(image, path, is_program, name, memory).empty();
         });
}

/// `asker` has called `dlerror`, and so is taken to have called `dlopen`, unless it is a tracer's.
inline void observe_lost_runpath(snapshot& process, address asker, arena& memory) {
  failed_open& failure = process.failed_open;
  const object* opener = object_at(process, asker);
  for (const object& each : process.objects) {
    if (opener != nullptr && opener != &each && !defines(opener->image, "dlerror")) continue;
    const object* wrapper = each.settled ? dlopen_wrapper_of(process, each) : nullptr;
    if (wrapper == nullptr) continue;
    failure.folder =
        search_own_folders(each.image, each.path, each.is_program, failure.file, memory);
    if (failure.folder.empty()) continue;
    failure.opener = &each;
    failure.wrapper = wrapper;
    return;
  }
}

/// 0 if the file cannot be read.
inline std::size_t tls_size_in_file(const char* path) {
  const file library{path};
  ElfW(Ehdr) header{};
  if (!library.read_at(0, &header, sizeof header)) return 0;
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    elf_segment segment{};
    if (library.read_at(header.e_phoff + index * sizeof segment, &segment, sizeof segment) &&
        segment.p_type == PT_TLS)
      return segment.p_memsz;
  }
  return 0;
}

/// The libraries that were there at start-up have room of their own, and take none of the reserve.
inline void observe_tls_users(snapshot& process, arena& memory) {
  failed_open& failure = process.failed_open;
  failure.lacks_static_tls = true;
  failure.tls_size = tls_size_in_file(failure.file.data());
  for (const object& each : process.objects) {
    const elf_segment* tls = each.settled && each.opened_with != nullptr && !each.has_dynamic_tls
                                 ? segment_of_type(each.image, PT_TLS)
                                 : nullptr;
    if (tls != nullptr) failure.tls_users.push(memory, {&each, tls->p_memsz});
  }
}

/// The process as it is after that `message`. It only reads.
inline result inspect_failed_dlopen(text message, address asker, arena& memory) {
  snapshot process{};
  process.is_ending = true;
  {
    const loader_pause loader;
    if (!loader.holds()) return {};
    take_snapshot(process, memory, loader);
    if (memory.exhausted() || process.libc == nullptr) return {};
    text rest = message;
    process.failed_open.file = copy(memory, take_until(rest, ":"));
    if (contains(message, static_tls_message)) {
      observe_tls_users(process, memory);
    } else {
      observe_lost_runpath(process, asker, memory);
    }
  }
  constexpr rule rules_of_dlopen[] = {{"static-tls", find_exhausted_static_tls},
                                      {"lost-runpath", find_lost_runpaths}};
  const result found = judge(process, memory, rules_of_dlopen);
  return memory.exhausted() ? result{} : found;
}

HOOKCHECK_DETAIL_COLD_END
