// A file that is written as the events come, through a buffer of fixed size.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <unistd.h>

class Output {
public:
  using Offset = long long;

  explicit Output(const std::string& path) : file_(std::fopen(path.c_str(), "w")) {
    require(file_ != nullptr);
  }

  void append(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() > BUFFER_SIZE)
      flush();
  }

  // Where the next byte will go.
  Offset offset() const { return flushed_ + static_cast<Offset>(buffer_.size()); }

  void overwrite(Offset place, char byte) {
    flush();
    require(pwrite(fileno(file_), &byte, 1, place) == 1);
  }

  void close() {
    flush();
    require(std::fclose(file_) == 0);
  }

private:
  static constexpr size_t BUFFER_SIZE = 1 << 17;
  // sysexits.h's EX_IOERR. It tells replayer.py that the machine failed, and not SimGrid.
  static constexpr int CANNOT_WRITE = 74;

  static void require(bool succeeded) {
    if (succeeded)
      return;
    std::fprintf(stderr, "%s\n", std::strerror(errno));
    std::_Exit(CANNOT_WRITE);
  }

  void flush() {
    require(std::fwrite(buffer_.data(), 1, buffer_.size(), file_) == buffer_.size());
    require(std::fflush(file_) == 0);
    flushed_ = offset();
    buffer_.clear();
  }

  std::FILE* file_;
  std::string buffer_;
  Offset flushed_ = 0;
};
