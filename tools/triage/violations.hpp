// The guard's violations in saved reports: reading one from its rows, and telling one bug from two.
#pragma once

#include <array>
#include <utility>

#include "record.hpp"

namespace triage {

/// With the names that they have in JSON.
inline std::array<std::pair<const char*, block_stack*>, 5> labelled_stacks(violation& it) {
  return {{{"access", &it.accessed},
           {"called", &it.called},
           {"allocated", &it.allocated},
           {"freed", &it.freed},
           {"found", &it.found}}};
}

/// An empty one of that kind; null if this release knows no such id.
std::shared_ptr<saved_violation> violation_named(string_view id);

/// Takes the line of a `next` row, and the watch id in it.
void set_next_step(saved_violation& saved, string_view line);

/// `rows` start with "error[overflow]: ...". Null if they do not.
std::shared_ptr<saved_violation> violation_in_rows(const std::vector<std::string>& rows, long rank,
                                                   long pid);

/// Equal for the reports of one bug, where they have the same stacks.
std::uint64_t identity_of(const saved_violation& saved);

/// Whether `part` may be the bug of `whole`: reached by other callers, noticed at another time, or
/// reported without lines.
bool is_same_bug(const saved_violation& whole, const saved_violation& part);

}  // namespace triage
