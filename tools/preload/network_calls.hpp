// The calls by which a program opens a UCX context or a libfabric domain, and with it a
// registration cache. NCCL's plugins and I/O libraries make them with no MPI.
#pragma once

#include <hookcheck/detail/sys/loader.hpp>

HOOKCHECK_DETAIL_BEGIN
namespace network {

/// run.cpp has these two. Such calls may nest, as when one provider opens another's domain.
void begin_opening();
void end_opening(bool is_open);

/// The definition that `caller` would have got without us, or 0. Python's packages each bring a
/// copy of these libraries, and each must get its own.
inline address next_for(address caller, const char* name, const char* version) {
  static const char own_object = 0;
  const errno_keeper keep_errno;
  arena memory;
  elf_image program;
  elf_image calling;
  list<elf_image> definers;
  bool is_behind = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (program.segments == nullptr) program = image;
    if (segment_at(image, caller) != nullptr) calling = image;
    if (is_behind && find_symbol(image, name, version) != nullptr) definers.push(memory, image);
    is_behind = is_behind || segment_at(image, address_of(&own_object)) != nullptr;
    return false;
  });
  if (definers.empty()) return 0;
  const elf_image* first = definers.begin();
  if (definers.size() > 1) {
    const loader_pause loader;
    for (const elf_image& other : loader.holds() ? definers : list<elf_image>{}) {
      if (searched_first(program, calling, *first, other) == &other) first = &other;
    }
  }
  return first->bias + find_symbol(*first, name, version)->st_value;
}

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

#define HOOKCHECK_WRAP_NETWORK_CALL(name, version, wanted, open)                    \
  extern "C" int hookcheck_wrap_##name(std::uintptr_t first, std::uintptr_t second, \
                                       std::uintptr_t third, std::uintptr_t fourth, \
                                       std::uintptr_t fifth) {                      \
    using namespace hookcheck::detail;                                              \
    const address next =                                                            \
        network::next_for(address_of(__builtin_return_address(0)), #name, wanted);  \
    return network::open(next, first, second, third, fourth, fifth);                \
  }                                                                                 \
  __asm__(".symver hookcheck_wrap_" #name "," #name "@" version);

HOOKCHECK_WRAP_NETWORK_CALL(ucp_init_version, "HOOKCHECK_WRAPPED", nullptr, open_by)
HOOKCHECK_WRAP_NETWORK_CALL(fi_fabric, "FABRIC_1.1", "FABRIC_1.1", open_fabric)
HOOKCHECK_WRAP_NETWORK_CALL(fi_fabric2, "FABRIC_1.8", "FABRIC_1.8", open_fabric)
