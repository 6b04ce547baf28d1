// What hookcheck.hpp, repair.hpp and mpi.hpp call. See sys/form.hpp.
#pragma once

#include <optional>
#include <string_view>

#include "../job/collectives.h"
#include "../model/finding.hpp"
#include "../model/options.hpp"
#include "../sys/form.hpp"

HOOKCHECK_DETAIL_BEGIN

struct inspection;
struct report_access;

struct early_inspection {
  options asked;
  inspection* seen;  ///< the caller's to release; it holds the strings of `asked`
  bool failed;
};

/// What a `report` shows of an inspection.
struct report_view {
  range<finding> findings;
  std::size_t unchecked;
};

HOOKCHECK_DETAIL_END

HOOKCHECK_DETAIL_INTERFACE_BEGIN

// An inspection is null if there was no memory for it. implementation.hpp defines these.
HOOKCHECK_DETAIL_CALL inspection* inspect(const inspection* earlier) noexcept;
HOOKCHECK_DETAIL_CALL inspection* repair() noexcept;
HOOKCHECK_DETAIL_CALL inspection* share(inspection* done) noexcept;
HOOKCHECK_DETAIL_CALL void drop(inspection* done) noexcept;
HOOKCHECK_DETAIL_CALL report_view view(const inspection* done) noexcept;
HOOKCHECK_DETAIL_CALL bool is_live(const inspection* done, std::string_view layer) noexcept;
HOOKCHECK_DETAIL_CALL bool is_finding(std::string_view id) noexcept;
/// Calls `take(into, words)` with the full report.
HOOKCHECK_DETAIL_CALL void render(const inspection* done, bool json,
                                  void (*take)(void*, std::string_view), void* into);
HOOKCHECK_DETAIL_CALL std::optional<int> self_check(int& argc, char** argv) noexcept;

// job_implementation.hpp defines these.
HOOKCHECK_DETAIL_CALL early_inspection before_init(int& argc, char** argv) noexcept;
HOOKCHECK_DETAIL_CALL std::optional<int> check_job(
    const early_inspection& early, const hookcheck_detail_collectives& job) noexcept;
HOOKCHECK_DETAIL_CALL void combine(const void* from, void* into, int count) noexcept;

HOOKCHECK_DETAIL_INTERFACE_END
