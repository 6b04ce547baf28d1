// Which process a piece of a log is from.
#pragma once

#include "cursor.hpp"

namespace triage {

struct origin {
  long rank = -1;
  long joined_rank = -1;  ///< what it is if a line break has cut srun's number in two
  long pid = 0;
  std::uint64_t host = 0;     ///< a hash of its name
  string_view tag;            ///< the launcher's, as it stands in the log
  string_view line_tag;       ///< the one that starts the line, if none is nearer
  bool has_prefix = false;    ///< "[host:pid]" stands right before the piece
  bool has_long_tag = false;  ///< Open MPI's, which cannot be mistaken
  const char* line_start = nullptr;
  const char* start = nullptr;  ///< of all these marks
};

/// Reads the marks at the end of `before`: the tag of mpirun, Hydra or srun, and behind it the
/// "[host:pid]" of Open MPI and UCX, the "[host:mpi_rank_3]" of MVAPICH or the "==pid==" of a
/// checker.
origin origin_after(string_view before);

/// The first marks in `line`, if they are a launcher's tag: at its start, or else a long one.
origin tag_at(string_view line);

/// As `origin_after`, with the rank of the tag that starts the line where there is no nearer one.
origin origin_in_line(string_view before);

}  // namespace triage
