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
#include <unordered_set>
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
    now_ = now();
    if (has_strangers_ || not find_what_started_or_ended())
      find_all_anew();
    // With thousands of ranks this loop is most of the work, so it reads the rate and no more.
    for (Watch& watch : watches_)
      if (rate_of(*watch.action) != watch.rate || now_ > watch.look_at)
        observe(watch);
    if (std::any_of(watches_.begin(), watches_.end(), [&](auto& it) { return advances(it); }))
      pulse::beat();
    if (certificate_)
      certify();
    observed_.clear();
    if (not releases::TELLS_RATES)
      resources_.any_load_may_change();
    if (resources_.clock_advanced() && certificate_)
      certificate_->capacities_changed();
    for (const kernel::Action* action : ended_)
      end(action);
    tasks_ended_ += ended_.size();
    ended_.clear();
    stretch_start_ = now_;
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
    size_t watch = 0; // its place in `watches_`
    long long seen_in = 0;
    bool is_cancelled = false;
  };

  // What is needed to tell that a task goes on as it did.
  struct Watch {
    const kernel::Action* action;
    Followed* followed;
    double rate = 0;            // in the action's own units
    double look_at = -INFINITY; // from when it needs a look even at the same rate
  };

  static double rate_of(const kernel::Action& action) {
    return releases::rate(action, releases::Newest{});
  }

  // False if that does not account for all that the solver holds.
  bool find_what_started_or_ended() {
    size_t slept = 0;
    size_t count = kernel::visit_actions(stretch_start_, [&](auto& action, bool has_ended) {
      note(action, has_ended);
      slept += has_ended && sleeps_.erase(&action);
    });
    return not has_strangers_ && count == followed_.size() + sleeps_.size() + slept;
  }

  void find_all_anew() {
    roll_call_++;
    has_strangers_ = false;
    sleeps_.clear();
    kernel::visit_actions(-INFINITY, [this](auto& action, bool has_ended) {
      note(action, has_ended);
      if (has_ended)
        sleeps_.erase(&action);
    });
    drop_the_cancelled();
  }

  void note(const kernel::Action& action, bool has_ended) {
    Followed* followed = find(action);
    if (followed == nullptr) {
      if (kernel::is_sleep(action))
        sleeps_.insert(&action);
      else
        has_strangers_ = true;
      return;
    }
    followed->seen_in = roll_call_;
    if (has_ended && not std::exchange(followed->task.has_ended, true)) {
      watches_[followed->watch].look_at = -INFINITY;
      ended_.push_back(&action);
    }
  }

  Followed& follow(const kernel::Action& action, const Followed& task) {
    Followed& followed = followed_.emplace(&action, task).first->second;
    followed.watch = watches_.size();
    watches_.push_back({&action, &followed});
    return followed;
  }

  void stop_watching(const Followed& followed) {
    watches_.back().followed->watch = followed.watch;
    watches_[followed.watch] = watches_.back();
    watches_.pop_back();
  }

  // Null for a sleep.
  Followed* find(const kernel::Action& action) {
    if (auto found = followed_.find(&action); found != followed_.end())
      return &found->second;
    kernel::Activity* activity = action.get_activity();
    if (auto found = computations_.extract(activity)) {
      Followed& followed = follow(action, found.mapped());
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
    Followed& followed = follow(action, Followed{task, nullptr, &message});
    if (certificate_)
      certificate_->add_transfer(followed.task, record.start);
    return &followed;
  }

  void observe(Watch& watch) {
    const kernel::Action& action = *watch.action;
    Followed& followed = *watch.followed;
    Task& task = followed.task;
    watch.rate = rate_of(action);
    watch.look_at = INFINITY;
    // ptask_L07 gives every action a cost of 1, and the part of it that is done in a second.
    double rate = action.get_cost() > 0 ? watch.rate * task.amount / action.get_cost() : 0;
    if (std::exchange(task.rate, rate) != rate)
      loads_change(task);
    if (followed.message && rate > 0) {
      double& flow_start = followed.message->record.flow_start;
      flow_start = std::min(flow_start, stretch_start_);
    }
    observed_.push_back(&followed);
  }

  void certify() {
    for (Followed* followed : observed_) {
      if (not followed->task.is_certified)
        continue;
      double look_at = certificate_->follow(followed->task, stretch_start_, now_);
      if (not followed->is_cancelled)
        watches_[followed->watch].look_at = look_at;
    }
    certificate_->check(stretch_start_, now_);
  }

  bool advances(const Watch& watch) const {
    const Followed& followed = *watch.followed;
    if (followed.computing && followed.computing->is_polling)
      return false;
    const Task& task = followed.task;
    bool has_a_rate = followed.computing ? computations_have_rates_ : not task.path->links.empty();
    double longest_latency = MOST_LATENCY_FACTOR * task.path->latency;
    bool is_in_latency = now_ < watch.action->get_start_time() + longest_latency;
    bool may_flow = task.rate > 0 || not(releases::TELLS_RATES && has_a_rate);
    return task.has_ended || (now_ > stretch_start_ && (may_flow || is_in_latency));
  }

  void loads_change(const Task& task) {
    for (const Path::Use& use : task.path->uses)
      resources_.load_may_change(*use.resource);
  }

  // As when a rank ends before a message to it has arrived.
  void drop_the_cancelled() {
    for (auto& [action, followed] : followed_)
      if (followed.seen_in != roll_call_) {
        followed.task.rate = followed.task.held_rate = followed.task.left = 0;
        followed.task.has_ended = followed.is_cancelled = true;
        loads_change(followed.task);
        stop_watching(followed);
        observed_.push_back(&followed);
        ended_.push_back(action);
      }
  }

  void end(const kernel::Action* action) {
    auto entry = followed_.extract(action);
    const Followed& followed = entry.mapped();
    loads_change(followed.task);
    if (followed.is_cancelled)
      return;
    stop_watching(followed);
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
  std::vector<Watch> watches_;
  std::unordered_set<const kernel::Action*> sleeps_;
  bool has_strangers_ = false;      // actions that are neither followed nor sleeps, so far
  std::vector<Followed*> observed_; // in this stretch
  std::vector<const kernel::Action*> ended_;
  long long roll_call_ = 0, tasks_ended_ = 0;
  double stretch_start_ = now(), now_ = now();
};
