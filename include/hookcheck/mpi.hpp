// One self-check for a whole MPI job:
//
//   const auto early = hookcheck::mpi::before_init(argc, argv);
//   MPI_Init(&argc, &argv);
//   if (auto code = hookcheck::mpi::self_check(early)) return MPI_Finalize(), *code;
#pragma once

#include <optional>

#include "detail/job/mpi_collectives.h"
#include "hookcheck.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "detail/self_check/job_implementation.hpp"
#endif

HOOKCHECK_DETAIL_BEGIN

inline void combine_for_mpi(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  library::combine(from, into, *count);
}

HOOKCHECK_DETAIL_END

#pragma GCC visibility push(hidden)
HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace mpi {

/// What `before_init` saw and was asked for.
class __attribute__((visibility("default"))) early_look {
  friend early_look before_init(int& argc, char** argv) noexcept;
  friend std::optional<int> self_check(const early_look& early, MPI_Comm ranks) noexcept;

  early_look(const detail::options& asked, const report& seen, bool failed) noexcept
      : asked_(asked), seen_(seen), failed_(failed) {}

  detail::options asked_;
  report seen_;
  bool failed_;
};

/// Call it before `MPI_Init`. It takes the `--hookcheck…` flags out of `argv`, notes the hooks that
/// `MPI_Init` may overwrite, and prints at once what could stop `MPI_Init` from returning.
[[nodiscard]] inline early_look before_init(int& argc, char** argv) noexcept {
  const detail::early_inspection early = detail::library::before_init(argc, argv);
  return {early.asked, detail::report_access::adopt(early.seen), early.failed};
}

/// Collective: every rank of `ranks` calls it after `MPI_Init`. Rank 0 prints one report, and all
/// get the same answer: an exit code if the job should stop. In the mode `only` it always should,
/// and real messages are tried first.
inline std::optional<int> self_check(const early_look& early, MPI_Comm ranks) noexcept {
  hookcheck_detail_ranks lent{};
  return detail::library::check_job(
      {early.asked_, detail::report_access::of(early.seen_), early.failed_},
      hookcheck_detail_lend(&lent, ranks, detail::combine_for_mpi));
}

inline std::optional<int> self_check(const early_look& early) noexcept {
  return self_check(early, MPI_COMM_WORLD);
}

}  // namespace mpi
HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
