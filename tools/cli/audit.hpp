// An `LD_AUDIT` library beside an allocator. With an auditor glibc sizes the static TLS before it
// loads any library, and the process may then die before hookcheck's own library gets to run.
#pragma once

#include <string>
#include <vector>

/// Prints a finding if a process cannot start with both the auditor and one of the allocators
/// among `libraries` or in `LD_PRELOAD`. Returns whether that is so.
bool report_audited_allocator(const std::vector<std::string>& libraries, bool json);
