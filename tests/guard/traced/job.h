/* The programs of this folder are MPI jobs whose last rank commits the bug that the first argument
   names. With SERIAL they need no MPI. A comment in square brackets marks a line that a report
   must name. */
#ifndef HOOKCHECK_TESTS_JOB_H
#define HOOKCHECK_TESTS_JOB_H

#ifndef SERIAL
#include <mpi.h>
#endif

/* Returns whether this is the last rank. */
static int begin_job(void) {
  int rank = 0;
  int size = 1;
#ifndef SERIAL
  MPI_Init(NULL, NULL); /* NOLINT(modernize-use-nullptr): this is C too */
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
  return rank + 1 == size;
}

static void end_job(void) {
#ifndef SERIAL
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
}

#endif
