/* The collectives in the MPI of the program that includes this, for C and C++. */
#pragma once

#include <mpi.h>

#include "collectives.h"

struct hookcheck_detail_ranks {
  MPI_Comm all;
  MPI_User_function* combine;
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

/* `ranks` must outlive the result. */
static __inline__ struct hookcheck_detail_collectives hookcheck_detail_lend(
    struct hookcheck_detail_ranks* ranks) {
  struct hookcheck_detail_collectives job;
  int started = 0;
  int finished = 0;
  job.context = ranks;
  job.rank = job.size = 0;
  job.maximum = hookcheck_detail_maximum;
  job.broadcast = hookcheck_detail_broadcast;
  job.reduce = hookcheck_detail_reduce;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started && !finished) {
    MPI_Comm_rank(ranks->all, &job.rank);
    MPI_Comm_size(ranks->all, &job.size);
  }
  return job;
}
