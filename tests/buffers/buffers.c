// buffers NAME DOUBLES, on two ranks: commits one bug with an MPI buffer. `healthy` does the same
// work without any, and then all the uses that look wrong and are not.
//
// A report is to name the lines that are marked with the bug's name. Barriers fix the order: a peer
// starts its half only after the bug has been committed.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define DOUBLES(count) ((double*)malloc((size_t)(count) * sizeof(double)))

enum { extra = 16 };
static const double sent = 1.5, other = 7.25;
static int rank, bug, n = 65536;
static double* after_finalize;

static double* fill(double* a, int count, double value) {
  for (int i = 0; i < count; ++i) a[i] = value;
  return a;
}

static void expect(const double* a, int count, double value, const char* what) {
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += a[i] != value;
  if (wrong != 0) printf("rank %d: WRONG DATA: %d of %d in %s\n", rank, wrong, count, what);
}

static void meet(void) { MPI_Barrier(WORLD); }

// The correct half of a transfer.
static void give(int count) {
  double* a = fill(DOUBLES(count), count, sent);
  MPI_Send(a, count, MPI_DOUBLE, 1 - rank, 0, WORLD);
  free(a);
}

static void take(int count) {
  double* a = fill(DOUBLES(count), count, 0);
  MPI_Recv(a, count, MPI_DOUBLE, 1 - rank, 0, WORLD, IGNORE);
  expect(a, count, sent, "the message");
  free(a);
}

// What the program allocates next, and so what may take over a freed block's memory.
static double* newcomer(void) { return fill(DOUBLES(n), n, other); }

static void dismiss(double* a) {
  expect(a, n, other, "an unrelated array");
  free(a);
}

// ---- The call reaches outside its block.

static void send_over(void) {
  if (rank == 1) {
    take(n + extra);
    return;
  }
  const int size = bug ? n : n + extra;
  double* a = fill(DOUBLES(size), size, sent);      // [send-over alloc]
  MPI_Send(a, n + extra, MPI_DOUBLE, 1, 0, WORLD);  // [send-over]
  free(a);
}

static void send_interior(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  double* a = fill(DOUBLES(2 * n), 2 * n, sent);      // [send-interior alloc]
  MPI_Send(a + n + bug, n, MPI_DOUBLE, 1, 0, WORLD);  // [send-interior]
  free(a);
}

static void send_type(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  const int size = bug ? n / 2 : n;             // room for n floats
  double* a = fill(DOUBLES(size), size, sent);  // [send-type alloc]
  MPI_Send(a, n, MPI_DOUBLE, 1, 0, WORLD);      // [send-type]
  free(a);
}

static void recv_over(void) {
  if (rank == 1) {
    give(n + extra);
    return;
  }
  double* a = DOUBLES(bug ? n : n + extra);                 // [recv-over alloc]
  MPI_Recv(a, n + extra, MPI_DOUBLE, 1, 0, WORLD, IGNORE);  // [recv-over]
  expect(a, n, sent, "the message");
  free(a);
}

// A column with one row too many: the last element jumps over the end of the block.
static void recv_column(void) {
  const int width = 8, rows = n / width;
  if (rank == 1) {
    give(rows + bug);
    return;
  }
  MPI_Datatype column;
  MPI_Type_vector(rows + bug, 1, width, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  double* a = DOUBLES(n);  // [recv-column alloc]
  double* next = newcomer();
  MPI_Recv(a + width - 1, 1, column, 1, 0, WORLD, IGNORE);  // [recv-column]
  MPI_Type_free(&column);
  dismiss(next);
  free(a);
}

static void allgather_over(void) {
  double* mine = fill(DOUBLES(n), n, sent);
  double* all = DOUBLES(bug && rank == 0 ? n : 2 * n);            // [allgather-over alloc]
  MPI_Allgather(mine, n, MPI_DOUBLE, all, n, MPI_DOUBLE, WORLD);  // [allgather-over]
  expect(all, n, sent, "the result");
  free(all);
  free(mine);
}

static void scatterv_over(void) {
  const int counts[] = {n, n}, starts[] = {0, n + bug};
  double* all = fill(DOUBLES(2 * n), 2 * n, sent);  // [scatterv-over alloc]
  double* mine = DOUBLES(n);
  MPI_Scatterv(all, counts, starts, MPI_DOUBLE, mine, n, MPI_DOUBLE, 0, WORLD);  // [scatterv-over]
  expect(mine, n, sent, "the result");
  free(mine);
  free(all);
}

// The window is larger than its memory, and rank 1 writes to its last element alone.
static void window_over(void) {
  MPI_Win window;
  double* a = DOUBLES(bug && rank == 0 ? n : n + extra);  // [window-over alloc]
  double* next = newcomer();
  MPI_Win_create(a, (n + extra) * 8L, 8, MPI_INFO_NULL, WORLD, &window);  // [window-over]
  MPI_Win_fence(0, window);
  if (rank == 1) MPI_Put(&sent, 1, MPI_DOUBLE, 0, n + extra - 1, 1, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  dismiss(next);
  free(a);
}

// ---- The block was freed before the call.

static void send_freed(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  double* a = fill(DOUBLES(n), n, sent);    // [send-freed alloc]
  if (bug) free(a);                         // [send-freed free]
  MPI_Send(a, n, MPI_DOUBLE, 1, 0, WORLD);  // [send-freed]
  if (!bug) free(a);
}

static void recv_freed(void) {
  if (rank == 1) {
    give(n);
    return;
  }
  double* a = DOUBLES(n);                           // [recv-freed alloc]
  if (bug) free(a);                                 // [recv-freed free]
  MPI_Recv(a, n, MPI_DOUBLE, 1, 0, WORLD, IGNORE);  // [recv-freed]
  if (!bug) free(a);
}

static void start_freed(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  MPI_Request request;
  double* a = fill(DOUBLES(n), n, sent);  // [start-freed alloc]
  MPI_Send_init(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);
  if (bug) free(a);  // [start-freed free]
  double* next = newcomer();
  MPI_Start(&request);  // [start-freed]
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
  dismiss(next);
  if (!bug) free(a);
}

// ---- The block is freed while MPI has it.

static void isend_free(void) {
  if (rank == 1) {
    meet();
    take(n);
    return;
  }
  MPI_Request request;
  double* a = fill(DOUBLES(n), n, sent);               // [isend-free alloc]
  MPI_Isend(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);  // [isend-free]
  if (bug) free(a);                                    // [isend-free free]
  double* next = newcomer();
  meet();
  MPI_Wait(&request, IGNORE);
  dismiss(next);
  if (!bug) free(a);
}

static void irecv_free(void) {
  if (rank == 1) {
    meet();
    give(n);
    return;
  }
  MPI_Request request;
  double* a = DOUBLES(n);                              // [irecv-free alloc]
  MPI_Irecv(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);  // [irecv-free]
  if (bug) free(a);                                    // [irecv-free free]
  double* next = newcomer();
  meet();
  MPI_Wait(&request, IGNORE);
  dismiss(next);
  if (!bug) free(a);
}

// A buffer for packing grows while its first part is on the way.
static void isend_realloc(void) {
  if (rank == 1) {
    meet();
    take(n);
    return;
  }
  MPI_Request request;
  double* a = fill(DOUBLES(n), n, sent);  // [isend-realloc alloc]
  double* neighbour = newcomer();
  MPI_Isend(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);  // [isend-realloc]
  if (bug) a = realloc(a, 4 * sizeof(double) * n);     // [isend-realloc free]
  double* next = newcomer();
  meet();
  MPI_Wait(&request, IGNORE);
  if (!bug) a = realloc(a, 4 * sizeof(double) * n);
  dismiss(next);
  dismiss(neighbour);
  free(a);
}

static void iallreduce_free(void) {
  MPI_Request request;
  const int is_early = bug && rank == 0;
  double* a = fill(DOUBLES(n), n, sent);  // [iallreduce-free alloc]
  double* sum = DOUBLES(n);
  if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 9, WORLD, IGNORE);
  MPI_Iallreduce(a, sum, n, MPI_DOUBLE, MPI_SUM, WORLD, &request);  // [iallreduce-free]
  if (is_early) free(a);                                            // [iallreduce-free free]
  double* next = newcomer();
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 9, WORLD);
  MPI_Wait(&request, IGNORE);
  expect(sum, n, 2 * sent, "the sum");
  dismiss(next);
  if (!is_early) free(a);
  free(sum);
}

static void window_free(void) {
  MPI_Win window;
  const int is_early = bug && rank == 0;
  double* a = fill(DOUBLES(n), n, sent);                        // [window-free alloc]
  MPI_Win_create(a, n * 8L, 8, MPI_INFO_NULL, WORLD, &window);  // [window-free]
  if (is_early) free(a);                                        // [window-free free]
  double* next = newcomer();
  MPI_Win_fence(0, window);
  if (rank == 1) MPI_Put(a, n / 4, MPI_DOUBLE, 0, n / 2, n / 4, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  dismiss(next);
  if (!is_early) free(a);
}

static void put_free(void) {
  MPI_Win window;
  double* target = fill(DOUBLES(n), n, 0);
  MPI_Win_create(target, n * 8L, 8, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  double* a = fill(DOUBLES(n), n, sent);                                  // [put-free alloc]
  if (rank == 0) MPI_Put(a, n, MPI_DOUBLE, 1, 0, n, MPI_DOUBLE, window);  // [put-free]
  if (bug) free(a);                                                       // [put-free free]
  double* next = newcomer();
  MPI_Win_fence(0, window);
  if (rank == 1) expect(target, n, sent, "the window");
  MPI_Win_free(&window);
  dismiss(next);
  if (!bug) free(a);
  free(target);
}

// The message is longer than the block, and the receive does not wait for it.
static void irecv_over(void) {
  if (rank == 1) {
    meet();
    give(n + n / 2);
    return;
  }
  MPI_Request request;
  double* a = DOUBLES(bug ? n : 2 * n);  // [irecv-over alloc]
  for (int i = 0; i < 40; ++i) newcomer();
  MPI_Irecv(a, 2 * n, MPI_DOUBLE, 1, 0, WORLD, &request);  // [irecv-over]
  meet();
  MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  free(a);
}

static void send_under(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  double* a = fill(DOUBLES(n), n, sent);              // [send-under alloc]
  MPI_Send(a - 3 * bug, n, MPI_DOUBLE, 1, 0, WORLD);  // [send-under]
  free(a);
}

static void* free_elsewhere(void* block) {
  free(block);  // [thread-free free]
  return NULL;
}

static void thread_free(void) {
  if (rank == 1) {
    meet();
    take(n);
    return;
  }
  MPI_Request request;
  pthread_t thread;
  double* a = fill(DOUBLES(n), n, sent);               // [thread-free alloc]
  MPI_Isend(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);  // [thread-free]
  pthread_create(&thread, NULL, free_elsewhere, bug ? a : NULL);
  pthread_join(thread, NULL);
  meet();
  MPI_Wait(&request, IGNORE);
  if (!bug) free(a);
}

// ---- These must get silence.

// The count is an upper bound that the block cannot hold, but the message fits. The standard
// frowns on it; programs do it.
static void odd_roomy_recv(void) {
  if (rank == 1) {
    give(n);
    return;
  }
  double* a = DOUBLES(n);
  MPI_Recv(a, 4 * n, MPI_DOUBLE, 1, 0, WORLD, IGNORE);
  free(a);
}

static void send_two_blocks(int from_bottom) {
  if (rank == 1) {
    take(2 * n);
    return;
  }
  double *a = fill(DOUBLES(n), n, sent), *b = fill(DOUBLES(n), n, sent);
  const int lengths[] = {n, n};
  MPI_Aint places[2];
  MPI_Get_address(a, &places[0]);
  MPI_Get_address(b, &places[1]);
  if (!from_bottom) places[1] -= places[0], places[0] = 0;
  MPI_Datatype both;
  MPI_Type_create_hindexed(2, lengths, places, MPI_DOUBLE, &both);
  MPI_Type_commit(&both);
  MPI_Send(from_bottom ? MPI_BOTTOM : a, 1, both, 1, 0, WORLD);
  MPI_Type_free(&both);
  free(a);
  free(b);
}
static void odd_bottom(void) { send_two_blocks(1); }
static void odd_two_blocks(void) { send_two_blocks(0); }

// The last column: count times extent runs past the end, and the data does not.
static void odd_resized(void) {
  if (rank == 1) {
    take(n / 8);
    return;
  }
  MPI_Datatype strided;
  MPI_Type_create_resized(MPI_DOUBLE, 0, 64, &strided);
  MPI_Type_commit(&strided);
  double* a = fill(DOUBLES(n), n, sent);
  MPI_Send(a + 7, n / 8, strided, 1, 0, WORLD);
  MPI_Type_free(&strided);
  free(a);
}

static void odd_backwards(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  MPI_Datatype back;
  MPI_Type_create_resized(MPI_DOUBLE, 0, -8, &back);
  MPI_Type_commit(&back);
  double* a = fill(DOUBLES(n), n, sent);
  MPI_Send(a + n - 1, n, back, 1, 0, WORLD);
  MPI_Type_free(&back);
  free(a);
}

// The pointer lies before its block, and the displacements lead into it.
static void odd_shifted(void) {
  const int counts[] = {n, n}, starts[] = {n, 2 * n};
  double *before = DOUBLES(n), *all = DOUBLES(2 * n), *mine = fill(DOUBLES(n), n, sent);
  MPI_Allgatherv(mine, n, MPI_DOUBLE, (void*)((size_t)all - n * 8L), counts, starts, MPI_DOUBLE,
                 WORLD);
  expect(all, 2 * n, sent, "the result");
  free(before);
  free(all);
  free(mine);
}

// A handle's value comes back for a type of another size.
static void odd_type_reused(void) {
  for (int count = n; count >= n / 4; count /= 2) {
    if (rank == 1) {
      take(count);
      continue;
    }
    MPI_Datatype row;
    MPI_Request request;
    MPI_Type_contiguous(count, MPI_DOUBLE, &row);
    MPI_Type_commit(&row);
    double* a = fill(DOUBLES(count), count, sent);
    MPI_Isend(a, 1, row, 1, 0, WORLD, &request);
    MPI_Type_free(&row);
    MPI_Wait(&request, IGNORE);
    free(a);
  }
}

// Arguments that MPI does not look at.
static void odd_ignored(void) {
  double *tiny = DOUBLES(1), *a = fill(DOUBLES(2 * n), 2 * n, sent), *gone = DOUBLES(n);
  free(gone);
  MPI_Allgather(MPI_IN_PLACE, 4 * n, MPI_DATATYPE_NULL, a, n, MPI_DOUBLE, WORLD);
  MPI_Reduce(rank == 0 ? MPI_IN_PLACE : a, rank == 0 ? a : tiny, n, MPI_DOUBLE, MPI_MAX, 0, WORLD);
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : a, n, MPI_DOUBLE, rank == 0 ? a : gone, n, MPI_DOUBLE, 0,
             WORLD);
  MPI_Sendrecv(tiny, n, MPI_DOUBLE, MPI_PROC_NULL, 0, gone, n, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD,
               IGNORE);
  MPI_Bcast(gone, 0, MPI_DOUBLE, 0, WORLD);
  MPI_Bcast(a + 2 * n, 0, MPI_DOUBLE, 0, WORLD);
  free(tiny);
  free(a);
}

static void odd_not_heap(void) {
  static double global[64];
  double local[64] = {0};
  double* mapped = mmap(NULL, n * 8L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Allreduce(local, global, 64, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Bcast(mapped, n, MPI_DOUBLE, 0, WORLD);
  munmap(mapped, n * 8L);
}

// No wait is ever made: the barrier shows that the message has arrived.
static void odd_request_free(void) {
  if (rank == 1) {
    take(n);
    meet();
    return;
  }
  MPI_Request request;
  double* a = fill(DOUBLES(n), n, sent);
  MPI_Isend(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);
  MPI_Request_free(&request);
  meet();
  free(a);
}

static void odd_get_status(void) {
  if (rank == 1) {
    give(n);
    return;
  }
  MPI_Request request;
  double* a = DOUBLES(n);
  MPI_Irecv(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);
  for (int is_done = 0; !is_done;) MPI_Request_get_status(request, &is_done, IGNORE);
  free(a);
  MPI_Wait(&request, IGNORE);
}

static void odd_cancel(void) {
  MPI_Request request;
  double* a = DOUBLES(n);
  MPI_Irecv(a, n, MPI_DOUBLE, 1 - rank, 5, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, IGNORE);
  free(a);
}

static void odd_idle_persistent(void) {
  if (rank == 1) {
    take(n);
    return;
  }
  MPI_Request request;
  double* a = fill(DOUBLES(n), n, sent);
  MPI_Send_init(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
  free(a);
  MPI_Request_free(&request);
}

// Small sends that are over at once may all get the same handle. Copies of the handles are
// waited for, in another order, and each block is freed as soon as its own wait returns.
static void odd_shared_handle(void) {
  enum { count = 4 };
  if (rank == 1) {
    for (int i = 0; i < count; ++i) take(1);
    return;
  }
  MPI_Request made, copies[count];
  double* blocks[count];
  for (int i = 0; i < count; ++i) {
    blocks[i] = fill(DOUBLES(1), 1, sent);
    MPI_Isend(blocks[i], 1, MPI_DOUBLE, 1, 0, WORLD, &made);
    copies[i] = made;
  }
  static const int order[count] = {2, 0, 3, 1};
  for (int i = 0; i < count; ++i) {
    MPI_Wait(&copies[order[i]], IGNORE);
    free(blocks[order[i]]);
  }
}

static void odd_some(void) {
  if (rank == 1) {
    give(n);
    give(n);
    give(n);
    return;
  }
  MPI_Request requests[3];
  MPI_Status statuses[3];
  double* blocks[3];
  int which[3], count = 0;
  for (int i = 0; i < 3; ++i)
    MPI_Irecv(blocks[i] = DOUBLES(n), n, MPI_DOUBLE, 1, 0, WORLD, &requests[i]);
  MPI_Waitany(3, requests, which, IGNORE);
  free(blocks[which[0]]);
  for (int left = 2; left > 0; left -= count) {
    MPI_Testsome(3, requests, &count, which, statuses);
    for (int i = 0; i < count; ++i) free(blocks[which[i]]);
  }
}

// Between two groups the root sends nothing, and the other side receives nothing.
static void odd_two_groups(void) {
  MPI_Comm both;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 7, &both);
  double *tiny = DOUBLES(1), *a = fill(DOUBLES(n), n, sent);
  MPI_Gather(rank ? a : tiny, n, MPI_DOUBLE, rank ? tiny : a, n, MPI_DOUBLE, rank ? 0 : MPI_ROOT,
             both);
  MPI_Allgather(a, n / 2, MPI_DOUBLE, a + n / 2, n / 2, MPI_DOUBLE, both);
  MPI_Exscan(a, rank ? fill(DOUBLES(n), n, 0) : tiny, n, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Comm_free(&both);
  free(tiny);
  free(a);
}

// Each origin buffer is freed as soon as its own target has been flushed.
static void odd_flushed(void) {
  MPI_Win window;
  MPI_Request request;
  double* target = DOUBLES(n);
  MPI_Win_create(target, n * 8L, 8, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (int peer = 0; peer < 2; ++peer) {
    double* a = fill(DOUBLES(n), n, sent);
    MPI_Put(a, n, MPI_DOUBLE, peer, 0, n, MPI_DOUBLE, window);
    MPI_Rput(a, n, MPI_DOUBLE, peer, 0, n, MPI_DOUBLE, window, &request);
    MPI_Win_flush(peer, window);
    free(a);
    MPI_Wait(&request, IGNORE);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  free(target);
}

static void* exchange_often(void* tag) {
  for (int round = 0; round < 100; ++round) {
    MPI_Request requests[2];
    double *in = DOUBLES(4), *out = fill(DOUBLES(4), 4, sent);
    MPI_Irecv(in, 4 + round % 2, MPI_DOUBLE, rank, *(int*)tag, WORLD, &requests[0]);
    MPI_Isend(out, 4, MPI_DOUBLE, rank, *(int*)tag, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free(in);
    free(out);
  }
  return NULL;
}

// Handles go from thread to thread.
static void odd_threads(void) {
  int level = 0, tags[] = {11, 12, 13};
  pthread_t threads[3];
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return;
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, exchange_often, &tags[i]);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}

// A receive that never matches is left behind, and its block is freed when MPI has ended.
static void odd_after_finalize(void) {
  MPI_Request request;
  after_finalize = DOUBLES(n);
  MPI_Irecv(after_finalize, n, MPI_DOUBLE, 1 - rank, 5, WORLD, &request);
}

// Open MPI gives the request another handle while its last message is still under way.
static void odd_buffered_again(void) {
  if (rank == 1) {
    meet();
    for (int round = 0; round < 3; ++round) take(n);
    return;
  }
  int size = 3 * (8 * n + MPI_BSEND_OVERHEAD);
  double *a = fill(DOUBLES(n), n, sent), *pool = malloc((size_t)size);
  MPI_Request request;
  MPI_Buffer_attach(pool, size);
  MPI_Bsend_init(a, n, MPI_DOUBLE, 1, 0, WORLD, &request);
  for (int round = 0; round < 3; ++round) MPI_Start(&request), MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
  free(a);
  meet();
  MPI_Buffer_detach(&pool, &size);
  free(pool);
}

static void broadcast_from_bottom(MPI_Datatype type) {
  MPI_Type_commit(&type);
  MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
  MPI_Type_free(&type);
}

// One list is empty, and its memory is gone.
static void odd_empty_member(void) {
  double *a = fill(DOUBLES(n), n, sent), *gone = DOUBLES(n);
  MPI_Aint places[2];
  MPI_Get_address(a, &places[0]);
  MPI_Get_address(gone, &places[1]);
  free(gone);
  MPI_Datatype members[2] = {MPI_DOUBLE}, both;
  MPI_Type_contiguous(0, MPI_DOUBLE, &members[1]);
  MPI_Type_create_struct(2, (int[]){n, 1}, places, members, &both);
  broadcast_from_bottom(both);
  MPI_Type_free(&members[1]);
  free(a);
}

// Every second particle, whose coordinates are in two arrays.
static void odd_vector_of_two_blocks(void) {
  double *x = fill(DOUBLES(8), 8, sent), *y = fill(DOUBLES(8), 8, sent);
  MPI_Aint places[2];
  MPI_Get_address(x, &places[0]);
  MPI_Get_address(y, &places[1]);
  MPI_Datatype pair, particle, some;
  MPI_Type_create_hindexed_block(2, 1, places, MPI_DOUBLE, &pair);
  MPI_Type_create_resized(pair, places[0], 8, &particle);
  MPI_Type_vector(4, 1, 2, particle, &some);
  broadcast_from_bottom(some);
  MPI_Type_free(&particle);
  MPI_Type_free(&pair);
  free(x);
  free(y);
}

// Wherever the count ends among the other blocks, nothing comes.
static void odd_roomy_and_empty(void) {
  double* lists[32];
  for (int i = 0; i < 32; ++i) lists[i] = DOUBLES(i != 0);
  for (int most = 1; most < 60; ++most) {
    MPI_Sendrecv(lists[1], 0, MPI_DOUBLE, 1 - rank, 0, lists[0], most, MPI_DOUBLE, 1 - rank, 0,
                 WORLD, IGNORE);
  }
  for (int i = 0; i < 32; ++i) free(lists[i]);
}

static int free_attribute(MPI_Win window, int key, void* value, void* extra_state) {
  free(value);
  return MPI_SUCCESS;
}

static void odd_window_owns_memory(void) {
  double* a = DOUBLES(n);
  MPI_Win window;
  int key = 0;
  MPI_Win_create(a, 8L * n, 8, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, free_attribute, &key, NULL);
  MPI_Win_set_attr(window, key, a);
  MPI_Win_free(&window);
}

// ---- Bugs that take a closer look.

// The columns are two rows longer than the matrix.
static void scatter_columns(void) {
  const int rows = bug ? 6 : 8;
  double *a = fill(DOUBLES(8 * rows), 8 * rows, sent), mine[32];  // [scatter-columns alloc]
  double* next = DOUBLES(8 * rows);
  MPI_Datatype strided, column;
  MPI_Type_vector(8, 1, 8, MPI_DOUBLE, &strided);
  MPI_Type_create_resized(strided, 0, 8, &column);
  MPI_Type_commit(&column);
  MPI_Scatter(a, 4, column, mine, 32, MPI_DOUBLE, 0, WORLD);  // [scatter-columns]
  MPI_Type_free(&column);
  MPI_Type_free(&strided);
  free(next);
  free(a);
}

// Most of it lies in the next block.
static void bcast_from_end(void) {
  double* a = fill(DOUBLES(50), 50, sent);  // [bcast-from-end alloc]
  double* next = DOUBLES(50);
  MPI_Bcast(a + 40, bug && rank == 0 ? 50 : 10, MPI_DOUBLE, 0, WORLD);  // [bcast-from-end]
  free(next);
  free(a);
}

static void attached_free(void) {
  int size = 8 * n + MPI_BSEND_OVERHEAD;
  double* pool = malloc((size_t)size);  // [attached-free alloc]
  MPI_Buffer_attach(pool, size);        // [attached-free]
  if (bug && rank == 0) free(pool);     // [attached-free free]
  MPI_Buffer_detach(&pool, &size);
  if (!bug || rank != 0) free(pool);
}

static const struct {
  const char* name;
  void (*run)(void);
} bugs[] = {
    {"send-over", send_over},
    {"send-interior", send_interior},
    {"send-type", send_type},
    {"recv-over", recv_over},
    {"recv-column", recv_column},
    {"allgather-over", allgather_over},
    {"scatterv-over", scatterv_over},
    {"window-over", window_over},
    {"send-freed", send_freed},
    {"recv-freed", recv_freed},
    {"start-freed", start_freed},
    {"isend-free", isend_free},
    {"irecv-free", irecv_free},
    {"isend-realloc", isend_realloc},
    {"iallreduce-free", iallreduce_free},
    {"window-free", window_free},
    {"put-free", put_free},
    {"irecv-over", irecv_over},
    {"send-under", send_under},
    {"thread-free", thread_free},
    {"scatter-columns", scatter_columns},
    {"bcast-from-end", bcast_from_end},
    {"attached-free", attached_free},
};

static void (*const odd_uses[])(void) = {odd_roomy_recv,
                                         odd_bottom,
                                         odd_two_blocks,
                                         odd_resized,
                                         odd_backwards,
                                         odd_shifted,
                                         odd_type_reused,
                                         odd_ignored,
                                         odd_not_heap,
                                         odd_request_free,
                                         odd_get_status,
                                         odd_cancel,
                                         odd_idle_persistent,
                                         odd_shared_handle,
                                         odd_some,
                                         odd_two_groups,
                                         odd_flushed,
                                         odd_after_finalize,
                                         odd_buffered_again,
                                         odd_empty_member,
                                         odd_vector_of_two_blocks,
                                         odd_roomy_and_empty,
                                         odd_window_owns_memory};

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int is_healthy = strcmp(argv[1], "healthy") == 0;
  const int has_threads = strcmp(argv[1], "threads") == 0;
  int level = 0;
  n = atoi(argv[2]);
  bug = !is_healthy;
  setvbuf(stdout, NULL, _IOLBF, 0);
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(WORLD, &rank);
  for (size_t i = 0; i < sizeof bugs / sizeof *bugs; ++i) {
    if (!is_healthy && strcmp(argv[1], bugs[i].name) != 0) continue;
    bugs[i].run();
    meet();
  }
  if (has_threads) odd_threads();
  for (size_t i = 0; is_healthy && i < sizeof odd_uses / sizeof *odd_uses; ++i) {
    odd_uses[i]();
    meet();
  }
  MPI_Finalize();
  free(after_finalize);
  printf("rank %d: done\n", rank);
  return 0;
}
