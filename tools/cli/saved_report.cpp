#include "saved_report.hpp"

#include <exception>
#include <hookcheck/detail/layers/known.hpp>
#include <hookcheck/detail/render/json.hpp>
#include <stdexcept>

using namespace hookcheck;
using namespace hookcheck::detail;
using nlohmann::json;

namespace {

class reader {
 public:
  explicit reader(arena& memory) : memory_(memory) {}

  /// A parsed report takes many times the size of its text. So each item of the long lists is taken
  /// as soon as it is parsed, and then dropped. False for an item of any other list.
  bool take_item(const std::string& list_name, const json& item) {
    if (list_name == "layers") {
      made_.layers.push(memory_, {required(item, "id"), required(item, "state") == "live",
                                  optional(item, "object"), optional(item, "version")});
    } else if (list_name == "routes") {
      made_.routes.push(memory_, route(item));
    } else if (list_name == "findings") {
      made_.findings.push(memory_, one_finding(item));
    } else if (list_name == "unchecked") {
      made_.unchecked.push(memory_, {required(item, "what"), required(item, "why")});
    } else {
      return false;
    }
    return true;
  }

  /// `all` is what is left of the document.
  result report(const json& all) {
    for (const char* name : {"layers", "routes", "findings", "unchecked"}) {
      for (const json& item : array(all, name)) take_item(name, item);
    }
    for (route_record& way : made_.routes) {
      for (hop_record& step : way.hops) step.title = title(step, made_.layers);
    }
    for (unchecked_item& item : made_.unchecked)
      item.has_place = all.contains("job") || all.contains("groups");
    made_.allocator = optional(all, "malloc");
    made_.cleared = strings(all, "cleared");
    made_.ignored = all.value("ignored", std::size_t{0});
    made_.host = host(all.value("host", json::object()));
    return made_;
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

  route_record route(const json& from) {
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
      way.hops.push(memory_, {how, required(each, "layer"), "", optional(each, "object"),
                              each.value("offset", std::uint64_t{0})});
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
  result made_{};
};

void check_schema(const json& all) {
  if (all.is_discarded()) throw std::runtime_error("this is not valid JSON");
  if (!all.contains("schema") || !all.at("schema").is_number_unsigned() || all.at("schema") == 0) {
    throw std::runtime_error("not a hookcheck report: it has no schema number");
  }
  if (all.at("schema") > json_schema) {
    throw std::runtime_error("schema " + all.at("schema").dump() +
                             " is newer than this hookcheck, which reads schema " +
                             std::to_string(json_schema));
  }
}

}  // namespace

saved_document read_saved_document(arena& memory, const std::string& object) try {
  reader items{memory};
  std::string member;
  std::exception_ptr bad_item;  // it counts only once the schema is known to be ours
  const auto take = [&](int depth, json::parse_event_t event, json& parsed) {
    if (depth == 1 && event == json::parse_event_t::key) member = parsed.get<std::string>();
    if (depth != 2 || event != json::parse_event_t::object_end) return true;
    try {
      return !items.take_item(member, parsed);
    } catch (const std::exception&) {
      if (!bad_item) bad_item = std::current_exception();
      return false;
    }
  };
  json all = json::parse(object, take, false);
  check_schema(all);
  if (bad_item) std::rethrow_exception(bad_item);
  // Release 0.1 wrote no `kind`.
  const std::string kind = all.value("kind", all.contains("crashes") ? "crashes" : "report");
  if (kind == "crashes") return {saved_document::sort::crashes, {}, {}};
  if (kind == "violation")
    return {saved_document::sort::violations, {}, std::move(all.at("violations"))};
  return {saved_document::sort::report, items.report(all), {}};
} catch (const json::exception& error) {
  const std::string_view cause = error.what();
  throw std::runtime_error("not a hookcheck report: " +
                           std::string{cause.substr(cause.find("] ") + 2)});
}
