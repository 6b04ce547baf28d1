// Two copies of libstdc++. Each numbers the facets of its locales from 1. The loader gives most
// facets one number for the whole process, as they are `STB_GNU_UNIQUE`, even under `RTLD_LOCAL`.
// The copy that comes second then has two facets under one number.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// This facet's number is each copy's own, and is given out when its first locale is made.
inline bool has_made_locale(const object& copy) {
  const address number = find_address(copy.image, "_ZNSt5ctypeIcE2idE");
  return number != 0 && load_word(number) != 0;
}

/// Each release adds symbol versions, and keeps the old ones.
inline bool is_no_older_libstdcxx(const object& copy, const object& other) {
  return copy.is_cxx_runtime &&
         tag_value(copy.image, DT_VERDEFNUM) >= tag_value(other.image, DT_VERDEFNUM);
}

inline constexpr symbol_name libstdcxx_symbols[] = {"_ZNSt6locale7classicEv"};

inline constexpr shared_runtime libstdcxx_runtime = [] {
  shared_runtime it{};
  it.name = "libstdc++";
  it.finding = "duplicate-runtime";
  it.level = severity::warning;
  it.symbols = libstdcxx_symbols;
  // Locales, and the streams that format by them.
  it.starts = "_ZNSt6localeC* _ZNSolsE* _ZNSo9_M_insert* _ZNSirsE* _ZNSi10_M_extract*";
  it.asks = "_ZNSt7num_putIc*E2idE* _ZNSt7num_getIc*E2idE*";
  it.shares_variables = true;
  it.is_started = has_made_locale;
  it.can_replace = is_no_older_libstdcxx;
  it.risk = "streams lose the numbers that are written to them, and std::regex crashes";
  it.rebuild = "build {} against the system's libstdc++.so.6, and bundle no copy of that";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
