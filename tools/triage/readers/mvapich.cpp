// [node7:mpi_rank_3][error_sighandler] Caught error: Segmentation fault (signal 11)
// [node7:mpi_rank_3][print_backtrace]   3: ./app(solve+0x1a) [0x4011b4]
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer mvapich{"MVAPICH", starts_in_handler};

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("[error_sighandler] Caught error:")) {
    const int number = in.seek("(signal", 40) ? take_signal_number(in) : 0;
    if (number == 0 || !in.take(")")) return false;
    records.set_signal(records.open(mvapich, from), number);
    return true;
  }
  if (!in.take("[print_backtrace]")) return false;
  cursor ahead = in.without_tag();
  const auto number = ahead.take_number();
  if (!number || !ahead.take(":")) return false;
  in.move_to(ahead);
  auto one = take_symbol_line(in);
  if (!one) return false;
  crash_record* record = records.find_for_frame(mvapich, from, *number);
  if (record == nullptr)
    record =
        &records.open(mvapich, from, *number == 0 ? record_kind::crash : record_kind::fragment);
  records.add_frame(*record, std::move(*one), *number);
  return true;
}

}  // namespace

reader mvapich_reader() {
  return {&mvapich, {"[error_sighandler]", "[print_backtrace]"}, "", read};
}

}  // namespace triage
