// The C++ names that release 0.2 added. It prints each finding, with its first cure.
#include <hookcheck/version.h>

#include <hookcheck/hookcheck.hpp>
#include <hookcheck/repair.hpp>
#include <iostream>

static_assert(HOOKCHECK_VERSION >= 200 && sizeof HOOKCHECK_VERSION_STRING > 5);

int main(int argc, char** argv) {
  if (const std::optional<int> code = hookcheck::self_check(argc, argv)) return *code;
  const hookcheck::report now = hookcheck::repair();
  for (const hookcheck::finding& found : now.findings()) {
    if (found.level == hookcheck::severity::note || found.level == hookcheck::severity::warning)
      continue;
    if (found.level != hookcheck::severity::error || found.repaired || found.summary.empty() ||
        found.risk.empty() || !found.where.empty() || found.layers.empty() ||
        found.entry_points.empty() || found.evidence[0].empty() || found.routes.size() > 9)
      return 3;
    std::cout << found.id << "\n";
    for (const hookcheck::cure& step : found.cures) {
      if (step.is_command && step.price != step.words) std::cout << step.words << "\n";
    }
  }
}
