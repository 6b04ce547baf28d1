/* What the job check needs of MPI, which hookcheck never links: the program lends it its own. */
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

  /* The rest is for the transfer trial. Collective: makes or frees a communicator for its messages,
   * which no receive of the program's can then match. */
  void (*isolate)(struct hookcheck_detail_ranks*, int begins);
  /* One send and one receive of `size` bytes at a time: */
  void (*start)(struct hookcheck_detail_ranks*, void* out, int to, void* in, int from, int size);
  int (*is_done)(struct hookcheck_detail_ranks*);
  /* Collective. The first returns 0 if this MPI can make no window. The second puts `out` at the
   * start of the window of rank `to`, and gets `in` from `offset` in the window of rank `from`. */
  int (*open_window)(struct hookcheck_detail_ranks*, void* base, int size);
  void (*put_and_get)(struct hookcheck_detail_ranks*, void* out, int to, void* in, int from,
                      int offset, int size);
  void (*close_window)(struct hookcheck_detail_ranks*);
};
