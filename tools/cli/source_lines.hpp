// Source lines for the frames of a log, from the files on this machine.
#pragma once

#include "../triage/log.hpp"

/// Only for a frame whose build id is that of its file: a line from another build would mislead.
void add_source_lines(triage::findings& found);
