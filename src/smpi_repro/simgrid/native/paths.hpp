// The resources that a computation or a transfer uses. Each route is logged when first taken.
#pragma once

#include "activity_log.hpp"
#include "rank.hpp"
#include "resources.hpp"
#include "settings.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

struct Path {
  struct Use {
    const Resource* resource;
    double weight; // the load on it, for each unit of rate
  };

  int32_t route = activity_log::NONE;
  double latency = 0;
  std::vector<const Resource*> links;
  std::vector<Use> uses; // those of cross-traffic too

  bool has_a_link_twice() const {
    return std::any_of(uses.begin(), uses.end(), [](const Use& use) { return use.weight >= 2; });
  }

  void use(const Resource& resource, double weight) {
    auto is_it = [&](const Use& use) { return use.resource == &resource; };
    auto found = std::find_if(uses.begin(), uses.end(), is_it);
    if (found == uses.end())
      uses.push_back({&resource, weight});
    else if (resource.is_fatpipe())
      found->weight = std::max(found->weight, weight);
    else
      found->weight += weight;
  }
};

class Paths {
public:
  Paths(activity_log::Log& log, const Resources& resources) : log_(log), resources_(resources) {}

  const Path& of_computation(const Rank& rank) {
    auto [entry, is_new] = paths_.try_emplace({rank.place, nullptr});
    if (is_new)
      entry->second.use(rank.host, 1);
    return entry->second;
  }

  const Path& of_transfer(const Rank& sender, const Rank& receiver) {
    auto [entry, is_new] = paths_.try_emplace({sender.place, receiver.place});
    if (is_new)
      entry->second = find_route(sender.place, receiver.place);
    return entry->second;
  }

private:
  // SimGrid has just taken the same ways, so asking for them cannot abort it.
  Path find_route(s4u::Host* source, s4u::Host* destination) {
    Path path;
    path.route = routes_++;
    std::vector<s4u::Link*> there, back;
    if (has_routes_)
      source->route_to(destination, there, &path.latency);
    if (has_routes_ && cross_traffic_ > 0)
      destination->route_to(source, back, nullptr);
    log_.routes.add({path.latency});
    for (s4u::Link* link : there) {
      path.links.push_back(&resources_.of(link));
      path.use(resources_.of(link), 1);
      log_.hops.add({path.route, resources_.of(link).number, false});
    }
    for (s4u::Link* link : back) {
      path.use(resources_.of(link), cross_traffic_);
      log_.hops.add({path.route, resources_.of(link).number, true});
    }
    return path;
  }

  activity_log::Log& log_;
  const Resources& resources_;
  const bool has_routes_ = settings::is_on("HAS_ROUTES");
  const double cross_traffic_ = settings::number("CROSS_TRAFFIC");
  std::map<std::pair<const s4u::Host*, const s4u::Host*>, Path> paths_;
  int32_t routes_ = 0;
};
