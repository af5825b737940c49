// What the Python side asks for, through the environment.
#pragma once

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

// The commands and copies that the program starts are not to be recorded.
inline void stop_preloading() {
  std::string others = setting("OTHER_PRELOADS");
  others.empty() ? unsetenv("LD_PRELOAD") : setenv("LD_PRELOAD", others.c_str(), 1);
}

inline std::string file_of(int rank, const std::string& kind) {
  static const std::string& folder = *new std::string(setting("FOLDER")); // needed at exit too
  return folder + "/" + std::to_string(rank) + "." + kind;
}
