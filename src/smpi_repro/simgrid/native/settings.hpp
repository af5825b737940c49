// What replayer.py tells the replayer, through the environment.
#pragma once

#include <cstdlib>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace settings {

inline std::string text(const std::string& name) {
  const char* value = std::getenv(("SMPI_REPRO_" + name).c_str());
  return value ? value : "";
}

inline bool is_on(const std::string& name) {
  return text(name) == "yes";
}

inline double number(const std::string& name) {
  return std::atof(text(name).c_str());
}

template <class Item>
std::vector<Item> listed(const std::string& name) {
  std::istringstream words(text(name));
  return {std::istream_iterator<Item>(words), std::istream_iterator<Item>()};
}

} // namespace settings
