// Traces one rank: a state for each action, and the messages that its actions start and end.
#pragma once

#include "messages.hpp"
#include "paje.hpp"
#include "releases.hpp"

#include <xbt/config.hpp>
#include <xbt/replay.hpp>

#include <cmath>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

// An action's words: its rank, its name, then its arguments.
using Words = simgrid::xbt::ReplayAction;

// A missing or unreadable argument is left for SimGrid's own replayer to refuse.
inline long long argument(const Words& words, size_t position, long long otherwise = -1) {
  size_t index = 2 + position;
  return index < words.size() ? std::llround(std::trunc(std::atof(words[index].c_str())))
                              : otherwise;
}

// The sizes of datatypes, by the number that a trace gives them.
struct Datatypes {
  static constexpr int DOUBLE = 0, BYTE = 6;
  std::vector<long long> sizes;
  int implicit = BYTE; // the last `init` of any rank sets it for all

  long long bytes(const Words& words, size_t count_position, size_t type_position) const {
    size_t type = argument(words, type_position, implicit);
    return argument(words, count_position) * (type < sizes.size() ? sizes[type] : 0);
  }
};

class Rank {
public:
  Rank(int rank, const std::string& host, paje::Writer& out, Messages& messages, Datatypes& types)
      : rank_(rank), alias_(rank_alias(rank)), out_(out), messages_(messages), types_(types) {
    out_.write(paje::Event::CreateContainer, now(), alias_, paje::RANK, host,
               "rank-" + std::to_string(rank));
  }

  void perform(Words& words, const action_fun& stock) {
    const std::string& name = words[1];
    out_.write(paje::Event::PushState, now(), paje::STATE, alias_, name);
    is_in_action_ = true;
    if (name == "send" || name == "isend")
      send(words, stock, name == "send");
    else if (name == "recv" || name == "irecv")
      receive(words, stock, name == "recv");
    else if (name == "sendRecv")
      send_and_receive(words, stock);
    else if (name == "wait" || name == "test")
      wait_or_test(words, stock, name == "wait");
    else
      stock(words);
    if (name == "waitall")
      complete_all();
    if (name == "init")
      types_.implicit = words.size() > 2 ? Datatypes::DOUBLE : Datatypes::BYTE;
    leave_action();
  }

  // As `waitall` does, and the replayer after a rank's last action.
  void complete_all() {
    for (auto& [key, requests] : pending_)
      for (const PostPtr& request : requests)
        complete(request);
    pending_.clear();
  }

  // Also for a rank that is killed in the middle of an action, when its host turns off.
  void end() {
    if (is_in_action_)
      leave_action();
    if (blocked_in_)
      messages_.abandon(blocked_in_);
    for (auto& [key, requests] : pending_)
      for (const PostPtr& request : requests)
        if (request)
          messages_.abandon(request);
    out_.write(paje::Event::DestroyContainer, now(), paje::RANK, alias_);
  }

private:
  // The source, destination and tag by which a `wait` names a request.
  using RequestKey = std::tuple<int, int, int>;

  static double now() { return s4u::Engine::get_clock(); }

  void leave_action() {
    out_.write(paje::Event::PopState, now(), paje::STATE, alias_);
    is_in_action_ = false;
  }

  void send(Words& words, const action_fun& stock, bool blocks) {
    static const int eager_below = simgrid::config::get_value<int>("smpi/send-is-detached-thresh");
    int destination = argument(words, 0), tag = argument(words, 1);
    if (destination < 0) // MPI_PROC_NULL
      return stock(words);
    long long bytes = types_.bytes(words, 2, 3);
    PostPtr post = messages_.send(rank_, destination, tag, bytes);
    // A send that does not wait for its receiver is posted as it returns, after its overhead.
    post->is_delayed = not blocks || bytes < eager_below;
    stock(words);
    if (post->is_delayed)
      post->time = now();
    post->is_delayed = false;
    if (not blocks)
      pending_[{rank_, destination, tag}].push_back(nullptr);
  }

  void receive(Words& words, const action_fun& stock, bool blocks) {
    int source = argument(words, 0), tag = argument(words, 1);
    PostPtr post = post_receive(source, tag);
    if (blocks)
      return block_in(post, words, stock);
    // SimGrid files a request under its sender's process id less one, even for the wildcard.
    int filed_source = source == ANY_SOURCE ? ANY_SOURCE - 1 : source;
    pending_[{filed_source, rank_, tag}].push_back(post);
    stock(words);
  }

  void send_and_receive(Words& words, const action_fun& stock) {
    int destination = argument(words, 1), source = argument(words, 3);
    if (destination == rank_ && source == rank_) // a copy, with no message
      return stock(words);
    if (destination >= 0)
      messages_.send(rank_, destination, 0, types_.bytes(words, 0, 4));
    block_in(post_receive(source, 0), words, stock);
  }

  void wait_or_test(Words& words, const action_fun& stock, bool waits) {
    static const bool tests_take_time = simgrid::config::get_value<double>("smpi/test") > 0;
    auto found = pending_.find({argument(words, 0), argument(words, 1), argument(words, 2)});
    double start = now();
    stock(words);
    if (found == pending_.end())
      return;
    std::deque<PostPtr>& requests = found->second;
    PostPtr oldest = requests.front();
    requests.pop_front();
    // SimGrid does not tell whether a test succeeded, but it skips the next one, in no time.
    bool is_over = waits || (tests_take_time && now() == start);
    if (is_over)
      complete(oldest);
    else
      requests.push_back(oldest);
    if (requests.empty())
      pending_.erase(found);
  }

  PostPtr post_receive(int source, int tag) {
    bool is_proc_null = source < 0 && source != ANY_SOURCE;
    return is_proc_null ? nullptr : messages_.receive(source, rank_, tag);
  }

  void block_in(const PostPtr& receive, Words& words, const action_fun& stock) {
    blocked_in_ = receive;
    stock(words);
    blocked_in_ = nullptr;
    complete(receive);
  }

  void complete(const PostPtr& receive) {
    if (receive && not messages_.deliver(rank_, *receive))
      messages_.abandon(receive);
  }

  const int rank_;
  const std::string alias_;
  paje::Writer& out_;
  Messages& messages_;
  Datatypes& types_;
  std::map<RequestKey, std::deque<PostPtr>> pending_; // null for a request that ends no link
  PostPtr blocked_in_;
  bool is_in_action_ = false;
};
