#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "run.hpp"

namespace support {
namespace {

using nlohmann::json;

report parse(const std::string& line) {
  const json all = json::parse(line);
  if (all.at("schema") != 1) throw std::runtime_error("unknown schema: " + line);
  report made{all.at("ok"), all.value("malloc", ""),      line, {}, {}, {},
              {},           all.value("cleared", words{})};
  for (const json& each : all.at("layers")) {
    made.layers.push_back({each.at("id"), each.at("state"), each.at("object"),
                           each.at("version").is_null() ? "" : each.at("version")});
  }
  for (const json& each : all.at("routes")) {
    std::string hops;
    for (const json& hop : each.at("hops")) {
      hops += (hops.empty() ? "" : " ") + hop.at("mechanism").get<std::string>() + ":" +
              hop.at("layer").get<std::string>();
    }
    made.routes.push_back({each.at("entry_point"), each.at("usual"), hops, each.at("callers")});
  }
  for (const json& each : all.at("findings")) {
    made.findings.push_back({each.at("id"), each.at("severity"), each.at("summary"),
                             each.value("where", ""), each.at("layers"), each.at("entry_points"),
                             each.at("evidence"), each.at("cures"), each.value("repaired", false)});
  }
  for (const json& each : all.at("unchecked")) {
    made.unchecked.push_back(each.at("what").get<std::string>() + ": " +
                             each.at("why").get<std::string>());
  }
  return made;
}

}  // namespace

std::vector<report> outcome::reports() const {
  std::vector<report> found;
  std::istringstream lines{out};
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind("{\"schema\"", 0) == 0) found.push_back(parse(line));
  }
  return found;
}

report outcome::only_report() const {
  const std::vector<report> found = reports();
  if (found.size() == 1) return found[0];
  std::ostringstream message;
  message << found.size() << " reports from " << *this;
  throw std::runtime_error(message.str());
}

words report::alarms() const {
  words raised;
  for (const finding& each : findings) {
    const std::string name = each.severity + " " + each.id;
    if (each.severity != "note" && !contains(raised, name)) raised.push_back(name);
  }
  return raised;
}

bool report::has(const std::string& id) const {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const finding& each) { return each.id == id; });
}

const finding& report::find(const std::string& id) const {
  for (const finding& each : findings) {
    if (each.id == id) return each;
  }
  std::ostringstream message;
  message << "no " << id << " in " << *this;
  throw std::runtime_error(message.str());
}

std::string report::state(const std::string& id) const {
  std::string found = "absent";
  for (const layer& each : layers) {
    if (each.id == id && found != "live") found = each.state;
  }
  return found;
}

std::string report::version(const std::string& id) const {
  for (const layer& each : layers) {
    if (each.id == id) return each.version;
  }
  return "";
}

std::string report::hops(const std::string& entry_point, const std::string& caller) const {
  for (const route& each : routes) {
    if (each.entry_point == entry_point &&
        (caller.empty() ? each.usual : contains(each.callers, caller))) {
      return each.hops;
    }
  }
  return "no route";
}

words shell_cures(const finding& found) {
  words lines;
  for (const std::string& cure : found.cures) {
    if (cure.rfind("export ", 0) == 0 || cure.rfind("unset ", 0) == 0) lines.push_back(cure + "\n");
  }
  return lines;
}

std::ostream& operator<<(std::ostream& out, const report& made) {
  out << "malloc is " << made.allocator << "\n";
  for (const finding& each : made.findings) {
    out << each.severity << " " << each.id << ": " << each.summary << "\n";
    for (const std::string& line : each.evidence) out << "  " << line << "\n";
  }
  for (const std::string& line : made.unchecked) out << "unchecked: " << line << "\n";
  return out;
}

}  // namespace support
