// A replayer that writes the activity log, and the true Paje trace from the same events. SimGrid's
// own code performs each action and this only looks on, so simulated time is the stock replayer's.
//
// Every rank runs `main`, and they share one copy of the globals. replayer.py gives the settings.
#include "activity_log.hpp"
#include "paje.hpp"
#include "pulse.hpp"
#include "rank.hpp"
#include "releases.hpp"
#include "requests.hpp"
#include "resources.hpp"
#include "settings.hpp"
#include "solver.hpp"
#include "switches.hpp"
#include "transfers.hpp"

#include <smpi/smpi.h>
#include <xbt/replay.hpp>

#include <cmath>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <unordered_map>

namespace {

constexpr int CUT_SHORT = 75; // an exit status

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

class Observer {
public:
  Observer() {
    for (const std::string& name : actions_)
      trace_.write(paje::Event::DefineValue, name, paje::STATE, name, paje::quote(colour_of(name)));
    auto on_advance = [this](double) { clock_advanced(); };
    auto on_speed = [this](const s4u::Host& host) { resources_.speed_changed(host); };
    auto on_bandwidth = [this](const s4u::Link& link) { resources_.bandwidth_changed(link); };
    auto on_exec = [this](const auto&... arguments) { computation_starts(arguments...); };
    auto on_sleep = [this](const s4u::Actor& actor) { sleeps(actor); };
    auto on_wake_up = [this](const s4u::Actor& actor) { wakes_up(actor); };
    releases::on_time_advance(on_advance, releases::Newest{});
    releases::on_speed_change(on_speed, releases::Newest{});
    releases::on_bandwidth_change(on_bandwidth, releases::Newest{});
    releases::on_exec_start(on_exec, releases::Newest{});
    releases::on_pause(on_sleep, on_wake_up, releases::Newest{});
    requests::listen([this](auto event, const auto& request) { hear(event, request); });
  }

  Rank& add_rank(int number) {
    running_++;
    const Resource& host = resources_.of(s4u::this_actor::get_host());
    return ranks_.try_emplace(s4u::this_actor::get_pid(), number, host, log_, trace_).first->second;
  }

  void remove_rank(Rank& rank) {
    rank.end();
    if (--running_ > 0)
      return;
    solver_.finish();
    close(false);
  }

  // Each rank's initialisation registers the stock actions again, so each must check.
  void wrap_actions() {
    for (size_t number = 0; number < actions_.size(); number++) {
      const std::string& name = actions_[number];
      action_fun registered;
      try {
        registered = xbt_replay_action_get(name.c_str());
      } catch (const std::out_of_range&) {
        continue; // it came in a later release
      }
      bool is_collective = std::count(collectives_.begin(), collectives_.end(), name) > 0;
      // The solver does not show how these advance, and they do whenever the clock does.
      bool follows_the_clock = name == "sleep" || (not releases::TELLS_RATES && name == "compute");
      if (registered.target<ObservedAction>() == nullptr)
        xbt_replay_action_register(name.c_str(),
                                   ObservedAction{this, registered, static_cast<int>(number),
                                                  is_collective, follows_the_clock});
    }
  }

private:
  struct ObservedAction {
    Observer* observer;
    action_fun stock;
    int number;
    bool is_collective, follows_the_clock;

    void operator()(simgrid::xbt::ReplayAction& words) const {
      Rank& rank = *observer->rank_of(s4u::this_actor::get_pid());
      rank.enter_action(observer->actions_[number], number, is_collective);
      observer->following_the_clock_ += follows_the_clock;
      stock(words);
      observer->following_the_clock_ -= follows_the_clock;
      rank.leave_action();
    }
  };

  // Null for an actor that is no rank, and once the log is closed.
  Rank* rank_of(long pid) {
    auto found = ranks_.find(pid);
    return found == ranks_.end() || running_ == 0 ? nullptr : &found->second;
  }

  void clock_advanced() {
    if (running_ == 0)
      return;
    if (following_the_clock_ > 0)
      pulse::beat();
    solver_.clock_advanced();
    if (patience_ > 0 && solver_.tasks_ended() > patience_ && solver_.is_shown_wrong())
      cut_short();
  }

  // The rest of a long replay is of no use to one who wants only right figures.
  [[noreturn]] void cut_short() {
    for (auto& [pid, rank] : ranks_)
      rank.end();
    close(true);
    std::_Exit(CUT_SHORT);
  }

  void close(bool is_cut_short) {
    resources_.finish();
    transfers_.finish();
    trace_.close();
    log_.close({now(), transfers_.lost(), solver_.is_certified(), has_polls_, is_cut_short,
                releases::TELLS_RATES});
  }

  void hear(requests::Event event, const requests::Request& request) {
    Rank* rank = rank_of(s4u::this_actor::get_pid());
    if (rank == nullptr)
      return;
    if (event == requests::Event::Poll)
      has_polls_ = rank->is_polling = true;
    else if (event == requests::Event::Receive)
      transfers_.receive(*rank, request);
    else if (event == requests::Event::Completion)
      transfers_.complete(*rank, request.id);
    else if (const Rank* receiver = rank_of(request.destination))
      transfers_.send(*rank, *receiver, request);
  }

  void computation_starts(const s4u::Exec& exec) {
    // Asking for its flops takes a simcall, which would change the order of the ranks.
    if (Rank* rank = rank_of(s4u::this_actor::get_pid()))
      solver_.computation_starts(exec.get_impl(), *rank, rank->start_computing(exec.remains_));
  }
  void computation_starts(const s4u::Actor&, const s4u::Exec& exec) { computation_starts(exec); }
  void computation_starts(const s4u::Actor& actor) {
    if (Rank* rank = rank_of(actor.get_pid()))
      rank->start_computing(NAN);
  }

  void sleeps(const s4u::Actor& actor) {
    if (Rank* rank = rank_of(actor.get_pid()))
      rank->sleep();
  }

  void wakes_up(const s4u::Actor& actor) {
    if (Rank* rank = rank_of(actor.get_pid())) {
      rank->wake_up();
      transfers_.woke_up(*rank);
    }
  }

  activity_log::Log log_{settings::text("LOG")};
  paje::Writer trace_{settings::text("TRACE"), settings::text("COMMENTS")};
  Resources resources_{log_, trace_, settings::is_on("WHOLE_PLATFORM"),
                       settings::is_on("HOST_LOAD")};
  Transfers transfers_{log_, trace_};
  Solver solver_{log_, resources_, transfers_};
  const std::vector<std::string> actions_ = settings::listed<std::string>("ACTIONS");
  const std::vector<std::string> collectives_ = settings::listed<std::string>("COLLECTIVES");
  std::unordered_map<long, Rank> ranks_; // by process id, those that have ended too
  const double patience_ = settings::number("PATIENCE");
  int running_ = 0, following_the_clock_ = 0;
  bool has_polls_ = false;
};

// SimGrid kills a rank by unwinding its stack, and the log must close all the same.
struct Membership {
  Observer& observer;
  Rank& rank;
  ~Membership() { observer.remove_rank(rank); }
};

// Made as the program is loaded, since a host may turn off before any rank has started.
Switches& switches = *new Switches(settings::text("SWITCHES"));

} // namespace

int main(int, char* argv[]) {
  // Never destroyed: SimGrid's signals refer to it until the process ends.
  static Observer& observer = *new Observer;
  auto self = s4u::Actor::self();
  int number = std::atoi(self->get_property("rank"));
  Membership member{observer, observer.add_rank(number)};

  smpi_replay_init(self->get_property("instance_id"), number, 0);
  observer.wrap_actions();
  if (const char* shared_trace = self->get_property("tracefile"))
    xbt_replay_set_tracefile(shared_trace);
  smpi_replay_main(number, argv[1]);
  switches.rank_ended(number);
  return 0;
}
