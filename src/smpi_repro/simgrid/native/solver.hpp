// Follows the computations and the transfers that the solver works on, as the clock advances.
#pragma once

#include "certificate.hpp"
#include "kernel.hpp"
#include "paths.hpp"
#include "pulse.hpp"
#include "rank.hpp"
#include "settings.hpp"
#include "transfers.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <vector>

class Solver {
public:
  Solver(activity_log::Log& log, Resources& resources, Transfers& transfers)
      : paths_(log, resources), resources_(resources), transfers_(transfers) {
    if (releases::TELLS_RATES && settings::is_on("CERTIFY"))
      certificate_.emplace(log, resources.count());
  }

  bool is_certified() const { return certificate_.has_value(); }

  // Whether the log holds all the evidence that the timing is wrong.
  bool is_shown_wrong() const { return certificate_ && certificate_->wrong_by() < now(); }

  long long tasks_ended() const { return tasks_ended_; }

  void computation_starts(const kernel::Activity* activity, Rank& rank,
                          const activity_log::Computation& record) {
    Task task{&paths_.of_computation(rank), rank.number, record.start.step, record.flops};
    computations_.insert_or_assign(activity, Followed{task, &rank, nullptr});
  }

  void clock_advanced() {
    stretch_++;
    size_t seen = 0;
    kernel::visit_actions([&](const kernel::Action& action, bool has_ended) {
      if (Followed* followed = find(action)) {
        seen++;
        observe(*followed, action, has_ended);
      }
    });
    if (seen < followed_.size())
      drop_the_cancelled();
    if (certificate_)
      certificate_->check(stretch_start_, now());
    if (not releases::TELLS_RATES)
      resources_.any_load_may_change();
    if (resources_.clock_advanced() && certificate_)
      certificate_->capacities_changed();
    for (const kernel::Action* action : ended_)
      end(action);
    tasks_ended_ += ended_.size();
    ended_.clear();
    stretch_start_ = now();
  }

  void finish() {
    if (certificate_)
      certificate_->end_the_doubt(now());
  }

private:
  static constexpr double MOST_LATENCY_FACTOR = 13.01; // of SimGrid's models

  struct Followed {
    Task task;
    Rank* computing; // one of these two is null
    Message* message;
    long long seen_in = 0;
  };

  // Null for a sleep.
  Followed* find(const kernel::Action& action) {
    if (auto found = followed_.find(&action); found != followed_.end())
      return &found->second;
    kernel::Activity* activity = action.get_activity();
    if (auto found = computations_.extract(activity)) {
      Followed& followed = followed_.emplace(&action, found.mapped()).first->second;
      if (certificate_ && computations_have_rates_)
        certificate_->add_computation(followed.task);
      return &followed;
    }
    if (not kernel::is_transfer(action))
      return nullptr;
    Message* message = transfers_.start(activity, action.get_start_time());
    return message ? follow_transfer(action, *message) : nullptr;
  }

  Followed* follow_transfer(const kernel::Action& action, Message& message) {
    const Path& path = paths_.of_transfer(message.sender, message.receiver);
    activity_log::Transfer& record = message.record;
    record.route = path.route;
    Task task{&path, record.source, record.send_posted.step, record.bytes + envelope_};
    Followed& followed =
        followed_.emplace(&action, Followed{task, nullptr, &message}).first->second;
    if (certificate_)
      certificate_->add_transfer(followed.task, record.start);
    return &followed;
  }

  void observe(Followed& followed, const kernel::Action& action, bool has_ended) {
    followed.seen_in = stretch_;
    double rate = releases::rate(action, releases::Newest{});
    // ptask_L07 gives every action a cost of 1, and the part of it that is done in a second.
    Task& task = followed.task;
    rate = action.get_cost() > 0 ? rate * task.amount / action.get_cost() : 0;
    if (std::exchange(task.rate, rate) != rate)
      loads_change(task);
    if (followed.message && rate > 0) {
      double& flow_start = followed.message->record.flow_start;
      flow_start = std::min(flow_start, stretch_start_);
    }
    task.has_ended = has_ended;
    if (has_ended)
      ended_.push_back(&action);
    if (advances(followed, action))
      pulse::beat();
  }

  bool advances(const Followed& followed, const kernel::Action& action) const {
    if (followed.computing && followed.computing->is_polling)
      return false;
    const Task& task = followed.task;
    bool has_a_rate = followed.computing ? computations_have_rates_ : not task.path->links.empty();
    bool is_in_latency = now() < action.get_start_time() + MOST_LATENCY_FACTOR * task.path->latency;
    bool may_flow = task.rate > 0 || not(releases::TELLS_RATES && has_a_rate);
    return task.has_ended || (now() > stretch_start_ && (may_flow || is_in_latency));
  }

  void loads_change(const Task& task) {
    for (const Path::Use& use : task.path->uses)
      resources_.load_may_change(*use.resource);
  }

  // As when a rank ends before a message to it has arrived.
  void drop_the_cancelled() {
    for (auto& [action, followed] : followed_)
      if (followed.seen_in != stretch_) {
        followed.task.rate = followed.task.left = 0;
        followed.task.has_ended = true;
        loads_change(followed.task);
        ended_.push_back(action);
      }
  }

  void end(const kernel::Action* action) {
    Followed followed = followed_.extract(action).mapped();
    loads_change(followed.task);
    if (followed.seen_in != stretch_)
      return;
    if (followed.computing)
      return followed.computing->stop_computing();
    followed.message->record.last_rate = followed.task.rate;
    transfers_.end(*followed.message);
  }

  Paths paths_;
  Resources& resources_;
  Transfers& transfers_;
  const double envelope_ = settings::number("ENVELOPE");
  const bool computations_have_rates_ = settings::is_on("HOST_LOAD");
  std::optional<Certificate> certificate_;
  std::unordered_map<const kernel::Activity*, Followed> computations_; // that have yet to be seen
  std::unordered_map<const kernel::Action*, Followed> followed_;
  std::vector<const kernel::Action*> ended_;
  long long stretch_ = 0, tasks_ended_ = 0;
  double stretch_start_ = now();
};
