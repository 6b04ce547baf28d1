// `hookcheck show`.
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <hookcheck/detail/job/merge.hpp>
#include <hookcheck/detail/job/rank_set.hpp>
#include <hookcheck/detail/render/json.hpp>
#include <hookcheck/detail/render/text.hpp>
#include <hookcheck/detail/self_check/destination.hpp>
#include <iostream>
#include <list>
#include <map>
#include <set>

#include "commands.hpp"
#include "job_output.hpp"
#include "saved_report.hpp"
#include "source_lines.hpp"

using namespace hookcheck;
using namespace hookcheck::detail;

namespace {

using facts = std::set<std::pair<std::string, std::string>>;

/// Not so where `run` has only said that it could not get in.
bool is_inspected(const result& report) {
  return !report.allocator.empty() || !report.host.glibc.empty() || !report.findings.empty();
}

/// All that two reports must share to be equal: not the pid, addresses or free memory.
facts facts_of(const result& report) {
  const host_facts& host = report.host;
  arena memory;
  facts all;
  const auto add = [&](const char* topic, const char* pattern, pieces values) {
    all.emplace(topic, format(memory, pattern, values));
  };
  for (const unchecked_item& item : report.unchecked)
    add("unchecked", "{}: {}", {item.what, item.why});
  if (!is_inspected(report)) return all;
  add("malloc", "{}", {report.allocator});
  add("program", "{}", {host.program});
  add("system", "glibc {}, Linux {} on {}", {host.glibc, host.kernel, host.cpu});
  add("preloads", "{}", {host.preloads.empty() ? "none" : enumerate(memory, host.preloads)});
  add("signals", "SIGSEGV {}, SIGBUS {}", {host.sigsegv, host.sigbus});
  add("limit", "stack {}", {describe_size(memory, host.stack_limit)});
  add("limit", "core {}", {describe_size(memory, host.core_limit)});
  add("limit", "locked memory {}", {describe_size(memory, host.locked_limit)});
  for (const setting& fact : host.layer_facts) {
    if (!fact.value.empty()) all.emplace(fact.name, fact.value);
  }
  for (const setting& each : host.settings) add("setting", "{}={}", {each.name, each.value});
  for (const layer_record& each : report.layers) {
    add("layer", "{} ({}) in {}",
        {with_version(memory, each.id, each.version), each.live ? "live" : "dormant", each.object});
  }
  for (const text line : describe_routes(memory, report.routes)) add("route", "{}", {line});
  for (const finding& each : report.findings)
    add("finding", "{}[{}]: {}", {name_of(each.level), each.id, each.summary});
  return all;
}

struct origin {
  std::string place;  ///< "file:line"
  std::string host;
  long rank;
};

struct group {
  result report;
  const facts* content;
  std::vector<origin> origins;
};

/// By ranks where the reports are of one job, and else by their files.
text describe_origins(arena& memory, std::vector<origin> origins, bool one_job) {
  if (one_job) {
    std::sort(origins.begin(), origins.end(),
              [](const origin& one, const origin& other) { return one.rank < other.rank; });
    rank_set ranks{};
    for (const origin& each : origins)
      ranks = united(ranks, single_rank(static_cast<std::uint32_t>(each.rank), each.host));
    return describe_ranks(memory, ranks, copy(memory, origins[0].host));
  }
  list<text> places;
  for (const origin& each : origins) {
    places.push(memory, format(memory, each.host.empty() ? "{}" : "{} ({})",
                               {text{each.place}, text{each.host}}));
  }
  return enumerate(memory, places, 3);
}

bool has_colour() {
  options to_terminal;
  to_terminal.output = "-";
  return wants_colour(to_terminal);
}

class collection {
 public:
  /// False if any part of the file could not be read.
  bool read(const std::string& path) {
    std::error_code ignored;
    std::ifstream file;
    if (path != "-") file.open(path, std::ios::binary);
    if (path != "-" && (!file || std::filesystem::is_directory(path, ignored))) {
      complain(path + ": " + std::strerror(file ? EISDIR : errno));
      return false;
    }
    paths_.push_back(path);
    std::size_t failures = 0;
    const std::size_t before = count_ + violation_count_;
    const auto failed = [&](std::size_t line, const std::string& cause) {
      if (++failures <= 20) complain(path + ":" + std::to_string(line) + ": " + cause);
    };
    const auto found = [&](std::size_t line, const std::string& object) {
      try {
        add(path, line, object);
      } catch (const std::runtime_error& error) {
        failed(line, error.what());
      }
    };
    scan_reports(path == "-" ? std::cin : file, {found, failed});
    violations_.end_log();
    if (failures > 20)
      complain(path + ": " + std::to_string(failures - 20) + " more could not be read");
    const bool has_any = count_ + violation_count_ != before;
    if (failures == 0 && !has_any)
      complain(path + ":1: there is no JSON report; save one with --hookcheck-format=json");
    return failures == 0 && has_any;
  }

  bool empty() const { return groups_.empty(); }
  bool has_violations() const { return violation_count_ != 0; }

  /// Equal ones come once, with their stacks.
  std::string violations(bool json) {
    triage::findings found = violations_.finish();
    if (paths_.size() > 1) found.logs = paths_;
    add_source_lines(found);
    return json ? triage::render_json(found) : triage::render_violations(found, has_colour());
  }

  /// Puts the largest group first, and gives each finding once, with all who have it.
  result merge() {
    std::stable_sort(groups_.begin(), groups_.end(), [](const group& one, const group& other) {
      return std::pair{is_inspected(one.report), one.origins.size()} >
             std::pair{is_inspected(other.report), other.origins.size()};
    });
    return merge_reports(
        memory_, groups_[0].report, groups_, [&](const list<const group*>& holders, text known) {
          std::vector<origin> origins;
          for (const group* each : holders)
            origins.insert(origins.end(), each->origins.begin(), each->origins.end());
          return known.empty() ? where(origins)
                               : format(memory_, "{}, in {}",
                                        {known, describe_origins(memory_, origins, false)});
        });
  }

  text as_text(const result& merged) {
    page out{memory_, has_colour()};
    out.line("{} in {}; shown in full: {}",
             {counted(memory_, count_, "report"), counted(memory_, groups_.size(), "group"),
              where(groups_[0].origins)});
    if (is_inspected(groups_[0].report)) add_overview(out, groups_[0].report);
    for (auto other = groups_.begin() + 1; other != groups_.end(); ++other) {
      out.line("different on {}", {where(other->origins)});
      for (const text line : only_in(*other, groups_[0])) out.row(finding_indent, "has", line);
      if (!is_inspected(other->report)) continue;
      for (const text line : only_in(groups_[0], *other)) out.row(finding_indent, "lacks", line);
    }
    add_verdict(out, merged, true);
    return out.result();
  }

  text as_json(const result& merged) {
    json_writer json{memory_};
    json.open_document();
    add_json_members(json, merged);
    json.objects("groups", groups_, [&](const group& each) {
      json.string("where", where(each.origins));
      json.literal("count", each.origins.size());
      json.strings("has", only_in(each, groups_[0]));
      json.strings("lacks", only_in(groups_[0], each));
    });
    return json.close_document("comparison");
  }

  bool exhausted() const { return memory_.exhausted(); }

 private:
  /// Only a group's first report is kept.
  void add(const std::string& path, std::size_t line, const std::string& object) {
    const std::string place = path + ":" + std::to_string(line);
    arena memory;
    const saved_document saved = read_saved_document(memory, object);
    if (memory.exhausted()) throw std::bad_alloc{};
    if (saved.kind == saved_document::sort::crashes)
      return complain(place + ": this is a crash, not a report; `hookcheck triage` shows it");
    if (saved.kind == saved_document::sort::violations) {
      if (!violations_.take_violations(saved.violations, line))
        throw std::runtime_error("this is a violation that this hookcheck does not know");
      ++violation_count_;
      return;
    }
    const result& report = saved.report;
    const auto [known, is_new] = index_.emplace(facts_of(report), groups_.size());
    if (is_new) {
      reports_.push_back(std::move(memory));
      groups_.push_back({report, &known->first, {}});
    }
    groups_[known->second].origins.push_back(
        {place, std::string{report.host.name}, report.host.rank});
    one_job_ = one_job_ && report.host.rank >= 0 && ranks_.insert(report.host.rank).second;
    ++count_;
  }

  text where(const std::vector<origin>& origins) {
    return describe_origins(memory_, origins, one_job_);
  }

  list<text> only_in(const group& one, const group& other) {
    list<text> lines;
    for (const auto& fact : *one.content) {
      if (other.content->count(fact) == 0)
        lines.push(memory_, format(memory_, "{} {}", {text{fact.first}, text{fact.second}}));
    }
    return lines;
  }

  arena memory_;
  std::list<arena> reports_;  ///< what the groups' reports lie in
  std::vector<group> groups_;
  std::map<facts, std::size_t> index_;
  std::set<long> ranks_;
  bool one_job_ = true;
  std::size_t count_ = 0;

  triage::log_reader violations_;
  std::vector<std::string> paths_;
  std::size_t violation_count_ = 0;
};

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A rank that has no finding writes no file. The shell then passes the pattern on as it is.
bool is_pattern(const std::string& path) {
  const std::filesystem::path given{path};
  std::error_code ignored;
  return given.filename().string().find_first_of("*?") != std::string::npos &&
         !std::filesystem::exists(given, ignored) &&
         std::filesystem::is_directory(folder_of(given), ignored);
}

/// The files that `pattern` names, for one that was quoted to keep a long list from the shell.
std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> files;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return files;
}

/// Beside other files it is more likely to be mistyped.
bool lies_in_empty_folder(const std::filesystem::path& pattern) {
  std::error_code ignored;
  return std::filesystem::is_empty(folder_of(pattern), ignored);
}

int show_no_reports(text pattern, bool json) {
  arena memory;
  json_writer document{memory};
  document.open_document();
  document.literal("ok", "true");
  for (const char* name : {"layers", "routes", "findings", "unchecked", "groups"})
    document.strings(name, list<text>{});
  page out{memory, false};
  out.line("no file matches {}; a rank writes a report only if it has a finding", {pattern});
  const text words = json ? document.close_document("comparison") : out.result();
  return print(std::string{words}) ? status_clean : status_bad_input;
}

}  // namespace

int show_command(const std::vector<std::string>& files, bool json) {
  std::ios::sync_with_stdio(false);
  collection reports;
  bool whole = true;
  bool has_files = false;
  for (const std::string& given : files) {
    std::vector<std::string> paths{given};
    if (is_pattern(given)) paths = files_matching(given);
    if (paths.empty() && !lies_in_empty_folder(given)) paths = {given};
    for (const std::string& path : paths) {
      whole = reports.read(path) && whole;
      has_files = true;
    }
  }
  if (!has_files) return show_no_reports(files[0], json);
  if (reports.empty() && !reports.has_violations()) return status_bad_input;
  std::string words;
  bool has_error = reports.has_violations();
  if (!reports.empty()) {
    const result merged = reports.merge();
    words = json ? reports.as_json(merged) : reports.as_text(merged);
    has_error = has_error || count_of(merged.findings, severity::error) != 0;
  }
  if (reports.has_violations()) words += reports.violations(json);
  if (reports.exhausted()) throw std::bad_alloc{};
  if (!print(words) || !whole) return status_bad_input;
  return has_error ? status_error_found : status_clean;
}
