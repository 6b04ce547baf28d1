// Leaves a million small blocks from several lines, and prints when it begins to exit.
#include <chrono>
#include <cstdio>
#include <cstdlib>

int main() {
  void* volatile last = nullptr;
  for (int step = 0; step < 250000; ++step) {
    last = std::malloc(16);
    last = std::malloc(24);
    last = std::malloc(200);  // the line that is to be named
    last = std::malloc(32);
  }
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::printf("%f\n", now.count());
  return last == nullptr ? 1 : 0;
}
