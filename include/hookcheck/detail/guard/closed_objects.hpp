// Forgetting the addresses of a library that has been closed, before another comes to its place.
#pragma once

#include <utility>

#include "locks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

struct object_extent {
  address bias;
  address begin;
  address end;
  text path;
};

/// Empty if the list of objects cannot be had.
[[gnu::noinline]] inline list<object_extent> list_objects(arena& memory) {
  list<object_extent> all;
  if (const object_list_lock lock; !lock.timed_out()) {
    const auto add = [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
      const auto [into, source] = *static_cast<std::pair<list<object_extent>*, arena*>*>(context);
      object_extent it{info->dlpi_addr, ~address{0}, 0, {}};
      it.path = copy(*source, info->dlpi_name == nullptr ? "" : info->dlpi_name);
      for (const elf_segment& each : range<elf_segment>{info->dlpi_phdr, info->dlpi_phnum}) {
        if (each.p_type != PT_LOAD) continue;
        it.begin = smaller(it.begin, it.bias + each.p_vaddr);
        it.end = larger(it.end, it.bias + each.p_vaddr + each.p_memsz);
      }
      into->push(*source, it);
      return 0;
    };
    std::pair<list<object_extent>*, arena*> context{&all, &memory};
    ::dl_iterate_phdr(add, &context);
  }
  return memory.exhausted() ? list<object_extent>{} : all;
}

/// This goes through every stack, for each of the many plugins that an MPI closes.
[[gnu::noinline]] inline void forget_object(process_state& state, const object_extent& gone) {
  const stop_the_world pause{state};
  address mark = 0;
  const auto rename = [&](address& call) {
    if (load(call) < gone.begin || load(call) >= gone.end) return;
    if (mark == 0) mark = state.closed.add(gone.path.data());
    store(call, mark + (call - gone.bias));
  };
  state.stacks.for_each([&](stored_stack& each) {
    const address begin = gone.begin;
    const address size = gone.end - begin;
    address* const end = each.calls.at + each.calls.size;
    for (address* call = each.calls.at; call != end; ++call) {
      if (load(*call) - begin < size) rename(*call);
    }
  });
  for_each_record(state, [&](thread_record& each) {
    for (small_entry& entry : each.small.entries) rename(entry.freed_at);
  });
  if (mark == 0) return;
  for (address& each : state.sites) {
    if (load(each) != 0) store(each, address{0});
  }
  for (address& each : state.watch.known_sites) store(each, address{0});
  state.rules.forget_all();
}

/// Calls `close()`, and forgets each object that it has unloaded.
template <class Close>
int close_and_forget(process_state& state, Close close) {
  arena memory;
  const list<object_extent> before = list_objects(memory);
  const int status = close();
  const errno_keeper keeper;
  const list<object_extent> after = list_objects(memory);
  const object_extent* kept = after.begin();
  for (const object_extent& each : after.empty() ? list<object_extent>{} : before) {
    const bool stays =
        kept != after.end() && kept->begin == each.begin && same(kept->path, each.path);
    if (stays) ++kept;
    if (!stays && !object_holding(each.begin).exists()) forget_object(state, each);
  }
  return status;
}

HOOKCHECK_DETAIL_GUARD_END
