// The stacks that are walked by our own rules, or remembered, are those that libgcc's unwinder
// gives.
#include <alloca.h>

#include <catch2/catch.hpp>
#include <hookcheck/detail/stack/cache.hpp>
#include <hookcheck/detail/stack/raw_stack.hpp>
#include <memory>
#include <random>

namespace {

using namespace hookcheck::detail;

struct stack_trial {
  std::mt19937 random{1};
  stack_store store{};
  known_rules rules{};
  stack_cache cache{};
  address top = 0;
  int remembered = 0, wrong = 0;
};

bool differ(const return_addresses& one, const raw_stack& other) {
  return !std::equal(one.at, one.at + one.size, other.at, other.at + other.size);
}

[[gnu::noinline]] void compare_stacks(stack_trial& trial) {
  const address site = address_of(__builtin_return_address(0));
  const address here = address_of(__builtin_frame_address(0));
  const auto rule_at = [&](address instruction) {
    return trial.rules.find(instruction, [](address unknown, frame_rule& rule) {
      rule = read_frame_rule(unknown);
      return true;
    });
  };
  raw_stack unwound{};
  capture(unwound, site, return_addresses::most);
  captured_stack walked{};
  capture_from(site, here, trial.top, rule_at, walked);
  const stored_stack* known = trial.store.find(trial.cache.find(site, here));
  trial.cache.add(here, walked, *trial.store.add({walked.calls.at, walked.calls.size}));
  trial.remembered += known != nullptr ? 1 : 0;
  if (differ(walked.calls, unwound) || (known != nullptr && differ(known->calls, unwound)))
    ++trial.wrong;
}

void descend(stack_trial& trial, unsigned depth);

/// Its room is left as earlier calls left it, full of their return addresses.
template <std::size_t Size, std::size_t Alignment, bool Grows>
[[gnu::noinline]] void through(stack_trial& trial, unsigned depth) {
  alignas(Alignment) char fixed[Size];
  void* room = fixed;
  if constexpr (Grows) room = alloca(16 + trial.random() % 8 * 16);
  descend(trial, depth - 1);
  __asm__ volatile("" : : "r"(fixed), "r"(room));
}

void descend(stack_trial& trial, unsigned depth) {
  constexpr void (*ways[])(stack_trial&, unsigned) = {through<8, 8, false>,   through<40, 8, false>,
                                                      through<104, 8, false>, through<8, 8, true>,
                                                      through<8, 64, false>,  through<8, 64, true>};
  if (depth != 0) return ways[trial.random() % std::size(ways)](trial, depth);
  compare_stacks(trial);
  __asm__ volatile("");
}

/// So that no stack reaches the frames of the test's framework.
[[gnu::noinline]] void play_below(stack_trial& trial, std::size_t frames) {
  if (frames != 0) play_below(trial, frames - 1);
  for (int round = 0; frames == 0 && round < 30000; ++round) descend(trial, trial.random() % 6);
  __asm__ volatile("");
}

}  // namespace

TEST_CASE("a stack that is remembered or walked is the unwinder's, also through frames that grow") {
  const auto trial = std::make_unique<stack_trial>();
  trial->top = address_of(environ);
  play_below(*trial, return_addresses::most);
  CHECK(trial->wrong == 0);
  CHECK(trial->remembered > 3000);
}
