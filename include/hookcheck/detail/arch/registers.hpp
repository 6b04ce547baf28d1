// The registers in a signal context.
#pragma once

#include <ucontext.h>

#include "../sys/raw.hpp"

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

// Where a call pushes its return address, a frame can be left by changing two registers.
#if defined(__x86_64__)
inline constexpr bool calls_push_return_address = true;
inline void set_interruption(void* context, interruption to) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RIP] = static_cast<greg_t>(to.instruction);
  registers[REG_RSP] = static_cast<greg_t>(to.stack);
}
#else
inline constexpr bool calls_push_return_address = false;
inline void set_interruption(void* /*context*/, interruption /*to*/) {}
#endif

HOOKCHECK_DETAIL_END
