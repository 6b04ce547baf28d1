// Someone else's tests, which are meant to fail. They are hidden, so that they run only by name.
#include <hookcheck/catch2.hpp>
#include <thread>

TEST_CASE("overruns", "[.]") {
  const hookcheck::catch2::guard_scope guarded;
  std::thread{[] {
    auto* block = static_cast<volatile char*>(hookcheck::guard::allocate(13));
    block[13] = 0;
    hookcheck::guard::deallocate(const_cast<char*>(block));
  }}.join();
}

TEST_CASE("guards nothing", "[.]") {
  const hookcheck::catch2::guard_scope guarded;
  CHECK(std::string(100, 'x').size() == 100);
}

[[gnu::noinline]] void* leaking_helper() { return hookcheck::guard::allocate(24); }

TEST_CASE("leaks", "[.]") {
  const hookcheck::catch2::guard_scope guarded;
  CHECK(leaking_helper() != nullptr);
}
