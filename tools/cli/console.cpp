#include <hookcheck/detail/self_check/options.hpp>

#include "commands.hpp"

using namespace hookcheck::detail;

void complain(const std::string& message) {
  arena memory;
  complain(memory, "{}", {text{message}});
}

bool print(std::string_view words) {
  const int failure = write_all(STDOUT_FILENO, words);
  if (failure == 0 || failure == EPIPE) return true;  // a reader such as `head` has had enough
  arena memory;
  complain(memory, "cannot write to standard output: {}", {error_words(memory, failure)});
  return false;
}
