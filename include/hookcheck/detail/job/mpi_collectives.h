/* The collectives and messages in the MPI of the program that includes this, for C and C++. */
#pragma once

#include <mpi.h>

#include "collectives.h"

struct hookcheck_detail_ranks {
  MPI_Comm all, trial;
  MPI_User_function* combine;
  MPI_Request requests[2];
  MPI_Win window;
};

static __inline__ void hookcheck_detail_maximum(struct hookcheck_detail_ranks* ranks, int* values,
                                                int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, ranks->all);
}

static __inline__ void hookcheck_detail_broadcast(struct hookcheck_detail_ranks* ranks, void* bytes,
                                                  int size, int root) {
  MPI_Bcast(bytes, size, MPI_BYTE, root, ranks->all);
}

static __inline__ void hookcheck_detail_reduce(struct hookcheck_detail_ranks* ranks, void* mine,
                                               void* all, int size) {
  MPI_Datatype type;
  MPI_Op operation;
  MPI_Type_contiguous(size, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(ranks->combine, 0, &operation);
  MPI_Reduce(mine, all, 1, type, operation, 0, ranks->all);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
}

static __inline__ void hookcheck_detail_isolate(struct hookcheck_detail_ranks* ranks, int begins) {
  if (begins) MPI_Comm_dup(ranks->all, &ranks->trial);
  if (!begins) MPI_Comm_free(&ranks->trial);
}

static __inline__ void hookcheck_detail_start(struct hookcheck_detail_ranks* ranks, void* out,
                                              int to, void* in, int from, int size) {
  MPI_Irecv(in, size, MPI_BYTE, from, 0, ranks->trial, &ranks->requests[0]);
  MPI_Isend(out, size, MPI_BYTE, to, 0, ranks->trial, &ranks->requests[1]);
}

static __inline__ int hookcheck_detail_is_done(struct hookcheck_detail_ranks* ranks) {
  MPI_Status statuses[2];
  int done = 0;
  MPI_Testall(2, ranks->requests, &done, statuses);
  return done;
}

/* The profiling names keep the program from looking like one with one-sided transfers: see
 * may_make_windows. */
static __inline__ int hookcheck_detail_open_window(struct hookcheck_detail_ranks* ranks, void* base,
                                                   int size) {
  char name[] = "hookcheck";
  MPI_Errhandler before;
  int status;
  MPI_Comm_get_errhandler(ranks->all, &before);
  MPI_Comm_set_errhandler(ranks->all, MPI_ERRORS_RETURN);
  status = PMPI_Win_create(base, size, 1, MPI_INFO_NULL, ranks->all, &ranks->window);
  MPI_Comm_set_errhandler(ranks->all, before);
  MPI_Errhandler_free(&before);
  if (status == MPI_SUCCESS) PMPI_Win_set_name(ranks->window, name);
  return status == MPI_SUCCESS;
}

static __inline__ void hookcheck_detail_put_and_get(struct hookcheck_detail_ranks* ranks, void* out,
                                                    int to, void* in, int from, int offset,
                                                    int size) {
  PMPI_Win_fence(0, ranks->window);
  PMPI_Put(out, size, MPI_BYTE, to, 0, size, MPI_BYTE, ranks->window);
  PMPI_Get(in, size, MPI_BYTE, from, offset, size, MPI_BYTE, ranks->window);
  PMPI_Win_fence(0, ranks->window);
}

static __inline__ void hookcheck_detail_close_window(struct hookcheck_detail_ranks* ranks) {
  PMPI_Win_free(&ranks->window);
}

/* `ranks` is filled in, and must outlive the result. */
static __inline__ struct hookcheck_detail_collectives hookcheck_detail_lend(
    struct hookcheck_detail_ranks* ranks, MPI_Comm all, MPI_User_function* combine) {
  struct hookcheck_detail_collectives job;
  int started = 0;
  int finished = 0;
  ranks->all = all;
  ranks->combine = combine;
  job.context = ranks;
  job.rank = job.size = 0;
  job.maximum = hookcheck_detail_maximum;
  job.broadcast = hookcheck_detail_broadcast;
  job.reduce = hookcheck_detail_reduce;
  job.isolate = hookcheck_detail_isolate;
  job.start = hookcheck_detail_start;
  job.is_done = hookcheck_detail_is_done;
  job.open_window = hookcheck_detail_open_window;
  job.put_and_get = hookcheck_detail_put_and_get;
  job.close_window = hookcheck_detail_close_window;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started && !finished) {
    MPI_Comm_rank(all, &job.rank);
    MPI_Comm_size(all, &job.size);
  }
  return job;
}
