// Every C++ name of release 0.1 but those for MPI and Catch2. Given ids, it prints those that are a
// finding or a live layer here.
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <hookcheck/annotate.hpp>
#include <hookcheck/crash.hpp>
#include <hookcheck/guard.hpp>
#include <hookcheck/guard_malloc.hpp>
#include <hookcheck/guard_new.hpp>
#include <hookcheck/hookcheck.hpp>
#include <iostream>
#include <sstream>
#include <vector>

namespace {

namespace guard = hookcheck::guard;
using kind = guard::violation_kind;

int failures = 0;
#define EXPECT(claim) ((claim) || (std::cout << "failed: " #claim "\n", ++failures))

void use_reports(int argc, char** argv) {
  hookcheck::report first = hookcheck::inspect();
  const hookcheck::report now = hookcheck::inspect(first);
  first = now;
  const std::size_t errors = first.errors();
  EXPECT(now.ok() == (errors == 0) && static_cast<bool>(now) == now.ok());
  const std::string text = hookcheck::to_text(now);
  EXPECT(text.find(std::to_string(now.warnings()) + " warning") != std::string::npos);
  EXPECT(text.find(std::to_string(now.unchecked()) + " unchecked") != std::string::npos);
  EXPECT(hookcheck::to_json(now).rfind("{\"schema\":1,", 0) == 0);
  std::ostringstream streamed;
  streamed << now;
  EXPECT(streamed.str() == text);
  for (int index = 1; index < argc; ++index) {
    if (now.has_finding(argv[index]) || now.is_live(argv[index])) std::cout << argv[index] << "\n";
  }
}

bool is_aligned(const void* block, std::size_t alignment) {
  return block != nullptr && reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
}

void use_wrappers() {
  void* plain = guard::allocate(10);
  auto* zeroed = static_cast<char*>(guard::allocate_zeroed(4, 8));
  void* wide = guard::reallocate(guard::allocate_zeroed(4, 8, 256), 1000);
  EXPECT(plain != nullptr && zeroed[31] == 0 && is_aligned(wide, 256));
  EXPECT(guard::allocate(8, 3) == nullptr && errno == EINVAL);
  for (void* block : {plain, static_cast<void*>(zeroed), wide}) guard::deallocate(block);

  const std::vector<double, guard::allocator<double, 64>> field(100);
  const guard::allocator<char, 64> rebound{field.get_allocator()};
  EXPECT(is_aligned(field.data(), 64) && rebound == field.get_allocator());
  EXPECT(!(guard::allocator<int>{} != guard::allocator<long>{}));
  const std::pmr::vector<int> cells(100, guard::resource());
  EXPECT(cells.get_allocator().resource()->is_equal(*guard::resource()));
  EXPECT(guard::verify() == 0);
}

guard::violation last{};
bool was_described = false;

void note(const guard::violation& fault) {
  last = fault;
  was_described = std::strstr(fault.report, "hookcheck: error[") == fault.report;
}

void use_violations() {
  const guard::violation_handler handler = note;
  EXPECT(guard::set_violation_handler(handler) == nullptr);
  const guard::usage before = guard::current_usage();
  auto* volatile block = static_cast<char*>(guard::allocate(24, 32));
  const guard::usage after = guard::current_usage();
  if (after.live_blocks == 0) {
    std::cout << "unguarded\n";
    return guard::deallocate(block);
  }
  EXPECT(after.live_blocks == before.live_blocks + 1 && after.live_bytes == before.live_bytes + 24);
  EXPECT(after.peak_bytes >= after.live_bytes);
  block[24] = 0;
  guard::deallocate(block);
  EXPECT(last.kind == kind::overflow && last.block == block && was_described);
  EXPECT(last.size == 24 && last.alignment == 32 && last.offset == 24 && last.damaged_bytes == 1);
  EXPECT(last.allocated_at != nullptr && last.freed_at != nullptr);

  block = static_cast<char*>(guard::allocate(24));
  block[-1] = 0;
  EXPECT(guard::verify() == 1 && last.kind == kind::underflow);
  block = static_cast<char*>(guard::allocate(24));
  guard::deallocate(block + 16);
  EXPECT(last.kind == kind::invalid_free);
  guard::deallocate(block);
  guard::deallocate(block);
  EXPECT(last.kind == kind::double_free);
  guard::deallocate(new int);
  EXPECT(last.kind == kind::mismatched_free && last.kind != kind::use_after_free);
  EXPECT(guard::set_violation_handler(nullptr) == handler);
}

void use_annotations() {
  namespace annotate = hookcheck::annotate;
  static char pool[256];
  annotate::pool_created(pool, sizeof pool);
  annotate::pool_destroyed(pool, sizeof pool);
  annotate::pool_created(pool, sizeof pool, 8);
  annotate::pool_allocated(pool, pool + 8, 16);
  annotate::mark_inaccessible(pool + 8, 16);
  annotate::mark_undefined(pool + 8, 16);
  annotate::mark_defined(pool + 8, 16);
  annotate::pool_freed(pool, pool + 8, 16);
  annotate::pool_destroyed(pool, sizeof pool);
}

}  // namespace

int main(int argc, char** argv) {
  if (const std::optional<int> code = hookcheck::self_check(argc, argv)) return *code;
  if (hookcheck::crash::install()) std::cout << "installed\n";
  if (argc == 2 && std::strcmp(argv[1], "crash") == 0) std::abort();
  use_reports(argc, argv);
  use_wrappers();
  use_violations();
  use_annotations();
  return failures == 0 ? 0 : 3;
}
