// Hooks whose library has been unloaded.
#include <support/expect.hpp>

using namespace support;

// UCX 1.18 stays loaded whatever that variable says.
TEST_CASE("closing UCX with its safeguard off leaves munmap dangling", "[debian12]") {
  const std::string setup = "export UCX_MEM_MODULE_UNLOAD_PREVENT_MODE=none";
  const std::string program = subject() + "open=" + libucs + " close ";
  expect_harm(setup, program + "unmap");
  const report made = expect_alarms({"error dangling-hook"}, setup, program + "check");
  CHECK(contains(made.find("dangling-hook").entry_points, "munmap"));
  CHECK(contains(made.unchecked, "alignment"));
  expect_cures_to_work(made.find("dangling-hook"), setup, program + "check unmap");
}

TEST_CASE("a slot that a closed tracer had rewritten dangles") {
  const std::string program = subject() + "open=" + fixture("slot_rewriter") + " rewrite_slots ";
  expect_harm("", program + "close work");
  const report made = expect_alarms({"error dangling-hook"}, "", program + "close check");
  CHECK(made.find("dangling-hook").entry_points == words{"malloc", "free"});
  expect_silence("", program + "check work");
}

TEST_CASE("a signal handler in a closed library dangles") {
  const std::string program = subject() + "open=" + fixture("signal_setter") + " set_handler ";
  expect_harm("", program + "close raise_usr1");
  const report made = expect_alarms({"warning dangling-hook"}, "", program + "close check");
  CHECK(contains(made.find("dangling-hook").evidence, "SIGUSR1 (signal 10)"));
  const report compared =
      expect_alarms({"warning dangling-hook"}, "", program + "remember close compare");
  CHECK(contains(compared.find("dangling-hook").evidence, fixture("signal_setter")));
  expect_silence("", program + "check raise_usr1");
}
