// One rank: its actions, its computations and its pauses.
#pragma once

#include "activity_log.hpp"
#include "paje.hpp"
#include "pulse.hpp"
#include "releases.hpp"
#include "resources.hpp"

#include <optional>
#include <string>
#include <utility>

class Rank {
public:
  const int number;
  const Resource& host;
  s4u::Host* const place = s4u::this_actor::get_host();
  const std::string alias = std::string(paje::RANK) + std::to_string(number);
  bool is_polling = false; // then its computations are no progress

  Rank(int rank, const Resource& its_host, activity_log::Log& log, paje::Writer& trace)
      : number(rank), host(its_host), log_(log), trace_(trace) {
    pulse::beat();
    trace_.write(paje::Event::CreateContainer, now(), alias, paje::RANK, host.alias,
                 "rank-" + std::to_string(rank));
  }

  void enter_action(const std::string& name, int name_number, bool is_collective) {
    trace_.write(paje::Event::PushState, now(), paje::STATE, alias, name);
    action_ = {now(), 0, number, actions_done_, name_number};
    is_in_collective_ = is_collective;
  }

  void leave_action() {
    pulse::beat();
    is_polling = false;
    log_its_computation();
    action_->end = now();
    log_.actions.add(*action_);
    trace_.write(paje::Event::PopState, now(), paje::STATE, alias);
    action_.reset();
    actions_done_++;
    is_in_collective_ = true;
  }

  // Outside its actions a rank sends only for SMPI's own barriers.
  bool is_in_collective() const { return is_in_collective_; }

  activity_log::Moment next_step() {
    log_its_computation();
    return {now(), actions_done_, steps_++};
  }

  int action() const { return actions_done_; }
  int steps() const { return steps_; }

  const activity_log::Computation& start_computing(double flops) {
    return computation_.emplace(
        activity_log::Computation{next_step(), activity_log::NEVER, flops, number});
  }

  void stop_computing() {
    if (computation_)
      computation_->end = now();
  }

  void sleep() { pause_ = next_step(); }
  void wake_up() { log_.pauses.add({pause_, now(), number}); }

  // Also for a rank that is killed in the middle of an action, when its host turns off.
  void end() {
    if (std::exchange(has_ended_, true))
      return;
    if (action_)
      leave_action();
    log_its_computation();
    log_.ranks.add({now(), number, host.number});
    trace_.write(paje::Event::DestroyContainer, now(), paje::RANK, alias);
  }

private:
  // Where a release does not show when the solver ends it, it ends as its rank goes on.
  void log_its_computation() {
    if (not computation_)
      return;
    computation_->end = std::min(computation_->end, now());
    log_.computations.add(*computation_);
    computation_.reset();
  }

  activity_log::Log& log_;
  paje::Writer& trace_;
  std::optional<activity_log::Action> action_;
  std::optional<activity_log::Computation> computation_;
  activity_log::Moment pause_;
  int actions_done_ = 0, steps_ = 0;
  bool is_in_collective_ = true, has_ended_ = false;
};
