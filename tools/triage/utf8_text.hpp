// A file's bytes as UTF-8. Windows saves text as UTF-16, with a byte-order mark.
#pragma once

#include <iconv.h>

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace triage {

class utf8_text {
 public:
  /// Takes the next part of the file. The result is valid until the next call.
  std::string_view convert(std::string_view bytes) {
    const std::string_view mark = bytes.substr(0, 2);
    if (std::exchange(is_first_, false) && (mark == "\xff\xfe" || mark == "\xfe\xff")) open();
    if (converter_ == nullptr) return bytes;
    waiting_ += bytes;
    converted_.resize(2 * waiting_.size());
    char* from = waiting_.data();
    char* to = converted_.data();
    std::size_t left = waiting_.size();
    std::size_t room = converted_.size();
    // Half a surrogate pair is passed over.
    while (iconv(converter_.get(), &from, &left, &to, &room) == failed && errno == EILSEQ) {
      from += 2;
      left -= 2;
    }
    waiting_.erase(0, waiting_.size() - left);
    return {converted_.data(), converted_.size() - room};
  }

 private:
  static constexpr auto failed = static_cast<std::size_t>(-1);

  void open() {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::size_t>(opened) == failed)
      throw std::system_error{errno, std::generic_category(), "cannot read UTF-16"};
    converter_.reset(opened);
  }

  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string waiting_;  ///< the start of a letter that the last part has cut
  std::string converted_;
  bool is_first_ = true;
};

}  // namespace triage
