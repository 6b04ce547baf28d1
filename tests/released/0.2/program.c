/* The C names that release 0.2 added. It prints each error, with the cures that are commands. */
#include <hookcheck/hookcheck.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  const int code = hookcheck_self_check(&argc, argv);
  struct hookcheck_report* now = NULL;
  size_t index = 0;
  size_t line = 0;
  if (code != HOOKCHECK_GO_ON) return code;
  if (HOOKCHECK_VERSION < 200 || strlen(HOOKCHECK_VERSION_STRING) < 5) return 3;

  now = hookcheck_repair();
  for (index = 0; index < hookcheck_report_findings(now); ++index) {
    if (strcmp(hookcheck_finding_severity(now, index), "error") != 0) continue;
    if (hookcheck_finding_repaired(now, index) || !*hookcheck_finding_summary(now, index) ||
        !*hookcheck_finding_risk(now, index) || !hookcheck_finding_evidence(now, index, 0))
      return 3;
    puts(hookcheck_finding_id(now, index));
    for (line = 0; hookcheck_finding_cure_price(now, index, line) != NULL; ++line) {
      if (hookcheck_finding_cure_is_command(now, index, line))
        puts(hookcheck_finding_cure(now, index, line));
    }
  }
  if (hookcheck_finding_id(now, index) != NULL) return 3;
  hookcheck_report_free(now);
  return 0;
}
