// What pmpi.py asks for, and the options of SimGrid that decide what a call costs.
#pragma once

#include <xbt/config.h>

#include <charconv>
#include <cstdlib>
#include <string>

inline std::string setting(const std::string& name) {
  const char* value = std::getenv(("SMPI_REPRO_" + name).c_str());
  return value ? value : "";
}

// Not atof, which follows the program's locale.
inline double numeric_setting(const std::string& name) {
  std::string text = setting(name);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

struct Settings {
  std::string folder = setting("FOLDER");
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
