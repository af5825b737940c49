// One rank's actions.
//
// The replayer's `wait` takes the oldest request of a channel. Where that may be the wrong one, or
// the channel was not known when the receive was posted, the line ends in `# LINE`, which names the
// line that posted the request. settling.py then makes an ordinary trace of it.
#pragma once

#include "data.hpp"
#include "journal.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <string>

struct Channel {
  int source, destination, tag;

  bool operator==(const Channel& other) const {
    return source == other.source && destination == other.destination && tag == other.tag;
  }
};

using Line = long long; // counted from 0

class Trace {
public:
  Trace(const std::string& path, int rank) : journal_(path), rank_(rank) { write("init"); }

  Line lines() const { return lines_; }
  bool needs_settling() const { return needs_settling_; }
  // Sends less receives. Over all ranks it is 0, unless a message lacks one of its ends.
  long long surplus() const { return surplus_; }

  template <class... Words>
  Line write(const Words&... words) {
    journal_.write(rank_, words...);
    return lines_++;
  }

  void compute(double flops) {
    if (flops > 0)
      write("compute", flops);
  }

  // To the picosecond, since a difference of two clocks ends in noise.
  void sleep(double seconds) {
    if (double rounded = std::round(seconds * 1e12) / 1e12; rounded > 0)
      write("sleep", rounded);
  }

  void send(int peer, int tag, Data data) {
    surplus_++;
    write("send", peer, tag, data.count, data.type);
  }

  void recv(int peer, int tag, Data data) {
    surplus_--;
    write("recv", peer, tag, data.count, data.type);
  }

  Line isend(int peer, int tag, Data data) {
    surplus_++;
    pending_[lines_] = Channel{rank_, peer, tag};
    return write("isend", peer, tag, data.count, data.type);
  }

  Line irecv(int peer, int tag, Data data) {
    surplus_--;
    pending_[lines_] = Channel{peer, rank_, tag};
    return write("irecv", peer, tag, data.count, data.type);
  }

  Line wildcard_irecv(Data data) {
    surplus_--;
    pending_[lines_] = std::nullopt;
    return write("irecv", "?", "?", data.count, data.type);
  }

  void wait(Line posted) {
    auto request = pending_.find(posted);
    Channel channel = *request->second;
    if (has_abandoned_ || may_be_overtaking(request))
      return wait_by_line(posted, channel);
    write("wait", channel.source, channel.destination, channel.tag);
    pending_.erase(request);
  }

  void wait_for_wildcard(Line posted, int source, int tag) {
    wait_by_line(posted, {source, rank_, tag});
  }

  void cancel(Line posted) {
    write("cancelled", "#", posted);
    pending_.erase(posted);
    needs_settling_ = true;
  }

  // The rank will never wait for it.
  void abandon(Line posted) {
    pending_.erase(posted);
    has_abandoned_ = needs_settling_ = true;
  }

  void finish() {
    needs_settling_ |= not pending_.empty();
    write("finalize");
    journal_.flush();
  }

private:
  using Pending = std::map<Line, std::optional<Channel>>;
  static constexpr int LONGEST_SEARCH = 256;

  bool may_be_overtaking(Pending::const_iterator request) const {
    int searched = 0;
    for (auto older = pending_.begin(); older != request; ++older)
      if (not older->second || *older->second == *request->second || ++searched > LONGEST_SEARCH)
        return true;
    return false;
  }

  void wait_by_line(Line posted, Channel channel) {
    write("wait", channel.source, channel.destination, channel.tag, "#", posted);
    pending_.erase(posted);
    needs_settling_ = true;
  }

  Journal journal_;
  int rank_;
  Line lines_ = 0;
  long long surplus_ = 0;
  Pending pending_;
  bool has_abandoned_ = false;
  bool needs_settling_ = false;
};
