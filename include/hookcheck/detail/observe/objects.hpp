// The loaded objects: what each is, what it defines, and how it came to be loaded.
#pragma once

#include <cstdlib>

#include "../layers/known.hpp"

HOOKCHECK_DETAIL_BEGIN

/// It runs for each entry point in each object, and so is optimised in full.
[[gnu::noinline]] inline list<entry_id> defined_entries(const elf_image& image, arena& memory) {
  const gnu_hash_table hashes{image};
  list<entry_id> defined;
  for (const entry_id entry : known_entries.all) {
    if (hashes.may_define(entry->symbol.hash) && find_symbol(image, entry->symbol) != nullptr &&
        family_of(entry) != family::marker)
      defined.push(memory, entry);
  }
  return defined;
}

/// It runs for each layer in each object, and so is optimised in full too.
[[gnu::noinline]] inline const layer* recognise_layer(const object& it) {
  const gnu_hash_table hashes{it.image};
  for (const layer* kind : known_layers) {
    const symbol_name& name = kind->symbol;
    if ((*name.spelling != 0 && hashes.may_define(name.hash) && defines(it.image, name)) ||
        (kind->matches != nullptr && kind->matches(it)) ||
        (it.is_program && holds_allocator(it, *kind)))
      return kind;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A copy that a package has bundled has a longer name.
[[gnu::noinline]] inline bool is_cxx_runtime(const elf_image& image) {
  const text name = soname(image);
  return starts_with(name, "libstdc++") || starts_with(name, "libc++");
}

/// An object's tables lie in pages that nothing has read since start-up, and each leads to the
/// next. So each step is fetched for all objects at once, and the waits overlap.
[[gnu::noinline]] inline list<elf_image> read_images(const list<dl_phdr_info>& loaded,
                                                     arena& memory) {
  for (const dl_phdr_info& info : loaded) {
    prefetch(address_of(info.dlpi_phdr), info.dlpi_phnum * sizeof(elf_segment) + 128);
    prefetch(address_of(info.dlpi_name), 64);
  }
  for (const dl_phdr_info& info : loaded) {
    const elf_image bare{info.dlpi_addr, info.dlpi_phdr, info.dlpi_phnum};
    if (const elf_segment* dynamic = segment_of_type(bare, PT_DYNAMIC))
      prefetch(bare.bias + dynamic->p_vaddr, dynamic->p_memsz);
  }
  list<elf_image> images;
  images.reserve(memory, loaded.size());
  for (const dl_phdr_info& info : loaded) {
    const elf_image image = read_image(info);
    prefetch(address_of(image.gnu_hash), 256);
    prefetch(address_of(image.strings) + tag_value(image, DT_SONAME), 32);
    images.push(memory, image);
  }
  return images;
}

inline object describe_object(const dl_phdr_info& info, const elf_image& image, bool is_program,
                              arena& memory) {
  object made{};
  made.image = image;
  made.is_program = is_program;
  made.path = is_program ? read_link(memory, "/proc/self/exe") : "";
  if (made.path.empty()) {
    made.path = copy(memory, is_program                  ? program_invocation_name
                             : info.dlpi_name != nullptr ? info.dlpi_name
                                                         : "");
  }
  made.title = made.name = file_name(made.path);
  made.begin = ~address{0};
  for (std::size_t index = 0; index < made.image.segment_count; ++index) {
    const elf_segment& segment = made.image.segments[index];
    if (segment.p_type != PT_LOAD) continue;
    const address begin = made.image.bias + segment.p_vaddr;
    if (begin < made.begin) made.begin = begin;
    if (begin + segment.p_memsz > made.end) made.end = begin + segment.p_memsz;
  }
  made.is_loader = defines(made.image, "_rtld_global");
  // Before 2.32 the loader exports a bootstrap `malloc`, which nothing uses once libc is there.
  if (!made.is_loader) made.defined = defined_entries(made.image, memory);
  made.uses_guard = uses_guard(made);
  made.runtime = runtime_named(made.name);
  made.copy_of = runtime_hinted_in(made.image);
  made.is_cxx_runtime = is_cxx_runtime(made.image);
  made.kind = recognise_layer(made);
  return made;
}

/// Objects by the names under which others ask for them.
class name_index {
 public:
  name_index(const list<object>& objects, arena& memory) {
    while (size_ < 4 * objects.size()) size_ *= 2;
    cells_ = static_cast<const object**>(memory.allocate(size_ * sizeof(void*)));
    if (cells_ == nullptr) return;
    for (const object& each : objects) {
      for (const text name : {soname(each.image), each.name}) {
        const object*& cell = cell_for(name);
        if (cell == nullptr && !name.empty()) cell = &each;
      }
    }
  }

  const object* find(text name) const { return cells_ == nullptr ? nullptr : cell_for(name); }

 private:
  [[gnu::noinline]] const object*& cell_for(text name) const {
    for (auto at = static_cast<std::size_t>(digest(name));; ++at) {
      const object*& cell = cells_[at & (size_ - 1)];
      if (cell == nullptr || same(cell->name, name) || same(soname(cell->image), name)) return cell;
    }
  }

  std::size_t size_ = 16;
  const object** cells_ = nullptr;
};

/// The loader appends an object and then all that it needs. So the list falls into runs: the first
/// is what was loaded at start-up, and each later one is a `dlopen`.
inline void trace_loading(list<object>& objects, arena& memory) {
  const name_index names{objects, memory};
  const object* root = nullptr;
  const object* run_end = objects.begin();
  for (object& each : objects) {
    if (&each > run_end) root = run_end = &each;
    each.opened_with = root;
    for (const elf_tag* tag = each.image.tags; tag != nullptr && tag->d_tag != DT_NULL; ++tag) {
      if (tag->d_tag != DT_NEEDED || each.image.strings == nullptr) continue;
      const object* needed = names.find(file_name(each.image.strings + tag->d_un.d_val));
      if (needed == nullptr) continue;
      each.needed.push(memory, needed);
      if (needed > run_end) run_end = needed;
    }
  }
}

/// A Shell sort. `qsort` allocates, and `std::sort` is slow to compile.
inline list<const object*> sorted_by_address(const list<object>& objects, arena& memory) {
  list<const object*> all;
  all.reserve(memory, objects.size());
  for (const object& each : objects) all.push(memory, &each);
  for (std::size_t gap = all.size(); gap > 1;) {
    gap = gap / 3 + 1;
    for (std::size_t next = gap; next < all.size(); ++next) {
      const object* moved = all[next];
      std::size_t at = next;
      for (; at >= gap && all[at - gap]->begin > moved->begin; at -= gap) all[at] = all[at - gap];
      all[at] = moved;
    }
  }
  return all;
}

/// Empty if another thread keeps the list locked.
inline list<dl_phdr_info> list_loaded(arena& memory) {
  struct context {
    list<dl_phdr_info> loaded;
    arena& memory;
  } target{{}, memory};
  target.loaded.reserve(memory, 16);
  const object_list_lock lock;
  if (lock.timed_out()) return {};
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        auto& into = *static_cast<context*>(data);
        into.loaded.push(into.memory, *info);
        return 0;
      },
      &target);
  return target.loaded;
}

/// Looks closer at those that may be one of several copies of a runtime, and clears the others.
inline void confirm_copies(snapshot& process, list<object*>& hinted, arena& memory) {
  list<const shared_runtime*> seen;
  list<const shared_runtime*> twice;
  for (const object* each : hinted)
    (seen.contains(each->copy_of) ? twice : seen).insert(memory, each->copy_of);
  for (object* each : hinted) {
    each->copy_of = twice.contains(each->copy_of) ? runtime_copied_in(each->image) : nullptr;
    if (each->copy_of != nullptr) process.runtime_copies.push(memory, each);
  }
}

/// Unless the loader is paused, call it inside `with_objects_mapped`. Another thread may then still
/// be half way through an object that was opened after start-up.
inline void observe_objects(snapshot& process, arena& memory, bool loader_paused) {
  const list<dl_phdr_info> loaded = list_loaded(memory);
  const list<elf_image> images = read_images(loaded, memory);
  if (loaded.empty() || !process.objects.reserve(memory, loaded.size()) || memory.exhausted())
    return;
  for (const elf_image& image : images) {
    const dl_phdr_info& info = loaded[process.objects.size()];
    if (&image + 1 != images.end()) gnu_hash_table{(&image)[1]}.prefetch_filter();
    // The loader lists the program first, and without a name.
    const bool unnamed = info.dlpi_name == nullptr || info.dlpi_name[0] == 0;
    process.objects.push(memory,
                         describe_object(info, image, process.objects.empty() && unnamed, memory));
  }

  trace_loading(process.objects, memory);
  const list<const object*> sorted = sorted_by_address(process.objects, memory);
  process.by_address.reserve(memory, sorted.size());
  for (std::size_t at = 0; at < sorted.size(); ++at) {
    const bool holds_next = at + 1 < sorted.size() && sorted[at + 1]->begin < sorted[at]->end;
    (holds_next ? process.around_others : process.by_address).push(memory, sorted[at]);
  }
  process.libc = first_object(process, glibc_layer);
  process.underlying_allocator = underlying_allocator(process);
  list<object*> hinted;
  for (object& each : process.objects) {
    each.settled = loader_paused || each.opened_with == nullptr;
    if (!each.settled) each.copy_of = nullptr;
    if (each.copy_of != nullptr) hinted.push(memory, &each);
    each.has_dynamic_tls = each.opened_with != nullptr &&
                           segment_of_type(each.image, PT_TLS) != nullptr &&
                           (tag_value(each.image, DT_FLAGS) & DF_STATIC_TLS) == 0;
    each.guard_is_idle =
        each.uses_guard && (guard_is_off() || (each.defined.contains(malloc_entry) &&
                                               process.underlying_allocator == nullptr));
    const layer& kind = layer_of(&each);
    each.has_heap = kind.has_heap && !(&kind == &guard_layer && each.guard_is_idle);
    if (kind.replaces_every_heap != nullptr && kind.replaces_every_heap(each))
      process.sole_heap = &each;
    if (!each.settled && process.libc != nullptr) {
      leave_unchecked(process, memory, "libraries opened with dlopen",
                      "the loader could not be paused, as when another thread is inside dlopen");
    }
  }
  confirm_copies(process, hinted, memory);
  for (object& each : process.objects) {
    if (each.kind == nullptr) continue;
    if (each.kind->version_of != nullptr)
      each.version = each.kind->version_of(process, each, memory);
    each.title = with_version(memory, each.kind->name, each.version.spelling);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
