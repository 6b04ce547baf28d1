#include "source_lines.hpp"

#include <filesystem>
#include <hookcheck/detail/stack/symbolise.hpp>

#include "../triage/violations.hpp"

using namespace hookcheck::detail;

namespace {

/// A frame that has a source is not looked up.
constexpr text unproven = "-";

/// A log may name a pipe or a device, which is not to be opened.
bool may_be_looked_up(const frame& one) {
  std::error_code ignored;
  return !one.build_id.empty() && std::filesystem::is_regular_file(one.object, ignored);
}

void keep_from_symboliser(list<frame>& frames) {
  for (frame& one : frames) {
    if (lacks_source(one) && !may_be_looked_up(one)) one.source = unproven;
  }
}

frame without_mark(frame one) {
  if (one.source == unproven) one.source = {};
  return one;
}

}  // namespace

void add_source_lines(triage::findings& found) {
  arena memory;
  std::vector<list<frame>> views(found.crashes.size());
  list<list<frame>*> asked;
  for (std::size_t index = 0; index < views.size(); ++index) {
    const triage::crash_record& record = found.crashes[index].record;
    views[index] = triage::views_of(record.frames, memory);
    asked.push(memory, &views[index]);
    if (record.violated == nullptr) continue;
    for (const auto& labelled : triage::labelled_stacks(record.violated->it))
      asked.push(memory, &labelled.second->frames);
  }
  for (list<frame>* stack : asked) keep_from_symboliser(*stack);
  symbolise(memory, asked);
  if (memory.exhausted()) throw std::bad_alloc{};

  for (std::size_t index = 0; index < views.size(); ++index) {
    triage::crash_record& record = found.crashes[index].record;
    std::vector<triage::log_frame> resolved;
    for (const frame& one : views[index]) resolved.push_back(without_mark(one).as<std::string>());
    record.frames = std::move(resolved);
    if (record.violated == nullptr) continue;
    for (const auto& labelled : triage::labelled_stacks(record.violated->it)) {
      list<frame> kept;
      for (const frame& one : labelled.second->frames)
        record.violated->add(kept, without_mark(one));
      labelled.second->frames = kept;
    }
  }
}
