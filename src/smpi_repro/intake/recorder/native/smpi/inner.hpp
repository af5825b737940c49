// The messages that SimGrid sends within a call, written as they really ran.
//
// The replayer has the blocking collectives of the world, and nothing else. So any other call that
// communicates becomes its own messages, whichever algorithm SimGrid chose for it.
#pragma once

#include "one_sided.hpp"

namespace inner {

// Those of a non-blocking barrier's root, which takes one message from each other member.
inline int source_of_a_wildcard(Rank& rank) {
  const Communicator& comm = *rank.transcript.comm;
  int nth = rank.transcript.wildcards++ % std::max(comm.size() - 1, 1);
  return comm.world_rank((nth + (nth >= comm.me)) % comm.size());
}

inline void post(Rank& rank, requests::Event event, const requests::Request& request) {
  Transcript& transcript = rank.transcript;
  rank.await_inner_messages();
  Tag tag = transcript.comm->replay_tag(request.tag);
  Data sent = data_of_bytes(request.bytes);
  if (event == requests::Event::Receive) {
    int source =
        request.is_wildcard() ? source_of_a_wildcard(rank) : rank.number_of(request.source);
    // Old replayers take a receive of nothing for one that polls.
    transcript.pending[request.id] = rank.trace.irecv(source, tag, sent.count ? sent : Data{1});
    return;
  }

  // SimGrid does not tell when a detached send ends, and its sender does not wait for that.
  int destination = rank.number_of(request.destination);
  if (not settings().detaches(request.bytes))
    transcript.pending[request.id] = rank.trace.isend(destination, tag, sent);
  else if (request.is_immediate())
    rank.trace.wait(rank.trace.isend(destination, tag, sent));
  else
    rank.trace.send(destination, tag, sent);
}

inline void hear(requests::Event event, const requests::Request& request) {
  Rank* rank = Rank::within_a_call();
  if (not rank)
    return;
  if (event == requests::Event::Poll)
    rank->charge_an_algorithms_poll();
  else if (event == requests::Event::Completion)
    rank->note_completion(request.id);

  if (request.is_one_sided())
    one_sided::hear(*rank, event, request);
  else if (rank->transcript.comm && event <= requests::Event::Receive)
    post(*rank, event, request);
}

} // namespace inner
