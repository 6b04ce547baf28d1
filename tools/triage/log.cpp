#include "log.hpp"

#include <elf.h>

#include <algorithm>
#include <hookcheck/detail/sys/shell_word.hpp>

#include "anchors.hpp"

namespace triage {
namespace {

void append_utf8(std::string& to, std::uint32_t code) {
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  to += static_cast<char>(leads[more] | code >> 6 * more);
  for (unsigned left = more; left-- > 0;) to += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
}

}  // namespace

std::string describe_foreign_file(string_view start, const std::string& path) {
  arena memory;
  const std::string word = path == "-" ? "FILE" : std::string{shell_word(memory, path)};
  if (start.size() >= EI_NIDENT + 2 && start.substr(0, SELFMAG) == ELFMAG) {
    const char type = start[start[EI_DATA] == ELFDATA2MSB ? EI_NIDENT + 1 : EI_NIDENT];
    return type == ET_CORE
               ? "this is a core file, not a log; for its backtrace: gdb -batch -ex bt PROGRAM " +
                     word + " | hookcheck triage"
               : "this is a program or a library, not a log";
  }
  constexpr std::pair<string_view, const char*> packers[] = {
      {"\x1f\x8b", "gzip -dc"},    {"\xfd\x37zXZ", "xz -dc"},  {"\x28\xb5\x2f\xfd", "zstd -dc"},
      {"BZh?1AY&SY", "bzip2 -dc"}, {"PK\x03\x04", "unzip -p"}, {"\x04\x22\x4d\x18", "lz4 -dc"}};
  for (const auto& [mark, tool] : packers) {
    const auto fits = [](char wanted, char given) { return wanted == '?' || wanted == given; };
    if (start.size() >= mark.size() && std::equal(mark.begin(), mark.end(), start.begin(), fits))
      return std::string{"this is compressed; read it with: "} + tool + " " + word +
             " | hookcheck triage";
  }
  return "";
}

log_reader::log_reader() {
  for (const reader& format : readers()) ledger_.enlist(*format.by);
}

void log_reader::feed(string_view bytes) {
  if (encoding_ == encoding::unknown) {
    // With a byte-order mark or without, the ASCII in UTF-16 has a zero in every other place.
    const string_view start = bytes.substr(0, 512);
    std::size_t zeros[2] = {};
    for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == 0 ? 1U : 0U;
    const auto is_wide = [&](string_view mark, std::size_t high) {
      return (start.substr(0, 2) == mark && zeros[high] > zeros[1 - high]) ||
             (4 * zeros[high] > start.size() && 8 * zeros[1 - high] < zeros[high]);
    };
    encoding_ = is_wide("\xff\xfe", 1)   ? encoding::utf16_little
                : is_wide("\xfe\xff", 0) ? encoding::utf16_big
                                         : encoding::bytes;
  }
  encoding_ == encoding::bytes ? scanner_->feed(bytes) : feed_utf16(bytes);
}

/// Not by `iconv`, whose modules an old cluster's copy of the command would not find.
void log_reader::feed_utf16(string_view bytes) {
  decoded_.clear();
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    if (odd_byte_ < 0) {
      odd_byte_ = byte;
      continue;
    }
    const auto first = static_cast<std::uint32_t>(std::exchange(odd_byte_, -1));
    const std::uint32_t unit =
        encoding_ == encoding::utf16_little ? std::uint32_t{byte} << 8 | first : first << 8 | byte;
    const std::uint32_t high = std::exchange(high_surrogate_, unit >> 10 == 0x36 ? unit : 0);
    if (unit >> 11 != 0x1b) append_utf8(decoded_, unit);
    if (unit >> 10 == 0x37 && high != 0)
      append_utf8(decoded_, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
  }
  scanner_->feed(decoded_);
}

void log_reader::end_log() {
  scanner_->finish();
  lines_ += scanner_->lines();
  scanner_.emplace(ledger_);
  encoding_ = encoding::unknown;
  odd_byte_ = -1;
}

findings log_reader::finish() {
  end_log();
  return {tally_.finish(),      {}, lines_, tally_.left_out(), tally_.other_signal(),
          tally_.idle_threads()};
}

}  // namespace triage
