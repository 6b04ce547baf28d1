// Listens for unmaps, as a registration cache does.
#include <sys/mman.h>
#include <ucm/api/ucm.h>

static int heard;
static void on_unmap(ucm_event_type_t type, ucm_event_t* event, void* argument) { ++heard; }

int subscribe(void) { return ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 1000, on_unmap, 0); }

int hear_unmap(void) {
  void* pages = mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  heard = 0;
  munmap(pages, 1 << 20);
  return heard == 0;
}
