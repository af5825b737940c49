// A replayer that writes a true Paje trace. SimGrid's own code performs each action and this only
// looks on, so simulated time is that of the stock replayer.
//
// Every rank runs `main`, and they share one copy of the globals. replayer.py gives the settings.
#include "messages.hpp"
#include "paje.hpp"
#include "rank.hpp"
#include "releases.hpp"
#include "resources.hpp"
#include "switches.hpp"

#include <smpi/smpi.h>
#include <xbt/replay.hpp>

#include <cstdlib>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

namespace {

std::string setting(const std::string& name) {
  const char* value = std::getenv(("SMPI_REPRO_" + name).c_str());
  return value ? value : "";
}

template <class Item>
std::vector<Item> listed(const std::string& name) {
  std::istringstream words(setting(name));
  return {std::istream_iterator<Item>(words), std::istream_iterator<Item>()};
}

// For viewers such as ViTE.
const char* colour_of(const std::string& action) {
  static const std::map<std::string, const char*> colours = {
      {"compute", "0 0.45 0.7"},     {"sleep", "0.8 0.8 0.8"},     {"send", "0 0.62 0.45"},
      {"isend", "0 0.62 0.45"},      {"recv", "0.84 0.37 0"},      {"irecv", "0.84 0.37 0"},
      {"sendRecv", "0.94 0.9 0.26"}, {"wait", "0.9 0.62 0"},       {"waitall", "0.9 0.62 0"},
      {"test", "0.9 0.62 0"},        {"barrier", "0.48 0.32 0.58"}};
  auto found = colours.find(action);
  return found == colours.end() ? "0.8 0.47 0.65" : found->second;
}

class Tracer {
public:
  Tracer() {
    for (const std::string& name : actions_)
      out_.write(paje::Event::DefineValue, name, paje::STATE, name, paje::quote(colour_of(name)));
    auto on_advance = [this](double) {
      if (not ranks_.empty())
        resources_.clock_advanced();
    };
    auto on_speed = [this](const s4u::Host& host) { resources_.speed_changed(host); };
    auto on_bandwidth = [this](const s4u::Link& link) { resources_.bandwidth_changed(link); };
    releases::on_time_advance(on_advance, releases::Newest{});
    releases::on_speed_change(on_speed, releases::Newest{});
    releases::on_bandwidth_change(on_bandwidth, releases::Newest{});
  }

  Rank& add_rank(int rank) {
    const std::string& host = resources_.alias_of(s4u::this_actor::get_host());
    return ranks_.try_emplace(rank, rank, host, out_, messages_, types_).first->second;
  }

  void remove_rank(int rank) {
    ranks_.at(rank).end();
    ranks_.erase(rank);
    if (ranks_.empty()) {
      resources_.finish();
      messages_.finish();
      out_.close();
    }
  }

  // Each rank's initialisation registers the stock actions again, so each must check.
  void wrap_actions() {
    for (const std::string& name : actions_) {
      action_fun registered;
      try {
        registered = xbt_replay_action_get(name.c_str());
      } catch (const std::out_of_range&) {
        continue; // it came in a later release
      }
      if (registered.target<TracedAction>() == nullptr)
        xbt_replay_action_register(name.c_str(), TracedAction{this, registered});
    }
  }

private:
  struct TracedAction {
    Tracer* tracer;
    action_fun stock;
    void operator()(Words& words) const {
      tracer->ranks_.at(std::atoi(words[0].c_str())).perform(words, stock);
    }
  };

  paje::Writer out_{setting("OUTPUT").c_str(), setting("COMMENTS")};
  Resources resources_{out_, setting("WHOLE_PLATFORM") == "yes", setting("HOST_LOAD") == "yes"};
  Messages messages_{out_};
  Datatypes types_{listed<long long>("DATATYPE_SIZES")};
  std::vector<std::string> actions_ = listed<std::string>("ACTIONS");
  std::map<int, Rank> ranks_;
};

// SimGrid kills a rank by unwinding its stack, and the trace must close all the same.
struct Membership {
  Tracer& tracer;
  int number;
  Rank& rank = tracer.add_rank(number);
  ~Membership() { tracer.remove_rank(number); }
};

// Made as the program is loaded, since a host may turn off before any rank has started.
Switches& switches = *new Switches(setting("SWITCHES"));

} // namespace

int main(int, char* argv[]) {
  // Never destroyed: SimGrid's signals refer to it until the process ends.
  static Tracer& tracer = *new Tracer;
  auto self = s4u::Actor::self();
  Membership member{tracer, std::atoi(self->get_property("rank"))};

  smpi_replay_init(self->get_property("instance_id"), member.number, 0);
  tracer.wrap_actions();
  if (const char* shared_trace = self->get_property("tracefile"))
    xbt_replay_set_tracefile(shared_trace);
  smpi_replay_main(member.number, argv[1]);
  member.rank.complete_all();
  switches.rank_ended(member.number);
  return 0;
}
