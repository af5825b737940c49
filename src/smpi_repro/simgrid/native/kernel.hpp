// What SimGrid's kernel is working on, and which requests a communication serves.
#pragma once

#include "releases.hpp"
#include "requests.hpp"

#include <cstring>
#include <malloc.h>
#include <optional>
#include <typeinfo>

namespace kernel {

// The solver's side of a computation, a transfer or a sleep. Not an action of a trace.
using Action = simgrid::kernel::resource::Action;
// The actors' side of it. Its header is not installed.
using Activity = simgrid::kernel::activity::ActivityImpl;

// To be called as the clock advances, when those that have just ended are still there.
template <class Visitor>
void visit_actions(Visitor visit) {
  for (auto* model : releases::models(releases::Newest{})) {
    for (const Action& action : *model->get_started_action_set())
      visit(action, false);
    for (const Action& action : *model->get_finished_action_set())
      visit(action, true);
  }
}

inline bool is_transfer(const Action& action) {
  // Older releases also give a communication a sleep on each host, to notice its failure.
  const Activity* activity = action.get_activity();
  if (activity == nullptr || not action.is_running())
    return false;
  struct Polymorphic {
    virtual ~Polymorphic() = default;
  };
  const char* type = typeid(*reinterpret_cast<const Polymorphic*>(activity)).name();
  return std::strstr(type, "CommImpl") != nullptr;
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
