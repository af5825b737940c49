// The scenarios of our regression tests, with more orders. It also counts SimGrid's signals.

#include "scenario.hpp"

#include <simgrid/kernel/routing/NetPoint.hpp>

namespace {

std::map<std::string, int> signals;
sg4::VirtualMachine* machine = nullptr; // a program has one at most

auto counting(const std::string& name) {
  return [name](const auto&...) { signals[name]++; };
}

void count_signals() {
  sg4::Engine::on_simulation_start_cb(counting("start"));
  sg4::Engine::on_simulation_end_cb(counting("end"));
  sg4::Engine::on_platform_created_cb(counting("platform"));
  sg4::NetZone::on_creation_cb(counting("zone"));
  sg4::NetZone::on_seal_cb(counting("zone-sealed"));
  simgrid::kernel::routing::NetPoint::on_creation.connect(counting("netpoint"));
  sg4::Host::on_creation_cb(counting("host"));
  sg4::Host::on_speed_change_cb(counting("speed"));
  sg4::Link::on_creation_cb(counting("link"));
  sg4::Link::on_bandwidth_change_cb(counting("bandwidth"));
  sg4::Link::on_communication_state_change_cb(counting("flow-state"));
  sg4::Comm::on_start_cb(counting("comm"));
  sg4::Comm::on_completion_cb(counting("comm-done"));
  sg4::Exec::on_start_cb(counting("exec"));
  sg4::Exec::on_completion_cb(counting("exec-done"));
  sg4::Io::on_completion_cb(counting("io-done"));
}

template <class Resource>
void fail_for(Resource* resource, double seconds) {
  resource->turn_off();
  sg4::this_actor::sleep_for(seconds);
  resource->turn_on();
}

void add_orders(Scenario& scenario) {
  scenario.orders["nonlinear"] = [](Words& words) { // LINK GAIN
    sg4::Link* link = words.link();
    double gain = words.number();
    link->set_sharing_policy(sg4::Link::SharingPolicy::NONLINEAR,
                             [gain](double capacity, int) { return gain * capacity; });
  };
  scenario.orders["disk"] = [](Words& words) { // HOST READ-SPEED WRITE-SPEED
    sg4::Host* host = words.host();
    double reading = words.number();
    host->add_disk("disk", reading, words.number())->seal();
  };
  scenario.orders["vm"] = [](Words& words) { // HOST
    machine = words.host()->create_vm("vm", 1);
    machine->start();
  };
  scenario.orders["freeze"] = [](Words& words) { // SECONDS
    machine->suspend();
    sg4::this_actor::sleep_for(words.number());
    machine->resume();
  };
  scenario.orders["fail-host"] = [](Words& words) { // HOST SECONDS
    sg4::Host* host = words.host();
    fail_for(host, words.number());
  };
  scenario.orders["fail-link"] = [](Words& words) { // LINK SECONDS
    sg4::Link* link = words.link();
    fail_for(link, words.number());
  };
}

void add_activities(Scenario& scenario) {
  scenario.activities["ptask"] = [](Words& words) { // COUNT HOST... FLOPS... BYTES...
    auto count = static_cast<size_t>(words.number());
    std::vector<sg4::Host*> hosts(count);
    std::vector<double> flops(count), bytes(count * count);
    for (auto& host : hosts)
      host = words.host();
    for (auto* amounts : {&flops, &bytes})
      for (double& amount : *amounts)
        amount = words.number();
    return sg4::ActivityPtr(sg4::this_actor::exec_init(hosts, flops, bytes)->start());
  };
  scenario.activities["vm-exec"] = [](Words& words) { // FLOPS
    return sg4::ActivityPtr(sg4::this_actor::exec_init(words.number())->set_host(machine)->start());
  };
  scenario.activities["vm-send"] = [](Words& words) { // TO BYTES
    sg4::Host* to = words.host();
    return sg4::ActivityPtr(
        sg4::Comm::sendto_async(machine, to, static_cast<uint64_t>(words.number())));
  };
  scenario.activities["read"] = [](Words& words) { // HOST BYTES
    const sg4::Disk* disk = words.host()->get_disks().front();
    return sg4::ActivityPtr(disk->read_async(static_cast<sg_size_t>(words.number())));
  };
  scenario.activities["write"] = [](Words& words) { // HOST BYTES
    const sg4::Disk* disk = words.host()->get_disks().front();
    return sg4::ActivityPtr(disk->write_async(static_cast<sg_size_t>(words.number())));
  };
  scenario.activities["stream"] = [](Words& words) { // FROM TO BYTES
    sg4::Host* from = words.host();
    sg4::Host* to = words.host();
    return sg4::ActivityPtr(sg4::Io::streamto_async(from, from->get_disks().front(), to,
                                                    to->get_disks().front(),
                                                    static_cast<uint64_t>(words.number())));
  };
}

} // namespace

int main(int argc, char** argv) {
  count_signals();
  sg4::Engine engine(&argc, argv);
  Scenario scenario(engine, argv[1]);
  add_orders(scenario);
  add_activities(scenario);
  scenario.run(engine, 12);
  for (const auto& [name, count] : signals)
    std::cout << "signal " << name << " " << count << "\n";
}
