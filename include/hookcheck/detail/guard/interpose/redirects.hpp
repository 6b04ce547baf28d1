// A guarded block can get past the replaced functions: a plugin opened with `RTLD_DEEPBIND` binds
// to libc's own `free`, and allocators have more names for theirs. So each such function is
// redirected, in its library's symbol table, to a stub that keeps guarded blocks and passes on all
// others. Defining those names instead would show them to programs that look for them. The guard
// hears in the same way of `malloc_trim`, and of the ends of a process that skip `exit`.
#pragma once

#include <utility>

#include "../../layers/allocator_names.hpp"
#include "../../sys/overwrite.hpp"
#include "../../sys/relocations.hpp"
#include "entries.hpp"
#include "underlying.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Each argument is one word in a register, and a function ignores those that it does not take.
using redirected_function = address(address, address, address, address, address);

struct redirect {
  redirected_function* original;
  block_use use;
};

inline constexpr std::size_t most_redirects = 128;
inline redirect redirects[most_redirects];

/// Whether the pointer leads into the guard's memory, of which no other allocator may hear.
inline bool is_guarded(const process_state& state, address user) {
  return state.spans.find(user) != nullptr;
}

/// Its `size` is 0 unless the block is live.
inline block live_block(const process_state& state, address user) {
  const block it = block_near(state, user);
  const bool is_in_use = is_live(it.state()) || it.state() == block_state::lost;
  return it.user == user && is_in_use ? it : unknown_block(user);
}

/// A thread that is within the next allocator must not get its fast path back.
inline void release_guarded(address user, release_call claimed, address site) {
  thread_slot spare = this_thread().slot;
  release_for(this_thread().is_in_next ? spare : this_thread().slot, pointer_at<void>(user),
              claimed, site);
}

inline void* resize_guarded(void* old, std::size_t size, address site) {
  if (size == 0 && !next_keeps_empty_blocks()) {
    release_guarded(address_of(old), {heap_api::malloc}, site);
    return nullptr;
  }
  thread_slot spare = this_thread().slot;
  return resize_for(this_thread().is_in_next ? spare : this_thread().slot, old, size,
                    heap_api::malloc, site);
}

[[gnu::noinline]] inline address take_block(address user, address second, address third,
                                            address fourth, address fifth, const redirect& from,
                                            address site) {
  process_state& state = *load(anchor);
  if (from.use == block_use::trim && !this_thread().is_in_next) give_back_all(state, false);
  if (from.use == block_use::quick_exit && (user & 0xff) != 0) list_failed_request(state);
  if (from.use == block_use::quick_exit) sweep_at_end(state, checkpoint::quick_exit, site);
  if (from.use == block_use::mpi_abort) sweep_at_end(state, checkpoint::mpi_abort, site);
  if (from.use >= block_use::trim || !is_guarded(state, user))
    return from.original(user, second, third, fourth, fifth);
  const block it = live_block(state, user);
  address result = 0;
  switch (from.use) {
    case block_use::measure:
      return it.size;
    case block_use::ask_if_owned:
      return 1;
    case block_use::expand:
      return second <= it.size ? user : 0;
    case block_use::array_resize:
      second = total_size(second, third);
      [[fallthrough]];
    case block_use::resize:
      return address_of(resize_guarded(pointer_at<void>(user), second, site));
    case block_use::sized_release:
    case block_use::aligned_sized_release:
      release_guarded(
          user, {heap_api::malloc, from.use == block_use::sized_release ? second : third}, site);
      return 0;
    case block_use::other_resize: {
      // Only its owner knows what the arguments mean, so it gets a copy that is its own.
      void* copy = state.underlying.calloc(1, it.size);
      if (copy == nullptr) return 0;
      std::memcpy(copy, pointer_at<void>(user), it.size);
      result = from.original(address_of(copy), second, third, fourth, fifth);
      if (result != 0) break;
      state.underlying.free(copy);
      return 0;
    }
    case block_use::release:
    case block_use::trim:
    case block_use::quick_exit:
    case block_use::mpi_abort:
      break;
  }
  // The caller may be an `operator delete`.
  release_guarded(user, {it.api() == heap_api::wrapper ? heap_api::malloc : it.api()}, site);
  return result;
}

template <std::size_t Index>
address redirected(address user, address second, address third, address fourth, address fifth) {
  return take_block(user, second, third, fourth, fifth, redirects[Index], HOOKCHECK_DETAIL_CALLER);
}

template <std::size_t... Index>
address stub_at(std::size_t index, std::index_sequence<Index...> /*all*/) {
  static constexpr redirected_function* stubs[] = {redirected<Index>...};
  return address_of(stubs[index]);
}

/// Aliases keep one address. It is 0 if there is no room.
inline address stub_for(const redirect& wanted) {
  for (std::size_t index = 0; index < most_redirects; ++index) {
    redirect& each = redirects[index];
    if (each.original == nullptr) each = wanted;
    if (each.original == wanted.original && each.use == wanted.use)
      return stub_at(index, std::make_index_sequence<most_redirects>{});
  }
  return 0;
}

[[gnu::noinline, gnu::cold]] inline void redirect_definitions(const elf_image& image,
                                                              range<function_names> all) {
  for (const function_names& group : all) {
    for (text rest = group.names; !rest.empty();) {
      char name[40] = {};
      writer{name, sizeof name}.add(take_until(rest, " "));
      const elf_symbol* symbol = find_symbol(image, name);
      if (symbol == nullptr) continue;
      if (const address stub =
              stub_for({pointer_at<redirected_function>(address_in(image, *symbol)), group.use}))
        redefine(image, *symbol, stub);
    }
  }
}

/// Binds a slot again if it leads to a function that has been redirected.
[[gnu::noinline, gnu::cold]] inline void rebind(const elf_image& image, const char* name,
                                                address cell) {
  const address value = load_word(cell);
  const redirect* each = redirects;
  while (each != redirects + most_redirects && each->original != nullptr &&
         address_of(each->original) != value)
    ++each;
  if (each == redirects + most_redirects || each->original == nullptr) return;
  if (const address stub = find_address(object_holding(value).image, name))
    write_word(image, cell, stub);
}

/// Covers the allocators and tracers that come after this object at the first allocation. `dlopen`
/// allocates, so those are the ones that were loaded at start-up.
[[gnu::noinline, gnu::cold]] inline void redirect_other_names() {
  const errno_keeper keeper;
  any_later_object([](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (is_allocator(image) && !defines(image, "_rtld_global") &&
        note_target(image, note_type::guard) == 0)
      redirect_definitions(image, allocator_names);
    if (is_libc(image) || defines(image, "PMPI_Comm_rank"))
      redirect_definitions(image, trims_and_endings);
    return false;
  });
  any_loaded_object([](const dl_phdr_info& /*info*/, const elf_image& image) {
    return any_slot(image, [&](const char* name, address cell) {
      rebind(image, name, cell);
      return false;
    });
  });
}

HOOKCHECK_DETAIL_GUARD_END
