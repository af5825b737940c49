/* A simulation that is given as text, one order a line:
 *
 *   host a 1e9            An order with no date is carried out before the simulation starts.
 *   at 0.5 exec a 1e9     One with a date has an actor, which waits for the activity that it starts, if any.
 *
 * Hosts, links and routes go into one Full zone, unless the command line names a platform file. */

#ifndef TESHSUITE_REGRESSIONS_SCENARIO_HPP
#define TESHSUITE_REGRESSIONS_SCENARIO_HPP

#include <simgrid/instr.h>
#include <simgrid/s4u.hpp>

#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace sg4 = simgrid::s4u;

/** The words of an order, which are taken in turn */
class Words : public std::istringstream {
public:
  using std::istringstream::istringstream;
  bool is_done() { return (*this >> std::ws).eof(); }
  std::string word()
  {
    std::string word;
    *this >> word;
    return word;
  }
  double number() { return std::stod(word()); }
  sg4::Host* host() { return sg4::Host::by_name(word()); }
  sg4::Link* link() { return sg4::Link::by_name(word()); }
};

class Scenario {
public:
  std::map<std::string, std::function<void(Words&)>> orders;
  std::map<std::string, std::function<sg4::ActivityPtr(Words&)>> activities;

  Scenario(const sg4::Engine& engine, const char* platform)
  {
    if (platform != nullptr)
      engine.load_platform(platform);
    else
      add_platform_orders(engine.get_netzone_root()->add_netzone_full("world"));
    add_orders();
    add_activities();
  }

  /** Prints when each activity ends, in the order of the input */
  void run(const sg4::Engine& engine, int decimals)
  {
    for (std::string line; std::getline(std::cin, line);) {
      Words words(line);
      if (std::string verb = words.word(); verb == "at")
        schedule(engine.get_all_hosts().front(), words);
      else
        orders.at(verb)(words);
    }
    engine.run();
    std::cout << std::fixed << std::setprecision(decimals);
    for (const Started& started : started_)
      std::cout << started.order << " " << started.outcome << " at " << started.end << "\n";
  }

private:
  struct Started {
    std::string order;
    sg4::ActivityPtr activity = nullptr;
    std::string outcome       = "is still waiting";
    double end                = -1;
  };
  std::deque<Started> started_;
  std::string category_;

  void schedule(sg4::Host* host, Words& words)
  {
    double date = words.number();
    std::string order;
    std::getline(words >> std::ws, order);
    Started* started = activities.count(Words(order).word()) ? &started_.emplace_back(Started{order}) : nullptr;
    host->add_actor("order", [this, date, order, started] {
      sg4::this_actor::sleep_until(date);
      Words rest(order);
      std::string verb = rest.word();
      if (started == nullptr) {
        orders.at(verb)(rest);
        return;
      }
      try {
        started->activity = activities.at(verb)(rest);
        started->activity->wait();
        started->outcome = "ends";
      } catch (const simgrid::Exception&) {
        started->outcome = "fails";
      }
      started->end      = sg4::Engine::get_clock();
      started->activity = nullptr;
    });
  }

  void add_platform_orders(sg4::NetZone* zone)
  {
    orders["host"] = [zone](Words& words) { // NAME SPEED
      std::string name = words.word();
      zone->add_host(name, words.number());
    };
    orders["link"] = [zone](Words& words) { // NAME BANDWIDTH LATENCY [FATPIPE]
      std::string name = words.word();
      sg4::Link* link  = zone->add_link(name, words.number());
      link->set_latency(words.number());
      if (words.word() == "FATPIPE")
        link->set_sharing_policy(sg4::Link::SharingPolicy::FATPIPE);
    };
    for (bool is_symmetrical : {true, false})
      orders[is_symmetrical ? "route" : "one-way"] = [zone, is_symmetrical](Words& words) { // FROM TO LINK...
        const sg4::Host* from = words.host();
        const sg4::Host* to   = words.host();
        std::vector<sg4::LinkInRoute> links;
        while (not words.is_done())
          links.emplace_back(words.link());
        zone->add_route(from, to, links, is_symmetrical);
      };
  }

  void add_orders()
  {
    orders["bandwidth"] = [](Words& words) { // LINK BANDWIDTH
      sg4::Link* link = words.link();
      link->set_bandwidth(words.number());
    };
    orders["latency"] = [](Words& words) { // LINK SECONDS
      sg4::Link* link = words.link();
      link->set_latency(words.number());
    };
    orders["station"] = [](Words& words) { // WIFI-LINK HOST LEVEL
      const sg4::Link* link = words.link();
      const sg4::Host* host = words.host();
      link->set_host_wifi_rate(host, static_cast<int>(words.number()));
    };
    orders["pause"] = [this](Words& words) { // N SECONDS: suspends the Nth activity for that long
      const Started& started = started_.at(static_cast<size_t>(words.number()) - 1);
      if (sg4::ActivityPtr activity = started.activity) {
        activity->suspend();
        sg4::this_actor::sleep_for(words.number());
        if (started.activity)
          activity->resume();
      }
    };
    orders["category"] = [this](Words& words) { // NAME: of all activities, in the trace
      category_ = words.word();
      simgrid::instr::declare_tracing_category(category_);
    };
  }

  template <class Pointer> sg4::ActivityPtr start(const Pointer& activity) const
  {
    if (not category_.empty())
      activity->set_tracing_category(category_);
    return activity->start();
  }

  void add_activities()
  {
    activities["exec"] = [this](Words& words) { // HOST FLOPS [BOUND]
      sg4::this_actor::set_host(words.host());
      sg4::ExecPtr exec = sg4::this_actor::exec_init(words.number());
      return start(words.is_done() ? exec : exec->set_bound(words.number()));
    };
    activities["send"] = [](Words& words) -> sg4::ActivityPtr { // FROM TO BYTES
      sg4::Host* from = words.host();
      sg4::Host* to   = words.host();
      return sg4::Comm::sendto_async(from, to, static_cast<uint64_t>(words.number()));
    };
    activities["put"] = [this](Words& words) { // FROM TO BYTES [RATE]: through a mailbox
      sg4::this_actor::set_host(words.host());
      sg4::Host* to         = words.host();
      sg4::Mailbox* mailbox = sg4::Mailbox::by_name(std::to_string(sg4::this_actor::get_pid()));
      sg4::CommPtr comm     = mailbox->put_init(mailbox, static_cast<uint64_t>(words.number()));
      to->add_actor("receiver", [mailbox] {
        try {
          mailbox->get<sg4::Mailbox>();
        } catch (const simgrid::NetworkFailureException&) { // the sender reports it
        }
      });
      return start(words.is_done() ? comm : comm->set_rate(words.number()));
    };
    activities["get"] = [](Words& words) -> sg4::ActivityPtr { // FROM TO BYTES: whose sender comes last, and detaches
      sg4::Host* from = words.host();
      sg4::this_actor::set_host(words.host());
      sg4::Mailbox* mailbox = sg4::Mailbox::by_name(std::to_string(sg4::this_actor::get_pid()));
      sg4::CommPtr comm     = mailbox->get_async();
      auto bytes            = static_cast<uint64_t>(words.number());
      from->add_actor("sender", [mailbox, bytes] { mailbox->put_init(mailbox, bytes)->detach(); });
      return comm;
    };
  }
};

#endif
