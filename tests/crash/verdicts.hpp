// The verdicts of `hookcheck triage` and of the crash handler, as the tests read them.
#pragma once

#include <support/expect.hpp>

namespace support {

struct crash {
  std::string verdict, cause, layer, function, summary, signal, fault, json;
  words evidence, guard, bystanders, missing, next, printed_by;
  long count;
};

std::vector<crash> crashes_in(const std::string& json);

/// What the readers make of `log`, which they are given in parts of that size.
std::vector<crash> triage(const std::string& log, std::size_t part = 1 << 20);

/// The one crash that `log` must have.
crash only_crash(const std::string& log);

/// "hook-layer ucm ucm_dlfree" for each, with "-" for a null.
words brief(const std::vector<crash>& crashes);

inline const std::string logs = source_root + "/tests/crash/logs/";
inline const std::string bugs = "open=" + fixture("bugs") + ",global ";
inline const std::string handler = "open=" + fixture("crash_handler") + ",global install ";

}  // namespace support
