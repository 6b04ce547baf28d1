// The Java virtual machine, whose compiled code tests for null and stops its threads by faulting.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The call only reads a flag.
inline bool has_created_jvm(const object& jvm) {
  const address ask = jvm.settled ? find_address(jvm.image, "JNI_GetCreatedJavaVMs") : 0;
  void* machine = nullptr;
  int count = 0;
  return ask != 0 && pointer_at<int(void**, int, int*)>(ask)(&machine, 1, &count) == 0 && count > 0;
}

/// The code that it has compiled lies in no object.
inline bool is_jvms_fault(const frame& fault, const frame* own, bool /*is_closed_page*/,
                          bool is_program) {
  return is_anonymous(fault) &&
         (own == nullptr ? is_program : starts_with(library_of(*own), "libjvm"));
}

inline constexpr layer jvm_layer = [] {
  layer it = named_layer("jvm", "the JVM");
  it.uses_faults = {
      "libjvm.so",
      signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE),
      "null pointers, division by zero, stack limits and stopping threads", has_created_jvm,
      "../libjsig.so"};
  it.signs.commands = "java";
  return it;
}();

inline constexpr layer_extras jvm_extras = [] {
  layer_extras it{&jvm_layer};
  it.faults_there = is_jvms_fault;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
