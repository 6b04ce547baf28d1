// One state for all copies of a header in a process.
#pragma once

#include "loader.hpp"
#include "notes.hpp"
#include "threads.hpp"

HOOKCHECK_DETAIL_BEGIN

// Within a function, leaves a note that points to `symbol`. The linker keeps or discards the two
// together.
#define HOOKCHECK_DETAIL_NOTE(type, symbol)         \
  __asm__ volatile(                                 \
      ".pushsection .note.hookcheck,\"a?\",%note\n" \
      ".balign 4\n"                                 \
      ".long 10, 4, " #type                         \
      "\n"                                          \
      ".asciz \"hookcheck\"\n"                      \
      ".balign 4\n"                                 \
      ".long " #symbol                              \
      " - .\n"                                      \
      ".popsection")

/// Stands in each state where release 0.1 ended it, so that a state of that release has zeros here.
/// Members are only added behind it, and may be used if `size` covers them.
struct state_stamp {
  std::uint32_t size;
  std::uint32_t version;  ///< rises when a member changes its meaning
};

template <class State>
State* make_shared_state() {
  // The rest of a page is mapped too, so the stamp of a shorter state can be read.
  static_assert(offsetof(State, stamp) % 4096 != 0 &&
                offsetof(State, stamp) % 4096 <= 4096 - sizeof(state_stamp));
  auto* state = static_cast<State*>(map_pages(sizeof(State)));
  if (state != nullptr) state->stamp = {sizeof(State), State::version};
  return state;
}

/// The first state of our version that a note leads to; else null.
template <class State>
[[gnu::noinline, gnu::cold]] State* find_shared_state() {
  State* state = nullptr;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    const address anchor = note_target(image, State::note);
    State* found = anchor == 0 ? nullptr : load(*pointer_at<State*>(anchor));
    if (found != nullptr && found->stamp.version == State::version) state = found;
    return state != nullptr;
  });
  return state;
}

HOOKCHECK_DETAIL_END
