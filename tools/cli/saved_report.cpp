#include "saved_report.hpp"

#include <hookcheck/detail/layers/known.hpp>
#include <hookcheck/detail/render/json.hpp>
#include <nlohmann/json.hpp>
#include <stdexcept>

using namespace hookcheck;
using namespace hookcheck::detail;
using nlohmann::json;

namespace {

class reader {
 public:
  explicit reader(arena& memory) : memory_(memory) {}

  result report(const json& all) {
    result made{};
    made.allocator = optional(all, "malloc");
    for (const json& each : array(all, "layers")) {
      made.layers.push(memory_, {required(each, "id"), required(each, "state") == "live",
                                 optional(each, "object"), optional(each, "version")});
    }
    for (const json& each : array(all, "routes"))
      made.routes.push(memory_, route(each, made.layers));
    for (const json& each : array(all, "findings")) made.findings.push(memory_, one_finding(each));
    for (const json& each : array(all, "unchecked"))
      made.unchecked.push(memory_, {required(each, "what"), required(each, "why")});
    made.cleared = strings(all, "cleared");
    made.ignored = all.value("ignored", std::size_t{0});
    made.host = host(all.value("host", json::object()));
    return made;
  }

 private:
  static const json::array_t& array(const json& from, const char* key) {
    return from.at(key).get_ref<const json::array_t&>();
  }

  text required(const json& from, const char* key) {
    return copy(memory_, from.at(key).get<std::string>());
  }
  static bool has(const json& from, const char* key) {
    return from.contains(key) && !from.at(key).is_null();
  }
  text optional(const json& from, const char* key) {
    return has(from, key) ? required(from, key) : "";
  }

  template <class Enum>
  Enum named(const json& from, const char* key, std::initializer_list<Enum> values) {
    const std::string name = from.at(key);
    for (const Enum value : values) {
      if (detail::name_of(value) == name) return value;
    }
    throw std::runtime_error("not a hookcheck report: '" + name + "' is no " + key);
  }

  static std::uint64_t limit(const json& from, const char* key) {
    return has(from, key) ? from.at(key).get<std::uint64_t>() : unlimited;
  }

  list<text> strings(const json& from, const char* key) {
    list<text> values;
    for (const std::string& value : from.value(key, std::vector<std::string>{}))
      values.push(memory_, copy(memory_, value));
    return values;
  }

  text title(const hop_record& step, const list<layer_record>& layers) {
    for (const layer* kind : known_layers) {
      for (const layer_record& each : layers) {
        if (step.layer != kind->id || each.object != step.object) continue;
        return with_version(memory_, kind->name, each.version);
      }
    }
    return "";
  }

  route_record route(const json& from, const list<layer_record>& layers) {
    route_record way{required(from, "entry_point"),
                     nullptr,
                     from.value("usual", true),
                     {},
                     strings(from, "callers")};
    if (const unsigned index = known_entries.index_of(way.entry_point.data()); index != entry_count)
      way.entry = known_entries.all[index];
    for (const json& each : array(from, "hops")) {
      const auto how =
          named(each, "mechanism",
                {mechanism::symbol, mechanism::got, mechanism::patch, mechanism::hook_variable});
      hop_record step{how, required(each, "layer"), "", optional(each, "object"),
                      each.value("offset", std::uint64_t{0})};
      step.title = title(step, layers);
      way.hops.push(memory_, step);
    }
    return way;
  }

  finding one_finding(const json& from) {
    list<cure> cures;
    for (const json& each : from.value("cure_records", json::array_t{}))
      cures.push(memory_,
                 {required(each, "words"), optional(each, "price"), each.at("is_command")});
    // Release 0.1 has each only as one line.
    for (const text line : cures.empty() ? strings(from, "cures") : list<text>{})
      cures.push(memory_, starts_with(line, "export ") || starts_with(line, "unset ")
                              ? command(line)
                              : advice(line));
    return {required(from, "id"),
            named(from, "severity", {severity::error, severity::warning, severity::note}),
            required(from, "summary"),
            optional(from, "risk"),
            optional(from, "where"),
            strings(from, "layers"),
            strings(from, "entry_points"),
            strings(from, "routes"),
            strings(from, "evidence"),
            cures,
            from.value("repaired", false)};
  }

  host_facts host(const json& from) {
    host_facts facts{};
    using field = std::pair<const char*, text*>;
    for (const auto& [key, value] :
         {field{"name", &facts.name}, field{"program", &facts.program},
          field{"glibc", &facts.glibc}, field{"kernel", &facts.kernel}, field{"cpu", &facts.cpu},
          field{"sigsegv", &facts.sigsegv}, field{"sigbus", &facts.sigbus},
          field{"core_file", &facts.core_file}}) {
      *value = optional(from, key);
    }
    for (const layer* kind : known_layers) {
      if (kind->describe != nullptr)
        facts.layer_facts.push(memory_, {kind->id, optional(from, kind->id)});
    }
    facts.pid = from.value("pid", 0L);
    facts.rank = has(from, "rank") ? from.at("rank").get<long>() : -1;
    facts.preloads = strings(from, "preloads");
    facts.stack_limit = limit(from, "stack_limit");
    facts.core_limit = limit(from, "core_limit");
    facts.locked_limit = limit(from, "locked_limit");
    facts.has_shared_memory = has(from, "shared_memory_free");
    facts.shared_memory_free = limit(from, "shared_memory_free");
    for (const auto& [name, value] : from.value("settings", std::map<std::string, std::string>{})) {
      facts.settings.push(memory_, {copy(memory_, name), copy(memory_, value)});
    }
    return facts;
  }

  arena& memory_;
};

}  // namespace

bool is_violation(const std::string& object) {
  return json::parse(object, nullptr, false).contains("violations");
}

std::optional<result> read_saved_report(arena& memory, const std::string& object) {
  const json all = json::parse(object, nullptr, false);
  if (all.is_discarded()) throw std::runtime_error("this is not valid JSON");
  if (!all.contains("schema") || !all.at("schema").is_number_unsigned() || all.at("schema") == 0) {
    throw std::runtime_error("not a hookcheck report: it has no schema number");
  }
  if (all.at("schema") > json_schema) {
    throw std::runtime_error("schema " + all.at("schema").dump() +
                             " is newer than this hookcheck, which reads schema " +
                             std::to_string(json_schema));
  }
  if (all.contains("crashes") || all.contains("violations")) return std::nullopt;
  try {
    return reader{memory}.report(all);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw std::runtime_error("not a hookcheck report: " +
                             std::string{cause.substr(cause.find("] ") + 2)});
  }
}
