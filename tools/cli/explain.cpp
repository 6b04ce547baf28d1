// `hookcheck explain`. Its text is the manual's page on findings.
#include <hookcheck/detail/render/json.hpp>
#include <hookcheck/detail/self_check/options.hpp>

#include "commands.hpp"

namespace {

constexpr std::string_view manual =
#include "findings.inc"
    ;

}  // namespace

int explain_command(const std::string& id, bool json) {
  using namespace hookcheck::detail;
  arena memory;
  list<text> ids;
  for (const char* known : finding_ids) ids.push(memory, known);
  if (lists("overflow underflow use-after-free double-free invalid-free mismatched-free", id)) {
    complain(id + " is a violation of the guard, which docs/guard.md in the manual explains");
    return status_bad_input;
  }
  if (lists("hook-layer heap-corruption unrelated", id)) {
    complain(id + " is a verdict on a crash, which docs/crashes.md in the manual explains");
    return status_bad_input;
  }
  if (!ids.contains(id)) {
    complain((id.empty() ? "explain needs an id" : "there is no finding '" + id + "'") +
             "; the ids are " + std::string{enumerate(memory, ids)});
    return status_bad_input;
  }
  text section = manual.substr(manual.find("\n## " + id + "\n") + 4);
  section = section.substr(0, section.find("\n## "));
  if (!json) return print(section) ? status_clean : status_bad_input;
  writer out{memory};
  json_writer object{out};
  object.open("", '{');
  object.literal("schema", json_schema);
  object.string("id", id);
  object.string("text", section);
  object.close('}');
  out.add('\n');
  return print(out.result()) ? status_clean : status_bad_input;
}
