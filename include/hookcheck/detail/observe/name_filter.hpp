// Turning away nearly every other name by its first three bytes, or by its hash.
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

  /// An ELF object does not keep the lowest bit of a hash.
  constexpr void admit_hash(std::uint32_t hash) {
    bits_[hash / 2 % 2048 / 64] |= std::uint64_t{1} << hash / 2 % 64;
  }

  constexpr bool admits_hash(std::uint32_t hash) const {
    return ((bits_[hash / 2 % 2048 / 64] >> hash / 2 % 64) & 1) != 0;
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

inline constexpr name_filter entry_hashes = [] {
  name_filter it;
  for (const entry_id entry : known_entries.all) it.admit_hash(entry->symbol.hash);
  return it;
}();

/// `entry_count` unless `name` is an entry point's.
inline unsigned entry_index_of(const char* name) {
  if (!entry_names.admits(name)) return entry_count;
  const symbol_name hashed{name};
  return entry_hashes.admits_hash(hashed.hash) ? known_entries.index_of(hashed) : entry_count;
}

/// Of a variable's name, which ends at a space or at "=".
constexpr std::uint32_t hash_of_setting(const char* name) {
  std::uint32_t hash = 0;
  for (; *name != 0 && *name != ' ' && *name != '='; ++name)
    hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

inline constexpr name_filter setting_hashes = [] {
  name_filter it;
  for (const layer* kind : known_layers) {
    const char* names = kind->settings.data();
    for (std::size_t at = 0, size = kind->settings.size(); at < size; ++at) {
      if (at == 0 || names[at - 1] == ' ') it.admit_hash(hash_of_setting(names + at));
    }
  }
  return it;
}();

HOOKCHECK_DETAIL_END
