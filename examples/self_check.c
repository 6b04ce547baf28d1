/* The self-check, a report and a guarded block from C89. Link with -lhookcheck. */
#include <hookcheck/hookcheck.h>
#include <stdio.h>

int main(int argc, char** argv) {
  struct hookcheck_report* report;
  double* field;
  size_t index;
  int code = hookcheck_self_check(&argc, argv);
  if (code != HOOKCHECK_GO_ON) return code;

  report = hookcheck_inspect(NULL);
  printf("glibc is %s\n", hookcheck_report_is_live(report, "glibc") ? "live" : "not live");
  for (index = 0; index < hookcheck_report_findings(report); ++index) {
    printf("%s %s: %s\n", hookcheck_finding_severity(report, index),
           hookcheck_finding_id(report, index), hookcheck_finding_cure(report, index, 0));
  }
  hookcheck_report_free(report);

  field = hookcheck_guard_allocate(100 * sizeof *field, 64);
  if (field == NULL) return 1;
  field[99] = 1.0;
  hookcheck_guard_deallocate(field);
  return (int)hookcheck_guard_verify();
}
