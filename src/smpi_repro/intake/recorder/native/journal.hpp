// A file of lines that only grows. It is open only while it is written, since there may be more
// ranks than descriptors.
#pragma once

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

class Journal {
public:
  explicit Journal(std::string path) : path_(std::move(path)) { flush(); }

  template <class... Words>
  void write(const Words&... words) {
    (append(words), ...);
    buffer_.back() = '\n';
    if (buffer_.size() >= BUFFER_BYTES)
      flush();
  }

  void flush() {
    std::FILE* file = std::fopen(path_.c_str(), "a");
    bool is_written =
        file && std::fwrite(buffer_.data(), 1, buffer_.size(), file) == buffer_.size();
    if (not is_written || std::fclose(file) != 0)
      std::_Exit(CANNOT_WRITE);
    buffer_.clear();
  }

private:
  static constexpr std::size_t BUFFER_BYTES = 16000;
  static constexpr int CANNOT_WRITE = 74;

  void append(std::string_view word) { buffer_.append(word).push_back(' '); }

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void append(Number number) {
    char digits[32];
    char* end = std::to_chars(digits, digits + sizeof digits, number).ptr;
    append(std::string_view(digits, end - digits));
  }

  template <class Item>
  void append(const std::vector<Item>& items) {
    for (const Item& item : items)
      append(item);
  }

  std::string path_;
  std::string buffer_;
};
