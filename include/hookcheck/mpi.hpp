// One self-check for a whole MPI job:
//
//   const auto early = hookcheck::mpi::before_init(argc, argv);
//   MPI_Init(&argc, &argv);
//   if (auto code = hookcheck::mpi::self_check(early)) return MPI_Finalize(), *code;
#pragma once

#include <mpi.h>

#include <optional>

#include "detail/self_check/job_check.hpp"
#include "hookcheck.hpp"

HOOKCHECK_DETAIL_BEGIN

inline void combine_for_mpi(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  combine_rank_sets(from, into, *count);
}

/// The collectives of `ranks`, which must outlive them. Their `size` is 0 unless MPI is running.
inline collectives collectives_of(MPI_Comm& ranks) {
  collectives made{&ranks,
                   0,
                   0,
                   [](void* context, int* values, int count) {
                     MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX,
                                   *static_cast<MPI_Comm*>(context));
                   },
                   [](void* context, void* bytes, int size, int root) {
                     MPI_Bcast(bytes, size, MPI_BYTE, root, *static_cast<MPI_Comm*>(context));
                   },
                   [](void* context, void* mine, void* all, int size) {
                     MPI_Datatype type{};
                     MPI_Op operation{};
                     MPI_Type_contiguous(size, MPI_BYTE, &type);
                     MPI_Type_commit(&type);
                     MPI_Op_create(combine_for_mpi, 0, &operation);
                     MPI_Reduce(mine, all, 1, type, operation, 0, *static_cast<MPI_Comm*>(context));
                     MPI_Op_free(&operation);
                     MPI_Type_free(&type);
                   }};
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started != 0 && finished == 0) {
    MPI_Comm_rank(ranks, &made.rank);
    MPI_Comm_size(ranks, &made.size);
  }
  return made;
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
  const detail::first_look look = detail::take_first_look(argc, argv);
  return {look.asked, detail::report_access::adopt(look.seen), look.failed};
}

/// Collective: every rank of `ranks` calls it after `MPI_Init`. Rank 0 prints one report, and all
/// get the same answer: an exit code if the job should stop.
inline std::optional<int> self_check(const early_look& early, MPI_Comm ranks) noexcept {
  return detail::check_job(early.asked_, detail::report_access::of(early.seen_), early.failed_,
                           detail::collectives_of(ranks));
}

inline std::optional<int> self_check(const early_look& early) noexcept {
  return self_check(early, MPI_COMM_WORLD);
}

}  // namespace mpi
HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
