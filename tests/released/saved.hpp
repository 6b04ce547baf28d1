// What it means that a saved report opens whole.
#pragma once

#include <nlohmann/json.hpp>
#include <support/expect.hpp>

namespace support {

using nlohmann::json;

/// Whether `now` has all that `then` had. It may have more members.
inline bool holds(const json& now, const json& then) {
  if (!then.is_structured() || now.type() != then.type()) return now == then;
  if (then.is_array() && now.size() != then.size()) return false;
  std::size_t index = 0;
  for (const auto& [key, value] : then.items()) {
    if (then.is_object() && !now.contains(key)) return false;
    if (!holds(then.is_object() ? now.at(key) : now.at(index++), value)) return false;
  }
  return true;
}

/// `file` is the JSON of an inspection or of a job.
inline void expect_shown_whole(const std::string& file) {
  json then = json::parse(read_file(file));
  const outcome done = run("", command + "show --format=json " + file);
  CHECK(done.status == (then.at("ok") ? 0 : 1));
  const json now = json::parse(done.out);
  const std::string text = run("", command + "show " + file).out;
  for (std::size_t index = 0; index < then.at("findings").size(); ++index) {
    json& found = then.at("findings").at(index);
    CHECK(contains(now.at("findings").at(index).at("where").get<std::string>(),
                   found.value("where", "")));
    CHECK(contains(text, "[" + found.at("id").get<std::string>() + "]"));
    found.erase("where");
  }
  for (const auto& [key, value] : then.items()) {
    INFO(file << ": " << key);
    // Those are of the files that are being shown.
    if (key != "job" && key != "groups" && key != "kind") CHECK(holds(now.at(key), value));
  }
}

/// The crash handler has written `name`.json and `name`.txt.
inline void expect_triaged_whole(const std::string& name) {
  const json then = json::parse(read_file(name + ".json")).at("crashes").at(0);
  for (const std::string form : {".json", ".txt"}) {
    const outcome done = run("", command + "triage --format=json " + name + form);
    INFO(done);
    const json now = json::parse(done.out).at("crashes");
    REQUIRE(now.size() == 1);
    for (const char* key : {"verdict", "layer", "function", "summary", "signal", "fault"})
      CHECK(now.at(0).at(key) == then.at(key));
    // Those of libc behind `main` may be left out.
    CHECK(now.at(0).at("frames").size() + 3 >= then.at("frames").size());
    CHECK(now.at(0).at("guard").empty() == then.at("guard").empty());
  }
}

}  // namespace support
