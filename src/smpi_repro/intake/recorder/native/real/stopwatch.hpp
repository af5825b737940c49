// How a stretch of real time was spent: on a processor, blocked, or waiting for a shared core.
//
// Reading a processor's clock is a system call, so it is done once in SAMPLING at most. A longer
// absence from the processor ends the stretch that it falls in with such a reading.
#pragma once

#include "library.hpp"

#include <algorithm>
#include <cmath>
#include <fcntl.h>
#include <glob.h>
#include <optional>
#include <pthread.h>
#include <unistd.h>
#include <utility>

struct Stretch {
  double processor;       // how long its work would take, with a core for each thread
  double blocked = 0;     // asleep, or waiting for a disk
  double all_threads = 0; // their processor time together, if others than the first one worked
  double elapsed = 0;     // likewise
};

class Stopwatch {
public:
  Stopwatch() {
    pthread_getcpuclockid(pthread_self(), &own_clock_);
    own_ = seconds_on(own_clock_);
    others_ = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - own_;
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
    // In this order, an interrupt between the two readings can only understate the others' time.
    double all = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    double own = advance(own_, seconds_on(own_clock_));
    double others = advance(others_, std::max(others_, all - own_));
    double absent = std::clamp(elapsed - own, 0.0, wall);
    double ready = absent > NOISE ? time_ready_since_asked() : absent;
    double working = wall - absent, blocked = absent - ready;
    // The library's own threads do next to nothing.
    if (others < std::max(NOISE, wall / 100))
      return {working, asleep(blocked)};
    // This thread waited for the others, which we take to have lacked a core for as long as it did.
    // It slept only for as long as their work cannot explain.
    has_threads_ = true;
    double awaiting = std::max(blocked - ready, 0.0);
    return {working + std::min(awaiting, others), asleep(awaiting - others), working + others,
            wall};
  }

private:
  static constexpr double SAMPLING = 100e-6, NOISE = 20e-6, TIME_SLICE = 500e-6;

  // To wait for a thread that lacks a core is no sleep. Asking every thread takes long, so a short
  // wait is believed.
  double asleep(double blocked) {
    if (has_threads_ && blocked > TIME_SLICE)
      blocked -= std::max(advance(others_ready_, time_ready_of_other_threads()), 0.0);
    return blocked > NOISE ? blocked : 0;
  }

  static double advance(double& reading, double latest) {
    return latest - std::exchange(reading, latest);
  }

  // For a core, from a thread's schedstat.
  static std::optional<double> time_ready_in(int statistics) {
    char text[80] = {};
    long long nanoseconds;
    if (pread(statistics, text, sizeof text - 1, 0) <= 0 ||
        std::sscanf(text, "%*s %lld", &nanoseconds) != 1)
      return std::nullopt;
    return 1e-9 * static_cast<double>(nanoseconds);
  }

  // Where Linux does not tell, every absence is taken for that.
  double time_ready_since_asked() {
    std::optional<double> ready = time_ready_in(statistics_);
    return ready ? advance(ready_, *ready) : INFINITY;
  }

  double time_ready_of_other_threads() const {
    double all = 0;
    glob_t threads = {};
    glob("/proc/self/task/*/schedstat", GLOB_NOSORT, nullptr, &threads);
    for (std::size_t nth = 0; nth < threads.gl_pathc; nth++) {
      int statistics = open(threads.gl_pathv[nth], O_RDONLY | O_CLOEXEC);
      all += time_ready_in(statistics).value_or(0);
      close(statistics);
    }
    globfree(&threads);
    return all - time_ready_in(statistics_).value_or(0);
  }

  clockid_t own_clock_; // of the thread that started MPI
  int statistics_ = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  double own_, others_, ready_ = 0, ready_at_first_, lapped_at_, sampled_at_;
  double others_ready_ = time_ready_of_other_threads();
  bool has_threads_ = false;
};
