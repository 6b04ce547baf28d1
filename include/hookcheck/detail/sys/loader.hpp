// The set of loaded objects: walking it, and what the loader knows of it.
#pragma once

#include <dlfcn.h>

#include "loader_locks.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Calls `visit(info, image)` for each loaded object, in load order, until it returns true.
template <class Visit>
bool any_loaded_object(Visit visit) {
  const auto step = [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
    return (*static_cast<Visit*>(context))(*info, read_image(*info)) ? 1 : 0;
  };
  return ::dl_iterate_phdr(step, &visit) != 0;
}

/// The first definition of `name` behind the object that holds this code, or 0. `dlsym(RTLD_NEXT)`
/// allocates, and misses `libc_malloc_debug` and whatever was opened with `RTLD_LOCAL`.
inline address next_definition(const char* name, const char* unless_it_defines = nullptr) {
  static const char own_object = 0;
  address found = 0;
  bool is_behind = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (is_behind && (unless_it_defines == nullptr || !defines(image, unless_it_defines)))
      found = find_address(image, name);
    is_behind = is_behind || segment_at(image, address_of(&own_object)) != nullptr;
    return found != 0;
  });
  return found;
}

/// Keeps the object that holds `within` from ever being unloaded. `dlopen` is not imported, or a
/// program would need `-ldl` on an old glibc.
[[gnu::noinline, gnu::cold]] inline bool keep_loaded(address within) {
  const char* path = nullptr;
  address open = 0;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (segment_at(image, within) != nullptr) path = info.dlpi_name;
    if (open == 0 && (starts_with(soname(image), "libc.") || starts_with(soname(image), "libdl.")))
      open = find_address(image, "dlopen");
    return false;
  });
  if (path == nullptr || path[0] == 0) return true;
  const int flags = RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE;
  return open != 0 && pointer_at<void*(const char*, int)>(open)(path, flags) != nullptr;
}

/// Calls `work()` while no object can be mapped or unmapped. Another thread may still be in the
/// middle of relocating, constructing or destroying one.
template <class Work>
void with_objects_mapped(Work work) {
  ::dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* context) {
        (*static_cast<Work*>(context))();
        return 1;
      },
      &work);
}

/// `struct r_scope_elem`, private to glibc: a list of objects in which names are looked up.
struct lookup_scope {
  const link_map* const* objects;
  unsigned count;
};

/// Which of two objects the loader searches first for a name that `caller` imports; null if that
/// cannot be read. The loader must be paused. In the private part of a `link_map`, `l_scope` is
/// known by its contents: the program's points to the four cells and the count 4 just before it.
inline const elf_image* searched_first(const elf_image& program, const elf_image& caller,
                                       const elf_image& one, const elf_image& other) {
  const auto* debug = pointer_at<const r_debug>(tag_value(program, DT_DEBUG));
  const link_map* map = debug == nullptr ? nullptr : debug->r_map;
  if (map == nullptr) return nullptr;
  constexpr std::size_t most = 140;  // no 64-bit glibc has fewer words in a `link_map`
  const auto* words = pointer_at<const address>(address_of(map));
  std::size_t at = 5;
  while (at < most && (words[at] != address_of(words + at - 5) || words[at - 1] != 4)) ++at;
  while (map != nullptr && map->l_ld != caller.tags) map = map->l_next;
  if (map == nullptr || at == most) return nullptr;
  const address scopes = pointer_at<const address>(address_of(map))[at];
  for (const auto* scope = pointer_at<const lookup_scope* const>(scopes); *scope != nullptr;
       ++scope) {
    for (unsigned index = 0; index < (*scope)->count; ++index) {
      const elf_tag* tags = (*scope)->objects[index]->l_ld;
      if (tags == one.tags || tags == other.tags) return tags == one.tags ? &one : &other;
    }
  }
  return nullptr;
}

/// Whether `dlmopen` or an auditor has objects that `dl_iterate_phdr` does not show. glibc tells
/// debuggers from 2.35 on, by chaining one record for each namespace.
inline bool has_other_namespaces(const elf_image& program) {
  struct chained {
    r_debug base;
    const chained* next;
  };
  const auto* first = pointer_at<const chained>(tag_value(program, DT_DEBUG));
  if (first == nullptr || first->base.r_version < 2) return false;
  for (const chained* other = first->next; other != nullptr; other = other->next) {
    if (other->base.r_map != nullptr) return true;
  }
  return false;
}

HOOKCHECK_DETAIL_COLD_END
