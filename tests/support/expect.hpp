// The checks that most tests of a whole process end with.
#pragma once

#include <catch2/catch.hpp>
#include <support/paths.hpp>
#include <support/run.hpp>
#include <support/tiers.hpp>

namespace support {

/// The report of `program`, which must end well and have no error and no warning.
inline report expect_silence(const std::string& setup, const std::string& program,
                             const std::string& launcher = "") {
  const outcome done = run(setup, program, launcher);
  INFO(done);
  const std::vector<report> reports = done.reports();
  REQUIRE(!reports.empty());
  for (const report& each : reports) {
    INFO(each);
    CHECK(each.alarms() == words{});
    CHECK(each.ok);
  }
  CHECK(done.status == 0);
  return reports.back();
}

/// The last report of `program`, whose errors and warnings must be just `alarms`.
inline report expect_alarms(const words& alarms, const std::string& setup,
                            const std::string& program, const std::string& launcher = "") {
  const outcome done = run(setup, program, launcher);
  INFO(done);
  const std::vector<report> reports = done.reports();
  REQUIRE(!reports.empty());
  INFO(reports.back());
  CHECK(reports.back().alarms() == alarms);
  CHECK(reports.back().ok == !contains(alarms, "error"));
  return reports.back();
}

/// `program` must crash or fail one of its steps, and not for want of a file or of time.
inline void expect_harm(const std::string& setup, const std::string& program,
                        const std::string& launcher = "") {
  const outcome done = run(setup, program, launcher);
  INFO(done);
  CHECK(is_harm(done.status));
}

/// Each shell line that `found` offers must, by itself, make `program` healthy.
inline void expect_cures_to_work(const finding& found, const std::string& setup,
                                 const std::string& program, const std::string& launcher = "") {
  const words cures = shell_cures(found);
  REQUIRE(!cures.empty());
  for (const std::string& cure : cures) expect_silence(setup + "\n" + cure, program, launcher);
}

}  // namespace support
