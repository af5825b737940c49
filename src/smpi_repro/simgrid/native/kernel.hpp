// What SimGrid's kernel is working on, and which requests a communication serves.
#pragma once

#include "releases.hpp"
#include "requests.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <malloc.h>
#include <optional>
#include <typeinfo>

namespace kernel {

// The solver's side of a computation, a transfer or a sleep. Not an action of a trace.
using Action = simgrid::kernel::resource::Action;
// The actors' side of it. Its header is not installed.
using Activity = simgrid::kernel::activity::ActivityImpl;

// To be called as the clock advances, when those that have just ended are still there. It visits
// those, and those that have started since the given time. Gives how many there are in all.
template <class Visitor>
size_t visit_actions(double since, Visitor visit) {
  size_t count = 0;
  for (auto* model : releases::models(releases::Newest{})) {
    const auto& started = *model->get_started_action_set();
    auto first = started.end();
    while (first != started.begin() && std::prev(first)->get_start_time() >= since)
      --first;
    std::for_each(first, started.end(), [&](const Action& action) { visit(action, false); });
    for (const Action& action : *model->get_finished_action_set())
      visit(action, true);
    count += started.size() + model->get_finished_action_set()->size();
  }
  return count;
}

inline bool is_of_a(const char* kind_of_activity, const Action& action) {
  struct Polymorphic {
    virtual ~Polymorphic() = default;
  };
  const auto* activity = reinterpret_cast<const Polymorphic*>(action.get_activity());
  return activity && std::strstr(typeid(*activity).name(), kind_of_activity) != nullptr;
}

inline bool is_transfer(const Action& action) {
  // Older releases also give a communication a sleep on each host, to notice its failure.
  return action.is_running() && is_of_a("CommImpl", action);
}

inline bool is_sleep(const Action& action) {
  return is_of_a("SleepImpl", action);
}

// A communication holds the addresses of its send and of its receive, side by side, and has no
// accessor for them. Where they are is learnt from the first one, and the caller checks each
// answer.
class Matches {
public:
  // `is_a_pair` tells whether two words are a pending send, and a pending receive or null.
  template <class IsAPair>
  requests::Id send_of(Activity* communication, IsAPair is_a_pair) {
    if (not place_) {
      size_t size = malloc_usable_size(communication) / sizeof(requests::Id);
      // From the end, since strings with unset bytes come first.
      for (size_t place = size - 2; place > 0 && not place_; place--)
        if (is_a_pair(words(communication)[place], words(communication)[place + 1]))
          place_ = place;
    }
    return place_ ? words(communication)[*place_] : nullptr;
  }

  // Null for an eager message, until its receive is posted.
  requests::Id receive_of(const Activity* communication) const {
    return words(communication)[*place_ + 1];
  }

private:
  static const requests::Id* words(const Activity* activity) {
    return reinterpret_cast<const requests::Id*>(activity);
  }

  std::optional<size_t> place_;
};

} // namespace kernel
