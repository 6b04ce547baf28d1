// Slabs: taking them from the underlying allocator, handing out their slots, and giving them back.
#pragma once

#include "../quarantine/verify.hpp"
#include "spans.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// More than these go back, so that the allocator can use them for something else.
inline constexpr std::size_t most_empty_slabs = 16;

/// The allocator's own headers lie right behind a slab, and it would abort on damage to them
/// without naming a block. So before it is called, the blocks are checked if an overrun has come
/// that far.
[[gnu::noinline, gnu::cold]] inline void name_overrun_out_of_slab(process_state& state) {
  verify_blocks(state, checkpoint::allocator_call, 0);
}

inline bool take_sentinel_damage(const span* slab) {
  const private_access access;
  if (slab == nullptr || !has_damaged_sentinel(*slab)) return false;
  poke(sentinel_of(*slab), canary_of(slab->begin));
  return true;
}

/// Null if memory is exhausted.
[[gnu::noinline]] inline span* make_slab(process_state& state, unsigned char arena,
                                         std::size_t size_class) {
  const slot_shape shape = shape_of(size_class);
  const std::size_t stride = shape.stride();
  // Those of the small classes are of one size, so that each fits where another was.
  const bool is_small = size_class < small_classes;
  const std::size_t slots = larger(2, (least_array + (is_small ? 0 : stride - 1)) / stride);
  const std::size_t size = larger(least_array, slots * stride) + 2 * slab_margin;
  span made{};
  made.begin = take_memory(state, size, false);
  if (made.begin == 0) return nullptr;
  made.end = made.begin + size;
  made.minus_first = 0 - ((made.begin + slab_margin + shape.lead) & ~(least_alignment - 1));
  made.stride = static_cast<std::uint32_t>(stride);
  made.reciprocal = static_cast<std::uint32_t>(0xffffffff / stride + 1);
  made.free_slots = made.slots = static_cast<std::uint32_t>(slots);
  made.size_class = static_cast<unsigned char>(size_class);
  made.arena = arena;
  {
    const private_access access;
    poke(sentinel_of(made), canary_of(made.begin));
  }
  span* slab = add_span(state, made);
  if (slab == nullptr) {
    return_memory(state, made.begin, made.end);
    return nullptr;
  }
  for (std::size_t slot = 0; slot < slots; slot += 64)
    slab->free_bits()[slot / 64] = ~word{0} >> (64 - smaller(64, slots - slot));
  return slab;
}

/// False if memory is exhausted.
[[gnu::noinline]] inline bool add_slab(thread_record& mine, std::size_t size_class) {
  process_state& state = *mine.process;
  slab_arena& owner = state.arenas[mine.arena];
  bool is_overrun = false;
  {
    const list_guard held{state, owner.lock};
    is_overrun = take_sentinel_damage(owner.newest);
  }
  if (is_overrun) name_overrun_out_of_slab(state);
  span* slab = make_slab(state, mine.arena, size_class);
  if (slab == nullptr) return false;
  const list_guard held{state, owner.lock};
  link(owner.open[size_class], *slab, &span::in_arena);
  ++owner.empty_slabs;
  owner.newest = slab;
  return true;
}

/// Calls `use(slab, slot)` for up to `wanted` slots, the lowest of one slab. False if the thread's
/// arena has none.
template <class Use>
bool take_slots(thread_record& mine, std::size_t size_class, std::size_t wanted, Use use) {
  process_state& state = *mine.process;
  slab_arena& owner = state.arenas[mine.arena];
  const list_guard held{state, owner.lock};
  span* slab = owner.open[size_class];
  if (slab == nullptr) return false;
  const word* bits = slab->free_bits();
  std::size_t index = 0;
  for (std::size_t left = smaller(wanted, slab->free_slots); left != 0; --left) {
    while (bits[index] == 0) ++index;
    const std::size_t slot = 64 * index + static_cast<std::size_t>(__builtin_ctzl(bits[index]));
    take_slot(state, *slab, slot);
    use(*slab, slot);
  }
  return true;
}

/// Takes an empty slab out of its arena, whose lock is held, and puts it in front of `chain`.
inline void withdraw(slab_arena& owner, span& slab, span*& chain) {
  unlink(owner.open[slab.size_class], slab, &span::in_arena);
  --owner.empty_slabs;
  if (owner.newest == &slab) owner.newest = nullptr;
  slab.in_arena.next = chain;
  chain = &slab;
}

[[gnu::noinline]] inline void give_back_slabs(process_state& state, span* chain) {
  while (span* slab = chain) {
    chain = slab->in_arena.next;
    bool is_overrun = false;
    {
      const list_guard held{state, state.pool.lock};
      is_overrun = take_sentinel_damage(slab) || take_sentinel_damage(slab_below(state, *slab));
    }
    if (is_overrun) name_overrun_out_of_slab(state);
    // By this `looks_released` knows a block that is freed again.
    for (std::size_t slot = 0; !state.over_glibc && !state.under_memcheck && slot < slab->slots;
         ++slot) {
      const block it = block_in(*slab, slot);
      if (it.state() == block_state::released) poke(it.user, canary_of(it.user));
    }
    dissolve(state, *slab);
  }
}

/// For slots that are released. No slab goes back unless the caller `may_call` the allocator.
[[gnu::noinline]] inline void return_slots(process_state& state, range<free_slot> slots,
                                           bool may_call) {
  span* chain = nullptr;
  may_call = may_call && !is_too_late(state);
  for (const free_slot* each = slots.begin(); each != slots.end();) {
    span* slab = state.spans.candidate(each->user, page_map::usual_shift);
    const unsigned char arena = slab->arena;
    slab_arena& owner = state.arenas[arena];
    const list_guard held{state, owner.lock};
    while (slab->arena == arena) {
      if (put_slot(state, *slab, static_cast<std::size_t>(each->cell - slab->records())) &&
          may_call && owner.empty_slabs > most_empty_slabs && !slab->is_spoiled)
        withdraw(owner, *slab, chain);
      if (++each == slots.end()) break;
      slab = state.spans.candidate(each->user, page_map::usual_shift);
    }
  }
  if (chain != nullptr) give_back_slabs(state, chain);
}

[[gnu::noinline, gnu::cold]] inline void give_back_empty_slabs(process_state& state,
                                                               slab_arena& owner) {
  if (is_too_late(state)) return;
  span* chain = nullptr;
  {
    const list_guard held{state, owner.lock};
    for (span* next : owner.open) {
      while (span* slab = owner.empty_slabs == 0 ? nullptr : next) {
        next = slab->in_arena.next;
        if (slab->free_slots == slab->slots && !slab->is_spoiled) withdraw(owner, *slab, chain);
      }
    }
  }
  give_back_slabs(state, chain);
}

HOOKCHECK_DETAIL_GUARD_END
