// What `hookcheck run --crash` puts into a program. It keeps the crash handler in front of those
// that MPI and language runtimes set later, and out of their sight: an MPI may set none if it finds
// one. It also stands in for the default action of SIGTERM, gives each thread a signal stack,
// and reports a crash after which the program's own handler calls `_exit`.
#include "kept_at_start.hpp"
#include "lent_stacks.hpp"
#include "new_threads.hpp"
#include "termination.hpp"

namespace {

using namespace hookcheck::detail;

/// Found before any handler can ask for it, since the search takes the loader's lock.
template <class Function>
Function* next_function(address& known, const char* name) {
  if (load(known) == 0) store(known, next_definition(name));
  return pointer_at<Function>(load(known));
}

address next_sigaction = 0;
address next_signal = 0;
address next_sysv_signal = 0;
address next_pthread_create = 0;

/// Its symbol is kept, and not its address: the guard may yet redirect it.
elf_image owner_of_exit;
const elf_symbol* next_exit = nullptr;

void find_next_exit() {
  any_later_object([](const dl_phdr_info& /*info*/, const elf_image& image) {
    owner_of_exit = image;
    next_exit = find_symbol(image, "_exit");
    return next_exit != nullptr;
  });
}

[[noreturn]] void exit_at_once(int status) {
  if (crash_state* state = load(crash_anchor)) report_before_exit(*state);
  if (next_exit == nullptr) find_next_exit();
  if (next_exit != nullptr) pointer_at<void(int)>(address_in(owner_of_exit, *next_exit))(status);
  std::abort();
}

/// What the caller would find if we were not there.
void hide(int number, struct sigaction& found) {
  if (const crash_state* state = load(crash_anchor)) found = state->signals->behind(number, found);
  hide_stack_entry(found);
}

void take_back(int number) {
  const crash_state* state = load(crash_anchor);
  const errno_keeper keeper;
  if (number == SIGTERM) take_termination();
  if (state != nullptr && is_fatal_signal(number) && !is_of_this_process(load(state->reporter)))
    take_signal(*state->signals, number);
}

sighandler_t set_handler(sighandler_t (*next)(int, sighandler_t), int number, sighandler_t wanted) {
  struct sigaction found {};
  found.sa_handler = next(number, wanted);
  hide(number, found);
  take_back(number);
  return found.sa_handler;
}

__attribute__((constructor)) void at_start() {
  const errno_keeper keeper;
  keep_streams();
  keep_environment();
  is_environment_lost = true;
  keep_arguments();
  find_next_exit();
  next_function<void()>(next_sigaction, "sigaction");
  next_function<void()>(next_signal, "signal");
  next_function<void()>(next_sysv_signal, "__sysv_signal");
  next_function<void()>(next_pthread_create, "pthread_create");
  install_crash_handler();
  take_termination();
  if (crash_state* state = load(crash_anchor)) hold_error_stream(state->output.streams);
}

}  // namespace

extern "C" {

int sigaction(int number, const struct sigaction* wanted, struct sigaction* found) noexcept {
  struct sigaction given {};
  if (wanted != nullptr) given = with_stack_entry(number, *wanted);
  const int status = next_function<decltype(sigaction)>(next_sigaction, "sigaction")(
      number, wanted == nullptr ? nullptr : &given, found);
  if (status == 0 && found != nullptr) hide(number, *found);
  if (status == 0 && wanted != nullptr) take_back(number);
  return status;
}

sighandler_t signal(int number, sighandler_t wanted) noexcept {
  return set_handler(next_function<decltype(signal)>(next_signal, "signal"), number, wanted);
}

/// What `signal` is in a program that is compiled as strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t wanted) noexcept {
  return set_handler(next_function<decltype(signal)>(next_sysv_signal, "__sysv_signal"), number,
                     wanted);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, thread_function* function,
                   void* argument) noexcept {
  return create_with_signal_stack(
      next_function<thread_creator>(next_pthread_create, "pthread_create"), thread, attributes,
      {function, argument});
}

void _exit(int status) { exit_at_once(status); }
void _Exit(int status) noexcept { exit_at_once(status); }

/// For run.cpp, after `MPI_Init`: a network library may set a small signal stack, or go round
/// `sigaction`.
void hookcheck_run_renew_crash_handler() { install_crash_handler(); }
}
