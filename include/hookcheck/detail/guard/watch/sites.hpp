// Which blocks a watch id means.
#pragma once

#include "../state.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// 0 if no loaded object holds it.
[[gnu::noinline, gnu::cold]] inline std::uint32_t hash_of_site(address site) {
  std::uint32_t hash = 0;
  const object_list_lock lock;
  if (lock.timed_out()) return hash;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (segment_at(image, site) != nullptr) hash = site_hash(site - image.bias);
    return hash != 0;
  });
  return hash;
}

inline constexpr address no_site = least_page;

/// What the fast path compares with the low bits of a site.
inline address watched_site_bits(const watch_state& watch) {
  return watch.is_on && watch.id.site != 0 ? watch.id.site >> 8 : no_site;
}

[[gnu::noinline]] inline bool is_watched_site(watch_state& watch, address site) {
  constexpr address yes = address{1} << 63;
  address& known = watch.known_sites[site / least_page % 61];
  address answer = load(known);
  if ((answer & ~yes) != site) {
    answer = hash_of_site(site) == watch.id.site ? site | yes : site;
    store(known, answer);
  }
  return answer != site;
}

/// How much of the id a block matches. Sizes and their order may differ from run to run.
enum class likeness : unsigned char { none, site, size, exact };

inline likeness likeness_of(watch_state& watch, const block& it) {
  if (!watch.is_on) return likeness::none;
  const bool has_size = watch.id.size == size_hash(it.size);
  if (watch.id.site == 0) return has_size ? likeness::size : likeness::none;
  if (it.site % least_page != watched_site_bits(watch) || !is_watched_site(watch, it.site))
    return likeness::none;
  if (!has_size) return likeness::site;
  return it.history.ordinal == watch.id.ordinal ? likeness::exact : likeness::size;
}

HOOKCHECK_DETAIL_GUARD_END
