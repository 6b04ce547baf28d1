// The library behind hookcheck.h. `exports.map` keeps every other name inside it.
#include <hookcheck/hookcheck.h>

#include <cstring>
#include <hookcheck/annotate.hpp>
#include <hookcheck/crash.hpp>
#include <hookcheck/detail/self_check/job_check.hpp>
#include <hookcheck/guard.hpp>
#include <hookcheck/hookcheck.hpp>

namespace {

using namespace hookcheck;
using namespace hookcheck::detail;

inspection* unwrap(const hookcheck_report* handle) {
  return reinterpret_cast<inspection*>(const_cast<hookcheck_report*>(handle));
}

report borrow(const hookcheck_report* handle) {
  return report_access::adopt(retain(unwrap(handle)));
}

size_t print_into(char* buffer, size_t size, const hookcheck_report* handle, bool json) {
  arena memory;
  const text words = render_whole(memory, unwrap(handle), json);
  if (size != 0) buffer[words.copy(buffer, size - 1)] = 0;
  return words.size();
}

template <class T>
const T* item_at(range<T> items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

const finding* finding_at(const hookcheck_report* handle, size_t index) {
  return handle == nullptr ? nullptr : item_at<finding>(unwrap(handle)->outcome.findings, index);
}

size_t or_default(size_t alignment) {
  return alignment == 0 ? alignof(std::max_align_t) : alignment;
}

std::optional<early_inspection> early;

const cure* cure_at(const hookcheck_report* handle, size_t index, size_t line) {
  const finding* found = finding_at(handle, index);
  return found == nullptr ? nullptr : item_at(found->cures, line);
}

}  // namespace

int hookcheck_self_check(int* argc, char** argv) {
  int none = 0;
  return self_check(argc == nullptr ? none : *argc, argv).value_or(HOOKCHECK_GO_ON);
}

hookcheck_report* hookcheck_inspect(const hookcheck_report* earlier) {
  return reinterpret_cast<hookcheck_report*>(run_inspection(unwrap(earlier)));
}

hookcheck_report* hookcheck_repair() {
  return reinterpret_cast<hookcheck_report*>(run_repair(nullptr));
}

void hookcheck_report_free(hookcheck_report* handle) { release(unwrap(handle)); }
int hookcheck_report_ok(const hookcheck_report* handle) { return borrow(handle).ok() ? 1 : 0; }
size_t hookcheck_report_errors(const hookcheck_report* handle) { return borrow(handle).errors(); }
size_t hookcheck_report_warnings(const hookcheck_report* handle) {
  return borrow(handle).warnings();
}
size_t hookcheck_report_unchecked(const hookcheck_report* handle) {
  return borrow(handle).unchecked();
}

int hookcheck_report_has_finding(const hookcheck_report* handle, const char* id) {
  return id != nullptr && borrow(handle).has_finding(id) ? 1 : 0;
}

int hookcheck_report_is_live(const hookcheck_report* handle, const char* id) {
  return id != nullptr && borrow(handle).is_live(id) ? 1 : 0;
}

size_t hookcheck_report_findings(const hookcheck_report* handle) {
  return handle == nullptr ? 0 : unwrap(handle)->outcome.findings.size();
}

// A zero follows each of these strings: they are literals, or come from a `writer`.
const char* hookcheck_finding_id(const hookcheck_report* handle, size_t index) {
  const finding* found = finding_at(handle, index);
  return found == nullptr ? nullptr : found->id.data();
}

const char* hookcheck_finding_severity(const hookcheck_report* handle, size_t index) {
  const finding* found = finding_at(handle, index);
  return found == nullptr ? nullptr : name_of(found->level).data();
}

const char* hookcheck_finding_summary(const hookcheck_report* handle, size_t index) {
  const finding* found = finding_at(handle, index);
  return found == nullptr ? nullptr : found->summary.data();
}

const char* hookcheck_finding_risk(const hookcheck_report* handle, size_t index) {
  const finding* found = finding_at(handle, index);
  return found == nullptr ? nullptr : found->risk.data();
}

int hookcheck_finding_repaired(const hookcheck_report* handle, size_t index) {
  const finding* found = finding_at(handle, index);
  return found != nullptr && found->repaired ? 1 : 0;
}

const char* hookcheck_finding_evidence(const hookcheck_report* handle, size_t index, size_t line) {
  const finding* found = finding_at(handle, index);
  const text* words = found == nullptr ? nullptr : item_at(found->evidence, line);
  return words == nullptr ? nullptr : words->data();
}

const char* hookcheck_finding_cure(const hookcheck_report* handle, size_t index, size_t line) {
  const cure* it = cure_at(handle, index, line);
  return it == nullptr ? nullptr : it->words.data();
}

const char* hookcheck_finding_cure_price(const hookcheck_report* handle, size_t index,
                                         size_t line) {
  const cure* it = cure_at(handle, index, line);
  return it == nullptr ? nullptr : it->price.empty() ? "" : it->price.data();
}

int hookcheck_finding_cure_is_command(const hookcheck_report* handle, size_t index, size_t line) {
  const cure* it = cure_at(handle, index, line);
  return it != nullptr && it->is_command ? 1 : 0;
}

size_t hookcheck_report_text(const hookcheck_report* handle, char* buffer, size_t size) {
  return print_into(buffer, size, handle, false);
}

size_t hookcheck_report_json(const hookcheck_report* handle, char* buffer, size_t size) {
  return print_into(buffer, size, handle, true);
}

// Not through guard.hpp, or every report would name this file as the block's origin.
void* hookcheck_guard_allocate(size_t size, size_t alignment) {
  return guarded::allocate_for(guarded::own_slot(), size, or_default(alignment), heap_api::wrapper,
                               false, HOOKCHECK_DETAIL_CALLER);
}

void* hookcheck_guard_allocate_zeroed(size_t count, size_t size, size_t alignment) {
  return guarded::allocate_for(guarded::own_slot(), total_size(count, size), or_default(alignment),
                               heap_api::wrapper, true, HOOKCHECK_DETAIL_CALLER);
}

void* hookcheck_guard_reallocate(void* block, size_t size) {
  return guarded::resize_for(guarded::own_slot(), block, size, heap_api::wrapper,
                             HOOKCHECK_DETAIL_CALLER);
}

void hookcheck_guard_deallocate(void* block) {
  guarded::release_for(guarded::own_slot(), block, {heap_api::wrapper}, HOOKCHECK_DETAIL_CALLER);
}

size_t hookcheck_guard_verify() { return guard::verify(); }

hookcheck_guard_usage hookcheck_guard_current_usage() {
  const guard::usage now = guard::current_usage();
  return {now.live_blocks, now.live_bytes, now.peak_bytes};
}

hookcheck_guard_scope* hookcheck_guard_scope_begin() {
  return reinterpret_cast<hookcheck_guard_scope*>(library::begin_scope());
}

int hookcheck_guard_scope_end(hookcheck_guard_scope* scope) {
  auto* open = reinterpret_cast<guarded::open_scope*>(scope);
  const guard::scope_result found = library::end_scope(open, HOOKCHECK_DETAIL_CALLER);
  if (found.guarded_blocks == 0) {
    write_error(
        "hookcheck: this scope guarded nothing. Start the program with hookcheck run --guard, or "
        "take its blocks from hookcheck_guard_allocate\n");
  }
  write_error(found.report);
  const bool is_ok = found.ok();
  library::drop_scope(open);
  return is_ok ? 1 : 0;
}

int hookcheck_crash_install() { return crash::install() ? 1 : 0; }

void hookcheck_mark_defined(const void* bytes, size_t size) { annotate::mark_defined(bytes, size); }
void hookcheck_mark_undefined(const void* bytes, size_t size) {
  annotate::mark_undefined(bytes, size);
}
void hookcheck_mark_inaccessible(const void* bytes, size_t size) {
  annotate::mark_inaccessible(bytes, size);
}
void hookcheck_pool_created(const void* pool, size_t size, size_t gap) {
  annotate::pool_created(pool, size, gap);
}
void hookcheck_pool_allocated(const void* pool, const void* block, size_t size) {
  annotate::pool_allocated(pool, block, size);
}
void hookcheck_pool_freed(const void* pool, const void* block, size_t size) {
  annotate::pool_freed(pool, block, size);
}
void hookcheck_pool_destroyed(const void* pool, size_t size) {
  annotate::pool_destroyed(pool, size);
}

void hookcheck_mpi_before_init(int* argc, char** argv) {
  int none = 0;
  if (early) release(early->seen);
  early = inspect_before_init(argc == nullptr ? none : *argc, argv);
}

int hookcheck_detail_check_job_3(const hookcheck_detail_collectives* job) {
  int none = 0;
  const early_inspection before =
      early ? *early : early_inspection{read_options(none, nullptr), nullptr, false};

  return check_job(before.asked, before.seen, before.failed, {*job}).value_or(HOOKCHECK_GO_ON);
}

void hookcheck_detail_combine(const void* from, void* into, int count) {
  combine_rank_sets(from, into, count);
}
