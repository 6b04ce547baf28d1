// A program that holds much memory, runs out of it, or looks at its new blocks.
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "../guard/scenario.hpp"

using namespace scenarios;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

void lose_strings(int count) {
  for (int index = 0; index < count; ++index) opaque(new std::string(200, 'x'));  // [strings]
}

/// Each leaf has a stack of its own.
void lose_in_tree(int depth) {
  if (depth == 0) {
    opaque(std::malloc(1000));  // [tree]
    return;
  }
  lose_in_tree(depth - 1);
  lose_in_tree(depth - 1);
}

void hold() {
  lose_strings(20000);
  opaque(std::malloc(2 * mebibyte));  // [array]
}

void grow() {
  for (int step = 0; step < 1100; ++step) opaque(std::malloc(mebibyte));  // [grow]
  raise(SIGKILL);
}

void stop() {
  hold();
  if (arguments[0] != nullptr) EXPECT(signal(SIGTERM, [](int) { _exit(7); }) == SIG_DFL);
  raise(SIGTERM);
}

/// All its blocks are freed before it ends.
void use_up_memory() {
  const rlimit limit{600 * mebibyte, 600 * mebibyte};
  setrlimit(RLIMIT_AS, &limit);
  std::list<std::unique_ptr<char[]>> steps;
  for (;;) steps.emplace_back(new char[mebibyte]);  // [use up]
}

/// The argument says how the program ends.
void run_out() {
  const std::string ending = arguments[0];
  if (ending == "throw") use_up_memory();
  try {
    use_up_memory();
  } catch (const std::bad_alloc&) {
    if (ending == "exit") std::exit(1);
    if (ending == "_exit") _exit(1);
    if (ending == "fault") write_zero(nullptr);
  }
}

template <class Number>
bool is_nan_at(void* block, std::size_t index) {
  return std::isnan(static_cast<Number*>(opaque(block))[index]);
}

void look_at_new_blocks() {
  for (const std::size_t size : {std::size_t{1024}, std::size_t{5004}, 3 * mebibyte}) {
    for (void* block :
         {std::malloc(size), aligned_alloc(256, size), static_cast<void*>(new char[size])}) {
      EXPECT(is_nan_at<double>(block, 0) && is_nan_at<double>(block, size / 8 - 1));
      EXPECT(is_nan_at<float>(block, 0) && is_nan_at<float>(block, 1) &&
             is_nan_at<float>(block, size / 4 - 1));
    }
    void* zeroed = std::calloc(size, 1);
    EXPECT(read_byte(zeroed) == 0);
    char* grown = bytes(std::realloc(zeroed, 2 * size));
    EXPECT(grown[size - 1] == 0 && is_nan_at<double>(grown, size / 8 + 1));
  }
  EXPECT(!is_nan_at<double>(std::malloc(1016), 10));
  FILE* file = std::fopen("/dev/null", "w");
  std::fputc('x', file);
  EXPECT(!is_nan_at<double>(file->_IO_buf_base, 200));
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {{"hold", hold},
               {"tree", [] { lose_in_tree(12); }},
               {"grow", grow},
               {"stop", stop},
               {"run-out", run_out},
               {"look", look_at_new_blocks}});
}
