#include "verdicts.hpp"

#include <nlohmann/json.hpp>
#include <triage/log.hpp>

namespace support {

std::vector<crash> crashes_in(const std::string& json) {
  const nlohmann::json all = nlohmann::json::parse(json);
  REQUIRE(all.at("schema") == 1);
  std::vector<crash> crashes;
  for (const nlohmann::json& each : all.at("crashes")) {
    const auto text = [&](const char* key) {
      return each.at(key).is_null() ? "-" : each.at(key).get<std::string>();
    };
    const auto lines = [&](const char* key) { return each.value(key, words{}); };
    crashes.push_back({text("verdict"), text("cause"), text("layer"), text("function"),
                       text("summary"), text("signal"), text("fault"), each.dump(),
                       lines("evidence"), lines("guard"), lines("bystanders"), lines("missing"),
                       lines("next"), lines("printed_by"), each.value("count", 1L)});
  }
  return crashes;
}

std::vector<crash> triage(const std::string& log, std::size_t part) {
  triage::log_reader reader;
  for (std::size_t at = 0; at < log.size(); at += part)
    reader.feed(std::string_view{log}.substr(at, part));
  return crashes_in(triage::render_json(reader.finish()));
}

crash only_crash(const std::string& log) {
  const std::vector<crash> crashes = triage(log);
  INFO(log.substr(0, 6000));
  INFO(Catch::Detail::stringify(brief(crashes)));
  REQUIRE(crashes.size() == 1);
  return crashes[0];
}

words brief(const std::vector<crash>& crashes) {
  words each;
  for (const crash& one : crashes)
    each.push_back(one.verdict + " " + one.layer + " " + one.function);
  return each;
}

}  // namespace support
