// SMPI's own calls that take simulated time: stated computations, sleeps, and reading the clock.
#pragma once

#include "intercept.hpp"

#include <sys/time.h>

namespace timing {

template <class Real>
void flops(Rank& rank, Real, double amount) {
  rank.compute(amount);
}

template <class Real>
void seconds_of_this_machine(Rank& rank, Real, double seconds) {
  rank.compute(settings().flops_in(seconds));
}

template <class Real>
void seconds_of_the_host(Rank& rank, Real, double seconds) {
  rank.compute(seconds * speed_of_the_host());
}

template <class Real, class... Arguments>
auto sleeps(Rank& rank, Real real, Arguments... arguments) {
  auto result = real(arguments...);
  rank.pause();
  return result;
}

// SimGrid times an SMPI_SAMPLE block itself, and ends it with smpi_execute for all its iterations.
inline void set_sampling(const char* call, bool is_sampling) {
  if (Rank* rank = Rank::to_record()) {
    WithinCall within(*rank, call);
    rank->is_timed = not is_sampling;
  }
}

} // namespace timing

INTERCEPT(void, smpi_execute_flops, timing::flops, (double amount), (amount))
INTERCEPT(void, smpi_execute_flops_benched, timing::flops, (double amount), (amount))
INTERCEPT(void, smpi_execute, timing::seconds_of_this_machine, (double seconds), (seconds))
INTERCEPT(void, smpi_execute_benched, timing::seconds_of_the_host, (double seconds), (seconds))

INTERCEPT(unsigned, smpi_sleep, timing::sleeps, (unsigned seconds), (seconds))
INTERCEPT(int, smpi_usleep, timing::sleeps, (useconds_t microseconds), (microseconds))
INTERCEPT(int, smpi_nanosleep, timing::sleeps, (const timespec* span, timespec* left), (span, left))
INTERCEPT(int, smpi_gettimeofday, timing::sleeps, (timeval * now, struct timezone* zone),
          (now, zone))
INTERCEPT(int, smpi_clock_gettime, timing::sleeps, (clockid_t clock, timespec* now), (clock, now))
INTERCEPT(double, MPI_Wtime, timing::sleeps, (), ())
INTERCEPT(double, PMPI_Wtime, timing::sleeps, (), ())

#ifdef SMPI_SAMPLE_LOCAL_TAG // the releases whose blocks have these two functions
extern "C" int smpi_sample_cond(int global, const char* file, const char* tag, int iterations,
                                double threshold, int done) {
  static const auto real = NEXT(smpi_sample_cond);
  timing::set_sampling("SMPI_SAMPLE", true);
  return real(global, file, tag, iterations, threshold, done);
}

extern "C" int smpi_sample_exit(int global, const char* file, const char* tag, int done) {
  static const auto real = NEXT(smpi_sample_exit);
  int result = real(global, file, tag, done);
  timing::set_sampling("SMPI_SAMPLE", false);
  return result;
}
#endif
