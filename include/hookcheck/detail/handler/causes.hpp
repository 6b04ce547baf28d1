// What explains a death, of all that only the process itself can know.
#pragma once

#include "../render/text.hpp"
#include "../sys/mapped_file.hpp"
#include "../verdict/suspects.hpp"
#include "../verdict/verdict.hpp"
#include "scene.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Advice becomes a comment, since each next step is a line for the shell.
inline text as_next_step(arena& memory, const cure& it) {
  return format(memory, it.is_command ? "{}" : "# {}", {describe_cure(memory, it)});
}

/// Whether glibc's heap has a block in use at `pointer`: by its size, and the mark in the next.
inline bool is_glibc_block(const safe_reader& reader, address pointer) {
  constexpr address word = sizeof(address);
  const address size = pointer % (2 * word) != 0 ? 0 : reader.word_at(pointer - word) & ~address{7};
  if (size < 4 * word || size % (2 * word) != 0 || size > address{1} << 26) return false;
  const address next = reader.word_at(pointer - word + size);
  return (next & 9) == 1 && next > 4 * word && next < address{1} << 32;
}

/// Puts the cause into a verdict that was made from the frames alone.
class cause_finder {
 public:
  cause_finder(crash_scene& scene, verdict& made, arena& memory)
      : scene_(scene),
        made_(made),
        memory_(memory),
        frames_(scene.crash.frames),
        fault_(frames_.begin() + find_fault(scene.crash).index),
        own_(first_own_frame(frames_, fault_)) {}

  void explain() {
    const crash_evidence& crash = scene_.crash;
    if (crash.is_from_outside || !crash.damage.empty() || explain_bus_error() ||
        scene_.process == nullptr)
      return;
    if (lost_its_handler() && lead_with("stolen-signal", verdict_kind::hook_layer)) return;
    admit_unknown_handler();
    if (crash.is_stack_overflow) return;
    if (crash.said.kind == message_kind::dangling_hook) {
      const text summary = made_.summary;  // it names the one call that has faulted
      lead_with("dangling-hook", verdict_kind::hook_layer);
      made_.summary = summary;
      return;
    }
    if (is_behind_short_function() && lead_with("patch-overrun", verdict_kind::hook_layer)) return;
    if (explain_patch_race()) return;
    if (is_in_other_mpi() && lead_with("mixed-mpi", verdict_kind::unrelated)) return;
    if (explain_hidden_heap()) return;
    if (may_be_foreign_block()) lead_with("split-heap", verdict_kind::hook_layer);
  }

 private:
  const snapshot& process() const { return *scene_.process; }
  const object* owner_of(const frame* one) const {
    return one == frames_.end() ? nullptr : object_at(process(), one->instruction);
  }

  /// The verdict's own next steps would lead away from the cause.
  void lead_with(const finding& cause, verdict_kind kind) {
    scene_.explanation = cause;
    made_.kind = kind;
    made_.summary = format(memory_, "{}: {}", {cause.id, cause.summary});
    if (kind == verdict_kind::hook_layer && made_.layer.empty() && !cause.layers.empty())
      made_.layer = cause.layers[0];
    made_.bystanders = made_.next = {};
    for (const cure& each : cause.cures) made_.next.push(memory_, as_next_step(memory_, each));
  }

  bool lead_with(text id, verdict_kind kind) {
    for (const finding& each : scene_.findings) {
      if (!same(each.id, id) || each.level == severity::note) continue;
      lead_with(each, kind);
      return true;
    }
    return false;
  }

  /// Whether the handler that was replaced would have taken this fault for its own.
  bool lost_its_handler() const {
    const std::size_t index = index_of_signal(scene_.first.number);
    if (index >= fault_signal_count || !is_stolen(process().faults.of[index])) return false;
    const fault_handler& it = process().faults.of[index];
    const bool is_closed_page = scene_.first.number == SIGSEGV && !is_unmapped(scene_.first.fault);
    if (it.runtime == nullptr) return it.recovers != recovery::opens_pages || is_closed_page;
    // A runtime knows the faults of the code that it has compiled.
    const object* place = object_at(process(), scene_.first.instruction);
    return is_closed_page || place == nullptr || place == it.victim;
  }

  void admit_unknown_handler() {
    const std::size_t index = index_of_signal(scene_.first.number);
    if (index >= fault_signal_count || process().faults.of[index].recovers != recovery::unknown)
      return;
    const fault_handler& it = process().faults.of[index];
    made_.missing.push(
        memory_,
        format(
            memory_,
            "whether the handler of {}, which {} has replaced, would have gone on from this fault",
            {it.victim->name, it.printer->name}));
  }

  /// The route whose jump lies around `where`, which is not its start.
  const route* patch_around(address where) const {
    for (const list<route>& routes : {process().routes, process().inner_routes}) {
      for (const route& way : routes) {
        if (way.hops.size() > 1 && way.hops[1].how == mechanism::patch &&
            where > first_hop(way).target && where < first_hop(way).target + way.hops[1].jump_end)
          return &way;
      }
    }
    return nullptr;
  }

  /// The next function starts with the rest of the jump, and may get some way before it faults.
  bool is_behind_short_function() const {
    for (const route& way : process().routes) {
      const hop& victim = first_hop(way);
      if (way.hops.size() > 1 && victim.function_size != 0 &&
          way.hops[1].jump_end > victim.function_size &&
          scene_.first.instruction - (victim.target + victim.function_size) < 64)
        return true;
    }
    return false;
  }

  /// A thread that comes back from the old system call runs the jump's bytes from their middle,
  /// and may get some way before it faults.
  bool explain_patch_race() {
    const route* way = patch_around(scene_.first.instruction);
    if (way == nullptr) way = patch_around(scene_.registers.last_system_call);
    if (way == nullptr || scene_.first.number == SIGABRT) return false;
    const object* patcher = last_hop(*way).owner;
    made_.kind = verdict_kind::hook_layer;
    made_.layer = layer_id(patcher);
    made_.summary = format(memory_, "a thread was inside {} while {} patched it",
                           {label_of(way->entry), title_of(patcher)});
    made_.evidence = made_.bystanders = made_.next = {};
    made_.evidence.push(
        memory_,
        format(memory_, "it went on in the middle of the jump of {} bytes that leads to {}",
               {way->hops[1].jump_end, patcher == nullptr ? "the hook" : patcher->name}));
    // Another patcher would take the first one's place.
    cure all{};
    for (const object& each : process().objects) {
      if (&each != patcher && !(layer_of(&each).never_chains && is_live(process(), each))) continue;
      const list<cure> own =
          cures_of(process(), layer_of(&each), each.version, purpose::unpatch, nullptr, memory_);
      if (!own.empty()) all = join_cures(memory_, all, own[0]);
    }
    if (!all.words.empty()) made_.next.push(memory_, as_next_step(memory_, all));
    made_.next.push(memory_,
                    "# start threads only after MPI_Init, and after that library is loaded");
    return true;
  }

  bool is_in_other_mpi() const {
    for (const mpi_crossing& each : process().mpi_crossings) {
      for (const frame* one = fault_; one != frames_.end(); ++one) {
        if (owner_of(one) == each.reached || (one == own_ && owner_of(one) == each.caller))
          return true;
      }
    }
    return false;
  }

  bool holds_glibc_block() const {
    const safe_reader reader;
    for (const address value : scene_.registers.general) {
      if (is_glibc_block(reader, value)) return true;
    }
    return false;
  }

  /// Whether the fault is in an allocator that `library` keeps to itself.
  bool is_in_hidden_heap(const object& library) const {
    const route* usual = usual_route(process(), malloc_entry);
    if (library.is_program || library.is_cxx_runtime || library.is_loader || library.uses_guard ||
        is_layers_library(library) || library.imported.contains(free_entry) ||
        (usual != nullptr && passes_through(*usual, &library)))
      return false;
    for (const frame* one = own_; owner_of(one) == &library; ++one) {
      const layer* kind = layer_of(*one);
      if (kind != nullptr ? !kind->signs.is_hook
                          : is_heap_function(*one) && !contains(one->function, "operator"))
        return true;
    }
    // In a stripped library, the allocator's code is like any other.
    return library.hidden_heap != nullptr && own_->function.empty() &&
           (scene_.crash.signal == SIGABRT || holds_glibc_block());
  }

  bool explain_hidden_heap() {
    findings found{memory_, "split-heap", {}, {}};
    const object* library = owner_of(own_);
    if (library != nullptr && library->settled && is_in_hidden_heap(*library)) {
      report_hidden_heap(process(), *library, severity::error, found);
      if (found.items.empty()) return true;
      made_.layer = found.items[0].layers[found.items[0].layers.size() - 1];
      lead_with(found.items[0], verdict_kind::hook_layer);
      return true;
    }
    // One of its blocks may have come to another heap, and nothing shows whose a block was.
    for (const object& each : process().objects) {
      if (each.hidden_heap != nullptr && (&each == library || may_be_foreign_block()))
        report_hidden_heap(process(), each, severity::note, found);
    }
    for (const finding& each : found.items) scene_.findings.push(memory_, each);
    return false;
  }

  bool may_be_foreign_block() const {
    // glibc's cache knows its own blocks by a key.
    if (contains(scene_.crash.said.words, "double free detected")) return false;
    if (made_.kind == verdict_kind::heap_corruption) return true;
    return has_heap(owner_of(own_)) &&
           (made_.kind == verdict_kind::hook_layer || owner_of(own_)->kind == nullptr) &&
           !owner_of(own_)->is_program;
  }

  void tell_room(text folder) {
    std::uint64_t bytes = 0;
    if (free_space(copy(memory_, folder).data(), bytes))
      made_.evidence.push(memory_,
                          format(memory_, bytes == 0 ? "{} has no room left" : "{} has {} free",
                                 {folder, describe_size(memory_, bytes)}));
  }

  bool explain_bus_error() {
    const mapped_file it =
        scene_.first.number == SIGBUS ? file_mapped_at(memory_, scene_.first.fault) : mapped_file{};
    if (it.path.empty()) return false;
    const text folder{it.path.data(), it.path.rfind('/')};
    const bool is_short = it.knows_size && it.offset >= it.size;
    std::uint64_t room = 0;
    const bool is_full =
        !is_short && free_space(copy(memory_, folder).data(), room) && room < 16 * page_size();
    made_.kind = verdict_kind::unrelated;
    made_.layer = {};
    made_.summary = format(memory_,
                           is_short  ? "the mapped file {} is shorter than its mapping"
                           : is_full ? "there is no room left for the mapped file {}"
                                     : "the kernel could not give a page of the mapped file {}",
                           {it.path});
    made_.evidence = made_.next = {};
    made_.evidence.push(memory_, format(memory_,
                                        it.knows_size ? "the access was at byte {} of a file of {}"
                                                      : "the access was at byte {} of the file{}",
                                        {it.offset, it.knows_size ? piece{it.size} : piece{""}}));
    if (!same(folder, "/dev/shm") && !is_short) tell_room(folder);
    tell_room("/dev/shm");
    made_.next.push(
        memory_,
        is_short
            ? "# give the file its size with ftruncate before it is used, and let nobody cut it"
            : format(memory_, "df -h {}  # make room there{}",
                     {shell_word(memory_, folder.empty() ? "/dev/shm" : folder),
                      same(folder, "/dev/shm") ? "; in a container, raise --shm-size" : ""}));
    return true;
  }

  crash_scene& scene_;
  verdict& made_;
  arena& memory_;
  const list<frame>& frames_;
  const frame* const fault_;
  const frame* const own_;
};

HOOKCHECK_DETAIL_COLD_END
