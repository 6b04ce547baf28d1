// `hookcheck show`.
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
#include <map>
#include <set>

#include "commands.hpp"
#include "report_scanner.hpp"
#include "saved_report.hpp"

using namespace hookcheck;
using namespace hookcheck::detail;

namespace {

using facts = std::set<std::pair<std::string, std::string>>;

/// All that two reports must share to be equal: not the pid, addresses or free memory.
facts facts_of(arena& memory, const result& report) {
  const host_facts& host = report.host;
  facts all;
  const auto add = [&](const char* topic, const char* pattern, pieces values) {
    all.emplace(topic, format(memory, pattern, values));
  };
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
  for (const unchecked_item& item : report.unchecked)
    add("unchecked", "{}: {}", {item.what, item.why});
  return all;
}

struct origin {
  std::string place;  ///< "file:line"
  std::string host;
  long rank;
};

struct group {
  result report;
  facts content;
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
    std::size_t failures = 0;
    const std::size_t before = count_;
    const auto failed = [&](std::size_t line, const std::string& cause) {
      if (++failures <= 20) complain(path + ":" + std::to_string(line) + ": " + cause);
    };
    const auto found = [&](std::size_t line, const std::string& object) {
      try {
        add(path + ":" + std::to_string(line), object);
      } catch (const std::runtime_error& error) {
        failed(line, error.what());
      }
    };
    scan_reports(path == "-" ? std::cin : file, {found, failed});
    if (failures > 20)
      complain(path + ": " + std::to_string(failures - 20) + " more could not be read");
    if (failures == 0 && count_ == before)
      complain(path + ":1: there is no JSON report; save one with --hookcheck-format=json");
    return failures == 0 && count_ != before;
  }

  bool empty() const { return groups_.empty(); }

  /// Puts the largest group first, and gives each finding once, with all who have it.
  result merge() {
    std::stable_sort(groups_.begin(), groups_.end(), [](const group& one, const group& other) {
      return one.origins.size() > other.origins.size();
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
    options to_terminal;
    to_terminal.output = "-";
    page out{memory_, wants_colour(to_terminal)};
    out.line("{} in {}; shown in full: {}",
             {counted(memory_, count_, "report"), counted(memory_, groups_.size(), "group"),
              where(groups_[0].origins)});
    add_overview(out, groups_[0].report);
    for (auto other = groups_.begin() + 1; other != groups_.end(); ++other) {
      out.line("different on {}", {where(other->origins)});
      for (const text line : only_in(*other, groups_[0])) out.row(finding_indent, "has", line);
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
  void add(const std::string& place, const std::string& object) {
    arena scratch;
    const std::optional<result> saved = read_saved_report(scratch, object);
    if (!saved)
      return complain(place + ": this is a crash, not a report; `hookcheck triage` shows it");
    const result& report = *saved;
    const facts content = facts_of(scratch, report);
    const auto [known, is_new] = index_.emplace(content, groups_.size());
    if (is_new) groups_.push_back({*read_saved_report(memory_, object), content, {}});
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
    for (const auto& fact : one.content) {
      if (other.content.count(fact) == 0)
        lines.push(memory_, format(memory_, "{} {}", {text{fact.first}, text{fact.second}}));
    }
    return lines;
  }

  arena memory_;
  std::vector<group> groups_;
  std::map<facts, std::size_t> index_;
  std::set<long> ranks_;
  bool one_job_ = true;
  std::size_t count_ = 0;
};

}  // namespace

int show_command(const std::vector<std::string>& files, bool json) {
  std::ios::sync_with_stdio(false);
  collection reports;
  bool whole = true;
  for (const std::string& path : files) whole = reports.read(path) && whole;
  if (reports.empty()) return status_bad_input;
  const result merged = reports.merge();
  const text words = json ? reports.as_json(merged) : reports.as_text(merged);
  if (reports.exhausted()) throw std::bad_alloc{};
  if (!print(words) || !whole) return status_bad_input;
  return count_of(merged.findings, severity::error) == 0 ? status_clean : status_error_found;
}
