// every_call in|out|none, on two ranks: makes each call that takes a buffer. The buffer that MPI
// reads, or the one that it writes, is one element too short. Rank 0 prints the calls for which one
// is.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define D MPI_DOUBLE
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { n = 100 };
static const char* shortened;
static int rank, is_short;
static MPI_Request request;

static double* buffer(int count, const char* role) {
  const int lacks = rank == 0 && strcmp(role, shortened) == 0;
  is_short |= lacks;
  return calloc((size_t)(count - lacks), sizeof(double));
}

static double* in(int count) { return buffer(count, "in"); }
static double* out(int count) { return buffer(count, "out"); }
static double* whole(int count) { return buffer(count, "whole"); }

static void done(const char* name) {
  if (is_short) puts(name);
  is_short = 0;
}

static void start_and_free(void) {
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

#define JOIN(one, other) one##other
#define QUOTE(name) #name
#define NAMED(name, ...) name(__VA_ARGS__), done(QUOTE(name))
#define SUFFIXED(name, suffix, ...) NAMED(JOIN(name, suffix), __VA_ARGS__)
#define CALL(name, ...) SUFFIXED(MPI_##name, LARGE, __VA_ARGS__)
#define WAITED(name, ...) CALL(name, __VA_ARGS__, &request), MPI_Wait(&request, IGNORE)
#define STARTED(name, ...) CALL(name##_init, __VA_ARGS__, &request), start_and_free()
#if MPI_VERSION >= 4
#define COLLECTIVE(name, nonblocking, ...)                   \
  CALL(name, __VA_ARGS__), WAITED(nonblocking, __VA_ARGS__), \
      STARTED(name, __VA_ARGS__, MPI_INFO_NULL)
#else
#define COLLECTIVE(name, nonblocking, ...) CALL(name, __VA_ARGS__), WAITED(nonblocking, __VA_ARGS__)
#endif

// It is compiled a second time for the large-count names.
#ifdef LARGE
typedef MPI_Count count_t;
typedef MPI_Aint place_t;
#else
#define LARGE
typedef int count_t;
typedef int place_t;
#endif

static void point_to_point(void) {
  MPI_Request own[12];
  static char room[16 * (8 * n + MPI_BSEND_OVERHEAD)];
  MPI_Buffer_attach(room, sizeof room);
  for (int i = 0; i < 12; ++i) MPI_Irecv(whole(n), n, D, rank, 0, WORLD, &own[i]);
#define SEND(name, nonblocking)                                                              \
  CALL(name, in(n), n, D, rank, 0, WORLD), WAITED(nonblocking, in(n), n, D, rank, 0, WORLD), \
      STARTED(name, in(n), n, D, rank, 0, WORLD)
  SEND(Send, Isend);
  SEND(Bsend, Ibsend);
  SEND(Ssend, Issend);
  SEND(Rsend, Irsend);
  for (int i = 0; i < 12; ++i) MPI_Wait(&own[i], IGNORE);
  for (int i = 0; i < 5; ++i) MPI_Bsend(whole(n), n, D, rank, 0, WORLD);
  MPI_Message message;
  CALL(Recv, out(n), n, D, rank, 0, WORLD, IGNORE);
  WAITED(Irecv, out(n), n, D, rank, 0, WORLD);
  CALL(Recv_init, out(n), n, D, rank, 0, WORLD, &request), start_and_free();
  MPI_Mprobe(rank, 0, WORLD, &message, IGNORE), CALL(Mrecv, out(n), n, D, &message, IGNORE);
  MPI_Mprobe(rank, 0, WORLD, &message, IGNORE), WAITED(Imrecv, out(n), n, D, &message);
  CALL(Sendrecv, in(n), n, D, 1 - rank, 0, out(n), n, D, 1 - rank, 0, WORLD, IGNORE);
  CALL(Sendrecv_replace, in(n), n, D, 1 - rank, 0, 1 - rank, 0, WORLD, IGNORE);
#if MPI_VERSION >= 4
  WAITED(Isendrecv_replace, in(n), n, D, 1 - rank, 0, 1 - rank, 0, WORLD);
  NAMED(MPI_Psend_init, in(n), 4, n / 4, D, 1 - rank, 0, WORLD, MPI_INFO_NULL, &own[0]);
  NAMED(MPI_Precv_init, out(n), 4, n / 4, D, 1 - rank, 0, WORLD, MPI_INFO_NULL, &own[1]);
  MPI_Startall(2, own), MPI_Pready_range(0, 3, own[0]);
  for (int i = 0; i < 2; ++i) MPI_Wait(&own[i], IGNORE), MPI_Request_free(&own[i]);
#endif
}

static void collectives(void) {
  const count_t counts[] = {n, n};
  const place_t places[] = {n, 0}, bytes[] = {8 * n, 0};
  const MPI_Aint far_bytes[] = {8 * n, 0};
  const MPI_Datatype types[] = {D, D};
  COLLECTIVE(Bcast, Ibcast, in(n), n, D, 0, WORLD);
  COLLECTIVE(Gather, Igather, in(n), n, D, out(2 * n), n, D, 0, WORLD);
  COLLECTIVE(Gatherv, Igatherv, in(n), n, D, out(2 * n), counts, places, D, 0, WORLD);
  COLLECTIVE(Scatter, Iscatter, in(2 * n), n, D, out(n), n, D, 0, WORLD);
  COLLECTIVE(Scatterv, Iscatterv, in(2 * n), counts, places, D, out(n), n, D, 0, WORLD);
  COLLECTIVE(Allgather, Iallgather, in(n), n, D, out(2 * n), n, D, WORLD);
  COLLECTIVE(Allgatherv, Iallgatherv, in(n), n, D, out(2 * n), counts, places, D, WORLD);
  COLLECTIVE(Alltoall, Ialltoall, in(2 * n), n, D, out(2 * n), n, D, WORLD);
  COLLECTIVE(Alltoallv, Ialltoallv, in(2 * n), counts, places, D, out(2 * n), counts, places, D,
             WORLD);
  COLLECTIVE(Alltoallw, Ialltoallw, in(2 * n), counts, bytes, types, out(2 * n), counts, bytes,
             types, WORLD);
  COLLECTIVE(Reduce, Ireduce, in(n), out(n), n, D, MPI_MAX, 0, WORLD);
  COLLECTIVE(Allreduce, Iallreduce, in(n), out(n), n, D, MPI_MAX, WORLD);
  COLLECTIVE(Scan, Iscan, in(n), out(n), n, D, MPI_MAX, WORLD);
  COLLECTIVE(Exscan, Iexscan, in(n), whole(n), n, D, MPI_MAX, WORLD);
  COLLECTIVE(Reduce_scatter, Ireduce_scatter, in(2 * n), out(n), counts, D, MPI_MAX, WORLD);
  COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, in(2 * n), out(n), n, D, MPI_MAX, WORLD);
  CALL(Reduce_local, in(n), out(n), n, D, MPI_MAX);

  MPI_Comm ring;
  const int size = 2, is_periodic = 1;
  MPI_Cart_create(WORLD, 1, &size, &is_periodic, 0, &ring);
  COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, in(n), n, D, out(2 * n), n, D, ring);
  COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, in(n), n, D, out(2 * n), counts, places, D,
             ring);
  COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, in(2 * n), n, D, out(2 * n), n, D, ring);
  COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, in(2 * n), counts, places, D, out(2 * n),
             counts, places, D, ring);
  COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, in(2 * n), counts, far_bytes, types,
             out(2 * n), counts, far_bytes, types, ring);
}

static void one_sided(void) {
  MPI_Win window;
  CALL(Win_create, in(n + 1), 8 * (n + 1), 8, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_lock_all(0, window);
#define ONE_SIDED(name, with_request, ...) \
  CALL(name, __VA_ARGS__, window), WAITED(with_request, __VA_ARGS__, window)
  ONE_SIDED(Put, Rput, in(n), n, D, 1, 0, n, D);
  ONE_SIDED(Get, Rget, out(n), n, D, 1, 0, n, D);
  ONE_SIDED(Accumulate, Raccumulate, in(n), n, D, 1, 0, n, D, MPI_MAX);
  ONE_SIDED(Get_accumulate, Rget_accumulate, in(n), n, D, out(n), n, D, 1, 0, n, D, MPI_MAX);
  NAMED(MPI_Fetch_and_op, in(1), out(1), D, 1, 0, MPI_MAX, window);
  NAMED(MPI_Compare_and_swap, whole(1), in(1), out(1), MPI_INT64_T, 1, 0, window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void files_and_packing(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, rank == 0 ? "./first.data" : "./second.data",
                MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
#define BLOCKING(name, ...) CALL(File_##name, file, __VA_ARGS__, n, D, IGNORE)
#define SPLIT(name, ...) \
  CALL(File_##name##_begin, file, __VA_ARGS__, n, D), MPI_File_##name##_end(file, NULL, IGNORE)
#define ALL_WAYS(verb, role)                                                                \
  BLOCKING(verb, role(n)), BLOCKING(verb##_all, role(n)), BLOCKING(verb##_shared, role(n)), \
      BLOCKING(verb##_ordered, role(n)), BLOCKING(verb##_at, 0, role(n)),                   \
      BLOCKING(verb##_at_all, 0, role(n)), WAITED(File_i##verb, file, role(n), n, D),       \
      WAITED(File_i##verb##_all, file, role(n), n, D),                                      \
      WAITED(File_i##verb##_shared, file, role(n), n, D),                                   \
      WAITED(File_i##verb##_at, file, 0, role(n), n, D),                                    \
      WAITED(File_i##verb##_at_all, file, 0, role(n), n, D), SPLIT(verb##_all, role(n)),    \
      SPLIT(verb##_ordered, role(n)), SPLIT(verb##_at_all, 0, role(n))
  ALL_WAYS(write, in);
  MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
  ALL_WAYS(read, out);
  MPI_File_close(&file);

  count_t at = 8;
  CALL(Pack, in(n), n, D, out(n + 1), 8 * (n + 1), &at, WORLD), at = 8;
  CALL(Unpack, in(n + 1), 8 * (n + 1), &at, out(n), n, D, WORLD);
}

int main(int argc, char** argv) {
  shortened = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  point_to_point();
  collectives();
  one_sided();
  files_and_packing();
  MPI_Finalize();
}
