// The messages of a collective, in the patterns that SimGrid uses by default.
#pragma once

#include "rank.hpp"

#include <utility>

// One rank's part. Messages stay pending until `wait`, or until the caller takes them.
class Pattern {
public:
  Pattern(Trace& trace, const Communicator& comm) : trace_(trace), comm_(comm) {}

  std::vector<Line> take_pending() { return std::exchange(pending_, {}); }

  void wait() {
    for (Line line : take_pending())
      trace_.wait(line);
  }

  void isend(int peer, Data data) {
    pending_.push_back(trace_.isend(comm_.world_rank(peer), tag(), data));
  }

  void irecv(int peer, Data data) {
    pending_.push_back(trace_.irecv(comm_.world_rank(peer), tag(), data));
  }

  // Only the root needs `each`, and only the others `own`.
  void to_root(int root, Data own, const Shares& each) {
    if (comm_.me != root)
      return isend(root, own);
    for (int peer : others())
      irecv(peer, each[peer]);
  }

  void from_root(int root, Data own, const Shares& each) {
    if (comm_.me != root)
      return irecv(root, own);
    for (int peer : others())
      isend(peer, each[peer]);
  }

  void to_root(int root, Data data) { to_root(root, data, alike(data)); }
  void from_root(int root, Data data) { from_root(root, data, alike(data)); }

  // One message at a time, from the last rank down.
  void to_root_in_turn(int root, Data data) {
    if (comm_.me != root)
      return trace_.send(comm_.world_rank(root), tag(), data);
    for (int peer = comm_.size() - 1; peer >= 0; peer--)
      if (peer != root)
        trace_.recv(comm_.world_rank(peer), tag(), data);
  }

  void all_to_all(const Shares& sent, const Shares& received) {
    for (int peer : others())
      irecv(peer, received[peer]);
    for (int peer : others())
      isend(peer, sent[peer]);
  }

  void to_higher_ranks(Data data) {
    for (int peer : others())
      peer < comm_.me ? irecv(peer, data) : isend(peer, data);
  }

  // A rank hears from the one that differs in its lowest set bit, and tells those below that bit.
  void down_binomial_tree(int root, Data data) {
    int size = comm_.size(), position = (comm_.me - root + size) % size, bit = 1;
    auto at = [&](int other) { return comm_.world_rank((other + root) % size); };
    while (bit < size && not(position & bit))
      bit *= 2;
    if (position > 0)
      trace_.recv(at(position - bit), tag(), data);
    for (bit /= 2; bit > 0; bit /= 2)
      if (position + bit < size)
        trace_.send(at(position + bit), tag(), data);
  }

  Shares alike(Data data) const { return Shares(comm_.size(), data); }

private:
  int tag() const { return comm_.replay_tag(COLLECTIVE_TAG); }

  std::vector<int> others() const {
    std::vector<int> peers;
    for (int peer = 0; peer < comm_.size(); peer++)
      if (peer != comm_.me)
        peers.push_back(peer);
    return peers;
  }

  Trace& trace_;
  const Communicator& comm_;
  std::vector<Line> pending_;
};
