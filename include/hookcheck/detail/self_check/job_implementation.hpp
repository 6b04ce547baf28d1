// The functions of interface.hpp that concern a whole job.
#pragma once

#include "interface.hpp"
#include "job_check.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_INTERFACE_BEGIN

HOOKCHECK_DETAIL_CALL early_inspection before_init(int& argc, char** argv) noexcept {
  return inspect_before_init(argc, argv);
}

HOOKCHECK_DETAIL_CALL std::optional<int> check_job(
    const early_inspection& early, const hookcheck_detail_collectives& job) noexcept {
  return detail::check_job(early.asked, early.seen, early.failed, {job});
}

HOOKCHECK_DETAIL_CALL void combine(const void* from, void* into, int count) noexcept {
  combine_rank_sets(from, into, count);
}

HOOKCHECK_DETAIL_INTERFACE_END
// NOLINTEND(misc-definitions-in-headers)
