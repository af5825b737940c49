// The one-sided transfers that SimGrid makes, as windows.hpp wants them written.
#pragma once

#include "rank.hpp"

#include <unordered_map>

namespace one_sided {

struct UnderWay {
  long long serial;
  int source, destination;
  std::optional<double> locked_until; // if the origin had to wait for the target's window
};

inline std::unordered_map<int, UnderWay> by_origin; // until its receive is posted
inline std::unordered_map<requests::Id, UnderWay> by_receive;
inline long long transfers = 0;

// SimGrid posts both ends for the origin, and any of the two ranks may wait for the receive. The
// data flows from the send on, even while another origin keeps the receive from being posted.
inline void hear(Rank& rank, requests::Event event, const requests::Request& request) {
  if (event == requests::Event::Send && rank.transcript.comm) {
    rank.await_inner_messages();
    rank.pause_if_held_up();
    UnderWay transfer{transfers++, rank.number_of(request.source),
                      rank.number_of(request.destination), std::nullopt};
    by_origin[rank.number()] = transfer;
    Data sent = data_of_bytes(request.bytes);
    rank.note_one_sided("post", transfer.serial, rank.transcript.comm->id, transfer.source,
                        transfer.destination, sent.count, sent.type);
    if (transfer.source != rank.number() && request.bytes < settings().eager_below)
      rank.approximate(loss::EARLY);
  } else if (event == requests::Event::Receive) {
    auto sent = by_origin.extract(rank.number());
    if (not sent)
      return;
    if (rank.time_since_event() > 0)
      sent.mapped().locked_until = now();
    by_receive[request.id] = sent.mapped();
  } else if (event == requests::Event::Completion) {
    auto found = by_receive.extract(request.id);
    if (not found)
      return;
    rank.await_inner_messages();
    if (auto locked_until = found.mapped().locked_until) {
      bool outlasts_the_lock = now() > *locked_until;
      outlasts_the_lock ? rank.approximate(loss::ORDER) : rank.pause_if_held_up();
    }
    rank.note_one_sided("finish", found.mapped().serial);
    if (found.mapped().destination != rank.number() && settings().detaches(request.bytes))
      rank.pause_since_event(loss::SYNCHRONOUS);
    rank.note_event();
  }
}

} // namespace one_sided
