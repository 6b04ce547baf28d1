// A case that only the tier `all` can run has the tag [all]. This is for a case that every tier
// runs, on fewer values.
#pragma once

#include <catch2/catch.hpp>
#include <cstdlib>
#include <string>
#include <vector>

namespace support {

/// For GENERATE: the values of `quick`, and outside the quick tier those of `only_in_all` too.
template <class value = std::string>
auto by_tier(std::vector<value> quick, const std::vector<value>& only_in_all) {
  const char* tier = std::getenv("HOOKCHECK_TEST_TIER");
  if (tier == nullptr || tier != std::string{"quick"}) {
    quick.insert(quick.end(), only_in_all.begin(), only_in_all.end());
  }
  return Catch::Generators::from_range(quick);
}

}  // namespace support
