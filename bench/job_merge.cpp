// The time to merge the reports of a simulated job, and what rank 0 ends up with.
#include <cstdio>
#include <hookcheck/hookcheck.hpp>
#include <support/simulated_job.hpp>

#include "timing.hpp"

int main() {
  using namespace hookcheck;
  using namespace hookcheck::detail;
  const hookcheck::report own = hookcheck::inspect();
  const inspection* done = report_access::of(own);
  if (done == nullptr) return 1;
  for (const unsigned size : {1000U, 10000U, 100000U}) {
    // 128 ranks on a host, and a fault on one rank in a thousand.
    arena names;
    std::vector<result> ranks(size, done->outcome);
    for (unsigned rank = 0; rank < size; ++rank) {
      ranks[rank].host.name = format(names, "node{}", {rank / 128});
      finding fault{};
      fault.id = "split-heap";
      fault.level = severity::error;
      if (rank % 1000 == 3) ranks[rank].findings.push(names, fault);
    }
    std::vector<double> times(5);
    std::size_t printed = 0;
    for (double& time : times) {
      arena memory;
      time = milliseconds([&] {
        printed =
            render_job_text(memory, support::simulate_job(memory, ranks), false, false).size();
      });
    }
    std::printf("%6u ranks: %8.2f ms, %.2f us for each, report of %zu bytes\n", size, median(times),
                1000 * median(times) / size, printed);
  }
}
