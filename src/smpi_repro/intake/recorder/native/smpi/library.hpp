// SMPI, as the handlers see it: its clock, and the options that decide what a call costs.
#pragma once

#include "settings.hpp"

#include <simgrid/engine.h>
#include <simgrid/s4u/Host.hpp>
#include <smpi/smpi.h>
#include <xbt/config.h>

constexpr bool IS_SIMULATED = true;
constexpr std::size_t BUFFER_BYTES = 16000; // for each file of each rank
constexpr double SHORTEST_ACTION = 0;

inline double now() {
  return simgrid_get_clock();
}

// The C function for this has another name before 3.26.
inline double speed_of_the_host() {
  return simgrid::s4u::Host::current()->get_speed();
}

inline bool is_recording() {
  return true;
}

inline void cannot_write(int /* error */) {
  constexpr int CANNOT_WRITE = 74; // pmpi.py knows this status
  std::_Exit(CANNOT_WRITE);
}

struct Settings {
  bool measures_computation = setting("MEASURE_COMPUTATION") == "yes";
  bool replayer_has_scans = setting("SCANS") == "yes";
  double flops_per_second = numeric_setting("HOST_SPEED");
  double probe_seconds = numeric_setting("PROBE_SECONDS");

  double test_seconds = numeric_setting("TEST_SECONDS");
  double shortest_computation = sg_cfg_get_double("smpi/cpu-threshold");
  double init_seconds = sg_cfg_get_double("smpi/init");
  double probe_cpu_share = sg_cfg_get_double("smpi/iprobe-cpu-usage");
  bool probes_lengthen = sg_cfg_get_boolean("smpi/grow-injected-times");
  int eager_below = sg_cfg_get_int("smpi/async-small-thresh");
  int detached_below = sg_cfg_get_int("smpi/send-is-detached-thresh");

  // SimGrid compares the size as an int.
  bool detaches(long long bytes) const { return static_cast<int>(bytes) < detached_below; }

  double flops_in(double seconds) const {
    bool counts = shortest_computation >= 0 && seconds >= shortest_computation;
    return counts ? seconds * flops_per_second : 0;
  }
};

inline const Settings& settings() {
  static const Settings& read_once = *new Settings; // it is still needed at exit
  return read_once;
}
