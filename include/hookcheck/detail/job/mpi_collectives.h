/* The collectives and messages in the MPI of the program that includes this, for C and C++. */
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

struct hookcheck_detail_exchange {
  MPI_Comm all;
  MPI_Request requests[2];
};

#ifdef __cplusplus
#define HOOKCHECK_DETAIL_EXCHANGE(context) (static_cast<hookcheck_detail_exchange*>(context))
#else
#define HOOKCHECK_DETAIL_EXCHANGE(context) (context)
#endif

static __inline__ void hookcheck_detail_start(void* context, void* out, int to, void* in, int from,
                                              int size) {
  struct hookcheck_detail_exchange* it = HOOKCHECK_DETAIL_EXCHANGE(context);
  const int tag = 32767; /* the highest that every MPI has */
  MPI_Irecv(in, size, MPI_BYTE, from, tag, it->all, &it->requests[0]);
  MPI_Isend(out, size, MPI_BYTE, to, tag, it->all, &it->requests[1]);
}

static __inline__ int hookcheck_detail_is_done(void* context) {
  struct hookcheck_detail_exchange* it = HOOKCHECK_DETAIL_EXCHANGE(context);
  MPI_Status statuses[2];
  int done = 0;
  MPI_Testall(2, it->requests, &done, statuses);
  return done;
}

/* `exchange` must outlive the result. */
static __inline__ struct hookcheck_detail_messages hookcheck_detail_lend_messages(
    struct hookcheck_detail_exchange* exchange, MPI_Comm ranks) {
  struct hookcheck_detail_messages messages;
  exchange->all = ranks;
  messages.context = exchange;
  messages.start = hookcheck_detail_start;
  messages.is_done = hookcheck_detail_is_done;
  return messages;
}
