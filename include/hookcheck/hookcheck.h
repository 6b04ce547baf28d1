/* hookcheck for C, from C89 on. Link with -lhookcheck. Include <mpi.h> first to get the self-check
 * of a whole job. Each function does what its C++ namesake does. */
#ifndef HOOKCHECK_H
#define HOOKCHECK_H

#include <stddef.h>

#include "version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a self-check returns when the program should go on. Any other value is an exit code. */
#define HOOKCHECK_GO_ON (-1)

/* Takes its flags out of argv. Both may be null, and only the variables then count. */
int hookcheck_self_check(int* argc, char** argv);

struct hookcheck_report;

/* `earlier` may be null. The result is null if there was no memory for the inspection; the
 * functions below take that for a report in which everything is unchecked. */
struct hookcheck_report* hookcheck_inspect(const struct hookcheck_report* earlier);
void hookcheck_report_free(struct hookcheck_report* report);
int hookcheck_report_ok(const struct hookcheck_report* report);
size_t hookcheck_report_errors(const struct hookcheck_report* report);
size_t hookcheck_report_warnings(const struct hookcheck_report* report);
size_t hookcheck_report_unchecked(const struct hookcheck_report* report);
int hookcheck_report_has_finding(const struct hookcheck_report* report, const char* id);
int hookcheck_report_is_live(const struct hookcheck_report* report, const char* layer);

/* As snprintf: they write at most `size` bytes, the last a zero, and return the whole length. */
size_t hookcheck_report_text(const struct hookcheck_report* report, char* buffer, size_t size);
size_t hookcheck_report_json(const struct hookcheck_report* report, char* buffer, size_t size);

/* An alignment of 0 is malloc's. Null means failure, and errno says why. */
void* hookcheck_guard_allocate(size_t size, size_t alignment);
void* hookcheck_guard_allocate_zeroed(size_t count, size_t size, size_t alignment);
void* hookcheck_guard_reallocate(void* block, size_t size);
void hookcheck_guard_deallocate(void* block);
size_t hookcheck_guard_verify(void);

/* Call it after MPI_Init. It returns 0 if the handler is not in place. */
int hookcheck_crash_install(void);

void hookcheck_mark_defined(const void* bytes, size_t size);
void hookcheck_mark_undefined(const void* bytes, size_t size);
void hookcheck_mark_inaccessible(const void* bytes, size_t size);
void hookcheck_pool_created(const void* pool, size_t size, size_t gap);
void hookcheck_pool_allocated(const void* pool, const void* block, size_t size);
void hookcheck_pool_freed(const void* pool, const void* block, size_t size);
void hookcheck_pool_destroyed(const void* pool, size_t size);

/* Call it once, before MPI_Init, and hookcheck_mpi_self_check after it. */
void hookcheck_mpi_before_init(int* argc, char** argv);

/* The library links no MPI. The code below lends it the program's; do not use these three. */
struct hookcheck_detail_collectives {
  void* context;
  int rank;
  int size;
  void (*maximum)(void* context, int* values, int count);
  void (*broadcast)(void* context, void* bytes, int size, int root);
  void (*reduce)(void* context, void* mine, void* all, int size);
};
int hookcheck_detail_check_job(const struct hookcheck_detail_collectives* job);
void hookcheck_detail_combine(const void* from, void* into, int count);

#if defined(MPI_VERSION) && !defined(__cplusplus)
static __inline__ void hookcheck_detail_maximum(void* ranks, int* values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, *(MPI_Comm*)ranks);
}

static __inline__ void hookcheck_detail_broadcast(void* ranks, void* bytes, int size, int root) {
  MPI_Bcast(bytes, size, MPI_BYTE, root, *(MPI_Comm*)ranks);
}

static __inline__ void hookcheck_detail_operation(void* from, void* into, int* count,
                                                  MPI_Datatype* type) {
  (void)type;
  hookcheck_detail_combine(from, into, *count);
}

static __inline__ void hookcheck_detail_reduce(void* ranks, void* mine, void* all, int size) {
  MPI_Datatype type;
  MPI_Op operation;
  MPI_Type_contiguous(size, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(hookcheck_detail_operation, 0, &operation);
  MPI_Reduce(mine, all, 1, type, operation, 0, *(MPI_Comm*)ranks);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
}

/* Collective. Rank 0 prints one report, and every rank gets the same answer. */
static __inline__ int hookcheck_mpi_self_check(MPI_Comm ranks) {
  struct hookcheck_detail_collectives job = {
      NULL, 0, 0, hookcheck_detail_maximum, hookcheck_detail_broadcast, hookcheck_detail_reduce};
  int started = 0;
  int finished = 0;
  job.context = &ranks;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started && !finished) {
    MPI_Comm_rank(ranks, &job.rank);
    MPI_Comm_size(ranks, &job.size);
  }
  return hookcheck_detail_check_job(&job);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
