// The registers in a signal context.
#pragma once

#include <ucontext.h>

#include "../sys/arena.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Where the interrupted code was; zeros on a CPU that is not listed.
struct interruption {
  address instruction;
  address stack;
};

inline interruption interruption_of(const void* context) {
  if (context == nullptr) return {};
  [[maybe_unused]] const auto& saved = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return {static_cast<address>(saved.gregs[REG_RIP]), static_cast<address>(saved.gregs[REG_RSP])};
#elif defined(__aarch64__)
  return {saved.pc, saved.sp};
#elif defined(__powerpc64__)
  return {saved.gp_regs[32], saved.gp_regs[1]};
#else
  return {};
#endif
}

/// What else the kernel has saved; zeros on a CPU that is not listed.
struct saved_registers {
  range<address> general;
  /// Of this thread's last page fault. It outlives a handler that raises the signal anew.
  address last_fault;
  /// Behind the last system call, on a CPU that notes it, until the register is used again.
  address last_system_call;
  bool was_waiting;  ///< the signal has cut a system call short
};

inline saved_registers registers_of(const void* context) {
  if (context == nullptr) return {};
  [[maybe_unused]] const auto& saved = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__) && defined(__LP64__)
  constexpr greg_t page_fault = 14;
  const auto* words = pointer_at<const address>(address_of(saved.gregs));
  return {{words, REG_RSP},
          saved.gregs[REG_TRAPNO] == page_fault ? words[REG_CR2] : 0,
          words[REG_RCX],
          words[REG_RCX] == words[REG_RIP] && saved.gregs[REG_RAX] == -EINTR};
#elif defined(__aarch64__)
  const auto* words = pointer_at<const address>(address_of(saved.regs));
  return {{words, 31}, saved.fault_address, 0, words[0] == static_cast<address>(-EINTR)};
#elif defined(__powerpc64__)
  return {{pointer_at<const address>(address_of(saved.gp_regs)), 32}, 0, 0, false};
#else
  return {};
#endif
}

// Where a call pushes its return address, a frame can be left by changing two registers.
#if defined(__x86_64__)
inline constexpr bool calls_push_return_address = true;
inline void set_interruption(void* context, interruption to) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RIP] = static_cast<greg_t>(to.instruction);
  registers[REG_RSP] = static_cast<greg_t>(to.stack);
}
/// Whether the call before that return address took its target from a register, as a callback's
/// does.
inline bool follows_call_by_register(address site) {
  const auto* code = pointer_at<const unsigned char>(site - 2);
  return code[0] == 0xff && code[1] >> 3 == 0xd0 >> 3;
}
#else
inline bool follows_call_by_register(address /*site*/) { return false; }
inline constexpr bool calls_push_return_address = false;
inline void set_interruption(void* /*context*/, interruption /*to*/) {}
#endif

HOOKCHECK_DETAIL_END
