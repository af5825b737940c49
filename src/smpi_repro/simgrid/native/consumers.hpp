// The hosts and links that state a wattage, and the states that they pass through. They draw power
// whether or not a rank can use them, so these are of the whole platform.
#pragma once

#include "activity_log.hpp"
#include "releases.hpp"
#include "settings.hpp"

#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

class Consumers {
public:
  explicit Consumers(activity_log::Log& log) : log_(log) {
    std::istringstream lines(settings::text("WATTAGES"));
    for (std::string name; std::getline(lines, name);)
      property_names_.push_back(name);
  }

  // False where the platform states no wattage, and nothing need be asked of each resource.
  bool are_wanted() const { return not property_names_.empty(); }

  // `number` is its place among the log's resources, if it has one. False if it states no wattage.
  bool add(const s4u::Host* host, activity_log::Resource traits, int32_t number) {
    auto pstates = static_cast<int32_t>(host->get_pstate_count());
    return enter(host, wattages_of(host), {traits, number, pstates});
  }

  bool add(const s4u::Link* link, activity_log::Resource traits, int32_t number) {
    std::string wattages = wattages_of(link);
    // Later releases keep a split-duplex link's properties from its two directions.
    if (const s4u::Link* both = wattages.empty() ? both_ways(link->get_name()) : nullptr)
      wattages = wattages_of(both);
    return enter(link, wattages, {traits, number, 1});
  }

  // `speed` is a core's, as the host's profile scales it.
  void note_state(const s4u::Host& host, double speed) {
    int cores = host.get_core_count();
    int32_t pstate = host.is_on() ? host.get_pstate() : activity_log::NONE;
    note(&host, pstate, host.get_speed() * cores, speed * cores);
  }

  void note_state(const s4u::Link& link, double bandwidth) {
    note(&link, link.is_on() ? 0 : activity_log::NONE, bandwidth, bandwidth);
  }

  // Profiles may go on after the log is closed.
  void finish() { numbers_.clear(); }

private:
  static constexpr char SEPARATOR = '\x1f'; // which no XML can hold

  template <class Resource>
  std::string wattages_of(const Resource* resource) const {
    std::string found;
    for (const std::string& name : property_names_)
      if (const char* value = resource->get_property(name))
        found += SEPARATOR + name + SEPARATOR + value;
    return found;
  }

  // The split-duplex link of which this is one direction, if there is one.
  static const s4u::Link* both_ways(const std::string& name) {
    size_t cut = name.rfind('_');
    if (cut == std::string::npos || (name.substr(cut) != "_UP" && name.substr(cut) != "_DOWN"))
      return nullptr;
    try {
      return releases::split_duplex_link(name.substr(0, cut), releases::Newest{});
    } catch (const std::invalid_argument&) {
      return nullptr;
    }
  }

  template <class Resource>
  bool enter(const Resource* resource, const std::string& wattages, activity_log::Consumer record) {
    if (wattages.empty())
      return false;
    numbers_.emplace(resource, numbers_.size());
    log_.consumers.add(record);
    log_.wattages.append(resource->get_cname() + wattages + '\0');
    return true;
  }

  void note(const void* host_or_link, int32_t pstate, double full_load, double capacity) {
    if (auto found = numbers_.find(host_or_link); found != numbers_.end())
      log_.power_states.add({now(), full_load, capacity, found->second, pstate});
  }

  activity_log::Log& log_;
  std::vector<std::string> property_names_;
  std::unordered_map<const void*, int32_t> numbers_;
};
