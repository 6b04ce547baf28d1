// Printing once what several ranks of one host have found. MPI cannot do that for `run`: a rank
// that is not under it would never join a collective. So the ranks meet at a local socket that has
// no file. Each wait is short, and a rank that is not told otherwise prints for itself.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <hookcheck/detail/job/rank_set.hpp>
#include <hookcheck/detail/model/result.hpp>
#include <hookcheck/detail/sys/streams.hpp>

#pragma GCC visibility push(hidden)
namespace neighbours {

using namespace hookcheck;
using namespace hookcheck::detail;

// In milliseconds: for the next rank, for all of them, and for the one that prints.
inline constexpr int next_wait = 200;
inline constexpr int whole_wait = 2000;
inline constexpr int answer_wait = 3000;

inline ucred peer_of(int descriptor) {
  ucred peer{0, static_cast<uid_t>(-1), 0};
  socklen_t size = sizeof peer;
  getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

inline long number_in(const char* name) {
  text value = variable_at_start(name);
  return static_cast<long>(take_number(value));
}

/// What the ranks of this job on this host have in common: its name, or the process at the other
/// end of the launcher's socket. Empty if there is neither.
inline text job_name(arena& memory) {
  if (const text name = variable_at_start("PMIX_NAMESPACE"); !name.empty()) return name;
  const long socket = number_in("PMI_FD");
  const long launcher = socket == 0 ? 0 : peer_of(static_cast<int>(socket)).pid;
  return launcher == 0 ? "" : format(memory, "{}", {launcher});
}

inline bool receive(int descriptor, void* into, std::size_t size, int milliseconds) {
  pollfd ready{descriptor, POLLIN, 0};
  return poll(&ready, 1, milliseconds) == 1 &&
         recv(descriptor, into, size, 0) == static_cast<long>(size);
}

/// Ranks share a report only if their standard error leads to one place, or to their launcher,
/// which gives each a pipe or a terminal of its own. Empty for a rank that has none, or is
/// silenced.
inline text place_of_errors(arena& memory) {
  const file_identity error = identity_of(STDERR_FILENO);
  if (error.type == S_IFREG) return format(memory, "file {} {}", {error.device, error.inode});
  return error.type == S_IFIFO || error.type == S_IFSOCK || is_terminal(STDERR_FILENO) ? "launcher"
                                                                                       : "";
}

/// The first rank to come gathers the others. The lowest prints, since a script that filters the
/// ranks' output keeps that one's. The others go on once it has: their crash could have it killed.
class meeting : pinned {
 public:
  /// With no `findings`, this rank stays alone.
  meeting(arena& memory, range<finding> findings, const host_facts& host) : memory_(memory) {
    const long expected = number_in("OMPI_COMM_WORLD_LOCAL_SIZE") + number_in("MPI_LOCALNRANKS");
    const text job = findings.empty() || host.rank < 0 || expected == 1 ? "" : job_name(memory);
    const text errors = job.empty() ? "" : place_of_errors(memory);
    if (errors.empty()) return;
    std::uint64_t topic = digest(job, digest(host.name, digest(errors)));
    for (const finding& each : findings)
      topic = digest(each.summary, digest(name_of(each.level), topic));
    sockaddr_un place{AF_UNIX, {}};
    format(memory, "hookcheck/{}/{}", {getuid(), hex{topic}}).copy(place.sun_path + 1, 64);
    const auto* name = reinterpret_cast<const sockaddr*>(&place);
    const auto rank = static_cast<std::uint32_t>(host.rank);
    // Between the first rank's `bind` and its `listen`, neither call works.
    for (int attempt = 0; attempt < 20; ++attempt, sleep_for(1000000)) {
      const int own = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
      if (own < 0) return;
      const bool leads = bind(own, name, sizeof place) == 0 && listen(own, SOMAXCONN) == 0;
      const bool follows = !leads && connect(own, name, sizeof place) == 0;
      if (leads) gather(own, rank, host.name, expected);
      if (follows) join(own, rank);
      if (own != leader_) close(own);
      if (leads || follows) return;
    }
  }

  ~meeting() {
    for (const visitor& guest : guests_) tell(guest.descriptor);
    if (leader_ >= 0) tell(leader_);
  }

  bool is_printed() const { return is_printed_; }

  /// Unless this is called, each of the others prints for itself.
  void mark_printed() { is_printed_ = true; }

  /// Empty unless this rank speaks for others too.
  text ranks(text host) const {
    return ranks_.count > 1 ? describe_ranks(memory_, ranks_, host) : "";
  }

 private:
  struct visitor {
    int descriptor;
    std::uint32_t rank;
  };

  void tell(int descriptor) const {
    if (is_printed_) send(descriptor, "!", 1, MSG_NOSIGNAL);
    close(descriptor);
  }

  void gather(int own, std::uint32_t own_rank, text host, long expected) {
    ranks_ = single_rank(own_rank, host);
    const long end = milliseconds_now() + whole_wait;
    pollfd ready{own, POLLIN, 0};
    while (static_cast<long>(guests_.size()) + 1 != expected && milliseconds_now() < end &&
           poll(&ready, 1, next_wait) == 1) {
      const int guest = accept4(own, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (guest < 0) break;
      std::uint32_t rank = 0;
      const bool is_rank =
          peer_of(guest).uid == geteuid() && receive(guest, &rank, sizeof rank, next_wait);
      if (is_rank && guests_.reserve(memory_, (guests_.size() / 64 + 1) * 64)) {
        guests_.push(memory_, {guest, rank});
      } else {
        close(guest);
      }
    }
    // In order, so that ranges join before any is cut. A script may start several programs at once.
    std::sort(guests_.begin(), guests_.end(),
              [](const visitor& one, const visitor& other) { return one.rank < other.rank; });
    for (const visitor& each : guests_) {
      if (each.rank == own_rank || (&each != guests_.begin() && each.rank == (&each - 1)->rank))
        continue;
      ranks_ = united(ranks_, single_rank(each.rank, host));
    }
    if (guests_.empty() || guests_[0].rank >= own_rank) return;
    char answer = 0;
    is_printed_ = send(guests_[0].descriptor, &ranks_, sizeof ranks_, MSG_NOSIGNAL) > 0 &&
                  receive(guests_[0].descriptor, &answer, 1, answer_wait);
  }

  void join(int own, std::uint32_t rank) {
    pollfd ready{own, POLLIN, 0};
    if (peer_of(own).uid != geteuid() || send(own, &rank, sizeof rank, MSG_NOSIGNAL) <= 0 ||
        poll(&ready, 1, answer_wait) != 1)
      return;
    // The answer is one byte, or the ranks for which this one is to print.
    rank_set all{};
    const long size = recv(own, &all, sizeof all, 0);
    is_printed_ = size == 1;
    if (size != sizeof all) return;
    ranks_ = all;
    leader_ = own;
  }

  arena& memory_;
  rank_set ranks_{};
  list<visitor> guests_;
  int leader_ = -1;  ///< the socket of the rank that waits for this one to print
  bool is_printed_ = false;
};

}  // namespace neighbours
#pragma GCC visibility pop
