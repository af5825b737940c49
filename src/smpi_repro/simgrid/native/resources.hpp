// The capacity of hosts and links, and the load that the solver puts on them.
#pragma once

#include "activity_log.hpp"
#include "paje.hpp"
#include "releases.hpp"
#include "routes.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

struct Resource {
  std::string alias;                   // in the true trace
  int32_t number = activity_log::NONE; // in the log, which has only those that the ranks can use
  double rate = 0;                     // a core's speed, or the bandwidth
  double width = 1; // how many can all have that rate: the cores, or any number on a FATPIPE
  s4u::Link* link = nullptr;
  double first_latency = 0;

  bool has_another_latency() const { return link && link->get_latency() != first_latency; }
  bool is_fatpipe() const { return width == std::numeric_limits<double>::infinity(); }
};

class Resources {
public:
  // With `whole_platform`, hosts and links that no rank can use get a container too.
  Resources(activity_log::Log& log, paje::Writer& trace, bool whole_platform,
            bool hosts_have_a_load)
      : log_(log), trace_(trace), hosts_have_a_load_(hosts_have_a_load) {
    s4u::Engine* engine = s4u::Engine::get_instance();
    std::unordered_set<s4u::Host*> with_ranks;
    for (const s4u::ActorPtr& actor : engine->get_all_actors())
      with_ranks.insert(actor->get_host());

    for (s4u::Host* host : engine->get_all_hosts())
      if (bool is_usable = with_ranks.count(host) > 0; is_usable || whole_platform)
        declare(host, is_usable);
    std::vector<s4u::Link*> all_links = engine->get_all_links();
    routes::Links usable = routes::usable_by({with_ranks.begin(), with_ranks.end()}, all_links);
    for (s4u::Link* link : all_links)
      if (bool is_usable = usable.count(link) > 0; is_usable || whole_platform)
        declare(link, is_usable);
  }

  const Resource& of(const void* host_or_link) const { return resources_.at(host_or_link); }

  // How many are in the log.
  int32_t count() const { return count_; }

  void speed_changed(const s4u::Host& host) { remember(&host, paje::SPEED, speed_of(&host)); }

  void bandwidth_changed(const s4u::Link& link) {
    // Old releases forgot a `const`.
    remember(&link, paje::BANDWIDTH, const_cast<s4u::Link&>(link).get_bandwidth());
  }

  // True if some capacity changes.
  bool clock_advanced() {
    bool any_changes = not changes_.empty();
    write_loads_up_to(now());
    apply_changes();
    stretch_start_ = now();
    loads_are_written_ = false;
    return any_changes;
  }

  void finish() {
    loads_are_written_ = true; // nothing may follow
    for (auto& host : hosts_)
      end(host, paje::HOST, paje::SPEED_USED);
    for (auto& link : links_)
      end(link, paje::LINK, paje::BANDWIDTH_USED);
    // A container that never ends is how a reader tells that a trace is cut off.
    for (const auto& [type, resource] : unwatched_)
      trace_.write(paje::Event::DestroyContainer, stretch_start_, type, resource->alias);
  }

private:
  template <class HostOrLink>
  struct Watched {
    HostOrLink* it;
    const Resource* resource;
    double unit = 1;  // of the solver's load
    double load = -1; // none is written yet
  };

  struct Unwatched {
    std::string_view type;
    const Resource* resource;
  };

  struct CapacityChange {
    double time;
    std::string_view variable;
    Resource* resource;
    double value;
  };

  // One core's, in the host's pstate and as its profile scales it.
  double speed_of(const s4u::Host* host) const {
    // The one model that keeps no load may crash when asked for its scale.
    return host->get_speed() * (hosts_have_a_load_ ? host->get_available_speed() : 1);
  }

  Resource& create(const void* host_or_link, std::string_view type, const char* name) {
    std::string alias = std::string(type) + std::to_string(resources_.size());
    trace_.write(paje::Event::CreateContainer, 0.0, alias, type, paje::ROOT, paje::quote(name));
    return resources_.emplace(host_or_link, Resource{alias}).first->second;
  }

  void enter_in_the_log(Resource& resource, const char* name, activity_log::Resource record) {
    resource.number = count_++;
    log_.resources.add(record);
    log_.names.append({name, std::strlen(name) + 1});
  }

  void declare(s4u::Host* host, bool is_usable) {
    Resource& resource = create(host, paje::HOST, host->get_cname());
    resource.width = host->get_core_count();
    if (is_usable)
      enter_in_the_log(resource, host->get_cname(),
                       {host->get_core_count(), false, false, false, hosts_have_a_load_});
    set_rate(0, paje::SPEED, resource, speed_of(host));
    set(0, paje::CORE_COUNT, resource, resource.width);
    if (is_usable && hosts_have_a_load_)
      hosts_.push_back({host, &resource});
    else
      unwatched_.push_back({paje::HOST, &resource});
  }

  void declare(s4u::Link* link, bool is_usable) {
    Resource& resource = create(link, paje::LINK, link->get_cname());
    resource.link = link;
    resource.first_latency = link->get_latency();
    bool is_fatpipe = link->get_sharing_policy() == s4u::Link::SharingPolicy::FATPIPE;
    bool is_wifi = releases::is_wifi(link, releases::Newest{});
    if (is_usable)
      enter_in_the_log(resource, link->get_cname(), {1, true, is_fatpipe, is_wifi, true});
    set_rate(0, paje::BANDWIDTH, resource, link->get_bandwidth());
    set(0, paje::LATENCY, resource, link->get_latency());
    if (is_fatpipe) {
      resource.width = std::numeric_limits<double>::infinity();
      set(0, paje::IS_FATPIPE, resource, 1);
    }
    if (is_wifi)
      set(0, paje::IS_WIFI, resource, 1);
    // The solver loads a WIFI link with a share of the air time.
    if (is_usable)
      links_.push_back({link, &resource, is_wifi ? link->get_bandwidth() : 1});
    else
      unwatched_.push_back({paje::LINK, &resource});
  }

  void set(double time, std::string_view variable, const Resource& resource, double value) {
    trace_.write(paje::Event::SetVariable, time, variable, resource.alias, value);
  }

  void set_rate(double time, std::string_view variable, Resource& resource, double rate) {
    resource.rate = rate;
    set(time, variable, resource, rate);
    if (resource.number != activity_log::NONE)
      log_.rates.add({time, rate, resource.number});
  }

  template <class HostOrLink>
  void set_load(Watched<HostOrLink>& watched, std::string_view variable, double load) {
    if (load == watched.load)
      return;
    watched.load = load;
    set(stretch_start_, variable, *watched.resource, load * watched.unit);
    log_.loads.add({stretch_start_, load * watched.unit, watched.resource->number});
  }

  // The loads are still those of the stretch that the clock is crossing.
  void write_loads_up_to(double time) {
    if (loads_are_written_ || time <= stretch_start_)
      return;
    for (auto& host : hosts_)
      set_load(host, paje::SPEED_USED, host.it->get_load());
    for (auto& link : links_)
      set_load(link, paje::BANDWIDTH_USED, releases::load(link.it, releases::Newest{}));
    loads_are_written_ = true;
  }

  template <class HostOrLink>
  void end(Watched<HostOrLink>& watched, std::string_view type, std::string_view variable) {
    set_load(watched, variable, 0);
    trace_.write(paje::Event::DestroyContainer, stretch_start_, type, watched.resource->alias);
  }

  // A profile's events are applied just before the clock moves. They may wipe the loads, so those
  // are read first, and the events wait here to keep the file in time order.
  void remember(const void* host_or_link, std::string_view variable, double value) {
    write_loads_up_to(now());
    if (auto found = resources_.find(host_or_link); found != resources_.end())
      changes_.push_back({now(), variable, &found->second, value});
  }

  void apply_changes() {
    for (const CapacityChange& change : changes_) {
      // The clock gets to an event by an addition, which may round to either side of it.
      bool ends_the_stretch = change.time > now() * (1 - 1e-15);
      double time = ends_the_stretch ? now() : std::max(change.time, stretch_start_);
      set_rate(time, change.variable, *change.resource, change.value);
    }
    changes_.clear();
  }

  activity_log::Log& log_;
  paje::Writer& trace_;
  const bool hosts_have_a_load_;
  std::unordered_map<const void*, Resource> resources_;
  int32_t count_ = 0;
  std::vector<Watched<s4u::Host>> hosts_;
  std::vector<Watched<s4u::Link>> links_;
  std::vector<Unwatched> unwatched_;
  std::vector<CapacityChange> changes_;
  double stretch_start_ = 0;
  bool loads_are_written_ = false;
};
