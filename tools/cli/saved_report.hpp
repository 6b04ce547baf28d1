// From the JSON of a report back to a result.
#pragma once

#include <hookcheck/detail/model/result.hpp>
#include <optional>
#include <string>

/// Nothing for a list of crashes. It throws `std::runtime_error`, with words for the user, if
/// `object` is no report of ours.
std::optional<hookcheck::detail::result> read_saved_report(hookcheck::detail::arena& memory,
                                                           const std::string& object);

/// Whether it is a report of the guard.
bool is_violation(const std::string& object);
