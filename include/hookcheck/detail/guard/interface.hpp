// What guard.hpp, guard_new.hpp and guard_malloc.hpp call. See sys/form.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../model/heap_api.hpp"
#include "../sys/form.hpp"
#include "types.hpp"

#define HOOKCHECK_DETAIL_CALLER reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))

HOOKCHECK_DETAIL_GUARD_BEGIN
struct open_scope;
HOOKCHECK_DETAIL_GUARD_END

HOOKCHECK_DETAIL_INTERFACE_BEGIN

/// The return address of the program's call.
using call_site = std::uintptr_t;

// interpose/implementation.hpp defines these. A failure is null, with `errno` set.
HOOKCHECK_DETAIL_FAST_CALL void* allocate(std::size_t size, std::size_t alignment, heap_api from,
                                          bool zeroed, call_site site) noexcept;
HOOKCHECK_DETAIL_FAST_CALL void deallocate(void* block, heap_api from, std::size_t size,
                                           std::size_t alignment, call_site site) noexcept;
HOOKCHECK_DETAIL_FAST_CALL void* reallocate(void* block, std::size_t size, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL std::size_t verify(call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void start_guard() noexcept;
HOOKCHECK_DETAIL_CALL guard::usage current_usage() noexcept;
HOOKCHECK_DETAIL_CALL guard::violation_handler set_handler(guard::violation_handler) noexcept;
/// Null if memory is exhausted, which the next two take too.
HOOKCHECK_DETAIL_CALL guarded::open_scope* begin_scope() noexcept;
HOOKCHECK_DETAIL_CALL guard::scope_result end_scope(guarded::open_scope* it,
                                                    call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void drop_scope(guarded::open_scope* it) noexcept;

// interpose/malloc_implementation.hpp defines these. Each is the function of libc that its name
// has.
HOOKCHECK_DETAIL_FAST_CALL void* guard_malloc(std::size_t size, bool zeroed,
                                              call_site site) noexcept;
HOOKCHECK_DETAIL_FAST_CALL void guard_free(void* block, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_realloc(void* block, std::size_t size, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_reallocarray(void* block, std::size_t size,
                                               call_site site) noexcept;
HOOKCHECK_DETAIL_CALL int guard_posix_memalign(void** result, std::size_t alignment,
                                               std::size_t size, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_memalign(std::size_t alignment, std::size_t size,
                                           call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_aligned_alloc(std::size_t alignment, std::size_t size,
                                                call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_libc_memalign(std::size_t alignment, std::size_t size,
                                                call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_valloc(std::size_t size, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL void* guard_pvalloc(std::size_t size, call_site site) noexcept;
HOOKCHECK_DETAIL_CALL std::size_t guard_usable_size(void* block) noexcept;
HOOKCHECK_DETAIL_CALL void finish_loading() noexcept;

HOOKCHECK_DETAIL_INTERFACE_END
