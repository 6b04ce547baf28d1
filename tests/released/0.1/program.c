/* Every C name of release 0.1; with WITH_MPI, those for a job. */
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include <hookcheck/hookcheck.h>
#include <stdio.h>
#include <string.h>

#ifdef WITH_MPI

int main(int argc, char** argv) {
  int code;
  hookcheck_mpi_before_init(&argc, argv);
  MPI_Init(&argc, &argv);
  code = hookcheck_mpi_self_check(MPI_COMM_WORLD);
  MPI_Finalize();
  printf("code %d\n", code);
  return 0;
}

#else

static int failures;
#define EXPECT(claim) (void)((claim) || (puts("failed: " #claim), ++failures))

static void use_reports(int argc, char** argv) {
  struct hookcheck_report* first = hookcheck_inspect(NULL);
  struct hookcheck_report* now = hookcheck_inspect(first);
  char start[13];
  int index;
  hookcheck_report_free(first);
  EXPECT(hookcheck_report_ok(now) == (hookcheck_report_errors(now) == 0));
  EXPECT(hookcheck_report_warnings(now) == 0 && hookcheck_report_unchecked(now) == 0);
  EXPECT(hookcheck_report_text(now, start, sizeof start) > 100 && !strcmp(start, "hookcheck: m"));
  EXPECT(hookcheck_report_json(now, start, sizeof start) > 100 && !strcmp(start, "{\"schema\":1,"));
  EXPECT(hookcheck_report_unchecked(NULL) == 1);
  for (index = 1; index < argc; ++index) {
    const char* id = argv[index];
    if (hookcheck_report_has_finding(now, id) || hookcheck_report_is_live(now, id)) puts(id);
  }
  hookcheck_report_free(now);
}

static void use_guard(void) {
  char* pool = hookcheck_guard_reallocate(hookcheck_guard_allocate_zeroed(4, 8, 64), 256);
  EXPECT(pool != NULL && pool[31] == 0 && (size_t)pool % 64 == 0);
  hookcheck_pool_created(pool, 256, 8);
  hookcheck_pool_allocated(pool, pool + 8, 16);
  hookcheck_mark_inaccessible(pool + 8, 16);
  hookcheck_mark_undefined(pool + 8, 16);
  hookcheck_mark_defined(pool + 8, 16);
  hookcheck_pool_freed(pool, pool + 8, 16);
  hookcheck_pool_destroyed(pool, 256);
  hookcheck_guard_deallocate(pool);
  hookcheck_guard_deallocate(hookcheck_guard_allocate(8, 0));
  EXPECT(hookcheck_guard_verify() == 0);
}

int main(int argc, char** argv) {
  const int code = hookcheck_self_check(&argc, argv);
  if (code != HOOKCHECK_GO_ON) return code;
  if (hookcheck_crash_install()) puts("installed");
  use_reports(argc, argv);
  use_guard();
  return failures == 0 ? 0 : 3;
}

#endif
