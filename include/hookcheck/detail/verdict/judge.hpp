// The one judgement of a crash, for the signal handler and for the log reader.
#pragma once

#include "clues.hpp"
#include "verdict.hpp"

HOOKCHECK_DETAIL_BEGIN

class crash_judge {
 public:
  crash_judge(const crash_evidence& crash, arena& memory)
      : crash_(crash),
        frames_(crash.frames),
        memory_(memory),
        place_(find_fault(crash)),
        fault_(frames_.begin() + place_.index),
        own_(first_own_frame(frames_, fault_)) {}

  verdict decide() {
    for (const text gap : crash_.missing) made_.missing.push(memory_, gap);
    is_launcher_ = crash_.is_launcher;
    for (const frame& one : frames_) is_launcher_ = is_launcher_ || is_launchers(one);
    describe_fault();

    const suspect hook = find_hook(frames_, fault_);
    // An allocator is as likely as any code to be on top when the stack ends, and may throw.
    const bool is_blameless =
        crash_.is_stack_overflow || place_.was_thrown || crash_.said.kind == message_kind::other;
    suspect allocator = is_blameless ? suspect{} : find_allocator(frames_, fault_);
    if (!is_blameless && allocator.at == nullptr && hook.at == nullptr &&
        is_glibcs_objection(frames_, place_))
      allocator = {fault_, &glibc_layer};
    if (const frame* own_abort = is_blameless ? nullptr : find_own_abort(frames_);
        own_abort != nullptr && crash_.said.kind == message_kind::none)
      allocator = {own_abort, &guard_layer};
    const frame* wait = crash_.said.kind == message_kind::none && crash_.damage.empty() &&
                                !crash_.lacks_innermost && !crash_.is_stack_overflow &&
                                place_.index == place_.handler_frames
                            ? find_wait(frames_, fault_, is_fatal_signal(crash_.signal))
                            : nullptr;
    if (crash_.said.kind == message_kind::hook_warning) {
      blame_warning(*crash_.said.speaker);
    } else if (crash_.is_from_outside && crash_.damage.empty() &&
               place_.index == place_.handler_frames) {
      blame_sender(hook);
    } else if (crash_.said.kind == message_kind::dangling_hook) {
      blame_dangling_hook();
    } else if (crash_.said.kind == message_kind::hook_failure) {
      blame_failure(*crash_.said.speaker);
    } else if (wait != nullptr) {
      judge_wait(wait, allocator, hook);
    } else if (crash_.said.kind == message_kind::diagnostic || allocator.at != nullptr) {
      blame_heap(allocator, hook);
    } else if (hook.at != nullptr && (!crash_.is_stack_overflow || repeats(*hook.at) > 2)) {
      blame_hook(hook);
    } else if (!crash_.damage.empty()) {
      blame_damage();
    } else if (!has(fault_) || place_.index != place_.handler_frames ||
               !(blame_patching() || blame_stolen_signal())) {
      clear_hooks();
    }
    if (is_launcher_)
      made_.summary =
          format(memory_, "the launcher itself died, not the program: {}", {made_.summary});
    if (crash_.signal == SIGSEGV && !crash_.knows_stack && !frames_.empty() &&
        repeats(frames_.end()[-1]) > 10) {
      made_.missing.push(memory_, format(memory_, "whether the stack overflowed: {} calls itself",
                                         {name(frames_.end() - 1)}));
    }
    made_.bystanders = find_bystanders(frames_, place_, own_, accused_, memory_);
    return made_;
  }

 private:
  void say(verdict_kind kind, const char* pattern, pieces values) {
    made_.kind = kind;
    made_.summary = format(memory_, pattern, values);
  }
  void prove(const char* pattern, pieces values = {}) {
    made_.evidence.push(memory_, format(memory_, pattern, values));
  }
  void advise(const char* pattern, pieces values = {}) {
    made_.next.push(memory_, format(memory_, pattern, values));
  }
  text name(const frame* one) { return describe_frame(memory_, *one); }
  bool is_stopped() const { return crash_.signal == 0 && crash_.said.kind == message_kind::other; }
  bool has(const frame* one) const { return one != frames_.end(); }

  unsigned repeats(const frame& one) const {
    unsigned count = 0;
    for (const frame& other : frames_)
      count += same(other.function, one.function) && share_library(other, one) &&
                       other.instruction == one.instruction
                   ? 1U
                   : 0U;
    return count;
  }

  text command() { return command_of(crash_, is_launcher_, memory_); }

  void place_fault(const frame* at) {
    const frame* caller = own_;
    while (has(caller) && caller > at && (is_heap_function(*caller) || is_runtime(*caller)))
      ++caller;
    made_.fault = has(caller) && caller > at
                      ? format(memory_, "{}, called from {}", {name(at), name(caller)})
                      : name(at);
  }

  void describe_fault() {
    if (!crash_.said.words.empty() && crash_.said.kind != message_kind::dangling_hook)
      prove("it printed \"{}\"", {crash_.said.words});
    if (has(fault_) && crash_.lacks_innermost) {
      prove("the innermost frame that is left is {}", {name(fault_)});
    } else if (has(fault_)) {
      made_.function = fault_->function;
      place_fault(fault_);
    } else if (!crash_.script_place.empty()) {
      made_.fault = format(memory_, "native code, called from {}", {crash_.script_place});
    }
    if (has(fault_) && !crash_.script_place.empty())
      prove("Python was at {}", {crash_.script_place});
  }

  void take_suspect(const suspect& found) {
    accused_ = found.at;
    made_.layer = found.kind == nullptr ? unknown_layer : found.kind->id;
    if (!made_.function.empty() || found.at == nullptr || crash_.lacks_innermost) return;
    // The frames within a stripped library have no names.
    if (!share_library(*found.at, *fault_) || found.at->function.empty()) return;
    made_.function = found.at->function;
    place_fault(found.at);
  }

  void advise_guard() {
    if (is_launcher_) return advise_on_launcher();
    if (!crash_.damage.empty()) return advise_on_damage();
    advise("hookcheck run --guard --crash -- {}  # names the faulty block", {command()});
  }

  void advise_on_launcher() {
    advise(
        "hookcheck inspect  # the launcher gets your LD_PRELOAD too; give that to the ranks only");
    advise(
        "type -a mpirun mpiexec; mpirun --version  # is it of the MPI that its libraries are "
        "from?");
  }

  void offer(const layer* kind, purpose goal) {
    for (const remedy& each : (kind == nullptr ? no_layer : *kind).remedies) {
      if (each.goal == goal) advise("{}", {describe_cure(memory_, each.offer)});
    }
  }

  void blame_warning(const layer& kind) {
    take_suspect({nullptr, &kind});
    say(verdict_kind::hook_layer, "a warning was printed about {}; that alone is no crash",
        {kind.signs.title});
    advise("hookcheck run -- {}  # tests the hooks, and names who took them", {command()});
    offer(&kind, purpose::answer_warning);
  }

  void blame_failure(const layer& kind) {
    take_suspect({nullptr, &kind});
    say(verdict_kind::hook_layer, "the process was ended by a check in {}", {kind.signs.title});
    advise("hookcheck run -- {}  # names the hooks that conflict", {command()});
    offer(&kind, purpose::unpatch);
    offer(&kind, purpose::avoid_crash);
  }

  void judge_wait(const frame* wait, const suspect& allocator, const suspect& hook) {
    const suspect wrapper = find_reentry(frames_, fault_);
    if (wrapper.at != nullptr) {
      take_suspect(hook.at != nullptr ? hook : suspect{wrapper.at, nullptr});
      say(verdict_kind::hook_layer,
          "the process hangs: {} called {}, which allocates while the allocator holds its lock",
          {wrapper.kind->signs.title, name(wrapper.at)});
    } else if (hook.at != nullptr) {
      take_suspect(hook);
      say(verdict_kind::hook_layer, "the process hangs, if it stays here: it waits within {}",
          {hook.kind != nullptr ? hook.kind->signs.title : name(hook.at)});
    } else {
      made_.is_idle = allocator.at == nullptr;
      say(verdict_kind::unrelated, "there is too little to tell: this thread only waits in {}",
          {name(made_.is_idle ? wait : allocator.at)});
      made_.missing.push(memory_, made_.is_idle ? "the thread that had the signal"
                                                : "the thread that holds the allocator's lock");
      return advise("gdb -batch -ex 'thread apply all bt' {} core  # or -p PID; shows all threads",
                    {command()});
    }
    made_.is_hang = true;
    advise("hookcheck run -- {}  # names the hooks that conflict", {command()});
    if (hook.at == nullptr)
      advise("unset LD_PRELOAD  # if that brings it; else link the program without it");
    offer(hook.kind, purpose::unpatch);
  }

  bool blame_patching() {
    if (!is_patched_under_foot(crash_, *fault_)) return false;
    take_suspect({});
    say(verdict_kind::hook_layer,
        "a thread was inside {} while a library patched it; start threads after MPI_Init",
        {system_call_name(*fault_)});
    prove("{} is only a system call, and cannot fault by itself", {name(fault_)});
    advise("HOOKCHECK=report hookcheck run -- {}  # names the library that patches it",
           {command()});
    offer(printing_layer(crash_), purpose::unpatch);
    return true;
  }

  bool blame_stolen_signal() {
    const layer* thief = printing_layer(crash_);
    const text runtime = thief != nullptr ? runtime_that_faults(crash_, fault_) : "";
    if (runtime.empty()) return false;
    take_suspect({nullptr, thief});
    say(verdict_kind::hook_layer,
        "the signal handler of {} took a SIGSEGV that {} raises on purpose and must handle itself",
        {crash_.printer, runtime});
    offer(thief, purpose::leave_signals);
    return true;
  }

  void blame_sender(const suspect& hook) {
    say(verdict_kind::unrelated,
        "the signal was sent by kill; the frames show only where the process was", {});
    if (hook.kind != nullptr)
      prove("it was within {}, which matters if it had hung", {hook.kind->signs.title});
    accused_ = hook.at;
    if (is_launcher_) return advise_on_launcher();
    advise("hookcheck run -- {}  # if it had hung: names the hooks that conflict", {command()});
  }

  void blame_dangling_hook() {
    take_suspect({});
    say(verdict_kind::hook_layer, "a hook on {} leads to code that is no longer there",
        {crash_.said.words});
    prove("the fault is at the very address to which {} is sent", {crash_.said.words});
    advise("HOOKCHECK=report hookcheck run -- {}  # shows who set it, while it is loaded",
           {command()});
  }

  void blame_hook(const suspect& hook) {
    take_suspect(hook);
    const text title = hook.kind == nullptr
                           ? format(memory_, "a hook of {}", {library_of(*hook.at)})
                           : hook.kind->signs.title;
    prove(hook.kind == nullptr || layer_of(*hook.at) == nullptr
              ? "glibc's allocator called {}, as it only does with a hook"
              : "{} is code of {}",
          {name(hook.at), title});
    const bool is_heap = hook.kind != nullptr &&
                         (hook.kind->is_legacy_mpi_heap ||
                          matches(hook.kind->signs.heap_functions, hook.at->function)) &&
                         !crash_.is_stack_overflow &&
                         (!has(own_) || share_library(*hook.at, *own_));
    if (is_heap) {
      say(verdict_kind::hook_layer,
          hook.kind->signs.has_no_checks
              ? "the likeliest cause is the program's own overrun or double free; the fault is in "
                "{}, which has no checks"
              : "the fault is in the allocator of {}, which points to an overrun or a bad free, or "
                "to a block from another heap",
          {title});
      advise_guard();
    } else {
      say(verdict_kind::hook_layer,
          crash_.is_stack_overflow ? "the stack overflowed in {}, which came round to itself"
          : hook.at <= own_ || share_library(*hook.at, *own_)
              ? "the fault is in {}"
              : "the fault is in code that was called from {}",
          {title});
      if (is_launcher_) advise_on_launcher();
      if (!is_launcher_)
        advise("hookcheck run -- {}  # names the hooks that conflict", {command()});
    }
    offer(hook.kind, purpose::unpatch);
    offer(hook.kind, purpose::avoid_crash);
  }

  void blame_heap(suspect allocator, const suspect& hook) {
    const bool diagnosed = crash_.said.kind == message_kind::diagnostic;
    // A checker's frames are those of the bad access. A copy of ptmalloc with checks has glibc's
    // words.
    if (diagnosed && allocator.at == nullptr && hook.kind != nullptr &&
        hook.kind->is_legacy_mpi_heap && !hook.kind->signs.has_no_checks)
      return blame_hook(hook);
    if (allocator.at != nullptr && (!diagnosed || allocator.kind == crash_.said.speaker))
      prove("{} is allocator code", {name(allocator.at)});
    if (diagnosed) allocator.kind = crash_.said.speaker;
    take_suspect(allocator);
    if (hook.at != nullptr && hook.kind != nullptr)
      prove("it was called from within {}", {hook.kind->signs.title});
    if (hook.at != nullptr) accused_ = hook.at;

    const text title = allocator.kind != nullptr ? allocator.kind->signs.title : "the allocator";
    if (allocator.kind == &guard_layer && diagnosed) {
      say(verdict_kind::heap_corruption,
          crash_.damage.empty() ? "{} stopped the program at a bug; its report names the block{}"
                                : "{} found a bug: {}",
          {title, crash_.damage.empty() ? "" : crash_.damage[0]});
      return advise(
          "HOOKCHECK_GUARD=thorough hookcheck run --guard -- {}  # stops at the bad access itself",
          {command()});
    }
    say(verdict_kind::heap_corruption,
        crash_.damage.empty() ? "{} {}, which points to an overrun, a stale pointer or a bad free "
                                "in the program, or to a split heap"
                              : "{} {}, and the guard has found a damaged block",
        {title, diagnosed || place_.index != place_.handler_frames ? "objected" : "faulted"});
    if (!crash_.damage.empty()) return advise_on_damage();
    if (diagnosed && !allocator.kind->signs.reports.empty())
      return advise("hookcheck run -- {}  # finds a split heap; else mend what the report shows",
                    {command()});
    advise_guard();
  }

  void advise_on_damage() {
    if (!crash_.damage_step.empty()) return advise("{}", {crash_.damage_step});
    // Guard pages are behind blocks only.
    if (crash_.damage_kind == guard::violation_kind::underflow)
      return advise("{} {}  # stops at the bad write itself", {memory_checker.id, command()});
    advise("HOOKCHECK_GUARD=thorough hookcheck run --guard -- {}  # stops at the bad write itself",
           {command()});
  }

  void blame_damage() {
    made_.layer = guard_layer.id;
    say(verdict_kind::heap_corruption,
        "the fault is in no allocator, but the guard has found a damaged block", {});
    advise_on_damage();
  }

  void clear_hooks() {
    const component part = find_component(frames_, fault_, memory_);
    const frame* blamed = has(own_) ? own_ : fault_;
    const bool has_place =
        (has(own_) || (has(fault_) && !fault_->function.empty())) && !crash_.lacks_innermost;
    const text cleared = !crash_.printer.empty() && has(fault_) && is_anonymous(*fault_)
                             ? "no frame with a name involves hooks or the heap"
                             : "no frame involves hooks or the heap";
    if (crash_.is_stack_overflow) {
      say(verdict_kind::unrelated, "the stack overflowed; that is neither the hooks nor the heap",
          {});
      advise("ulimit -s unlimited; export OMP_STACKSIZE=1G  # unless a recursion has no end");
    } else if (read_address()) {
      return;
    } else if (!has_place && !crash_.script_place.empty()) {
      say(verdict_kind::unrelated,
          "the fault is in native code under {}; nothing here involves hooks or the heap",
          {file_name(crash_.script_place)});
    } else if (!has_place) {
      say(verdict_kind::unrelated, "there is too little to tell: no frame shows where the {} was",
          {is_fatal_signal(crash_.signal) ? name_of_signal(crash_.signal) : "fault"});
      if (made_.missing.empty())
        made_.missing.push(memory_, "a frame with a name, behind those of the handler");
    } else if (const text doubt = doubt_about(crash_, *fault_, memory_); !doubt.empty()) {
      say(verdict_kind::unrelated, "there is too little to tell: {}", {doubt});
    } else if (!part.title.empty()) {
      say(verdict_kind::unrelated, "the fault is under {}; {}", {part.title, cleared});
      if (!is_launcher_ && (own_ != fault_ || part.copies_messages))
        prove(
            "it may have been copying a message: check the call's buffer, count and datatype "
            "first");
      advise("{}", {describe_cure(memory_, part.leave_out)});
    } else {
      say(verdict_kind::unrelated, "{} {}; {}",
          {place_.was_thrown     ? "an exception was not caught, from"
           : place_.was_asserted ? "an assertion failed in"
           : is_stopped()        ? "a check stopped the program in"
           : blamed == fault_    ? "the fault is in"
                                 : "the fault is under",
           name(blamed), cleared});
    }
    if (has(own_) && own_->function.empty() && host_of(*own_) != nullptr) {
      made_.missing.push(memory_, format(memory_, "a name for {}: that library also holds {}",
                                         {name(own_), host_of(*own_)->signs.title}));
    }
    if (is_launcher_) return advise_on_launcher();
    if (crash_.signal == SIGBUS && !crash_.printer.empty()) advise_on_room();
    advise_on_place();
    if (!crash_.printer.empty()) weigh_suspicions();
  }

  void advise_on_room() {
    advise("df -h /dev/shm /tmp  # on the job's nodes; a container needs a larger --shm-size");
  }

  /// False if the address and the code say nothing of the cause.
  bool read_address() {
    if (crash_.signal == SIGSEGV && is_at_mpich_handle(crash_, own_)) {
      say(verdict_kind::unrelated, "code that was built for MPICH has called another MPI library",
          {});
      prove("the address {} is that of one of MPICH's handles, taken for a pointer",
            {hex{crash_.fault_address}});
      advise("hookcheck run -- {}  # names the library that was built for the other MPI",
             {command()});
    } else if (crash_.signal == SIGBUS && crash_.code == fault_code::no_page) {
      say(verdict_kind::unrelated,
          "a mapped file had no page to give: /dev/shm or a disk is full, or the file was cut "
          "short or replaced",
          {});
      advise_on_room();
    } else if (const layer* copier = copier_of_device_memory(crash_, fault_)) {
      say(verdict_kind::unrelated,
          "{} copied a buffer that is closed to the CPU, as device (GPU) memory is when it is "
          "taken for host memory",
          {copier->name});
      prove(
          "the address is mapped, but may not be accessed; a count that is too large can also do "
          "that");
      offer(copier, purpose::forget_devices);
      advise("hookcheck run -- {}  # names device allocations that the hooks miss", {command()});
    } else {
      return false;
    }
    return true;
  }

  void weigh_suspicions() {
    for (const layer* kind : known_layers) {
      if (kind->signs.suspicion_in == nullptr) continue;
      const suspicion found = kind->signs.suspicion_in(frames_, same(kind->name, crash_.printer));
      if (!found.words.empty()) prove("{}", {found.words});
      if (!found.test.empty()) advise("{}", {found.test});
    }
  }

  /// Intel Fortran puts automatic arrays and temporaries on the stack, and cannot tell of its end.
  bool may_have_left_stack() const {
    if (crash_.signal != SIGSEGV || crash_.knows_stack) return false;
    return (crash_.code != fault_code::denied && is_near_stack(crash_.fault_address)) ||
           (same(crash_.printer, "Intel Fortran") && has(fault_) && fault_ == own_ &&
            !starts_with(library_of(*own_), "lib") && !is_in_mpi(*own_));
  }

  void advise_on_place() {
    if (has(own_) && own_->source.empty() && own_->in_object != 0 && !crash_.lacks_innermost) {
      // Any frame but the interrupted one holds a return address, which may belong to the next
      // line.
      const address call =
          own_->in_object - (own_ == frames_.begin() + place_.handler_frames ? 0 : 1);
      advise("addr2line -Cfie {} {}  # the source line",
             {shell_word(memory_, own_->object), hex{call}});
    }
    if (has(fault_) && !is_anonymous(has(own_) ? *own_ : *fault_) && !crash_.lacks_innermost &&
        !crash_.lacks_callers) {
      if (may_have_left_stack())
        advise("ulimit -s unlimited; export OMP_STACKSIZE=1G  # if large arrays filled the stack");
      // A debugger on each rank is no way to wait for a crash that may not come again.
      if (!is_stopped() && (crash_.is_in_job || any_frame(frames_, is_in_mpi))) {
        if (!crash_.printer.empty())
          advise("hookcheck run --crash -- {}  # judges the next crash where it happens",
                 {command()});
        advise("ulimit -c unlimited  # in the job; then for the values: gdb -ex 'bt full' {} core",
               {command()});
      } else {
        advise("gdb {}-ex run -ex 'bt full' --args {}  # the values at the fault",
               {is_stopped() ? "-ex 'catch syscall exit_group' " : "", command()});
      }
      if (crash_.may_be_heap_pointer && !crash_.is_stack_overflow)
        advise("hookcheck run --guard --crash -- {}  # if it ran off the end of a heap block",
               {command()});
    } else {
      advise("hookcheck run --crash -- {}  # prints the native frames, and judges them",
             {command()});
      if (crash_.lacks_callers
              ? may_have_left_stack()
              : frames_.empty() && crash_.script_place.empty() && crash_.signal == SIGSEGV)
        advise(
            "ulimit -s unlimited; export OMP_STACKSIZE=1G  # an overflowed stack leaves no "
            "backtrace");
    }
  }

  const crash_evidence& crash_;
  const list<frame>& frames_;
  arena& memory_;
  const fault_place place_;
  const frame* const fault_;
  const frame* const own_;
  const frame* accused_ = nullptr;
  bool is_launcher_ = false;
  verdict made_{};
};

inline verdict judge_crash(const crash_evidence& crash, arena& memory) {
  return crash_judge{crash, memory}.decide();
}

HOOKCHECK_DETAIL_END
