// The calls by which a program opens a UCX context or a libfabric domain, and with it a
// registration cache. NCCL's plugins and I/O libraries make them with no MPI.
#pragma once

#include <hookcheck/detail/sys/loader_locks.hpp>
#include <hookcheck/detail/sys/relocations.hpp>

HOOKCHECK_DETAIL_BEGIN
namespace network {

/// run.cpp has these two. Such calls may nest, as when one provider opens another's domain.
void begin_opening();
void end_opening(bool is_open);

/// No such call takes more than five arguments, each a word in a register.
using any_call = int(address, address, address, address, address);

inline constexpr int no_such_call = -38;  // -FI_ENOSYS, and an error for UCX too

inline int open_by(address function, address first, address second, address third, address fourth,
                   address fifth) {
  if (function == 0) return no_such_call;
  begin_opening();
  const int status = pointer_at<any_call>(function)(first, second, third, fourth, fifth);
  end_opening(status == 0);
  return status;
}

/// `fi_domain` is inline, and calls through the fabric's `fi_ops_fabric`. So a fabric gets a copy
/// of that table, with our function in two places. The table starts with its size.
struct fabric_calls {
  static constexpr std::size_t domain = 1, domain2 = 6, most = 16;
  address words[most];
  const address* original;
};

inline fabric_calls copies[16];

/// The place of that table in a `fid_fabric`.
inline const address*& calls_of(address fabric) {
  return *pointer_at<const address*>(fabric + 3 * sizeof(address));
}

/// Each copy has functions of its own, which know the original whatever the fabric points to by
/// then.
template <std::size_t Copy, std::size_t Call>
int open_domain(address fabric, address second, address third, address fourth, address fifth) {
  return open_by(copies[Copy].original[Call], fabric, second, third, fourth, fifth);
}

inline spin_lock copy_lock;

/// Takes the first copy from `Copy` on that is free or is of this table. When all are taken, the
/// fabric stays as it is.
template <std::size_t Copy = 0>
void wrap_domains(address fabric) {
  const address* original = calls_of(fabric);
  fabric_calls& copy = copies[Copy];
  if (original == copy.words || original[0] > sizeof copy.words) return;
  if (copy.original != nullptr && copy.original != original) {
    if constexpr (Copy + 1 < std::size(copies)) wrap_domains<Copy + 1>(fabric);
    return;
  }
  // The table may be that of another library, which has come to lie where a closed one was.
  std::memcpy(copy.words, original, original[0]);
  copy.original = original;
  copy.words[fabric_calls::domain] = address_of(&open_domain<Copy, fabric_calls::domain>);
  if (copy.words[fabric_calls::domain2] != 0)
    copy.words[fabric_calls::domain2] = address_of(&open_domain<Copy, fabric_calls::domain2>);
  calls_of(fabric) = copy.words;
}

/// Both calls return the fabric through their second argument.
inline int open_fabric(address function, address first, address result, address third,
                       address fourth, address fifth) {
  if (function == 0) return no_such_call;
  const int status = pointer_at<any_call>(function)(first, result, third, fourth, fifth);
  if (status != 0) return status;
  for (unsigned attempt = 0; !copy_lock.try_lock(); ++attempt) wait_a_little(attempt);
  wrap_domains(load_word(result));
  copy_lock.unlock();
  return status;
}

}  // namespace network
HOOKCHECK_DETAIL_END
