// A guarded block can get past the replaced functions: a plugin opened with `RTLD_DEEPBIND` binds
// to libc's own `free`, and allocators have more names for theirs. So each such function is
// redirected, in its library's symbol table, to a stub that keeps guarded blocks and passes on all
// others. Defining those names instead would show them to programs that look for them.
#pragma once

#include <utility>

#include "../../layers/block_takers.hpp"
#include "../../sys/overwrite.hpp"
#include "../../sys/relocations.hpp"
#include "entries.hpp"
#include "underlying.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Each argument is one word in a register, and a function ignores those that it does not take.
using block_taker = address(address, address, address, address, address);

struct redirect {
  block_taker* original;
  block_use use;
};

inline constexpr std::size_t most_redirects = 64;
inline redirect redirects[most_redirects];

inline bool is_guarded(const process_state& state, address user) {
  const block_state now = state.shadow.state_of(user);
  return now != block_state::unknown && now != block_state::released;
}

/// Its `size` is 0 unless the block is live.
inline block live_block(const process_state& state, address user) {
  const block_state now = state.shadow.state_of(user);
  const private_access access;
  return (now == block_state::live || now == block_state::live_reported) && has_valid_checksum(user)
             ? read_header(user)
             : unknown_block(user);
}

/// A thread that is within the next allocator must not get its fast path back.
inline void release_guarded(process_state& state, address user, claim claimed, address site) {
  thread_slot& mine = this_thread().slot;
  thread_slot spare = mine;
  if (!release_fast_path(mine.fast, user, claimed, site))
    release_slow_path(state, this_thread().is_in_next ? spare : mine, user, claimed, site);
}

inline void* resize_guarded(process_state& state, void* old, std::size_t size, address site) {
  thread_slot& mine = this_thread().slot;
  thread_slot spare = mine;
  if (size != 0 || next_keeps_empty_blocks()) {
    return resize(state, this_thread().is_in_next ? spare : mine, old, size, origin::malloc, site,
                  next_realloc);
  }
  release_guarded(state, address_of(old), {origin::malloc}, site);
  return nullptr;
}

[[gnu::noinline]] inline address take_block(address user, address second, address third,
                                            address fourth, address fifth, const redirect& from,
                                            address site) {
  process_state& state = *load(anchor);
  if (!is_guarded(state, user)) return from.original(user, second, third, fourth, fifth);
  const block it = live_block(state, user);
  address result = 0;
  switch (from.use) {
    case block_use::measure:
      return it.size;
    case block_use::expand:
      return second <= it.size ? user : 0;
    case block_use::array_resize:
      second = total_size(second, third);
      [[fallthrough]];
    case block_use::resize:
      return address_of(resize_guarded(state, pointer_at<void>(user), second, site));
    case block_use::sized_release:
    case block_use::aligned_sized_release:
      release_guarded(state, user,
                      {origin::malloc, from.use == block_use::sized_release ? second : third},
                      site);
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
      break;
  }
  // The caller may be an `operator delete`.
  release_guarded(state, user, {it.from == origin::wrapper ? origin::malloc : it.from}, site);
  return result;
}

template <std::size_t Index>
address redirected(address user, address second, address third, address fourth, address fifth) {
  return take_block(user, second, third, fourth, fifth, redirects[Index], HOOKCHECK_DETAIL_CALLER);
}

template <std::size_t... Index>
address stub_at(std::size_t index, std::index_sequence<Index...> /*all*/) {
  static constexpr block_taker* stubs[] = {redirected<Index>...};
  return address_of(stubs[index]);
}

inline address stub_at(std::size_t index) {
  return stub_at(index, std::make_index_sequence<most_redirects>{});
}

/// The first redirect that is either that of `original` or unused; else `most_redirects`.
inline std::size_t redirect_for(address original) {
  std::size_t index = 0;
  while (index < most_redirects && redirects[index].original != nullptr &&
         address_of(redirects[index].original) != original)
    ++index;
  return index;
}

[[gnu::noinline, gnu::cold]] inline void redirect_definitions(const elf_image& image) {
  for (const block_takers& takers : known_block_takers) {
    for (text rest = takers.names; !rest.empty();) {
      char name[40] = {};
      writer{name, sizeof name}.add(take_until(rest, " "));
      const elf_symbol* symbol = find_symbol(image, name);
      const address original = symbol == nullptr ? 0 : address_in(image, *symbol);
      const std::size_t index = original == 0 ? most_redirects : redirect_for(original);
      if (index == most_redirects) continue;
      // Aliases keep one address.
      if (redirects[index].original == nullptr)
        redirects[index] = {pointer_at<block_taker>(original), takers.use};
      redefine(image, *symbol, stub_at(index));
    }
  }
}

[[gnu::noinline, gnu::cold]] inline void redirect_bound_slots(const elf_image& image) {
  address lowest = ~address{0};
  address highest = 0;
  for (std::size_t index = 0; index < redirect_for(0); ++index) {
    lowest = smaller(lowest, address_of(redirects[index].original));
    highest = larger(highest, address_of(redirects[index].original));
  }
  for (const relocation_table& table : {call_relocations(image), load_relocations(image)}) {
    for (address at = table.begin; at < table.end; at += table.stride) {
      const relocation record = relocation_at(image, at);
      if (record.symbol == image.symbols || record.cell % alignof(address) != 0 ||
          record.symbol->st_shndx != SHN_UNDEF)
        continue;
      const address value = load_word(record.cell);
      const std::size_t index =
          value < lowest || value > highest ? most_redirects : redirect_for(value);
      if (index == most_redirects || redirects[index].original == nullptr) continue;
      with_writable(image, record.cell, sizeof value,
                    [&] { store(*pointer_at<address>(record.cell), stub_at(index)); });
    }
  }
}

/// Covers the allocators and tracers that come after this object at the first allocation. `dlopen`
/// allocates, so those are the ones that were loaded at start-up.
[[gnu::noinline, gnu::cold]] inline void redirect_block_takers() {
  const errno_keeper keeper;
  bool is_behind = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (is_behind && defines(image, "free") && !defines(image, "_rtld_global") &&
        note_target(image, note_type::guard) == 0)
      redirect_definitions(image);
    is_behind = is_behind || segment_at(image, address_of(&next)) != nullptr;
    return false;
  });
  any_loaded_object([](const dl_phdr_info& /*info*/, const elf_image& image) {
    redirect_bound_slots(image);
    return false;
  });
}

HOOKCHECK_DETAIL_GUARD_END
