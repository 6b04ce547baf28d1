// The steps that use hookcheck.
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cstdio>
#include <hookcheck/repair.hpp>

#include "steps.hpp"

namespace {

int check() {
  char words[][32] = {"subject", "--hookcheck=report", "--hookcheck-format=json",
                      "--hookcheck-output=-"};
  char* argv[] = {words[0], words[1], words[2], words[3], nullptr};
  int argc = 4;
  return hookcheck::self_check(argc, argv).value_or(0);
}

std::optional<hookcheck::report> earlier;

int remember() {
  earlier = hookcheck::inspect();
  return 0;
}

int compare() {
  return earlier && std::puts(hookcheck::to_json(hookcheck::inspect(*earlier)).c_str()) >= 0 ? 0
                                                                                             : 1;
}

int list_findings() {
  const hookcheck::report now = hookcheck::inspect();
  for (const hookcheck::finding& found : now.findings()) {
    std::string line{found.level == hookcheck::severity::error ? "error " : "other "};
    line.append(found.id).append(" of ").append(found.layers[0]);
    for (const hookcheck::cure& each : found.cures)
      line.append(each.is_command ? "; $ " : "; ").append(each.words);
    std::puts(line.c_str());
  }
  return 0;
}

__attribute__((no_sanitize_address)) std::uint64_t digest_of_all_code() {
  std::uint64_t sum = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* into) {
        for (int index = 0; index < info->dlpi_phnum; ++index) {
          const auto& segment = info->dlpi_phdr[index];
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          auto& hash = *static_cast<std::uint64_t*>(into);
          hash = hookcheck::detail::digest(
              {reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr), segment.p_filesz},
              hash);
        }
        return 0;
      },
      &sum);
  return sum;
}

int repair() {
  const std::uint64_t code = digest_of_all_code();
  std::puts(hookcheck::to_json(hookcheck::repair()).c_str());
  return code == digest_of_all_code() ? 0 : 1;
}

long pages_in_use(int field) {
  long pages[2] = {};
  FILE* status = std::fopen("/proc/self/statm", "r");
  const bool read = status != nullptr && std::fscanf(status, "%ld %ld", &pages[0], &pages[1]) == 2;
  if (status != nullptr) std::fclose(status);
  return read ? pages[field] : -1;
}

int inspect_quietly(int times) {
  for (int round = 0; round < times; ++round) {
    const hookcheck::report now = hookcheck::inspect();
    if (now.errors() + now.warnings() == 0) continue;
    std::fputs(hookcheck::to_text(now).c_str(), stderr);
    return 1;
  }
  return 0;
}

// One page kept by each inspection would come to 1,000. The allowance is for the other threads.
int inspect_a_thousand_times() {
  const std::uint64_t code = digest_of_all_code();
  if (inspect_quietly(1) != 0) return 1;
  const long before = pages_in_use(1);
  if (inspect_quietly(1000) != 0) return 1;
  const long grown = pages_in_use(1) - before;
  std::printf("resident pages grew by %ld\n", grown);
  return before > 0 && grown < 500 && code == digest_of_all_code() ? 0 : 1;
}

int inspect_on_three_threads() {
  pthread_t threads[3];
  for (pthread_t& thread : threads) {
    const auto work = [](void*) -> void* { return inspect_quietly(30) == 0 ? nullptr : &earlier; };
    if (pthread_create(&thread, nullptr, work, nullptr) != 0) return 1;
  }
  int failures = 0;
  for (pthread_t thread : threads) {
    void* failed = nullptr;
    failures += pthread_join(thread, &failed) != 0 || failed != nullptr ? 1 : 0;
  }
  return failures;
}

// Each limit lets the inspection get a little further before the kernel refuses it.
int check_short_of_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  check();  // grows the stack and the heap while they can grow
  for (long spare = 0; spare < 100; spare += 4) {
    const rlimit tight{static_cast<rlim_t>((pages_in_use(0) + spare) * getpagesize()),
                       limit.rlim_max};
    if (setrlimit(RLIMIT_AS, &tight) != 0 || check() != 0 || setrlimit(RLIMIT_AS, &limit) != 0)
      return 1;
  }
  return 0;
}

}  // namespace

const named_step check_steps[] = {
    {"check", check},
    {"list_findings", list_findings},
    {"remember", remember},
    {"compare", compare},
    {"repair", repair},
    {"expect_no_relay", [] { return hookcheck::detail::own_relays.all[0].source == 0 ? 0 : 1; }},
    {"inspect_often", [] { return inspect_quietly(200); }},
    {"inspect_a_thousand_times", inspect_a_thousand_times},
    {"inspect_on_three_threads", inspect_on_three_threads},
    {"check_short_of_memory", check_short_of_memory},
    {nullptr, nullptr},
};
