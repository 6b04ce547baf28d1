// Turning away nearly every other name by its first three bytes.
#pragma once

#include "../layers/known.hpp"

HOOKCHECK_DETAIL_BEGIN

class name_filter {
 public:
  constexpr void admit(const char* name) {
    bits_[key(name) / 64] |= std::uint64_t{1} << key(name) % 64;
  }

  constexpr bool admits(const char* name) const {
    return name[0] != 0 && name[1] != 0 && ((bits_[key(name) / 64] >> key(name) % 64) & 1) != 0;
  }

 private:
  static constexpr unsigned key(const char* name) {
    return static_cast<unsigned>((name[0] * 131 + name[1]) * 31 + name[2]) % 2048;
  }

  std::uint64_t bits_[32] = {};
};

inline constexpr name_filter entry_names = [] {
  name_filter it;
  for (const entry_id entry : known_entries.all) it.admit(entry->symbol.spelling);
  return it;
}();

inline constexpr name_filter setting_names = [] {
  name_filter it;
  for (const layer* kind : known_layers) {
    const char* names = kind->settings.data();
    for (std::size_t at = 0, size = kind->settings.size(); at < size; ++at) {
      if (at == 0 || names[at - 1] == ' ') it.admit(names + at);
    }
  }
  return it;
}();

HOOKCHECK_DETAIL_END
