// `hookcheck explain`. Its text is the manual's.
#include <hookcheck/detail/incident/verdict.hpp>
#include <hookcheck/detail/render/json.hpp>
#include <hookcheck/detail/rules/judge.hpp>

#include <algorithm>
#include <map>
#include <regex>

#include "commands.hpp"

namespace {

constexpr std::string_view manual =
#include "findings.inc"
    ;

/// Each cause of a crash, by its row in the manual's table, with its text.
std::map<std::string, std::string> causes() {
  const std::size_t start = manual.find("## Causes\n");
  const std::string table{manual.substr(start, manual.find("\n## ", start) - start)};
  const std::regex row{R"(\| (`.*`) \| `(.*)` \| (.*) \|)"};
  const std::regex id{"[a-z][a-z-]*"};
  std::map<std::string, std::string> all;
  for (std::sregex_iterator each{table.begin(), table.end(), row}, end; each != end; ++each) {
    const std::string words = each->format(
        "\n\nThis is a cause of a crash. $3.\nIts verdict is $2, and `hookcheck explain $2` says "
        "what to do.\n");
    for (std::sregex_iterator one{(*each)[1].first, (*each)[1].second, id}; one != end; ++one)
      all[one->str()] = one->str() + words;
  }
  return all;
}

/// The manual's text on `id`, without the targets of its links.
std::string text_on(const std::string& id) {
  const std::size_t start = manual.find("## " + (id == "usage" ? "The list of memory" : id) + "\n");
  std::string words;
  if (start == std::string_view::npos) {
    words = causes().at(id);
  } else {
    const std::string_view rest = manual.substr(manual.find('\n', start));
    words = id + std::string{rest.substr(0, std::min(rest.find("\n##"), rest.find("\n# ")))};
  }
  return std::regex_replace(words, std::regex{R"re(\[([^\]]*)\]\([^)]*\))re"}, "$1");
}

}  // namespace

std::vector<std::string> explained_ids() {
  using namespace hookcheck::detail;
  std::vector<std::string> ids;
  for (const rule& each : rules) ids.emplace_back(each.id);
  ids.insert(ids.end(), std::begin(violation_ids), std::end(violation_ids));
  for (const verdict_kind each : verdict_kinds) ids.emplace_back(name_of(each));
  ids.emplace_back("usage");
  for (const auto& each : causes()) {
    if (std::find(ids.begin(), ids.end(), each.first) == ids.end()) ids.push_back(each.first);
  }
  return ids;
}

int explain_command(const std::string& id, bool json) {
  using namespace hookcheck::detail;
  arena memory;
  const std::vector<std::string> known = explained_ids();
  list<text> ids;
  for (const std::string& each : known) ids.push(memory, each);
  if (!ids.contains(id)) {
    complain((id.empty() ? "explain needs an id" : "there is no finding '" + id + "'") +
             "; the ids are " + std::string{enumerate(memory, ids)});
    return status_bad_input;
  }
  const std::string section = text_on(id);
  if (!json) return print(section) ? status_clean : status_bad_input;
  json_writer object{memory};
  object.open_document();
  object.string("id", id);
  object.string("text", section);
  return print(object.close_document("explanation")) ? status_clean : status_bad_input;
}
