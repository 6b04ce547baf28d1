// `hookcheck explain`. Its text is the manual's.
#include <hookcheck/detail/incident/verdict.hpp>
#include <hookcheck/detail/render/json.hpp>
#include <hookcheck/detail/rules/judge.hpp>

#include "commands.hpp"

namespace {

constexpr std::string_view manual =
#include "findings.inc"
    ;

}  // namespace

std::vector<std::string> explained_ids() {
  using namespace hookcheck::detail;
  std::vector<std::string> ids;
  for (const rule& each : rules) ids.emplace_back(each.id);
  ids.insert(ids.end(), std::begin(violation_ids), std::end(violation_ids));
  for (const verdict_kind each : verdict_kinds) ids.emplace_back(name_of(each));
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
  text section = manual.substr(manual.find("## " + id + "\n") + 3);
  section = section.substr(0, std::min(section.find("\n##"), section.find("\n# ")));
  if (!json) return print(section) ? status_clean : status_bad_input;
  json_writer object{memory};
  object.open_document();
  object.string("id", id);
  object.string("text", section);
  return print(object.close_document("explanation")) ? status_clean : status_bad_input;
}
