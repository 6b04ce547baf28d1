// What the guard has found wrong with one block. It is plain data.
#pragma once

#include "../arch/access.hpp"
#include "../stack/frame.hpp"
#include "../stack/raw_stack.hpp"
#include "../stack/store.hpp"
#include "finding.hpp"
#include "heap_api.hpp"
#include "violation_kind.hpp"
#include "watch_id.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

using guard::violation_kind;

/// What the guard was doing when it noticed.
enum class checkpoint : unsigned char {
  release,
  resize,
  eviction,
  allocator_call,
  verify,
  exit,
  quick_exit,
  exec,
  mpi_abort,
  signal,
  page_fault,
  watchpoint,
  poison_fault,
  mpi_call,
  mpi_completion,
  pool_call,
};

/// Whether the guard has stopped the bad access itself.
constexpr bool is_at_access(checkpoint when) {
  return when == checkpoint::page_fault || when == checkpoint::watchpoint;
}

/// What a releasing call says about its block.
struct release_call {
  heap_api from;
  std::size_t size = not_given;
  std::size_t alignment = not_given;
};

struct damaged_bytes {
  std::size_t count;
  unsigned char first[16];
  bool may_go_on;            ///< the damage reaches the last byte that is watched
  bool reaches_neighbour;    ///< and the block there, from which it may also have come
  unsigned char element[8];  ///< the aligned word in which the damage starts
  unsigned changed;          ///< a bit for each of its damaged bytes
};

/// Why a run that watched the block has not stopped at the write.
enum class watch_miss : unsigned char { none, no_pages, no_permission, no_watchpoints, unseen };

/// The call of MPI that a block was given to.
struct call_facts {
  const char* name;  ///< null if there is none
  std::uint64_t count;
  std::uint64_t type_size;
  std::ptrdiff_t begin;  ///< of what it touches, from the block's start
  std::ptrdiff_t end;
  std::uint64_t message;  ///< in bytes, for a receive that it does not fit; else 0
};

constexpr bool is_of_mpi(checkpoint when) {
  return when == checkpoint::mpi_call || when == checkpoint::mpi_completion;
}

struct block_stack {
  raw_stack raw;
  list<frame> frames;
};

struct violation {
  // The guard fills these in.
  violation_kind kind;
  address block;
  std::size_t size;
  std::size_t alignment;  ///< 0 if little but `block` is known
  std::ptrdiff_t offset;
  damaged_bytes damage;
  checkpoint when;
  access_kind access;
  int signal;
  heap_api made_by;
  release_call released;
  watch_id wanted_watch;  ///< that names the block in another run
  bool was_watched;       ///< this run had that very watch
  watch_miss missed;
  bool is_under_checker;
  bool is_warning;
  bool is_in_pool;  ///< the program has cut the block from a pool of its own
  call_facts call;
  block_stack accessed, called, allocated, freed, found;
  const closed_objects* closed;  ///< names the frames whose libraries are gone

  // These are worked out from the above, or read from a saved report.
  std::size_t written;  ///< how many bytes
  text summary;
  text damage_words;
  text call_words;
  text circumstance;  ///< "at the free"
  text note;
  text watch;  ///< the id, if `next` has one
  cure next;
};

/// All that is known of one kind of violation.
struct violation_type {
  violation_kind kind;
  bool is_damage;  ///< memory was touched, as opposed to a call that was wrong
  watch_target target;
  text (*summarise)(arena&, const violation&);
};

inline const char* releaser_name(const violation& it) {
  constexpr const char* names[] = {"hookcheck::guard::deallocate", "free", "delete", "delete[]"};
  if (it.is_in_pool) return "pool_freed";
  if (it.when != checkpoint::resize) return names[static_cast<int>(it.released.from)];
  return it.released.from == heap_api::malloc ? "realloc" : "hookcheck::guard::reallocate";
}

inline const char* participle_of(access_kind access) {
  return access == access_kind::write  ? "written"
         : access == access_kind::read ? "read"
                                       : "accessed";
}

/// "a block of 8000"
inline text describe_block(arena& memory, const violation& it) {
  return format(memory, it.alignment == 0 ? "a {}block" : "a {}block of {}",
                {it.is_in_pool ? "pool's " : "", it.size});
}

/// "8 bytes were written", or "memory was read".
inline text describe_access(arena& memory, const violation& it) {
  if (it.written == 0) return format(memory, "memory was {}", {participle_of(it.access)});
  return format(memory, "{}{} {} written",
                {it.damage.may_go_on ? "at least " : "", counted(memory, it.written, "byte"),
                 it.written == 1 ? "was" : "were"});
}

HOOKCHECK_DETAIL_COLD_END
