// A real MPI library, as the handlers see it. Each rank is a process of its own.
#pragma once

#include "settings.hpp"

#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <ctime>

constexpr bool IS_SIMULATED = false;
constexpr std::size_t BUFFER_BYTES = 256'000; // a shared file system is slow to open a file
constexpr double SHORTEST_ACTION = 1e-6;      // seconds; less is added to the next computation

inline double seconds_on(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

inline double started_at = 0;

// From the end of this rank's MPI_Init, so the nodes' clocks need not agree.
inline double now() {
  return seconds_on(CLOCK_MONOTONIC) - started_at;
}

inline int world_rank = 0;
inline std::atomic<bool> recording = false;

inline bool is_recording() {
  return recording.load(std::memory_order_relaxed);
}

// The program goes on. The cause goes into the name of a file, as that takes no room on a full
// disk. outcome.py reads it.
inline void stop_recording(const std::string& cause, const char* in_words) {
  if (not recording.exchange(false))
    return;
  std::fprintf(stderr, "smpi-repro: rank %d is no longer recorded (%s)\n", world_rank, in_words);
  std::rename(file_of(world_rank, "host").c_str(), file_of(world_rank, "stopped-" + cause).c_str());
}

inline void cannot_write(int error) {
  stop_recording("errno-" + std::to_string(error), std::strerror(error));
}

struct Settings {
  bool replayer_has_scans = setting("SCANS") == "yes";
  double flops_per_second = numeric_setting("HOST_SPEED");
  double test_seconds = 0;

  // In a replay, the sender of such a message does not wait.
  bool detaches(long long bytes) const { return bytes < 65536; }
};

inline const Settings& settings() {
  static const Settings read_once;
  return read_once;
}
