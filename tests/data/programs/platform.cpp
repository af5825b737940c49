// Two hosts and a link. Host a runs at half its speed from 2 s on, which no XML tells.
// It leaves a mark when it is loaded, in the file that MARK names.
#include <simgrid/kernel/ProfileBuilder.hpp>
#include <simgrid/s4u.hpp>

#include <fstream>

namespace s4u = simgrid::s4u;

extern "C" void load_platform(const s4u::Engine&) {
  std::ofstream{MARK};
  auto* zone = s4u::create_full_zone("z");
  auto* a = zone->create_host("a", 1e9);
  auto* b = zone->create_host("b", 1e9);
  a->set_speed_profile(simgrid::kernel::profile::ProfileBuilder::from_string("p", "2 0.5\n", 0));
  a->set_property("wattage_per_state", "50:60:100");
  auto* link = zone->create_link("l", 1e8)->set_latency(0);
  zone->add_route(a->get_netpoint(), b->get_netpoint(), nullptr, nullptr,
                  {s4u::LinkInRoute(link)}, true);
  zone->seal();
}
