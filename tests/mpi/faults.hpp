// A broken set-up in three steps: the harm, the finding, and the cure that removes both.
#pragma once

#include "stacks.hpp"

namespace support {

inline finding expect_fault(const words& alarms, const stack& mpi, const std::string& steps,
                            const std::string& oracle, const std::string& inspection = " check ") {
  const auto job = [&](const std::string& last) {
    return on_ranks(
        mpi, steps + " " + last + (contains(steps + last, "mpi_init") ? " mpi_finalize" : ""));
  };
  expect_harm(mpi.setup, job(oracle), mpi.launcher);
  const std::string id = alarms[0].substr(alarms[0].find(' ') + 1);
  finding found = expect_alarms(alarms, mpi.setup, job(inspection), mpi.launcher).find(id);
  expect_cures_to_work(found, mpi.setup, job(inspection + oracle), mpi.launcher);
  return found;
}

inline stack without_mpi(const std::string& setup, const std::string& variant = "pie") {
  return {subject(variant), "", setup + "\n"};
}

}  // namespace support
