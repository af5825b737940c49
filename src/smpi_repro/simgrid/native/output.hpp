// A file that is written as the events come, through a buffer of bounded size.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

class Output {
public:
  using Offset = long long;

  explicit Output(const std::string& path) : file_(std::fopen(path.c_str(), "w")) {
    require(file_ != nullptr);
  }

  void append(std::string_view bytes) {
    ends_at(std::copy(bytes.begin(), bytes.end(), room_for(bytes.size())));
  }

  // Where to put at most so many bytes. Then `ends_at` tells how far they go.
  char* room_for(size_t size) {
    if (used_ + size > buffer_.size())
      make_room(size);
    return buffer_.data() + used_;
  }
  void ends_at(const char* end) { used_ = end - buffer_.data(); }

  // Where the next byte will go.
  Offset offset() const { return flushed_ + static_cast<Offset>(used_); }

  void overwrite(Offset place, char byte) {
    flush();
    require(pwrite(fileno(file_), &byte, 1, place) == 1);
  }

  void close() {
    flush();
    require(std::fclose(file_) == 0);
  }

private:
  static constexpr size_t BUFFER_SIZE = 1 << 16;
  // sysexits.h's EX_IOERR. It tells replayer.py that the machine failed, and not SimGrid.
  static constexpr int CANNOT_WRITE = 74;

  static void require(bool succeeded) {
    if (succeeded)
      return;
    std::fprintf(stderr, "%s\n", std::strerror(errno));
    std::_Exit(CANNOT_WRITE);
  }

  // The buffer starts small, since most files of a small replay are.
  void make_room(size_t size) {
    if (used_ >= BUFFER_SIZE)
      flush();
    if (used_ + size > buffer_.size())
      buffer_.resize(2 * (used_ + size));
  }

  void flush() {
    require(used_ == 0 || std::fwrite(buffer_.data(), 1, used_, file_) == used_);
    require(std::fflush(file_) == 0);
    flushed_ = offset();
    used_ = 0;
  }

  std::FILE* file_;
  std::vector<char> buffer_;
  size_t used_ = 0;
  Offset flushed_ = 0;
};
