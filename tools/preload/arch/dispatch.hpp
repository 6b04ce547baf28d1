// Defining a function that goes on to another as if that had been called, so that the other sees
// the true return address. No compiler promises such a tail call.
#pragma once

// Defines `name`, of two arguments. It jumps to what `choose(first argument, return address)`
// gives, which has C linkage. On any other CPU it defines nothing.
#if defined(__x86_64__) && defined(__LP64__)
// clang-format off
#define HOOKCHECK_DETAIL_DISPATCH(name, choose)                \
  __asm__(".pushsection .text\n"                               \
          ".globl " #name "\n"                                 \
          ".type " #name ", @function\n"                       \
          #name ":\n"                                          \
          ".cfi_startproc\n"                                   \
          ".byte 0xf3, 0x0f, 0x1e, 0xfa\n" /* endbr64 */       \
          "sub $24, %rsp\n"                                    \
          ".cfi_adjust_cfa_offset 24\n"                        \
          "mov %rdi, (%rsp)\n"                                 \
          "mov %rsi, 8(%rsp)\n"                                \
          "mov 24(%rsp), %rsi\n"                               \
          "call " #choose "\n"                                 \
          "mov (%rsp), %rdi\n"                                 \
          "mov 8(%rsp), %rsi\n"                                \
          "add $24, %rsp\n"                                    \
          ".cfi_adjust_cfa_offset -24\n"                       \
          "jmp *%rax\n"                                        \
          ".cfi_endproc\n"                                     \
          ".size " #name ", . - " #name "\n"                   \
          ".popsection");
// clang-format on
#else
#define HOOKCHECK_DETAIL_DISPATCH(name, choose)
#endif
