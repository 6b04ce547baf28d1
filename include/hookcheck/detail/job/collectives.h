/* What the job check needs of MPI, which hookcheck never links: the program lends it its own.
 * Programs that are already built fill these records, so they never change. */
#pragma once

struct hookcheck_detail_ranks;

struct hookcheck_detail_collectives {
  struct hookcheck_detail_ranks* context;
  int rank;
  int size; /* 0 unless MPI is running */
  void (*maximum)(struct hookcheck_detail_ranks*, int* values, int count);
  void (*broadcast)(struct hookcheck_detail_ranks*, void* bytes, int size, int root);
  /* To rank 0, in rank order, so that ranges join before any is cut. */
  void (*reduce)(struct hookcheck_detail_ranks*, void* mine, void* all, int size);
};

/* For the transfer trial: one send and one receive of `size` bytes at a time. */
struct hookcheck_detail_messages {
  void* context;
  void (*start)(void* context, void* out, int to, void* in, int from, int size);
  int (*is_done)(void* context);
};
