// What the unwinder has taught about frames. A function's frame nearly always has one
// size at each call, so a stack whose return addresses are all known can be walked without it.
#pragma once

#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Valid while all zeros. Any thread may add to it, and a size may be forgotten.
class frame_sizes {
 public:
  static constexpr address unknown = 0;
  static constexpr address outermost = 0x7fff;
  /// For a frame with a frame pointer.
  static constexpr address may_vary = 0x8000;

  /// In words, from the slot of `call` to that of the next return address.
  address find(address call) const {
    for (const address& each : sets_[set_of(call)]) {
      const address entry = __atomic_load_n(&each, __ATOMIC_RELAXED);
      if (entry >> 16 == call) return entry & 0xffff;
    }
    return unknown;
  }

  void add(address call, address words) {
    if (find(call) == words) return;
    address* set = sets_[set_of(call)];
    for (std::size_t way = ways - 1; way != 0; --way) store(set[way], load(set[way - 1]));
    store(set[0], call << 16 | words);
  }

 private:
  static constexpr std::size_t ways = 4;

  static std::size_t set_of(address call) {
    return static_cast<std::uint32_t>(call * 0x9e3779b1) >> 21;
  }

  address sets_[2048][ways];
};

HOOKCHECK_DETAIL_END
