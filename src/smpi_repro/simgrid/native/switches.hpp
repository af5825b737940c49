// Notes when hosts and links turn off or on, and which ranks reach their end. outages.py reads it.
#pragma once

#include "releases.hpp"

#include <fstream>
#include <string>

class Switches {
public:
  // With an empty path, nothing is noted.
  explicit Switches(const std::string& path) {
    if (path.empty())
      return;
    out_.open(path);
    out_.precision(17);
    releases::on_switch<s4u::Host>(noting<s4u::Host>("host"), releases::Newest{});
    releases::on_switch<s4u::Link>(noting<s4u::Link>("link"), releases::Newest{});
  }

  void rank_ended(int rank) { note("rank", false, std::to_string(rank)); }

private:
  template <class Resource>
  std::function<void(const Resource&)> noting(const char* kind) {
    return [this, kind](const Resource& it) { note(kind, it.is_on(), it.get_name()); };
  }

  // Each line is flushed, since SimGrid may abort right after it.
  void note(const char* kind, bool is_on, const std::string& name) {
    out_ << s4u::Engine::get_clock() << ' ' << kind << ' ' << is_on << ' ' << name << std::endl;
  }

  std::ofstream out_;
};
