// The calls that SimGrid has renamed or moved. A commit between two releases has no version of its
// own, so overload resolution picks whichever form the headers declare.
#pragma once

#include <simgrid/kernel/resource/Action.hpp>
#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u.hpp>

#include <string>
#include <type_traits>
#include <vector>

namespace simgrid::s4u {
// The first home of this signal. Declaring it is harmless where it no longer exists.
extern XBT_PUBLIC xbt::signal<void(double)> on_time_advance;
} // namespace simgrid::s4u

// Only the releases that deploy ranks themselves have this.
void xbt_replay_set_tracefile(const std::string& filename) __attribute__((weak));

// The first home of the models. Weak, so that it may be gone.
extern std::vector<simgrid::kernel::resource::Model*> all_existing_models __attribute__((weak));

namespace s4u = simgrid::s4u;

inline double now() {
  return s4u::Engine::get_clock();
}

namespace releases {

// An argument of type Newest prefers the overload for Newest, then Older, then Oldest.
struct Oldest {};
struct Older : Oldest {};
struct Newest : Older {};

template <class Callback, class Engine = s4u::Engine>
auto on_time_advance(Callback callback, Newest) -> decltype(Engine::on_time_advance_cb(callback)) {
  Engine::on_time_advance_cb(callback);
}
template <class Callback, class Engine = s4u::Engine>
auto on_time_advance(Callback callback, Older) -> decltype(void(Engine::on_time_advance)) {
  Engine::on_time_advance.connect(callback);
}
template <class Callback>
void on_time_advance(Callback callback, Oldest) {
  s4u::on_time_advance.connect(callback);
}

template <class Callback, class Host = s4u::Host>
auto on_speed_change(Callback callback, Newest) -> decltype(Host::on_speed_change_cb(callback)) {
  Host::on_speed_change_cb(callback);
}
template <class Callback, class Host = s4u::Host>
void on_speed_change(Callback callback, Older) {
  Host::on_speed_change.connect(callback);
}

template <class Callback, class Link = s4u::Link>
auto on_bandwidth_change(Callback callback, Newest)
    -> decltype(Link::on_bandwidth_change_cb(callback)) {
  Link::on_bandwidth_change_cb(callback);
}
template <class Callback, class Link = s4u::Link>
void on_bandwidth_change(Callback callback, Older) {
  Link::on_bandwidth_change.connect(callback);
}

// For a host or a link that turns off or on.
template <class Resource, class Callback>
auto on_switch(Callback callback, Newest) -> decltype(Resource::on_onoff_cb(callback)) {
  Resource::on_onoff_cb(callback);
}
template <class Resource, class Callback>
auto on_switch(Callback callback, Older) -> decltype(Resource::on_state_change_cb(callback)) {
  Resource::on_state_change_cb(callback);
}
template <class Resource, class Callback>
void on_switch(Callback callback, Oldest) {
  Resource::on_state_change.connect(callback);
}

template <class Callback, class Exec = s4u::Exec>
auto on_exec_start(Callback callback, Newest) -> decltype(Exec::on_start_cb(callback)) {
  Exec::on_start_cb(callback);
}
// Its arguments are the actor, the execution or both.
template <class Callback, class Exec = s4u::Exec>
void on_exec_start(Callback callback, Older) {
  Exec::on_start.connect(callback);
}

template <class Sleeps, class Wakes, class Actor = s4u::Actor>
auto on_pause(Sleeps sleeps, Wakes wakes, Newest) -> decltype(Actor::on_sleep_cb(sleeps)) {
  Actor::on_sleep_cb(sleeps);
  Actor::on_wake_up_cb(wakes);
}
template <class Sleeps, class Wakes, class Actor = s4u::Actor>
void on_pause(Sleeps sleeps, Wakes wakes, Older) {
  Actor::on_sleep.connect(sleeps);
  Actor::on_wake_up.connect(wakes);
}

template <class Engine = s4u::Engine>
auto models(Newest) -> decltype(Engine::get_instance()->get_all_models()) {
  return Engine::get_instance()->get_all_models();
}
inline const auto& models(Older) {
  return all_existing_models;
}

template <class Action>
auto rate(const Action& action, Newest) -> decltype(action.get_rate()) {
  return action.get_rate();
}
// Where a release does not tell it. Its type tells the two forms apart.
template <class Action>
int rate(const Action&, Older) {
  return 0;
}
constexpr bool TELLS_RATES = std::is_floating_point_v<decltype(rate(
    std::declval<simgrid::kernel::resource::Action&>(), Newest{}))>;

template <class Link>
auto load(Link* link, Newest) -> decltype(link->get_load()) {
  return link->get_load();
}
template <class Link>
double load(Link* link, Older) {
  return link->get_usage();
}

template <class Link>
auto is_wifi(Link* link, Newest)
    -> decltype(link->get_sharing_policy() == Link::SharingPolicy::WIFI) {
  return link->get_sharing_policy() == Link::SharingPolicy::WIFI;
}
template <class Link>
bool is_wifi(Link*, Older) {
  return false;
}

// Throws if there is none. Older releases make its two directions, and nothing that holds both.
template <class Engine = s4u::Engine>
auto split_duplex_link(const std::string& name, Newest)
    -> decltype(Engine::get_instance()->split_duplex_link_by_name(name)) {
  return Engine::get_instance()->split_duplex_link_by_name(name);
}
inline s4u::Link* split_duplex_link(const std::string&, Older) {
  return nullptr;
}

} // namespace releases
