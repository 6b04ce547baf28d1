// Two extensions of a program that has no C++ runtime yet. The first is linked with tcmalloc, from
// which the runtime then takes its `delete`. The second takes `new` from the runtime.
#include <string>

#ifdef FIRST
extern "C" std::size_t length_of(const char* word) { return std::string{word}.size(); }
#else
extern "C" void use_one_cell() {
  auto* volatile cell = new double{1};
  delete cell;
}
#endif
