// Traces the capacity of hosts and links, and the load that the solver puts on them.
#pragma once

#include "paje.hpp"
#include "releases.hpp"
#include "routes.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

class Resources {
public:
  // With `whole_platform`, hosts and links that no rank can use get a container too.
  Resources(paje::Writer& out, bool whole_platform, bool hosts_have_a_load)
      : out_(out), hosts_have_a_load_(hosts_have_a_load) {
    s4u::Engine* engine = s4u::Engine::get_instance();
    std::unordered_set<s4u::Host*> with_ranks;
    for (const s4u::ActorPtr& actor : engine->get_all_actors())
      with_ranks.insert(actor->get_host());

    for (s4u::Host* host : engine->get_all_hosts()) {
      bool is_usable = with_ranks.count(host) > 0;
      if (is_usable || whole_platform)
        declare(host);
      if (is_usable && hosts_have_a_load)
        hosts_.push_back({host, aliases_[host]});
      else if (is_usable || whole_platform)
        unwatched_.push_back({paje::HOST, aliases_[host]});
    }
    std::vector<s4u::Link*> all_links = engine->get_all_links();
    routes::Links usable = routes::usable_by({with_ranks.begin(), with_ranks.end()}, all_links);
    for (s4u::Link* link : all_links) {
      bool is_usable = usable.count(link) > 0;
      if (is_usable || whole_platform)
        declare(link);
      if (is_usable)
        links_.push_back({link, aliases_[link], load_unit(link)});
      else if (whole_platform)
        unwatched_.push_back({paje::LINK, aliases_[link]});
    }
  }

  const std::string& alias_of(const s4u::Host* host) const { return aliases_.at(host); }

  void speed_changed(const s4u::Host& host) { remember(&host, paje::SPEED, speed_of(&host)); }

  void bandwidth_changed(const s4u::Link& link) {
    // Old releases forgot a `const`.
    remember(&link, paje::BANDWIDTH, const_cast<s4u::Link&>(link).get_bandwidth());
  }

  void clock_advanced() {
    double now = s4u::Engine::get_clock();
    write_loads_up_to(now);
    write_changes(now);
    stretch_start_ = now;
    loads_are_written_ = false;
  }

  void finish() {
    loads_are_written_ = true; // nothing may follow
    for (auto& host : hosts_)
      end(host, paje::HOST, paje::SPEED_USED);
    for (auto& link : links_)
      end(link, paje::LINK, paje::BANDWIDTH_USED);
    // A container that never ends is how a reader tells that a trace is cut off.
    for (const auto& [type, alias] : unwatched_)
      out_.write(paje::Event::DestroyContainer, stretch_start_, type, alias);
  }

private:
  template <class Resource>
  struct Watched {
    Resource* resource;
    std::string alias;
    double unit = 1;  // of the solver's load
    double load = -1; // none is written yet
  };

  struct Unwatched {
    std::string_view type;
    std::string alias;
  };

  struct CapacityChange {
    double time;
    std::string_view variable;
    std::string alias;
    double value;
  };

  // One core's, in the host's pstate and as its profile scales it.
  double speed_of(const s4u::Host* host) const {
    // The one model that keeps no load may crash when asked for its scale.
    return host->get_speed() * (hosts_have_a_load_ ? host->get_available_speed() : 1);
  }

  // The solver loads a WIFI link with a share of the air time.
  static double load_unit(s4u::Link* link) {
    return releases::is_wifi(link, releases::Newest{}) ? link->get_bandwidth() : 1;
  }

  const std::string& create(const void* resource, std::string_view type, const char* name) {
    const std::string& alias =
        aliases_.emplace(resource, std::string(type) + std::to_string(aliases_.size()))
            .first->second;
    out_.write(paje::Event::CreateContainer, 0.0, alias, type, paje::ROOT, paje::quote(name));
    return alias;
  }

  void declare(s4u::Host* host) {
    const std::string& alias = create(host, paje::HOST, host->get_cname());
    set(0, paje::SPEED, alias, speed_of(host));
    set(0, paje::CORE_COUNT, alias, host->get_core_count());
  }

  void declare(s4u::Link* link) {
    const std::string& alias = create(link, paje::LINK, link->get_cname());
    set(0, paje::BANDWIDTH, alias, link->get_bandwidth());
    set(0, paje::LATENCY, alias, link->get_latency());
    if (link->get_sharing_policy() == s4u::Link::SharingPolicy::FATPIPE)
      set(0, paje::IS_FATPIPE, alias, 1);
    if (releases::is_wifi(link, releases::Newest{}))
      set(0, paje::IS_WIFI, alias, 1);
  }

  void set(double time, std::string_view variable, const std::string& alias, double value) {
    out_.write(paje::Event::SetVariable, time, variable, alias, value);
  }

  template <class Resource>
  void set_load(Watched<Resource>& watched, std::string_view variable, double load) {
    if (load != watched.load)
      set(stretch_start_, variable, watched.alias, load * watched.unit);
    watched.load = load;
  }

  // The loads are still those of the stretch that the clock is crossing.
  void write_loads_up_to(double now) {
    if (loads_are_written_ || now <= stretch_start_)
      return;
    for (auto& host : hosts_)
      set_load(host, paje::SPEED_USED, host.resource->get_load());
    for (auto& link : links_)
      set_load(link, paje::BANDWIDTH_USED, releases::load(link.resource, releases::Newest{}));
    loads_are_written_ = true;
  }

  template <class Resource>
  void end(Watched<Resource>& watched, std::string_view type, std::string_view variable) {
    set_load(watched, variable, 0);
    out_.write(paje::Event::DestroyContainer, stretch_start_, type, watched.alias);
  }

  // A profile's events are applied just before the clock moves. They may wipe the loads, so those
  // are read first, and the events wait here to keep the file in time order.
  void remember(const void* resource, std::string_view variable, double value) {
    write_loads_up_to(s4u::Engine::get_clock());
    if (auto found = aliases_.find(resource); found != aliases_.end())
      changes_.push_back({s4u::Engine::get_clock(), variable, found->second, value});
  }

  void write_changes(double now) {
    for (const CapacityChange& change : changes_) {
      // The clock gets to an event by an addition, which may round to either side of it.
      bool ends_the_stretch = change.time > now * (1 - 1e-15);
      double time = ends_the_stretch ? now : std::max(change.time, stretch_start_);
      set(time, change.variable, change.alias, change.value);
    }
    changes_.clear();
  }

  paje::Writer& out_;
  const bool hosts_have_a_load_;
  std::unordered_map<const void*, std::string> aliases_;
  std::vector<Watched<s4u::Host>> hosts_;
  std::vector<Watched<s4u::Link>> links_;
  std::vector<Unwatched> unwatched_;
  std::vector<CapacityChange> changes_;
  double stretch_start_ = 0;
  bool loads_are_written_ = false;
};
