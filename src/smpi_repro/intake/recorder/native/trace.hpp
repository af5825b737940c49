// One rank's events.
//
// The replayer's `wait` takes the oldest request of a channel. Where that may be the wrong one, or
// the channel was not known when the receive was posted, the line ends in `# LINE`, which names the
// line that posted the request. pairing.py then makes an ordinary trace of it.
//
// The time of polls that fail is held back. If one then succeeds, the rank was only waiting, and
// the trace gets that wait, which is right on any platform. If the rank does anything else first,
// the first poll was a cost on its way, and it gets a sleep for that one.
#pragma once

#include "data.hpp"
#include "journal.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>

struct Channel {
  int source, destination;
  Tag tag;

  bool operator==(const Channel& other) const {
    return source == other.source && destination == other.destination && tag == other.tag;
  }
};

using Line = long long; // counted from 0

class Trace {
public:
  Trace(const std::string& path, int rank) : journal_(path), rank_(rank) { write("init"); }

  Line lines() const { return lines_; }
  bool needs_pairing() const { return needs_pairing_; }
  // Sends less receives. Over all ranks it is 0, unless a message lacks one of its ends.
  long long surplus() const { return surplus_; }

  double seconds_of_polling() const { return seconds_of_polling_; }
  double seconds_paused_for_probes() const { return seconds_paused_for_probes_; }

  template <class... Words>
  Line write(const Words&... words) {
    keep_polls();
    if (std::exchange(is_ahead_of_the_sender_, false))
      has_unanswered_probe_ = true;
    return append(words...);
  }

  // A brief one is part of a loop that polls.
  void compute(double flops, bool is_brief) {
    if (flops > 0)
      is_brief ? append("compute", flops) : write("compute", flops);
  }

  // A brief one, which is written with those that follow it.
  void defer(double flops) { deferred_flops_ += flops; }

  void write_deferred() {
    if (deferred_flops_ > settings().flops_per_second * SHORTEST_ACTION) {
      journal_.write(rank_, "compute", std::llround(std::exchange(deferred_flops_, 0)));
      lines_++;
    }
  }

  // Between polls, it is part of the waiting.
  void sleep(double seconds) {
    if (not is_holding())
      return sleep_now(seconds);
    hold(seconds);
    has_slept_ = true;
    count_all_polls();
  }

  void send(int peer, Tag tag, Data data) {
    surplus_++;
    write("send", peer, tag, data.count, data.type);
  }

  void recv(int peer, Tag tag, Data data) {
    surplus_--;
    answer_the_probe();
    write("recv", peer, tag, data.count, data.type);
    resume_work();
  }

  Line isend(int peer, Tag tag, Data data) {
    surplus_++;
    Line line = write("isend", peer, tag, data.count, data.type);
    pending_[line] = Channel{rank_, peer, tag};
    return line;
  }

  Line irecv(int peer, Tag tag, Data data) {
    Line line = post_a_receive(peer, tag, data);
    pending_[line] = Channel{peer, rank_, tag};
    return line;
  }

  Line wildcard_irecv(Data data) {
    Line line = post_a_receive("?", "?", data);
    pending_[line] = std::nullopt;
    return line;
  }

  void wait(Line posted) {
    answer_the_probe();
    auto request = pending_.find(posted);
    Channel channel = *request->second;
    if (has_abandoned_ || may_be_overtaking(request))
      return wait_by_line(posted, channel);
    write("wait", channel.source, channel.destination, channel.tag);
    resume_work();
    pending_.erase(request);
  }

  void wait_for_wildcard(Line posted, int source, Tag tag) {
    answer_the_probe();
    wait_by_line(posted, {source, rank_, tag});
  }

  void cancel(Line posted) {
    write("cancelled", "#", posted);
    pending_.erase(posted);
    needs_pairing_ = true;
  }

  // The rank will never wait for it.
  void abandon(Line posted) {
    pending_.erase(posted);
    has_abandoned_ = needs_pairing_ = true;
  }

  // Polls

  void hold(double seconds) {
    if (not is_holding()) {
      first_poll_ = seconds;
      do_all_polls_count_ = has_slept_ = false;
    }
    held_ += seconds;
  }

  // The rank may be polling until a time, or for what no `wait` stands for.
  void count_all_polls() { do_all_polls_count_ = true; }

  void spare(double seconds) { seconds_of_polling_ += seconds; }
  bool is_holding() const { return held_ > 0; }

  // What is written next stands for them, after the cost of the last one.
  void drop_polls(double last_cost) {
    spare(std::exchange(held_, 0));
    has_found_ = false;
    sleep_now(last_cost);
  }

  void keep_polls() {
    if (not is_holding())
      return;
    double kept = has_found_ || do_all_polls_count_ ? held_ : first_poll_;
    // Real polls take a processor, and so does whatever little the rank did between them.
    bool is_work = not(IS_SIMULATED || has_found_ || has_slept_);
    if (has_found_)
      seconds_paused_for_probes_ += kept;
    (std::exchange(has_found_, false) ? has_unanswered_probe_ : has_kept_polls_) = true;
    spare(std::exchange(held_, 0) - kept);
    is_work ? defer(kept * settings().flops_per_second) : sleep_now(kept);
    resume_work();
  }

  // Only a receive of that message can stand for the wait, so the next action decides.
  void found_by_probing(double last_cost) {
    has_found_ = is_holding();
    sleep_now(last_cost);
  }

  bool has_waited_in_a_probe() const { return has_found_; }

  // Work between that probe and its receive, such as making room for the message. It is written
  // after the wait, which would otherwise be a pause of this run's length.
  void postpone(double flops) { postponed_flops_ += flops; }

  // Whether there were any since the last time of asking.
  bool take_kept_polls() { return std::exchange(has_kept_polls_, false); }
  bool take_unanswered_probe() { return std::exchange(has_unanswered_probe_, false); }

  void flush() { journal_.flush(); }

  void finish() {
    needs_pairing_ |= not pending_.empty();
    keep_polls();
    resume_work();
    write("finalize");
    flush();
  }

private:
  using Pending = std::map<Line, std::optional<Channel>>;
  static constexpr int LONGEST_SEARCH = 256;

  template <class... Words>
  Line append(const Words&... words) {
    write_deferred();
    journal_.write(rank_, words...);
    return lines_++;
  }

  // To the picosecond, since a difference of two clocks ends in noise.
  void sleep_now(double seconds) {
    double rounded = std::round(seconds * 1e12) / 1e12;
    if (rounded > SHORTEST_ACTION)
      append("sleep", rounded);
    else if (rounded > 0)
      defer(rounded * settings().flops_per_second);
  }

  void resume_work() { defer(std::exchange(postponed_flops_, 0)); }

  void answer_the_probe() {
    is_ahead_of_the_sender_ = false;
    if (has_found_)
      drop_polls(0);
  }

  // Its `wait` stands for the probes, so until then the replay is ahead of the program.
  template <class Peer, class AnyTag>
  Line post_a_receive(Peer peer, AnyTag tag, Data data) {
    surplus_--;
    bool is_ahead = has_found_ || is_ahead_of_the_sender_;
    answer_the_probe();
    Line line = write("irecv", peer, tag, data.count, data.type);
    is_ahead_of_the_sender_ = is_ahead;
    return line;
  }

  bool may_be_overtaking(Pending::const_iterator request) const {
    int searched = 0;
    for (auto older = pending_.begin(); older != request; ++older)
      if (not older->second || *older->second == *request->second || ++searched > LONGEST_SEARCH)
        return true;
    return false;
  }

  void wait_by_line(Line posted, Channel channel) {
    write("wait", channel.source, channel.destination, channel.tag, "#", posted);
    resume_work();
    pending_.erase(posted);
    needs_pairing_ = true;
  }

  Journal journal_;
  int rank_;
  Line lines_ = 0;
  long long surplus_ = 0;
  Pending pending_;
  double deferred_flops_ = 0, postponed_flops_ = 0;
  double held_ = 0, first_poll_ = 0, seconds_of_polling_ = 0, seconds_paused_for_probes_ = 0;
  bool do_all_polls_count_ = false, has_found_ = false, is_ahead_of_the_sender_ = false;
  bool has_kept_polls_ = false, has_unanswered_probe_ = false;
  bool has_slept_ = false, has_abandoned_ = false;
  bool needs_pairing_ = false;
};
