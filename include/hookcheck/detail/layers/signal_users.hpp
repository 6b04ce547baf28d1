// The libraries that take the fault signals, and the runtimes that need them.
#pragma once

#include "../stack/names.hpp"
#include "psm.hpp"
#include "ucx_signals.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr const signal_taker* signal_takers[] = {&ucx_signal_taker, &psm_signal_taker};

inline const signal_taker* taker_named(text file) {
  for (const signal_taker* each : signal_takers) {
    if (matches(each->files, file)) return each;
  }
  return nullptr;
}

/// The call only reads a flag.
inline bool has_created_jvm(const object& jvm) {
  const address ask = jvm.settled ? find_address(jvm.image, "JNI_GetCreatedJavaVMs") : 0;
  void* machine = nullptr;
  int count = 0;
  return ask != 0 && pointer_at<int(void**, int, int*)>(ask)(&machine, 1, &count) == 0 && count > 0;
}

inline constexpr language_runtime language_runtimes[] = {
    {"the JVM", "libjvm.so",
     signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE),
     "null pointers, division by zero, stack limits and stopping threads", has_created_jvm,
     "../libjsig.so"},
    {"Julia", "libjulia*", signal_bit(SIGSEGV), "stack limits and stopping threads", nullptr,
     nullptr}};

inline const language_runtime* runtime_named(text file) {
  for (const language_runtime& each : language_runtimes) {
    if (matches(each.files, file)) return &each;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_COLD_END
