// One state for all copies of a header in a process that are of the same release.
#pragma once

#include "loader.hpp"
#include "notes.hpp"
#include "threads.hpp"

HOOKCHECK_DETAIL_BEGIN

/// All zeros, in a mapping of its own; null if memory is exhausted.
template <class State>
State* make_shared_state() {
  return static_cast<State*>(map_fenced(sizeof(State)));
}

/// The state that the object has made or joined, or null.
template <class State>
State* shared_state_of(const elf_image& image) {
  const address anchor = note_target(image, State::note);
  return anchor == 0 ? nullptr : load(*pointer_at<State*>(anchor));
}

template <class State>
[[gnu::noinline, gnu::cold]] State* find_shared_state() {
  State* state = nullptr;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    state = shared_state_of<State>(image);
    return state != nullptr;
  });
  return state;
}

HOOKCHECK_DETAIL_END
