// Running a program in a process of its own, and reading the reports that it prints.
#pragma once

#include <chrono>
#include <ostream>
#include <string>
#include <vector>

namespace support {

using words = std::vector<std::string>;

struct finding {
  std::string id, severity, summary, where;
  words layers, entry_points, evidence, cures;
  bool repaired = false;
};

struct layer {
  std::string id, state, object, version;
};

struct route {
  std::string entry_point;
  bool usual;
  std::string hops;  ///< "symbol:glibc patch:ucm"
  words callers;
};

struct report {
  bool ok;
  std::string allocator, json;
  std::vector<layer> layers;
  std::vector<route> routes;
  std::vector<finding> findings;
  words unchecked, cleared;

  /// "error split-heap" for each error and warning, without repeats.
  words alarms() const;
  /// The first finding with this id. It throws if there is none.
  const finding& find(const std::string& id) const;
  bool has(const std::string& id) const;
  /// "live", "dormant" or "absent".
  std::string state(const std::string& id) const;
  std::string version(const std::string& id) const;
  /// The hops of the usual route, or of the one that `caller` takes.
  std::string hops(const std::string& entry_point, const std::string& caller = "") const;
};

struct outcome {
  int status;  ///< the exit status, or 128 plus the signal
  std::string command, out, err;

  /// One for each line of JSON on standard output.
  std::vector<report> reports() const;
  /// The only one. It throws, with all the output, if there is not exactly one.
  report only_report() const;
};

std::ostream& operator<<(std::ostream& out, const outcome& done);
std::ostream& operator<<(std::ostream& out, const report& made);

/// Runs the shell lines of `setup` and then `command`, in bash, with a time limit and a bare
/// environment. A `launcher` such as mpirun starts that shell, so `setup` does not affect it.
/// It throws when the limit is reached, so that no test can take the kill for the program's
/// failure.
outcome run(const std::string& setup, const std::string& command, const std::string& launcher = "",
            std::chrono::seconds limit = std::chrono::seconds{240});

/// Whether `status` is that of a failed step or of a fault. A kill from outside is neither.
bool is_harm(int status);

/// A `setup` line.
std::string preload(const words& libraries);

/// The cures that are shell lines.
words shell_cures(const finding& found);

std::string shell_quote(const std::string& word);
bool contains(const std::string& whole, const std::string& part);
bool contains(const words& lines, const std::string& part);

/// A folder that is removed with all in it.
struct scratch {
  scratch();
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch();
  std::string path;
};

std::string read_file(const std::string& path);

}  // namespace support
