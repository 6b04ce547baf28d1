// Every call of MPI that takes a buffer or gives one back. The wrappers come from this table.
//
// A signature has a letter for each argument. A count, a type or a peer belongs to the buffers
// before it that have none yet.
//
//   b  a buffer                          n  a count               t  a type
//   u  one that a message may not fill   N  an array of counts    T  an array of types
//   S  one with a part for each target   K  an MPI_Count          k  a number of partitions
//   R  one with a part for each source   z  a size in bytes       p  a peer
//   G  one for the whole group           D  displacements in extents
//   g  one for this rank's part of that  B  the same in bytes     A  the same, as MPI_Aint
//   e  one that rank 0 does not have     P  packed bytes, up to l, from the position x
//   !  is no argument: the buffer before it counts only at the root, which is @
//
//   c  a communicator   o  an operation   w  a window   W  a pointer to one   F  a file
//   Q  a pointer to a request, or to n of them          H  a request          =  a status, or n
//   f  a flag           i  an index       m  a number of indices, which are I
//   -  anything else
#pragma once

#include <hookcheck/detail/sys/arena.hpp>

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

enum class role : unsigned char {
  transfer,
  attach,       ///< the buffer for buffered sends
  complete,     ///< requests, or a file's split collective
  forget,       ///< a request
  start,        ///< persistent requests
  synchronise,  ///< a window
  close_window,
  detach,
  free_type,
  finalise,
};

// Beside its own name, a call may have these. Each of them also has a large-count name.
inline constexpr unsigned nonblocking = 1;   ///< MPI_Isend, MPI_File_iread
inline constexpr unsigned initialising = 2;  ///< MPI_Send_init
inline constexpr unsigned with_info = 4;     ///< and that takes an info, as MPI_Bcast_init does
inline constexpr unsigned with_request = 8;  ///< MPI_Rput
inline constexpr unsigned neighbourly = 16;  ///< no name: its peers are those of a topology

inline constexpr unsigned point_to_point = nonblocking | initialising;
inline constexpr unsigned collective = nonblocking | initialising | with_info;

struct call_row {
  const char* name;
  const char* signature;
  unsigned forms = 0;
  role does = role::transfer;
};

// Those that give a buffer back come first, so that they are wrapped if any other is.
// clang-format off
inline constexpr call_row call_rows[] = {
    {"Wait",                     "Q=",    0, role::complete},
    {"Test",                     "Qf=",   0, role::complete},
    {"Waitall",                  "nQ=",   0, role::complete},
    {"Testall",                  "nQf=",  0, role::complete},
    {"Waitany",                  "nQi=",  0, role::complete},
    {"Testany",                  "nQif=", 0, role::complete},
    {"Waitsome",                 "nQmI=", 0, role::complete},
    {"Testsome",                 "nQmI=", 0, role::complete},
    {"Request_get_status",       "Hf=",   0, role::complete},
    {"Request_get_status_all",   "nQf=",  0, role::complete},
    {"Request_get_status_any",   "nQif=", 0, role::complete},
    {"Request_get_status_some",  "nQmI=", 0, role::complete},
    {"Cancel",                   "Q",     0, role::complete},
    {"File_read_all_end",        "F-=",   0, role::complete},
    {"File_read_at_all_end",     "F-=",   0, role::complete},
    {"File_read_ordered_end",    "F-=",   0, role::complete},
    {"File_write_all_end",       "F-=",   0, role::complete},
    {"File_write_at_all_end",    "F-=",   0, role::complete},
    {"File_write_ordered_end",   "F-=",   0, role::complete},
    {"Request_free",             "Q",     0, role::forget},
    {"Start",                    "Q",     0, role::start},
    {"Startall",                 "nQ",    0, role::start},
    {"Win_fence",                "-w",    0, role::synchronise},
    {"Win_complete",             "w",     0, role::synchronise},
    {"Win_unlock",               "pw",    0, role::synchronise},
    {"Win_unlock_all",           "w",     0, role::synchronise},
    {"Win_flush",                "pw",    0, role::synchronise},
    {"Win_flush_all",            "w",     0, role::synchronise},
    {"Win_flush_local",          "pw",    0, role::synchronise},
    {"Win_flush_local_all",      "w",     0, role::synchronise},
    {"Win_free",                 "W",     0, role::close_window},
    {"Win_detach",               "wb",    0, role::detach},
    {"Buffer_detach",            "--",    0, role::detach},
    {"Buffer_detach_c",          "--",    0, role::detach},
    {"Type_free",                "-",     0, role::free_type},
    {"Finalize",                 "",      0, role::finalise},
    {"Session_finalize",         "-",     0, role::finalise},

    {"Send",                     "bntp-c",        point_to_point},
    {"Bsend",                    "bntp-c",        point_to_point},
    {"Ssend",                    "bntp-c",        point_to_point},
    {"Rsend",                    "bntp-c",        point_to_point},
    {"Recv",                     "untp-c=",       point_to_point},
    {"Mrecv",                    "unt-=",         nonblocking},
    {"Sendrecv",                 "bntp-untp-c=",  nonblocking},
    {"Sendrecv_replace",         "bntp---c=",     nonblocking},
    {"Psend_init",               "bkKtp-c-Q"},
    {"Precv_init",               "bkKtp-c-Q"},
    {"Buffer_attach",            "bn",            0, role::attach},
    {"Comm_attach_buffer",       "-bn"},
    {"Session_attach_buffer",    "-bn"},

    {"Bcast",                    "bnt@c",         collective},
    {"Gather",                   "bntR!nt@c",     collective},
    {"Gatherv",                  "bntR!NDt@c",    collective},
    {"Scatter",                  "S!ntbnt@c",     collective},
    {"Scatterv",                 "S!NDtbnt@c",    collective},
    {"Allgather",                "bntRntc",       collective},
    {"Allgatherv",               "bntRNDtc",      collective},
    {"Alltoall",                 "SntRntc",       collective},
    {"Alltoallv",                "SNDtRNDtc",     collective},
    {"Alltoallw",                "SNBTRNBTc",     collective},
    {"Reduce",                   "bb!nt-@c",      collective},
    {"Allreduce",                "bbnt-c",        collective},
    {"Scan",                     "bbnt-c",        collective},
    {"Exscan",                   "bent-c",        collective},
    {"Reduce_scatter",           "GgNt-c",        collective},
    {"Reduce_scatter_block",     "Ggnt-c",        collective},
    {"Reduce_local",             "bbnt-"},
    {"Neighbor_allgather",       "bntRntc",       collective | neighbourly},
    {"Neighbor_allgatherv",      "bntRNDtc",      collective | neighbourly},
    {"Neighbor_alltoall",        "SntRntc",       collective | neighbourly},
    {"Neighbor_alltoallv",       "SNDtRNDtc",     collective | neighbourly},
    {"Neighbor_alltoallw",       "SNATRNATc",     collective | neighbourly},

    {"Put",                      "bntp---w",      with_request},
    {"Get",                      "bntp---w",      with_request},
    {"Accumulate",               "bntp----w",     with_request},
    {"Get_accumulate",           "bntbntp---ow",  with_request},
    {"Fetch_and_op",             "bbtp-ow"},
    {"Compare_and_swap",         "bbbtp-w"},
    {"Win_create",               "bz---W"},
    {"Win_attach",               "wbz"},

    {"File_read",                "-unt=",         nonblocking},
    {"File_read_all",            "-unt=",         nonblocking},
    {"File_read_shared",         "-unt=",         nonblocking},
    {"File_read_ordered",        "-unt="},
    {"File_read_at",             "--unt=",        nonblocking},
    {"File_read_at_all",         "--unt=",        nonblocking},
    {"File_read_all_begin",      "Funt"},
    {"File_read_ordered_begin",  "Funt"},
    {"File_read_at_all_begin",   "F-unt"},
    {"File_write",               "-bnt=",         nonblocking},
    {"File_write_all",           "-bnt=",         nonblocking},
    {"File_write_shared",        "-bnt=",         nonblocking},
    {"File_write_ordered",       "-bnt="},
    {"File_write_at",            "--bnt=",        nonblocking},
    {"File_write_at_all",        "--bnt=",        nonblocking},
    {"File_write_all_begin",     "Fbnt"},
    {"File_write_ordered_begin", "Fbnt"},
    {"File_write_at_all_begin",  "F-bnt"},

    {"Pack",                     "bntPlx-"},
    {"Unpack",                   "Plxbnt-"},
    {"Pack_external",            "-bnt"},
    {"Unpack_external",          "----bnt"},
};
// clang-format on

}  // namespace buffers
HOOKCHECK_DETAIL_END
