// A plugin whose `munmap` is whichever the loader binds for it.
#include <sys/mman.h>

#include <cstddef>

extern "C" int unmap_in_plugin(void* begin, std::size_t size) { return munmap(begin, size); }
