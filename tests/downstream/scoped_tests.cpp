// Someone's unit tests. Those tagged [sound] must pass, each also as the first of its process. The
// others have a fault.
#include <dlfcn.h>
#include <pwd.h>

#include <ctime>
#include <hookcheck/catch2.hpp>
#include <iostream>
#include <optional>
#include <thread>
#include <vector>

#include "../guard/scenario.hpp"

using hookcheck::catch2::guard_scope;
using scenarios::opaque;

namespace {

struct point {
  int x;
};

std::ostream& operator<<(std::ostream& out, const point& it) {
  return out << std::string(2000, ' ') << it.x;
}

void* volatile kept = nullptr;

}  // namespace

TEST_CASE("assertions", "[sound]") {
  const guard_scope guarded;
  const std::vector<double> field(100, 1);
  const point corner{3};
  INFO("the corner is " << corner);
  CAPTURE(corner);
  CHECK(field[0] == 1);
  CHECK_THROWS(field.at(100));
}

TEST_CASE("sections", "[sound]") {
  const guard_scope guarded;
  const std::vector<double> field(GENERATE(10U, 100U), 1);
  CHECK(GENERATE(std::vector<int>(50), std::vector<int>(60)).size() >= 50);
  SECTION("the first cell of the field") { CHECK(field[0] == 1); }
  SECTION("the second cell of the field") { CHECK(field[1] == 1); }
}

TEST_CASE("openmp", "[sound]") {
  const guard_scope guarded;
  const std::vector<double> field(100, 1);
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3) schedule(dynamic)
  for (std::size_t index = 0; index < 100; ++index) sum += field[index];
  CHECK(sum == 100);
}

TEST_CASE("libc", "[sound]") {
  const guard_scope guarded;
  const std::time_t now = 0;
  std::printf("%s %d\n", std::strerror(12345), std::localtime(&now)->tm_year);
  std::cout << 1.5 << std::endl;
  CHECK(std::setlocale(LC_ALL, "C.UTF-8") != nullptr);
  CHECK(getpwuid(0) != nullptr);
  CHECK(dlopen("libm.so.6", RTLD_NOW) != nullptr);
  CHECK(dlopen("nothing.so", RTLD_NOW) == nullptr);
  std::thread{[] { std::free(opaque(strdup("freed"))); }}.join();
}

TEST_CASE("grows", "[sound]") {
  void* older = std::malloc(10);
  {
    const guard_scope guarded;
    older = std::realloc(older, 100000);
  }
  CHECK(older != nullptr);
  std::free(older);
}

TEST_CASE("overlapping", "[sound]") {
  std::optional<hookcheck::guard::scope> scopes[2];
  scopes[0].emplace();
  for (std::size_t round = 1; round < 40; ++round) {
    void* earlier = opaque(std::malloc(7));
    scopes[round % 2].emplace();
    void* later = opaque(std::malloc(100));
    CHECK(scopes[1 - round % 2]->finish().leaked_bytes == 107);
    std::free(earlier);
    std::free(later);
  }
  CHECK(scopes[1]->finish().ok());
}

TEST_CASE("leaks beside a free") {
  const auto* older = opaque(new double[10]);
  const guard_scope guarded;
  delete[] older;
  opaque(new double[100000]);  // [leaks beside a free]
}

TEST_CASE("keeps in a global") {
  const guard_scope guarded;
  kept = std::malloc(24);  // [keeps in a global]
}

TEST_CASE("leaks through libc") {
  const guard_scope guarded;
  kept = strdup("lost");  // [leaks through libc]
}

TEST_CASE("leaks a string") {
  const guard_scope guarded;
  alignas(std::string) char place[sizeof(std::string)];
  opaque(new (place) std::string(99, 'x'));  // [leaks a string]
}

TEST_CASE("leaks in a parallel region") {
  const guard_scope guarded;
#pragma omp parallel num_threads(2)
  opaque(std::malloc(16));  // [leaks in a parallel region]
}

TEST_CASE("leaks what it has parsed") {
  const guard_scope guarded;
  opaque(std::strtok(strdup("a b c"), " "));  // [leaks what it has parsed]
}

TEST_CASE("leaks at the end of a region") {
  const guard_scope guarded;
  static void* blocks[1];
#pragma omp parallel num_threads(2)
  { [[maybe_unused]] const int failure = posix_memalign(blocks, 64, 16); }
}

TEST_CASE("throws") {
  const guard_scope guarded;
  throw std::runtime_error{std::string(100, 'x')};
}

TEST_CASE("has no framework") {
  const hookcheck::guard::scope guarded;
  opaque(std::malloc(16));
}
