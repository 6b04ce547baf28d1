// Which blocks a watch id means.
#pragma once

#include "../state.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// 0 if no loaded object holds it.
[[gnu::noinline, gnu::cold]] inline std::uint32_t hash_of_site(address site) {
  const object_list_lock lock;
  const loaded_object holder = lock.timed_out() ? loaded_object{} : object_holding(site);
  return holder.exists() ? site_hash(site - holder.image.bias) : 0;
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
enum class watch_match : unsigned char { none, site, size, exact };

inline watch_match match_of(watch_state& watch, address site, std::size_t size, word ordinal) {
  if (!watch.is_on) return watch_match::none;
  const bool has_size = watch.id.size == size_hash(size);
  if (watch.id.site == 0) return has_size ? watch_match::size : watch_match::none;
  if (site % least_page != watch.id.site >> 8 || !is_watched_site(watch, site))
    return watch_match::none;
  if (!has_size) return watch_match::site;
  return ordinal == watch.id.ordinal ? watch_match::exact : watch_match::size;
}

HOOKCHECK_DETAIL_GUARD_END
