// A count that grows while some rank advances. At a timeout, it tells a slow replay from a hang.
// The clock cannot: a profile that repeats, or a rank that polls in vain, keeps it going for ever.
#pragma once

#include "settings.hpp"

#include <cstdint>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace pulse {

// In a file that progress.py has made and reads. Mapped, so that a beat costs no system call.
inline volatile uint64_t* find_count() {
  int file = open(settings::text("PULSE").c_str(), O_RDWR);
  void* count = mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return count == MAP_FAILED ? new uint64_t{} : static_cast<uint64_t*>(count);
}

inline void beat() {
  static volatile uint64_t* count = find_count();
  *count = *count + 1;
}

} // namespace pulse
