// The capacity of hosts and links, and the load that the solver puts on them.
#pragma once

#include "activity_log.hpp"
#include "consumers.hpp"
#include "paje.hpp"
#include "releases.hpp"
#include "routes.hpp"
#include "settings.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

struct Resource {
  std::string alias;                   // in the true trace
  int32_t number = activity_log::NONE; // in the log, which has only those that the ranks can use
  double rate = 0;                     // a core's speed, or the bandwidth
  double width = 1; // how many can all have that rate: the cores, or any number on a FATPIPE
  bool is_wifi = false;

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
    routes::Links usable;
    if (links_have_a_load_)
      usable = routes::usable_by({with_ranks.begin(), with_ranks.end()}, all_links);
    for (s4u::Link* link : all_links)
      if (bool is_usable = usable.count(link) > 0; is_usable || whole_platform)
        declare(link, is_usable);
    any_load_may_change();
    if (consumers_.are_wanted())
      watch_consumers(engine->get_all_hosts(), all_links);
  }

  const Resource& of(const void* host_or_link) const { return resources_.at(host_or_link); }

  // How many are in the log.
  int32_t count() const { return loads_.size(); }

  // No signal tells that a load has changed, and reading them all at each step is slow.
  void load_may_change(const Resource& resource) {
    if (not std::exchange(loads_[resource.number].is_stale, true))
      stale_.push_back(resource.number);
  }

  void any_load_may_change() {
    for (const Load& load : loads_)
      load_may_change(*load.resource);
  }

  void speed_changed(const s4u::Host& host) {
    remember(&host, paje::SPEED, speed_of(&host));
    note_state(host);
  }

  void bandwidth_changed(const s4u::Link& link) {
    remember(&link, paje::BANDWIDTH, bandwidth_of(link));
    note_state(link);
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
    consumers_.finish();
    for (Load& load : loads_) {
      set_load(load, 0);
      trace_.write(paje::Event::DestroyContainer, stretch_start_,
                   load.link ? paje::LINK : paje::HOST, load.resource->alias);
    }
    // A container that never ends is how a reader tells that a trace is cut off.
    for (const auto& [type, resource] : unwatched_)
      trace_.write(paje::Event::DestroyContainer, stretch_start_, type, resource->alias);
  }

private:
  struct Load {
    const Resource* resource;
    s4u::Host* host; // both are null for a host that has no load
    s4u::Link* link;
    double value = -1; // none is written yet
    bool is_stale = false;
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

  static double bandwidth_of(const s4u::Link& link) {
    return const_cast<s4u::Link&>(link).get_bandwidth(); // old releases forgot a `const`
  }

  activity_log::Resource traits_of(s4u::Host* host) const {
    return {host->get_core_count(), false, false, false, hosts_have_a_load_};
  }

  activity_log::Resource traits_of(s4u::Link* link) const {
    bool is_fatpipe = link->get_sharing_policy() == s4u::Link::SharingPolicy::FATPIPE;
    return {1, true, is_fatpipe, releases::is_wifi(link, releases::Newest{}), links_have_a_load_};
  }

  void watch_consumers(const std::vector<s4u::Host*>& hosts, const std::vector<s4u::Link*>& links) {
    auto add = [this](auto* it) {
      auto found = resources_.find(it);
      int32_t number = found == resources_.end() ? activity_log::NONE : found->second.number;
      if (consumers_.add(it, traits_of(it), number))
        note_state(*it);
    };
    std::for_each(hosts.begin(), hosts.end(), add);
    std::for_each(links.begin(), links.end(), add);
    auto on_switch = [this](const auto& it) { note_state(it); };
    releases::on_switch<s4u::Host>(on_switch, releases::Newest{});
    releases::on_switch<s4u::Link>(on_switch, releases::Newest{});
  }

  void note_state(const s4u::Host& host) { consumers_.note_state(host, speed_of(&host)); }
  void note_state(const s4u::Link& link) { consumers_.note_state(link, bandwidth_of(link)); }

  Resource& create(const void* host_or_link, std::string_view type, const char* name) {
    std::string alias = std::string(type) + std::to_string(resources_.size());
    trace_.write(paje::Event::CreateContainer, 0.0, alias, type, paje::ROOT, paje::quote(name));
    return resources_.emplace(host_or_link, Resource{alias}).first->second;
  }

  void enter_in_the_log(Resource& resource, const char* name, activity_log::Resource record) {
    resource.number = count();
    log_.resources.add(record);
    log_.names.append({name, std::strlen(name) + 1});
  }

  void declare(s4u::Host* host, bool is_usable) {
    Resource& resource = create(host, paje::HOST, host->get_cname());
    resource.width = host->get_core_count();
    if (is_usable)
      enter_in_the_log(resource, host->get_cname(), traits_of(host));
    set_rate(0, paje::SPEED, resource, speed_of(host));
    set(0, paje::CORE_COUNT, resource, resource.width);
    if (is_usable)
      loads_.push_back({&resource, hosts_have_a_load_ ? host : nullptr, nullptr});
    else
      unwatched_.push_back({paje::HOST, &resource});
  }

  void declare(s4u::Link* link, bool is_usable) {
    Resource& resource = create(link, paje::LINK, link->get_cname());
    activity_log::Resource traits = traits_of(link);
    resource.is_wifi = traits.is_wifi;
    if (is_usable)
      enter_in_the_log(resource, link->get_cname(), traits);
    set_rate(0, paje::BANDWIDTH, resource, link->get_bandwidth());
    set(0, paje::LATENCY, resource, link->get_latency());
    if (traits.is_fatpipe) {
      resource.width = std::numeric_limits<double>::infinity();
      set(0, paje::IS_FATPIPE, resource, 1);
    }
    if (traits.is_wifi)
      set(0, paje::IS_WIFI, resource, 1);
    // The solver loads a WIFI link with a share of the air time, and gives it a bandwidth of 1.
    if (is_usable)
      loads_.push_back({&resource, nullptr, link});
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

  void set_load(Load& load, double value) {
    if (not(load.host || load.link) || std::exchange(load.value, value) == value)
      return;
    set(stretch_start_, load.link ? paje::BANDWIDTH_USED : paje::SPEED_USED, *load.resource, value);
    log_.loads.add({stretch_start_, value, load.resource->number});
  }

  // The loads are still those of the stretch that the clock is crossing.
  void write_loads_up_to(double time) {
    if (loads_are_written_ || time <= stretch_start_)
      return;
    for (int32_t number : stale_) {
      Load& load = loads_[number];
      load.is_stale = false;
      if (load.link)
        set_load(load, releases::load(load.link, releases::Newest{}));
      else if (load.host)
        set_load(load, load.host->get_load());
    }
    stale_.clear();
    loads_are_written_ = true;
  }

  // A profile's events are applied just before the clock moves. They may wipe the loads, so those
  // are read first, and the events wait here to keep the file in time order.
  void remember(const void* host_or_link, std::string_view variable, double value) {
    any_load_may_change();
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
  // A model that takes none of SimGrid's routes keeps no load for links.
  const bool links_have_a_load_ = settings::is_on("HAS_ROUTES");
  Consumers consumers_{log_};
  std::unordered_map<const void*, Resource> resources_;
  std::vector<Load> loads_; // by the resource's number
  std::vector<int32_t> stale_;
  std::vector<Unwatched> unwatched_;
  std::vector<CapacityChange> changes_;
  double stretch_start_ = 0;
  bool loads_are_written_ = false;
};
