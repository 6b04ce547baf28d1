// An extension that calls an entry point which jemalloc has not.
#include <malloc.h>

extern "C" void use_whole_page() { free(pvalloc(1)); }
