// A file of lines that only grows. It is open only while it is written, since there may be more
// ranks than descriptors.
#pragma once

#include "library.hpp"

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

using CommunicatorId = unsigned long long;

// With a communicator, the converter gives it a number of its own.
struct Tag {
  int number;
  std::optional<CommunicatorId> communicator;

  bool operator==(const Tag& other) const {
    return number == other.number && communicator == other.communicator;
  }
};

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
    if (is_recording() && not append_to_the_file())
      cannot_write(errno);
    buffer_.clear();
  }

private:
  bool append_to_the_file() const {
    std::FILE* file = std::fopen(path_.c_str(), "a");
    if (not file)
      return false;
    bool is_written = std::fwrite(buffer_.data(), 1, buffer_.size(), file) == buffer_.size();
    return std::fclose(file) == 0 && is_written;
  }

  void append(std::string_view word) { buffer_.append(word).push_back(' '); }

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void append(Number number) {
    char digits[32];
    char* end = std::to_chars(digits, digits + sizeof digits, number).ptr;
    append(std::string_view(digits, end - digits));
  }

  void append(const Tag& tag) {
    append(tag.number);
    if (tag.communicator) {
      buffer_.back() = '@';
      append(*tag.communicator);
    }
  }

  template <class Item>
  void append(const std::vector<Item>& items) {
    for (const Item& item : items)
      append(item);
  }

  std::string path_;
  std::string buffer_;
};
