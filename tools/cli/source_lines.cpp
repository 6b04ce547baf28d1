#include "source_lines.hpp"

#include <filesystem>
#include <hookcheck/detail/stack/symbolise.hpp>

using namespace hookcheck::detail;

namespace {

/// A frame that has a source is not looked up.
constexpr text unproven = "-";

/// A log may name a pipe or a device, which is not to be opened.
bool may_be_looked_up(const frame& one) {
  std::error_code ignored;
  return !one.build_id.empty() && std::filesystem::is_regular_file(one.object, ignored);
}

triage::log_frame answer_in(const frame& one) {
  return {std::string{one.object},
          std::string{one.function},
          std::string{one.source == unproven ? "" : one.source},
          one.instruction,
          one.in_object,
          one.in_function,
          std::string{one.build_id},
          one.is_return_address,
          one.is_inlined};
}

}  // namespace

void add_source_lines(triage::findings& found) {
  std::vector<std::vector<triage::log_frame>*> stacks;
  for (triage::group& each : found.crashes) {
    stacks.push_back(&each.record.frames);
    for (triage::named_stack& stack : each.record.stacks) stacks.push_back(&stack.frames);
  }
  arena memory;
  std::vector<list<frame>> views(stacks.size());
  list<list<frame>*> asked;
  for (std::size_t index = 0; index < stacks.size(); ++index) {
    views[index] = triage::views_of(*stacks[index], memory);
    for (frame& one : views[index]) {
      if (lacks_source(one) && !may_be_looked_up(one)) one.source = unproven;
    }
    asked.push(memory, &views[index]);
  }
  if (!symbolise(memory, asked) || memory.exhausted()) return;
  for (std::size_t index = 0; index < stacks.size(); ++index) {
    std::vector<triage::log_frame> resolved;
    for (const frame& one : views[index]) resolved.push_back(answer_in(one));
    *stacks[index] = std::move(resolved);
  }
}
