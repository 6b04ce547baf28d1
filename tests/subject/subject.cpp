// The program that the tests inspect. It takes its steps from its arguments:
//
//   open=FILE[,deep][,now][,global]   dlopen
//   close                             dlclose the last one opened
//   NAME                              call `int NAME()`, which a library or `steps.hpp` gives;
//                                     exit with 3 unless it returns 0
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "steps.hpp"

namespace {

void* opened[16];
int open_count = 0;

bool open_library(char* argument) {
  int flags = std::strstr(argument, ",now") != nullptr ? RTLD_NOW : RTLD_LAZY;
  if (std::strstr(argument, ",deep") != nullptr) flags |= RTLD_DEEPBIND;
  if (std::strstr(argument, ",global") != nullptr) flags |= RTLD_GLOBAL;
  argument[std::strcspn(argument, ",")] = 0;
  opened[open_count] = dlopen(argument, flags);
  if (opened[open_count] == nullptr) std::fprintf(stderr, "%s\n", dlerror());
  return opened[open_count++] != nullptr;
}

step* find_step(const char* name) {
  for (const named_step* own : {check_steps, workload_steps}) {
    for (; own->name != nullptr; ++own) {
      if (std::strcmp(own->name, name) == 0) return own->run;
    }
  }
  for (int index = open_count; index-- > 0;) {
    if (void* found = dlsym(opened[index], name)) return reinterpret_cast<step*>(found);
  }
  return reinterpret_cast<step*>(dlsym(RTLD_DEFAULT, name));
}

int take_step(char* argument) {
  if (std::strncmp(argument, "open=", 5) == 0) return open_library(argument + 5) ? 0 : 4;
  if (std::strcmp(argument, "close") == 0) return dlclose(opened[--open_count]);
  step* run = find_step(argument);
  if (run == nullptr) return 4;
  return run() == 0 ? 0 : 3;
}

}  // namespace

/// Where it is defined, it may end the process in its own way after the last step.
extern "C" [[gnu::weak]] void after_last_step();

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (int index = 1; index < argc; ++index) {
    if (const int status = take_step(argv[index])) {
      std::fprintf(stderr, "step %s failed\n", argv[index]);
      _exit(status);
    }
  }
  if (&after_last_step != nullptr) after_last_step();
  _exit(0);  // destructors would crash in a process whose fault was only to be reported
}
