// The binary interfaces of MPI, spoken without a header and without linking any of them.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <hookcheck/detail/job/gather.hpp>
#include <hookcheck/detail/layers/mpi_families.hpp>
#include <iterator>

/// A function of the library that is loaded, called with just these types.
template <class... Arguments>
int call_mpi(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

/// The library in which this process finds `name`. All is null if there is none.
inline Dl_info holder_of(const char* name) {
  Dl_info holder{};
  if (void* const found = dlsym(RTLD_DEFAULT, name)) dladdr(found, &holder);
  return holder;
}

/// The MPI library itself, and not a profiler in front of it.
inline Dl_info loaded_mpi() { return holder_of(hookcheck::detail::mpi_library_symbol.spelling); }

/// Whether the library that is loaded is Open MPI's, with whichever interface.
inline bool is_open_mpi() { return dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr; }

/// Any library of MPI 5 may be asked before `MPI_Init`. Without the standard ABI it answers -1.
inline bool has_standard_abi() {
  int major = -1;
  int minor = -1;
  call_mpi("MPI_Abi_get_version", &major, &minor);
  return major == 1;
}

/// Null if it is not known. A wrong guess would crash, so the library has to confirm it.
inline const hookcheck::detail::mpi_family* loaded_interface() {
  using namespace hookcheck::detail;
  const mpi_family* family = mpi_interface([](symbol_name name) {
    const void* const base = holder_of(name.spelling).dli_fbase;
    return base != nullptr && base == loaded_mpi().dli_fbase;
  });
  if (family == &open_mpi_family && !is_open_mpi()) return nullptr;
  return family == &standard_abi_family && !has_standard_abi() ? nullptr : family;
}

inline constexpr const char* needed_calls[] = {
    "MPI_Init",      "PMPI_Init",     "MPI_Finalize",        "MPI_Comm_rank",   "MPI_Comm_size",
    "MPI_Allreduce", "MPI_Bcast",     "MPI_Reduce",          "MPI_Isend",       "MPI_Irecv",
    "MPI_Test",      "MPI_Op_create", "MPI_Type_contiguous", "MPI_Type_commit", "MPI_Op_free",
    "MPI_Type_free"};

template <class Handle>
struct mpi_constants {
  Handle world, byte, integer, maximum, no_info, errors_return;
  std::uintptr_t no_status;
};

/// Open MPI's handles are the addresses of objects that it exports.
inline mpi_constants<std::uintptr_t> open_mpi_constants() {
  const auto at = [](const char* name) {
    return hookcheck::detail::address_of(dlsym(RTLD_DEFAULT, name));
  };
  return {at("ompi_mpi_comm_world"),
          at("ompi_mpi_byte"),
          at("ompi_mpi_int"),
          at("ompi_mpi_op_max"),
          at("ompi_mpi_info_null"),
          at("ompi_mpi_errors_return"),
          0};
}

inline constexpr mpi_constants<int> mpich_constants{0x44000000, 0x4c00010d, 0x4c000405, 0x58000001,
                                                    0x1c000000, 0x54000001, 1};

/// MPI 5.0 fixes these numbers, and gives the handles the size of a pointer.
inline constexpr mpi_constants<std::uintptr_t> standard_abi_constants{0x101, 0x247, 0x209, 0x23,
                                                                      0x130, 0x143, 0};

/// Calls `work` with the constants of `family`.
template <class Work>
int with_constants(const hookcheck::detail::mpi_family* family, Work work) {
  if (family == &hookcheck::detail::mpich_family) return work(mpich_constants);
  return work(family == &hookcheck::detail::open_mpi_family ? open_mpi_constants()
                                                            : standard_abi_constants);
}

/// What a program lends the job check, over `MPI_COMM_WORLD` of a running MPI.
template <class Handle>
class world {
 public:
  explicit world(const mpi_constants<Handle>& known) : known_(known) {}

  hookcheck_detail_collectives collectives() {
    hookcheck_detail_collectives job{reinterpret_cast<hookcheck_detail_ranks*>(this),
                                     0,
                                     0,
                                     maximum,
                                     broadcast,
                                     reduce,
                                     isolate,
                                     start,
                                     is_done,
                                     open_window,
                                     put_and_get,
                                     close_window};
    call_mpi("MPI_Comm_rank", known_.world, &job.rank);
    call_mpi("MPI_Comm_size", known_.world, &job.size);
    return job;
  }

 private:
  static world& own(hookcheck_detail_ranks* self) { return *reinterpret_cast<world*>(self); }
  static const mpi_constants<Handle>& of(hookcheck_detail_ranks* self) { return own(self).known_; }

  static void maximum(hookcheck_detail_ranks* self, int* values, int count) {
    int mine[16];
    for (int done = 0, part = 0; done < count; done += part) {
      part = std::min(count - done, static_cast<int>(std::size(mine)));
      std::copy_n(values + done, part, mine);
      call_mpi("MPI_Allreduce", mine, values + done, part, of(self).integer, of(self).maximum,
               of(self).world);
    }
  }

  static void broadcast(hookcheck_detail_ranks* self, void* bytes, int size, int root) {
    call_mpi("MPI_Bcast", bytes, size, of(self).byte, root, of(self).world);
  }

  static void combine(void* from, void* into, int* count, Handle* /*type*/) {
    hookcheck::detail::combine_rank_sets(from, into, *count);
  }

  static void reduce(hookcheck_detail_ranks* self, void* mine, void* all, int size) {
    Handle type{};
    Handle operation{};
    call_mpi("MPI_Type_contiguous", size, of(self).byte, &type);
    call_mpi("MPI_Type_commit", &type);
    call_mpi("MPI_Op_create", combine, 0, &operation);
    call_mpi("MPI_Reduce", mine, all, 1, type, operation, 0, of(self).world);
    call_mpi("MPI_Op_free", &operation);
    call_mpi("MPI_Type_free", &type);
  }

  /// This program has no messages of its own.
  static void isolate(hookcheck_detail_ranks* /*self*/, int /*begins*/) {}

  static void start(hookcheck_detail_ranks* self, void* out, int to, void* in, int from, int size) {
    Handle* requests = own(self).requests_;
    call_mpi("MPI_Irecv", in, size, of(self).byte, from, 0, of(self).world, &requests[0]);
    call_mpi("MPI_Isend", out, size, of(self).byte, to, 0, of(self).world, &requests[1]);
  }

  static int is_done(hookcheck_detail_ranks* self) {
    int done = 1;
    for (Handle& request : own(self).requests_) {
      if (done != 0) call_mpi("MPI_Test", &request, &done, of(self).no_status);
    }
    return done;
  }

  /// A library of MPI 1 has no windows.
  static int open_window(hookcheck_detail_ranks* self, void* base, int size) {
    if (dlsym(RTLD_DEFAULT, "MPI_Win_create") == nullptr) return 0;
    Handle before{};
    call_mpi("MPI_Comm_get_errhandler", of(self).world, &before);
    call_mpi("MPI_Comm_set_errhandler", of(self).world, of(self).errors_return);
    const int status = call_mpi("MPI_Win_create", base, std::intptr_t{size}, 1, of(self).no_info,
                                of(self).world, &own(self).window_);
    call_mpi("MPI_Comm_set_errhandler", of(self).world, before);
    return status == 0 ? 1 : 0;
  }

  static void put_and_get(hookcheck_detail_ranks* self, void* out, int to, void* in, int from,
                          int offset, int size) {
    const Handle byte = of(self).byte;
    const Handle window = own(self).window_;
    call_mpi("MPI_Win_fence", 0, window);
    call_mpi("MPI_Put", out, size, byte, to, std::intptr_t{0}, size, byte, window);
    call_mpi("MPI_Get", in, size, byte, from, std::intptr_t{offset}, size, byte, window);
    call_mpi("MPI_Win_fence", 0, window);
  }

  static void close_window(hookcheck_detail_ranks* self) {
    call_mpi("MPI_Win_free", &own(self).window_);
  }

  mpi_constants<Handle> known_;
  Handle window_ = {};
  Handle requests_[2] = {};
};
