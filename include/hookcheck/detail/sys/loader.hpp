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

/// The same for the objects that come after the one that holds this code.
template <class Visit>
bool any_later_object(Visit visit) {
  static const char own_object = 0;
  bool is_behind = false;
  return any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (is_behind) return visit(info, image);
    is_behind = segment_at(image, address_of(&own_object)) != nullptr;
    return false;
  });
}

/// What it points to is valid while the object stays loaded: see `with_objects_mapped`.
struct loaded_object {
  elf_image image;
  const char* path = nullptr;  ///< empty for the program, and null if there is no such object
  std::size_t place = 0;       ///< in load order

  bool exists() const { return path != nullptr; }
};

/// The first object whose image `fits`.
template <class Test>
loaded_object find_object(Test fits) {
  loaded_object found;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (!fits(image)) {
      ++found.place;
      return false;
    }
    found.image = image;
    found.path = info.dlpi_name == nullptr ? "" : info.dlpi_name;
    return true;
  });
  return found;
}

[[gnu::noinline]] inline loaded_object object_holding(address where) {
  return find_object([=](const elf_image& image) { return segment_at(image, where) != nullptr; });
}

[[gnu::noinline]] inline loaded_object object_defining(const char* name) {
  return find_object([=](const elf_image& image) { return defines(image, name); });
}

inline bool is_libc(const elf_image& image) { return defines(image, "gnu_get_libc_version"); }

/// It has no symbols in a static executable.
[[gnu::noinline]] inline elf_image libc_image() { return find_object(is_libc).image; }

/// The code of one function, as a return address may lie in it.
struct function_extent {
  address begin;
  address end;

  bool holds_call(address return_address) const {
    return return_address > begin && return_address <= end;
  }
};

inline function_extent libc_function(const char* name) {
  const elf_image libc = libc_image();
  const elf_symbol* symbol = find_symbol(libc, name);
  if (symbol == nullptr) return {};
  return {libc.bias + symbol->st_value, libc.bias + symbol->st_value + symbol->st_size};
}

/// The first definition of `name` behind the object that holds this code, or 0. `dlsym(RTLD_NEXT)`
/// allocates, and misses `libc_malloc_debug` and whatever was opened with `RTLD_LOCAL`.
inline address next_definition(const char* name, const char* unless_it_defines = nullptr) {
  address found = 0;
  any_later_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (unless_it_defines == nullptr || !defines(image, unless_it_defines))
      found = find_address(image, name);
    return found != 0;
  });
  return found;
}

/// Keeps the object that holds `within` from ever being unloaded. `dlopen` is not imported, or a
/// program would need `-ldl` on an old glibc.
[[gnu::noinline, gnu::cold]] inline bool keep_loaded(address within) {
  const char* path = object_holding(within).path;
  if (path == nullptr || path[0] == 0) return true;
  const loaded_object opener = find_object([](const elf_image& image) {
    return (starts_with(soname(image), "libc.") || starts_with(soname(image), "libdl.")) &&
           defines(image, "dlopen");
  });
  const address open = find_address(opener.image, "dlopen");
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
