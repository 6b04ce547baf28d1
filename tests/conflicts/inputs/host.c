// Opens each library as an interpreter does. `NAME()` calls that function of the last one, and
// `N:NAME()` that of the Nth. Any result but 0 is a failure.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* opened[8];
  int count = 0;
  for (int at = 1; at < argc; ++at) {
    char* word = argv[at];
    char* call = strstr(word, "()");
    if (call == NULL) {
      if ((opened[count++] = dlopen(word, RTLD_NOW)) == NULL) return puts(dlerror()), 3;
      continue;
    }
    *call = 0;
    void* library = word[1] == ':' ? opened[word[0] - '1'] : opened[count - 1];
    if (((int (*)(void))dlsym(library, word[1] == ':' ? word + 2 : word))() != 0) return 3;
  }
  return 0;
}
