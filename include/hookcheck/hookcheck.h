/* hookcheck for C, from C89 on. Link with -lhookcheck. Include <mpi.h> first to get the self-check
 * of a whole job. Each function does what its C++ namesake does. */
#ifndef HOOKCHECK_H
#define HOOKCHECK_H

#include <stddef.h>

#include "detail/job/collectives.h"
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
struct hookcheck_report* hookcheck_repair(void);
void hookcheck_report_free(struct hookcheck_report* report);
int hookcheck_report_ok(const struct hookcheck_report* report);
size_t hookcheck_report_errors(const struct hookcheck_report* report);
size_t hookcheck_report_warnings(const struct hookcheck_report* report);
size_t hookcheck_report_unchecked(const struct hookcheck_report* report);
int hookcheck_report_has_finding(const struct hookcheck_report* report, const char* id);
int hookcheck_report_is_live(const struct hookcheck_report* report, const char* layer);

/* Findings count from 0, the worst first, and so do the lines of each. A string lives as long as
 * the report, and is null past the end. */
size_t hookcheck_report_findings(const struct hookcheck_report* report);
const char* hookcheck_finding_id(const struct hookcheck_report* report, size_t index);
const char* hookcheck_finding_severity(const struct hookcheck_report* report, size_t index);
const char* hookcheck_finding_summary(const struct hookcheck_report* report, size_t index);
const char* hookcheck_finding_risk(const struct hookcheck_report* report, size_t index);
int hookcheck_finding_repaired(const struct hookcheck_report* report, size_t index);
const char* hookcheck_finding_evidence(const struct hookcheck_report* report, size_t index,
                                       size_t line);
const char* hookcheck_finding_cure(const struct hookcheck_report* report, size_t index,
                                   size_t line);
/* What is lost by that cure, which may be "", and whether it is a whole line for bash. */
const char* hookcheck_finding_cure_price(const struct hookcheck_report* report, size_t index,
                                         size_t line);
int hookcheck_finding_cure_is_command(const struct hookcheck_report* report, size_t index,
                                      size_t line);

/* As snprintf: they write at most `size` bytes, the last a zero, and return the whole length. */
size_t hookcheck_report_text(const struct hookcheck_report* report, char* buffer, size_t size);
size_t hookcheck_report_json(const struct hookcheck_report* report, char* buffer, size_t size);

/* An alignment of 0 is malloc's. Null means failure, and errno says why. */
void* hookcheck_guard_allocate(size_t size, size_t alignment);
void* hookcheck_guard_allocate_zeroed(size_t count, size_t size, size_t alignment);
void* hookcheck_guard_reallocate(void* block, size_t size);
void hookcheck_guard_deallocate(void* block);
size_t hookcheck_guard_verify(void);

struct hookcheck_guard_usage {
  size_t live_blocks;
  size_t live_bytes;
  size_t peak_bytes;
};
struct hookcheck_guard_usage hookcheck_guard_current_usage(void);

/* The end prints each violation and leak of the scope on standard error, and frees the scope. It
 * returns 1 if there was none, and else 0. */
struct hookcheck_guard_scope;
struct hookcheck_guard_scope* hookcheck_guard_scope_begin(void);
int hookcheck_guard_scope_end(struct hookcheck_guard_scope* scope);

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

/* For the code below; do not use these. The name changes with the record, so that a program that
 * was compiled for another record does not link. */
int hookcheck_detail_check_job_3(const struct hookcheck_detail_collectives* job);
void hookcheck_detail_combine(const void* from, void* into, int count);

#if defined(MPI_VERSION) && !defined(__cplusplus)
#include "detail/job/mpi_collectives.h"

static __inline__ void hookcheck_detail_operation(void* from, void* into, int* count,
                                                  MPI_Datatype* type) {
  (void)type;
  hookcheck_detail_combine(from, into, *count);
}

/* Collective. Rank 0 prints one report, and every rank gets the same answer. */
static __inline__ int hookcheck_mpi_self_check(MPI_Comm ranks) {
  struct hookcheck_detail_ranks lent;
  struct hookcheck_detail_collectives job;
  job = hookcheck_detail_lend(&lent, ranks, hookcheck_detail_operation);
  return hookcheck_detail_check_job_3(&job);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
