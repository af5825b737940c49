// Checks the solver's rates as the clock advances, without working them out.
//
// Rates are max-min fair if no resource is overloaded, and each task is at its own ceiling or uses
// a full resource on which none is faster, by weight. Where that fails, this logs a doubt, and the
// simulator in model/ decides whether it moves any end. So it is the stricter of the two.
#pragma once

#include "activity_log.hpp"
#include "paths.hpp"
#include "settings.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

// The fields of model/rules.py.
struct Rules {
  std::vector<double> latency_factors = settings::listed<double>("LATENCY_FACTORS");
  std::vector<double> bandwidth_factors = settings::listed<double>("BANDWIDTH_FACTORS");
  double tcp_window = settings::number("TCP_WINDOW");
  double weight_s = settings::number("WEIGHT_S");
  bool weighs_by_latency = settings::is_on("WEIGHS_BY_LATENCY");

  // `steps` has sizes, each followed by the factor for larger messages.
  static double factor(const std::vector<double>& steps, double bytes) {
    double found = 1;
    for (size_t step = 0; step + 1 < steps.size() && bytes > steps[step]; step += 2)
      found = steps[step + 1];
    return found;
  }
};

// A computation or a transfer that is under way. Its rate is in flops or bytes a second.
struct Task {
  const Path* path;
  int32_t rank, step;
  double amount;
  double rate = 0;
  bool has_ended = false;

  // The rest is the certificate's.
  bool is_certified = false;
  size_t place = 0; // among its tasks
  // What was left of it at some time, and the rate that it has had since.
  double left = amount, since = 0, held_rate = 0;
  double flows_from = 0; // the end of its latency
  double factor = 1;     // its rate over the bandwidth that it reserves
  double window = INFINITY;
  double reserved = 0;
  double penalty = 1; // on a full resource, tasks have the same rate times this
  bool is_flowing = false, is_fair = true, is_in_doubt = false;
  long long judged_in = -1;

  double left_at(double time) const { return left - held_rate * (time - since); }
};

class Certificate {
public:
  Certificate(activity_log::Log& log, int32_t resources) : log_(log), sharings_(resources) {}

  void add_computation(Task& task) { add(task); }

  void add_transfer(Task& task, double start) {
    double latency = task.path->latency;
    task.flows_from = start + latency * Rules::factor(rules_.latency_factors, task.amount);
    task.factor = Rules::factor(rules_.bandwidth_factors, task.amount);
    if (rules_.tcp_window > 0 && latency > 0)
      task.window = rules_.tcp_window / (2 * latency);
    add(task);
  }

  // For a task that is new, has ended or has another rate in this stretch. Gives the time after
  // which it must be followed again, even if nothing about it changes.
  double follow(Task& task, double start, double end) {
    task.left = task.left_at(start);
    task.since = start;
    task.held_rate = task.rate;
    if (task.has_ended)
      ended_.push_back(&task);
    if (not keeps_time(task, start, end)) {
      all_keep_time_ = false;
      return -INFINITY;
    }
    if (not task.is_flowing)
      return task.flows_from;
    return task.rate > 0 ? start + task.left / task.rate : INFINITY;
  }

  // Once those of the stretch have been followed. Those that have ended are forgotten.
  void check(double start, double end) {
    stretch_++;
    judge_what_changed();
    if (not std::exchange(all_keep_time_, true) || (end > start && unfair_ > 0))
      doubt(start, end);
    for (Task* task : ended_)
      forget(*task);
    ended_.clear();
    if (in_doubt_ == 0)
      end_the_doubt(end);
  }

  void capacities_changed() {
    for (Task* task : tasks_)
      if (task->is_flowing)
        weigh(*task);
  }

  void end_the_doubt(double time) {
    if (not doubt_)
      return;
    log_.doubts.add({doubt_->start, time, doubt_->is_clear});
    if (doubt_->is_clear)
      wrong_by_ = std::min(wrong_by_, time);
    doubt_.reset();
  }

  // The end of the first clear doubt.
  double wrong_by() const { return wrong_by_; }

private:
  static constexpr double CLOSE = 1e-6, FAR = 1e-3; // relative

  struct User {
    Task* task;
    double weight;
  };

  struct Sharing {
    std::vector<User> users;
    double load = 0;
    double top = 0; // the highest level of its users
    bool has_changed = false;
  };

  // SimGrid takes events for simultaneous within a nanosecond.
  static double instant(double clock) { return 2e-9 + 1e-13 * clock; }

  void add(Task& task) {
    task.is_certified = true;
    task.place = tasks_.size();
    tasks_.push_back(&task);
  }

  // Whether it waits out its latency, and ends just when its work is done.
  bool keeps_time(Task& task, double start, double end) {
    double blur = instant(end);
    bool is_early = task.rate > 0 && start < task.flows_from - blur;
    if (not task.is_flowing && (task.rate > 0 || end > task.flows_from + blur))
      start_flowing(task);
    if (double reserved = task.rate / task.factor; reserved != task.reserved) {
      task.reserved = reserved;
      mark(task);
    }
    if (task.path->uses.empty()) // it has only a latency, as in a Vivaldi zone
      return task.has_ended ? std::abs(end - task.flows_from) <= blur : not task.is_flowing;
    double left = task.left_at(end);
    double slack = CLOSE * task.amount + task.rate * blur;
    return not is_early && left >= -slack && (not task.has_ended || left <= slack);
  }

  void start_flowing(Task& task) {
    task.is_flowing = true;
    for (const Path::Use& use : task.path->uses)
      sharings_[use.resource->number].users.push_back({&task, use.weight});
    weigh(task);
  }

  void weigh(Task& task) {
    double penalty = task.path->latency;
    if (rules_.weight_s > 0)
      for (const Resource* link : task.path->links)
        penalty += rules_.weight_s / link->rate;
    task.penalty = std::max(penalty, 0x1p-30); // no latency counts as about a nanosecond
    mark(task);
  }

  void forget(Task& task) {
    tasks_.back()->place = task.place;
    tasks_[task.place] = tasks_.back();
    tasks_.pop_back();
    unfair_ -= not task.is_fair;
    in_doubt_ -= task.is_in_doubt;
    if (not task.is_flowing)
      return;
    for (const Path::Use& use : task.path->uses) {
      std::vector<User>& users = sharings_[use.resource->number].users;
      auto is_it = [&](const User& user) { return user.task == &task; };
      *std::find_if(users.begin(), users.end(), is_it) = users.back();
      users.pop_back();
    }
    mark(*task.path);
  }

  void mark(Task& task) {
    changed_tasks_.push_back(&task);
    mark(*task.path);
  }

  // A FATPIPE is not shared, so its other users are not concerned.
  void mark(const Path& path) {
    for (const Path::Use& use : path.uses) {
      Sharing& sharing = sharings_[use.resource->number];
      if (not use.resource->is_fatpipe() && not std::exchange(sharing.has_changed, true))
        changed_.push_back(&sharing);
    }
  }

  // ptask_L07 evens out the shares of a resource, and the other models the rates, by penalty.
  double level(const Task& task, double weight) const {
    if (task.reserved == 0)
      return 0;
    return task.reserved * (rules_.weighs_by_latency ? task.penalty : weight);
  }

  void judge_what_changed() {
    for (Sharing* sharing : changed_) {
      sharing->load = sharing->top = 0;
      for (const auto& [task, weight] : sharing->users) {
        sharing->load += task->reserved * weight;
        sharing->top = std::max(sharing->top, level(*task, weight));
      }
    }
    for (Task* task : changed_tasks_)
      judge(*task);
    for (Sharing* sharing : changed_) {
      sharing->has_changed = false;
      for (const User& user : sharing->users)
        judge(*user.task);
    }
    changed_.clear();
    changed_tasks_.clear();
  }

  void judge(Task& task) {
    if (std::exchange(task.judged_in, stretch_) == stretch_)
      return;
    bool was_fair = std::exchange(task.is_fair, is_fair(task, CLOSE));
    unfair_ += was_fair - task.is_fair;
  }

  bool is_fair(const Task& task, double close) const {
    double ceiling = task.window;
    bool is_held_back = false;
    for (const auto& [resource, weight] : task.path->uses) {
      ceiling = std::min(ceiling, resource->rate / weight);
      if (resource->is_fatpipe())
        continue;
      const Sharing& sharing = sharings_[resource->number];
      double capacity = resource->rate * resource->width;
      if (sharing.load > capacity * (1 + close))
        return false;
      bool is_full = sharing.load >= capacity * (1 - close);
      is_held_back |= is_full && level(task, weight) >= sharing.top * (1 - close);
    }
    if (task.reserved > ceiling * (1 + close))
      return false;
    return is_held_back || task.reserved >= ceiling * (1 - close);
  }

  // A doubt lasts until every task that was under way at a failure has ended.
  void doubt(double start, double end) {
    if (not doubt_) {
      doubt_ = {start, end, false};
      for (const Task* task : tasks_)
        if (task->left_at(start) < task->amount)
          log_.remainders.add({task->left_at(start), doubts_, task->rank, task->step});
      doubts_++;
    }
    for (Task* task : tasks_) {
      in_doubt_ += not std::exchange(task->is_in_doubt, true);
      if (not doubt_->is_clear && not task->is_fair && end - start > instant(end))
        doubt_->is_clear = not is_fair(*task, FAR) && knows_the_rules();
    }
  }

  // Once a task is beyond the model, rates that seem unfair may be right.
  bool knows_the_rules() {
    auto is_beyond = [this](const Task* task) {
      const auto& links = task->path->links;
      return std::any_of(links.begin(), links.end(), [](auto* link) { return link->is_wifi; }) ||
             (not rules_.weighs_by_latency && task->path->has_a_link_twice());
    };
    is_lost_ = is_lost_ || std::any_of(tasks_.begin(), tasks_.end(), is_beyond);
    return not is_lost_;
  }

  activity_log::Log& log_;
  const Rules rules_;
  std::vector<Task*> tasks_, changed_tasks_, ended_;
  std::vector<Sharing> sharings_; // by the resource's number
  std::vector<Sharing*> changed_;
  long long stretch_ = 0;
  int unfair_ = 0, in_doubt_ = 0, doubts_ = 0;
  bool is_lost_ = false, all_keep_time_ = true;
  std::optional<activity_log::Doubt> doubt_;
  double wrong_by_ = activity_log::NEVER;
};
