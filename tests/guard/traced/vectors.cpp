// vectors overrun|underrun|stale|none COUNT
#include <cstdlib>
#include <string>
#include <vector>

#include "job.h"

namespace {

struct mesh {
  std::vector<double> density, energy;
};

[[gnu::noinline]] void set_up(mesh& cells, std::size_t count) {
  cells.density.resize(count);
  cells.energy.resize(count);  // [allocated]
  cells.density[0] = 1;
}

[[gnu::noinline]] void set(volatile double* values, long index) {
  values[index] = 1.5;  // [written]
}

[[gnu::noinline]] void step(const std::string& bug, long count) {
  mesh cells;
  set_up(cells, static_cast<std::size_t>(count));
  double* const energy = cells.energy.data();
  set(energy, bug == "overrun" ? count : bug == "underrun" ? -1 : 0);
  cells.energy.push_back(0);  // [freed]
  if (bug == "stale") set(energy, 0);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_last = begin_job() != 0;
  for (int turn = 0; argc == 3 && turn < 20; ++turn)
    step(is_last && turn == 7 ? argv[1] : "none", std::strtol(argv[2], nullptr, 10));
  end_job();
}
