// What `hookcheck run` puts into a program. It inspects at start-up, around the start and before
// the end of MPI or OpenSHMEM, when the program opens the network by itself, and at exit. It
// defines no entry point that hookcheck traces.
#include <hookcheck/detail/self_check/self_check.hpp>
#include <hookcheck/detail/sys/error_mark.hpp>
#include <hookcheck/detail/sys/overwrite.hpp>
#include <hookcheck/detail/sys/stacks.hpp>

#include "after_dlopen.hpp"
#include "failed_dlopen.hpp"
#include "free_chunks.hpp"
#include "heaps_in_copy.hpp"
#include "kept_at_start.hpp"
#include "neighbours.hpp"
#include "network_imports.hpp"
#include "new_programs.hpp"
#include "seen_findings.hpp"

// The calls that start and end a job. Some Fortran bindings call only the profiling names.
// clang-format off
#define FOR_EACH_WRAPPED_CALL(DO)                                  \
  DO(MPI_Init, true)              DO(PMPI_Init, true)              \
  DO(MPI_Init_thread, true)       DO(PMPI_Init_thread, true)       \
  DO(MPI_Finalize, false)         DO(PMPI_Finalize, false)         \
  DO(MPI_Abort, false)            DO(PMPI_Abort, false)            \
  DO(MPI_Session_init, true)      DO(PMPI_Session_init, true)      \
  DO(MPI_Session_finalize, false) DO(PMPI_Session_finalize, false) \
  DO(shmem_init, true)            DO(pshmem_init, true)            \
  DO(shmem_init_thread, true)     DO(pshmem_init_thread, true)     \
  DO(start_pes, true)             DO(pstart_pes, true)             \
  DO(shmem_finalize, false)       DO(pshmem_finalize, false)
// clang-format on

/// guard.cpp has it.
extern "C" [[gnu::weak]] void hookcheck_run_sweep_at_abort();
extern "C" [[gnu::weak]] std::size_t hookcheck_run_live_blocks();

/// The crash handler finds it by a note.
extern "C" {
[[gnu::used, gnu::visibility("hidden")]] hookcheck::detail::text hookcheck_proven_splits;
}

namespace {

using namespace hookcheck;
using namespace hookcheck::detail;

struct wrapped_call {
  symbol_name name;
  bool starts;
  address next;
};

#define NUMBER(name, starts) call_##name,
#define DESCRIBE(name, starts) {#name, starts, 0},
enum { FOR_EACH_WRAPPED_CALL(NUMBER) call_renew };
wrapped_call calls[] = {
    FOR_EACH_WRAPPED_CALL(DESCRIBE){"hookcheck_run_renew_crash_handler", false, 0}};

options asked;
seen_findings seen;
inspection* latest = nullptr;
long first_process = 0;
bool busy = false;
bool has_network = false;  ///< MPI has started, or the program has opened the network by itself
bool has_repaired = false;
int calls_under_way = 0;
std::size_t objects_at_start = 0;
address next_dlopen = 0;
address next_dlerror = 0;
bool has_opened_by_path = false;  ///< so the last `dlopen` has searched no RUNPATH of its caller

enum class moment : unsigned char {
  started,       ///< the program or its MPI has; this gets the full report
  before_start,  ///< of MPI
  before_end,    ///< of MPI
  opened,        ///< a library has been, under any lock
  network,       ///< has been opened once more, or a library that patches has been
  after_end,     ///< of MPI
  ending,        ///< of the process, perhaps from a signal handler
};

/// Prints the findings that are new, and for the full report all else too.
void print_news(const result& found, moment when) {
  arena memory;
  result news = without_ignored(memory, found, asked);
  const list<finding> all = news.findings;
  const bool full = when == moment::started && prints_everything(asked);
  news.findings = {};
  for (const finding& each : all) {
    if ((full || is_alarm_or_repair(each)) && seen.is_first_sighting(each))
      news.findings.push(memory, each);
    if (each.level == severity::error) mark_error(variable_at_start(error_mark_variable).data());
  }
  if (!full && news.findings.empty()) return;
  // A full report, a file and JSON are each rank's own. The later moments allow no waiting.
  const bool merges = !full && asked.output.empty() && !asked.json && when < moment::opened;
  neighbours::meeting met{memory, merges ? news.findings : list<finding>{}, news.host};
  if (met.is_printed()) return;
  for (finding& each : news.findings) each.where = met.ranks(news.host.name);
  const text words = render_as_asked(memory, news, asked, full);
  if (!merges) return deliver(memory, asked, words);
  if (write_error(words) == 0) met.mark_printed();
}

/// Whatever MPI leaves behind at its end is no cause for alarm, unless a repair was keeping it
/// sound.
list<finding> ends_of_repairs(arena& memory, range<finding> all) {
  list<finding> kept;
  for (const finding& each : all) {
    if (same(each.id, "lost-events") && each.level == severity::warning) kept.push(memory, each);
  }
  return kept;
}

/// A child of `fork` may hold locks that no thread of its own will release.
bool begin_inspecting() {
  return asked.chosen != mode::off && process_id() == first_process &&
         !__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE);
}

/// A repair behind the job's messages would hide that they may have been wrong.
void inspect_and_print(moment when) {
  const bool is_late = when == moment::before_end || when >= moment::after_end;
  inspection* now =
      is_late ? run_inspection(latest, when == moment::ending) : inspect_as_asked(latest, asked);
  if (now == nullptr) return;
  if (when == moment::after_end)
    now->outcome.findings = ends_of_repairs(now->memory, now->outcome.findings);
  if (is_late && asked.repairs)
    mark_unrepaired(now->outcome, now->memory, "not repaired: it was found only at the end");
  print_news(now->outcome, when);
  has_repaired = has_repaired || !now->process.relays.empty();
  // One that could not list the objects is of no use for a comparison.
  if (!now->process.objects.empty()) std::swap(now, latest);
  release(now);
}

void inspect_now(moment when) {
  if (!begin_inspecting()) return;
  const errno_keeper keep_errno;
  inspect_and_print(when);
  store(busy, false);
}

/// Finds each call's definition behind ours. While another thread keeps the list of objects locked,
/// those that were found earlier stand.
void find_next_definitions() {
  const errno_keeper keep_errno;
  const object_list_lock lock;
  if (lock.timed_out()) return;
  address found[std::size(calls)] = {};
  any_later_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    for (std::size_t index = 0; index < std::size(calls); ++index) {
      const elf_symbol* symbol =
          found[index] == 0 ? find_symbol(image, calls[index].name) : nullptr;
      if (symbol != nullptr) found[index] = image.bias + symbol->st_value;
    }
    return false;
  });
  for (std::size_t index = 0; index < std::size(calls); ++index)
    store(calls[index].next, found[index]);
}

/// Opens the library that checks MPI's buffers, once, if the process has a guard. `start` is the
/// call that is about to start MPI.
void check_buffers(address start) {
  static bool is_asked = false;
  if (__atomic_exchange_n(&is_asked, true, __ATOMIC_ACQ_REL) || guard_is_off()) return;
  const errno_keeper keep_errno;
  arena memory;
  text path;
  const auto admit = [&](text obstacle) {
    if (launcher_rank() > 0) return;
    admit_unchecked(
        memory, asked,
        format(memory, "cannot check the MPI buffers of {}", {file_name(program_invocation_name)}),
        obstacle, "they pass unchecked");
  };
  if (const object_list_lock lock; lock.timed_out()) {
    if (&hookcheck_run_live_blocks != nullptr) admit("a thread keeps the list of libraries locked");
  } else if (find_object([](const elf_image& image) {
               return note_target(image, note_type::guard) != 0;
             }).exists()) {
    const text own = object_holding(address_of(&is_asked)).path;
    path = format(memory, "{}libhookcheck-buffers.so",
                  {text{own.data(), own.size() - file_name(own).size()}});
  }
  if (path.empty()) return;
  const bool is_open =
      pointer_at<void*(const char*, int)>(load(next_dlopen))(path.data(), RTLD_NOW) != nullptr;
  const address check = is_open ? next_definition("hookcheck_check_buffers") : 0;
  const address library = load(calls[call_PMPI_Init].next);
  const char* obstacle =
      check == 0 ? "libhookcheck-buffers.so cannot be opened"
                 : pointer_at<const char*(address)>(check)(library != 0 ? library : start);
  if (obstacle != nullptr) admit(obstacle);
}

/// For an MPI that may be started by `dlsym`, which does not lead to us.
void check_buffers_of_loaded_mpi() {
  find_next_definitions();
  if (const address start = load(calls[call_PMPI_Init].next)) check_buffers(start);
}

/// No call takes more than four arguments, each a word in a register. A profiler's `MPI_Init` calls
/// `PMPI_Init`, so only the outermost call inspects.
int around(const wrapped_call& call, address first, address second, address third, address fourth) {
  const bool is_outermost = __atomic_fetch_add(&calls_under_way, 1, __ATOMIC_ACQ_REL) == 0;
  if (is_outermost || load(call.next) == 0) find_next_definitions();
  auto* next = pointer_at<int(address, address, address, address)>(load(call.next));
  if (&call == calls + call_MPI_Abort || &call == calls + call_PMPI_Abort) {
    if (&hookcheck_run_sweep_at_abort != nullptr) hookcheck_run_sweep_at_abort();
    return next == nullptr ? 1 : next(first, second, third, fourth);
  }
  // A job that is told to stop may end MPI from its handler, and so from inside `malloc`.
  if (is_outermost && next != nullptr) {
    inspect_now(call.starts           ? moment::before_start
                : may_be_in_handler() ? moment::ending
                                      : moment::before_end);
  }
  if (is_outermost && next != nullptr && call.starts && contains(call.name.spelling, "MPI_"))
    check_buffers(address_of(next));
  const int status = next == nullptr ? 1 : next(first, second, third, fourth);
  if (is_outermost && next != nullptr && call.starts) {
    if (const address renew = load(calls[call_renew].next)) pointer_at<void()>(renew)();
    store(has_network, true);
    inspect_now(moment::started);
  } else if (is_outermost && next != nullptr && has_repaired && !may_be_in_handler()) {
    inspect_now(moment::after_end);
  }
  __atomic_fetch_sub(&calls_under_way, 1, __ATOMIC_ACQ_REL);
  return status;
}

/// The first time is a start, as that of MPI is.
void inspect_network() {
  inspect_and_print(__atomic_exchange_n(&has_network, true, __ATOMIC_ACQ_REL) ? moment::network
                                                                              : moment::started);
}

/// A program may open hundreds of domains, on threads with small stacks.
void inspect_network_within_budget() {
  if (!begin_inspecting()) return;
  const errno_keeper keep_errno;
  call_within_budget([] { inspect_network(); });
  store(busy, false);
}

}  // namespace

void hookcheck::detail::network::begin_opening() {
  __atomic_fetch_add(&calls_under_way, 1, __ATOMIC_ACQ_REL);
}

void hookcheck::detail::network::end_opening(bool is_open) {
  if (__atomic_sub_fetch(&calls_under_way, 1, __ATOMIC_ACQ_REL) == 0 && is_open)
    inspect_network_within_budget();
}

// A definition that has only a hidden version takes the calls that name no version, and `dlsym`
// does not find it.
#define WRAP(name, starts)                                                           \
  extern "C" int hookcheck_wrap_##name(address first, address second, address third, \
                                       address fourth) {                             \
    return around(calls[call_##name], first, second, third, fourth);                 \
  }                                                                                  \
  __asm__(".symver hookcheck_wrap_" #name "," #name "@HOOKCHECK_WRAPPED");
FOR_EACH_WRAPPED_CALL(WRAP)
FOR_EACH_NETWORK_CALL(WRAP_NETWORK_CALL)

namespace {

#define POINT_TO(name, starts) hookcheck_wrap_##name,
constexpr decltype(&hookcheck_wrap_MPI_Init) wrappers[] = {FOR_EACH_WRAPPED_CALL(POINT_TO)};

/// A program may ask by a weak import whether there is an MPI. Where only we define the name, the
/// import is made null again.
void withdraw_from_weak_imports() {
  const object_list_lock lock;
  if (lock.timed_out()) return;
  any_loaded_object([](const dl_phdr_info& /*info*/, const elf_image& image) {
    const relocation_table table = load_relocations(image);
    for (address at = table.begin; at < table.end; at += table.stride) {
      const relocation record = relocation_at(image, at);
      if (record.symbol->st_info >> 4 != STB_WEAK || record.cell % alignof(address) != 0) continue;
      const address target = record.symbol->st_shndx == SHN_UNDEF ? load_word(record.cell) : 0;
      if (target == address_of(&hookcheck_wrap_ucp_init_version) &&
          next_definition("ucp_init_version") == 0)
        write_word(image, record.cell, 0);
      for (std::size_t index = 0; target != 0 && index < call_renew; ++index) {
        if (target == address_of(wrappers[index]) && calls[index].next == 0)
          write_word(image, record.cell, 0);
      }
    }
    return false;
  });
}

/// Whether the guard gets a block that is asked for by `allocation`, as behind a tracer. It is
/// tried only where the inspection has made its own trials.
bool reaches_guard(const snapshot& process, const route& allocation) {
  const route* release = usual_route(process, free_entry);
  if (process.alignment_trials == 0 || release == nullptr) return false;
  const std::size_t before = hookcheck_run_live_blocks();
  const address block = pointer_at<address(std::size_t)>(first_hop(allocation).target)(1);
  const bool is_counted = hookcheck_run_live_blocks() > before;
  pointer_at<void(address)>(first_hop(*release).target)(block);
  return is_counted;
}

/// The guard stands behind the program, so a `malloc` of the program's own gets every call.
void admit_idle_guard(const snapshot& process) {
  const route* usual = usual_route(process, malloc_entry);
  const object* first = usual == nullptr ? nullptr : first_hop(*usual).owner;
  if (&hookcheck_run_live_blocks == nullptr || first == nullptr || first->uses_guard ||
      process.underlying_allocator != nullptr || guard_is_off() || reaches_guard(process, *usual))
    return;
  arena memory;
  admit_unchecked(memory, asked, format(memory, "cannot guard {}", {process.objects[0].name}),
                  first->is_program
                      ? "it has its own malloc"
                      : format(memory, "{} comes first with its own malloc", {first->name}),
                  "its heap runs unchecked");
}

/// The first proof is kept for good, since a handler may read it at any time.
void keep_for_crash(text packed) {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(5), "hookcheck_proven_splits");
  void* kept = hookcheck_proven_splits.empty() ? map_pages(packed.size()) : nullptr;
  if (kept == nullptr) return;
  std::memcpy(kept, packed.data(), packed.size());
  hookcheck_proven_splits = {static_cast<const char*>(kept), packed.size()};
}

/// Before Linux 5.12 a copy of the process would take pages from under a network's registrations.
void try_heaps_in_copy(inspection& now) {
  static time_budget budget;
  if (load(has_network) || budget.is_used_up() || !needs_trials_in_copy(now.process)) return;
  const long start = milliseconds_now();
  const text packed = find_splits_in_copy(now.memory);
  budget.spent += 1000 * (milliseconds_now() - start);
  const list<finding> found = unpack(now.memory, packed).findings;
  if (found.empty()) return;
  // Under the guard a crash has another cause.
  if (preloaded_guard(now.process) == nullptr) keep_for_crash(packed);
  call_within_budget([&] {
    result news = now.outcome;
    news.findings = found;
    print_news(news, moment::opened);
  });
}

/// glibc opens only the loader's main lock in a child of `fork`. We take the other one at each
/// `dlopen`, also of a library that is loaded, where glibc does not. The thread that had it is
/// gone.
void reopen_object_list() {
  constexpr pthread_mutex_t open = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  if (pthread_mutex_t* locks = loader_locks()) locks[1] = open;
}

bool has_profiler_in_front() {
  const object_list_lock lock;
  return !lock.timed_out() && find_object([](const elf_image& image) {
                                return defines(image, "MPI_Isend") && !defines(image, "PMPI_Isend");
                              }).exists();
}

__attribute__((constructor)) void at_start() {
  const errno_keeper keep_errno;
  first_process = process_id();
  keep_streams();
  keep_environment();
  seen.inherit();
  int none = 0;
  asked = read_options(none, nullptr);
  alignas(arena) static char never_freed[sizeof(arena)];
  if (!asked.output.empty()) asked = kept_options(*::new (never_freed) arena, asked);
  new_programs::watch(asked);
  find_next_definitions();
  store(next_dlopen, next_definition("dlopen"));
  store(next_dlerror, next_definition("dlerror"));
  withdraw_from_weak_imports();
  objects_at_start = read_loaded_state().objects;
  if (loader_locks() != nullptr) pthread_atfork(nullptr, nullptr, reopen_object_list);
  // A profiler in front of us may be one that asks `dlsym`.
  if (const address start = load(calls[call_PMPI_Init].next); start != 0 && has_profiler_in_front())
    check_buffers(start);
  spares_plain_glibc = true;
  inspect_now(moment::started);
  if (latest == nullptr) return;
  if (begin_inspecting()) {
    try_heaps_in_copy(*latest);
    store(busy, false);
  }
  admit_idle_guard(latest->process);
  use_up_free_chunks(latest->process);
}

/// `exit` may have been called on a small thread's stack, or on a signal stack.
__attribute__((destructor)) void at_exit() {
  if (!begin_inspecting()) return;
  const errno_keeper keep_errno;
  is_environment_lost = true;
  call_on_spare_stack([] { inspect_and_print(moment::ending); });
}

/// `dlopen` may be called on any stack and under any lock, so this too only reads. It is no part of
/// the comparisons, for which other inspections need trials.
void inspect_new_libraries(const fault_handlers& before) {
  inspection* now = nullptr;
  call_within_budget([&] {
    inspection earlier{};
    earlier.process.faults = before;
    now = run_inspection(&earlier, true);
    if (now == nullptr) return;
    now->outcome.findings = only_findings(findings_of_loading, now->outcome.findings, now->memory);
    print_news(now->outcome, moment::opened);
  });
  if (now != nullptr) try_heaps_in_copy(*now);
  release(now);
}

/// The message is the only sign of why a `dlopen` has failed, and it can be read only once.
void explain_loaders_message(text message, address asker) {
  const errno_keeper keep_errno;
  if (!begin_inspecting()) return;
  call_within_budget([&] {
    if (!may_be_set_ups_fault(message)) return;
    arena memory;
    result found = inspect_failed_dlopen(message, asker, memory);
    found.findings = only_findings("static-tls lost-runpath", found.findings, memory);
    print_news(found, moment::opened);
  });
  store(busy, false);
}

void* open_and_inspect(const char* file, int flags) {
  const loaded_state before = read_loaded_state();
  void* handle = pointer_at<void*(const char*, int)>(load(next_dlopen))(file, flags);
  const errno_keeper keep_errno;
  if (handle != nullptr && may_have_begun_conflict(before, flags, objects_at_start) &&
      begin_inspecting()) {
    inspect_new_libraries(before.faults);
    store(busy, false);
  }
  if (handle != nullptr && load(has_network) && has_loaded_patcher(before))
    inspect_network_within_budget();
  if (handle != nullptr && file != nullptr && starts_with(file_name(file), "libmpi"))
    check_buffers_of_loaded_mpi();
  return handle;
}

void* open_nothing(const char* /*file*/, int /*flags*/) { return nullptr; }

}  // namespace

extern "C" [[gnu::used, gnu::visibility("hidden")]] address hookcheck_choose_dlopen(
    const char* file, address caller) {
  const errno_keeper keep_errno;
  if (load(next_dlopen) == 0) store(next_dlopen, next_definition("dlopen"));
  if (load(next_dlopen) == 0) return address_of(open_nothing);
  store(has_opened_by_path, file != nullptr && contains(file, "/"));
  network::bind_new_importers();
  // While MPI starts, it opens and closes components that it will not use.
  const bool watches = asked.chosen != mode::off && process_id() == first_process &&
                       load(calls_under_way) == 0 && opens_alike_for_us(file, caller);
  return watches ? address_of(open_and_inspect) : load(next_dlopen);
}
HOOKCHECK_DETAIL_DISPATCH(dlopen, hookcheck_choose_dlopen)

extern "C" char* dlerror() noexcept {
  if (load(next_dlerror) == 0) store(next_dlerror, next_definition("dlerror"));
  const address next = load(next_dlerror);
  char* message = next == 0 ? nullptr : pointer_at<char*()>(next)();
  if (message != nullptr && (contains(message, static_tls_message) ||
                             (contains(message, not_found_message) && !load(has_opened_by_path))))
    explain_loaders_message(message, address_of(__builtin_return_address(0)));
  return message;
}

// Within libc these do not call each other by name, so each needs a definition.
extern "C" {

int execve(const char* path, char* const arguments[], char* const variables[]) noexcept {
  return new_programs::execute(path, new_programs::naming::path, arguments, variables);
}

int execv(const char* path, char* const arguments[]) noexcept {
  return new_programs::execute(path, new_programs::naming::path, arguments, environ);
}

int execvpe(const char* name, char* const arguments[], char* const variables[]) noexcept {
  return new_programs::execute(name, new_programs::naming::search, arguments, variables);
}

int execvp(const char* name, char* const arguments[]) noexcept {
  return new_programs::execute(name, new_programs::naming::search, arguments, environ);
}

#define WRAP_LIST_CALL(name, how, has_variables)                                             \
  int name(const char* program, const char* first, ...) noexcept {                           \
    std::va_list rest;                                                                       \
    va_start(rest, first);                                                                   \
    const int status = new_programs::execute_list(program, how, first, rest, has_variables); \
    va_end(rest);                                                                            \
    return status;                                                                           \
  }
WRAP_LIST_CALL(execl, new_programs::naming::path, false)
WRAP_LIST_CALL(execle, new_programs::naming::path, true)
WRAP_LIST_CALL(execlp, new_programs::naming::search, false)

int fexecve(int descriptor, char* const arguments[], char* const variables[]) noexcept {
  char path[32] = {};
  writer{path, sizeof path}.add("/proc/self/fd/{}", {descriptor});
  return new_programs::start(path, new_programs::naming::path, arguments, variables,
                             [=](char* const* given) {
                               return pointer_at<decltype(fexecve)>(new_programs::next().fexecve)(
                                   descriptor, arguments, given);
                             });
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const arguments[],
                char* const variables[]) {
  return new_programs::spawn(child, path, new_programs::naming::path, actions, attributes,
                             arguments, variables);
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const arguments[],
                 char* const variables[]) {
  return new_programs::spawn(child, name, new_programs::naming::search, actions, attributes,
                             arguments, variables);
}

int system(const char* line) {
  if (line != nullptr)
    new_programs::examine("/bin/sh", new_programs::naming::path, nullptr, environ);
  return pointer_at<decltype(system)>(new_programs::next().system)(line);
}

FILE* popen(const char* line, const char* direction) {
  new_programs::examine("/bin/sh", new_programs::naming::path, nullptr, environ);
  return pointer_at<FILE*(const char*, const char*)>(new_programs::next().popen)(line, direction);
}
}

HOOKCHECK_DETAIL_ALLOW_PRELOAD
