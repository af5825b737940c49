// How a stretch of real time was spent: on a processor, blocked, or waiting for a shared core.
//
// Reading a processor's clock is a system call, so it is done once in SAMPLING at most. A longer
// absence from the processor ends the stretch that it falls in with such a reading.
#pragma once

#include "library.hpp"

#include <algorithm>
#include <cmath>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <utility>

struct Stretch {
  double processor;   // of all threads
  double blocked = 0; // asleep, or waiting for a disk
  bool had_threads = false;
};

class Stopwatch {
public:
  Stopwatch() {
    pthread_getcpuclockid(pthread_self(), &own_clock_);
    own_ = seconds_on(own_clock_);
    all_ = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    time_ready_since_asked();
    ready_at_first_ = ready_;
    lapped_at_ = sampled_at_ = now();
  }

  double lapped_at() const { return lapped_at_; }

  double time_without_a_core() const { return ready_ - ready_at_first_; }

  Stretch lap() {
    double time = now();
    double wall = time - std::exchange(lapped_at_, time);
    if (time - sampled_at_ < SAMPLING)
      return {wall};

    double elapsed = time - std::exchange(sampled_at_, time);
    double own = advance(own_, seconds_on(own_clock_));
    double others = advance(all_, seconds_on(CLOCK_PROCESS_CPUTIME_ID)) - own;
    double absent = std::clamp(elapsed - own, 0.0, wall);
    double blocked = absent > NOISE ? absent - time_ready_since_asked() : 0;
    // The library's own threads do next to nothing.
    if (others < std::max(NOISE, wall / 100))
      return {wall - absent, blocked > NOISE ? blocked : 0};
    // A thread that waits for the others is not idle in the replay, which does their work.
    return {wall - absent + others, 0, others > LEAST_WORK_OF_THREADS};
  }

private:
  static constexpr double SAMPLING = 100e-6, NOISE = 20e-6, LEAST_WORK_OF_THREADS = 1e-3;

  static double advance(double& reading, double latest) {
    return latest - std::exchange(reading, latest);
  }

  // For a core. Where Linux does not tell, every absence is taken for that.
  double time_ready_since_asked() {
    char text[80] = {};
    long long nanoseconds;
    if (pread(statistics_, text, sizeof text - 1, 0) <= 0 ||
        std::sscanf(text, "%*s %lld", &nanoseconds) != 1)
      return INFINITY;
    return advance(ready_, 1e-9 * static_cast<double>(nanoseconds));
  }

  clockid_t own_clock_; // of the thread that started MPI
  int statistics_ = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  double own_, all_, ready_ = 0, ready_at_first_, lapped_at_, sampled_at_;
};
