// The check of MPI's buffers. run.cpp opens this library as MPI starts, if the process has a guard.
//
// It defines no name of MPI's. It redirects those of the library that is about to start, in that
// library's symbol table and in the slots that are bound already. So every language binding and
// every profiler comes through here, and so does a caller that asks `dlsym`.
#include <hookcheck/detail/sys/redirect.hpp>
#include <utility>

#include "buffers/transfers.hpp"

namespace {

using namespace hookcheck::detail;
using namespace hookcheck::detail::buffers;

/// MPI 5 has about 330 such functions, and a profiler as many.
constexpr std::size_t most_wrapped = 768;
wrapped_call wrapped[most_wrapped];
std::size_t wrapped_count = 0;

struct calling_thread {
  /// The return address of the outermost call, and where it lies. An exception may leave them
  /// stale.
  address outer_site;
  address outer_frame;
  recent_shapes shapes;
  guarded::thread_record* record;
};

thread_local calling_thread this_thread;

address return_address_of(address frame) { return stack_word(frame + sizeof(address)); }

/// MPI's own calls, as within its file I/O, may complete their requests by ways that we do not see.
bool is_inner_call(const calling_thread& mine, address site, address frame) {
  return (site >= mpi.code_begin && site < mpi.code_end) ||
         (frame < mine.outer_frame && mine.outer_frame - frame < (address{1} << 20) &&
          (!calls_push_return_address || return_address_of(mine.outer_frame) == mine.outer_site));
}

int lend_and_call(const wrapped_call& call, arguments& given, address site, address frame) {
  calling_thread& mine = this_thread;
  if (mine.record == nullptr) mine.record = guarded::record_of(guard(), guarded::own_slot());
  if (mine.record == nullptr || is_inner_call(mine, site, frame)) return call_mpi(call, given);
  mine.outer_site = site;
  mine.outer_frame = frame;
  const int result = call.does == role::start
                         ? start(call, given, site, guarded::stack_at(*mine.record, site))
                         : buffer_call{call, given, *mine.record, site}.run(mine.shapes);
  mine.outer_frame = 0;
  return result;
}

/// A call that gives buffers back counts wherever it comes from.
[[gnu::noinline, gnu::flatten]] int enter(const wrapped_call& call, arguments& given, address site,
                                          address frame) {
  switch (call.does) {
    case role::transfer:
    case role::attach:
    case role::start:
      return lend_and_call(call, given, site, frame);
    case role::complete:
    case role::forget:
      return complete(call, given, site);
    case role::close_window:
      end_hold_on_memory(call, given);
      [[fallthrough]];
    case role::synchronise:
      return end_one_sided(call, given);
    case role::detach:
      end_hold_on_memory(call, given);
      return call_mpi(call, given);
    case role::free_type:
      __atomic_add_fetch(&mpi.freed_types, 1, __ATOMIC_RELAXED);
      return call_mpi(call, given);
    case role::finalise:
      break;
  }
  return finalise(call, given);
}

/// A function ignores the arguments that it does not take.
template <std::size_t Index, class... Words>
int wrapper(Words... words) {
  arguments given{{words...}};
  return enter(wrapped[Index], given, address_of(__builtin_return_address(0)),
               address_of(__builtin_frame_address(0)));
}

template <std::size_t... Index>
address wrapper_at(std::size_t index, std::index_sequence<Index...> /*all*/) {
  using a = address;
  static constexpr int (*wrappers[])(a, a, a, a, a, a, a, a, a, a, a, a, a) = {wrapper<Index>...};
  return address_of(wrappers[index]);
}

/// Redirects each of the table's names that the object defines. `MPI_` and `PMPI_` are mostly one
/// function. Open MPI 4 has the persistent collectives as `MPIX_`.
void wrap_calls_of(const elf_image& image, arena& memory, list<redirection>& done) {
  for_each_call([&](const wrapped_call& call) {
    for (const char* prefix : {"PMPI", "MPI", "PMPIX", "MPIX"}) {
      if (contains(prefix, "X") && !call.is_persistent) break;
      char spelling[sizeof call.name + 2] = {};
      writer{spelling, sizeof spelling}.add("{}{}", {prefix, after(call.name, 3)});
      const address code = find_address(image, spelling);
      const bool is_alias = wrapped_count != 0 && wrapped[wrapped_count - 1].original == code;
      if (code == 0 || (!is_alias && wrapped_count == most_wrapped)) continue;
      if (!is_alias) (wrapped[wrapped_count++] = call).original = code;
      const address stub = wrapper_at(wrapped_count - 1, std::make_index_sequence<most_wrapped>{});
      done.push(memory, {copy(memory, spelling).data(), code, stub});
      redefine_all_versions(image, spelling, stub);
    }
  });
}

/// Most profilers call `PMPI_` by name, and so come through us. One that has asked `dlsym` for
/// MPI's functions has done so before now, and we go in front of it.
bool is_profiler_with_own_pointers(const elf_image& image) {
  return defines(image, "MPI_Isend") && !defines(image, mpi_library_symbol) &&
         imports(image, "dlsym") && !imports(image, "PMPI_Isend");
}

void wrap_library(const elf_image& library, const mpi_family& family) {
  static_cast<mpi_values&>(mpi) = values_of(family);
  find_queries(library);
  mpi.code_begin = library.bias;
  for (const elf_segment& each :
       hookcheck::range<elf_segment>{library.segments, library.segment_count})
    mpi.code_end = guarded::larger(mpi.code_end, library.bias + each.p_vaddr + each.p_memsz);
  borrowing_process = load(guard().process);
  store(guard().borrower, &borrower);
  arena memory;
  list<redirection> done;
  wrap_calls_of(library, memory, done);
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (is_profiler_with_own_pointers(image)) wrap_calls_of(image, memory, done);
    return false;
  });
  rebind_slots(done);
}

}  // namespace

/// `start` is the `PMPI_Init` that is about to be called, or else the `MPI_Init`. Returns why the
/// buffers cannot be checked, or null.
extern "C" [[gnu::visibility("default")]] const char* hookcheck_check_buffers(address start) {
  const guarded::process_state* state = guarded::shared_state();
  if (state == nullptr || state->level == depth::off) return nullptr;
  const object_list_lock lock;
  if (lock.timed_out()) return "a thread keeps the list of libraries locked";
  const elf_image library = object_holding(start).image;
  const mpi_family* family = mpi_family_of(library);
  if (family == nullptr || !defines(library, "PMPI_Type_size_x"))
    return "its MPI has an interface that hookcheck does not know";
  if (map_once(loans, sizeof *loans) == nullptr) return "there is no memory for that";
  wrap_library(library, *family);
  return nullptr;
}
