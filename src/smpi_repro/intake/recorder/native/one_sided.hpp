// One-sided calls. Each transfer becomes a message, one of whose ends its own rank never asked for.
//
// That end belongs earlier in the target's trace than the target has got to by now. So all of this
// goes to a file of its own, with the lines where it falls, and one_sided.py puts it in the traces.
#pragma once

#include "words.hpp"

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

// A lock that another rank holds.
inline void pause_if_held_up(Rank& rank) {
  if (rank.time_since_event() > 0)
    rank.pause_since_event(loss::LOCKED);
}

// SimGrid posts both ends for the origin, and any of the two ranks may wait for the receive. The
// data flows from the send on, even while another origin keeps the receive from being posted.
inline void hear(Rank& rank, requests::Event event, const requests::Request& request) {
  if (event == requests::Event::Send && rank.transcript.comm) {
    rank.await_inner_messages();
    pause_if_held_up(rank);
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
      sent.mapped().locked_until = simgrid_get_clock();
    by_receive[request.id] = sent.mapped();
  } else if (event == requests::Event::Completion) {
    auto found = by_receive.extract(request.id);
    if (not found)
      return;
    rank.await_inner_messages();
    if (auto locked_until = found.mapped().locked_until) {
      bool outlasts_the_lock = simgrid_get_clock() > *locked_until;
      outlasts_the_lock ? rank.approximate(loss::ORDER) : pause_if_held_up(rank);
    }
    rank.note_one_sided("finish", found.mapped().serial);
    if (found.mapped().destination != rank.number() && settings().detaches(request.bytes))
      rank.pause_since_event(loss::SYNCHRONOUS);
    rank.note_event();
  }
}

enum class Kind {
  Plain,
  Request,      // the last argument receives one
  Synchronising // no member leaves it before all have entered it
};

template <Kind kind, int window, class Real, class... Words>
int on_window(Rank& rank, Real real, Words... words) {
  auto found = rank.windows.find(word<window, MPI_Win>(words...));
  if (found == rank.windows.end())
    return real(words...);
  SharedCommunicator comm = found->second;
  Synchronisation synchronisation(rank, *comm, kind == Kind::Synchronising);
  int error = rank.transcribe(comm, [&] { return real(words...); });
  if constexpr (kind != Kind::Synchronising)
    pause_if_held_up(rank);
  if constexpr (kind == Kind::Request)
    if (error == MPI_SUCCESS)
      rank.requests[*word<window + 1, MPI_Request*>(words...)] = {};
  return error;
}

template <class Real, class... Words>
int lock(Rank& rank, Real real, Words... words) {
  if (word<0, int>(words...) == MPI_LOCK_EXCLUSIVE)
    rank.approximate(loss::ORDER);
  return on_window<Kind::Plain, 3>(rank, real, words...);
}

template <int communicator, int window, class Real, class... Words>
int create(Rank& rank, Real real, Words... words) {
  MPI_Comm handle = word<communicator, MPI_Comm>(words...);
  if (handle == MPI_COMM_NULL)
    return real(words...);
  SharedCommunicator comm = rank.communicators[handle];
  rank.with_windows.insert(comm->id);
  Synchronisation synchronisation(rank, *comm, true);
  int error = rank.transcribe(comm, [&] { return real(words...); });
  if (error == MPI_SUCCESS)
    rank.windows[*word<window, MPI_Win*>(words...)] = comm;
  return error;
}

template <class Real, class... Words>
int free_window(Rank& rank, Real real, Words... words) {
  MPI_Win* handle = word<0, MPI_Win*>(words...);
  auto freed = rank.windows.extract(handle ? *handle : MPI_WIN_NULL);
  if (not freed)
    return real(words...);
  Synchronisation synchronisation(rank, *freed.mapped(), true);
  return rank.transcribe(freed.mapped(), [&] { return real(words...); });
}

} // namespace one_sided

// The numbers are the places of the communicator and of the window among the arguments.
#define ON_WINDOW(Call, kind, window)                                                              \
  INTERCEPT_BY_WORDS(Call, (one_sided::on_window<one_sided::Kind::kind, window>))

INTERCEPT_BY_WORDS(Win_create, (one_sided::create<4, 5>))
INTERCEPT_BY_WORDS(Win_create_dynamic, (one_sided::create<1, 2>))
INTERCEPT_BY_WORDS(Win_allocate, (one_sided::create<3, 5>))
INTERCEPT_BY_WORDS(Win_allocate_shared, (one_sided::create<3, 5>))
INTERCEPT_BY_WORDS(Win_free, one_sided::free_window)
INTERCEPT_BY_WORDS(Win_lock, one_sided::lock)
ON_WINDOW(Put, Plain, 7)
ON_WINDOW(Get, Plain, 7)
ON_WINDOW(Accumulate, Plain, 8)
ON_WINDOW(Get_accumulate, Plain, 11)
ON_WINDOW(Fetch_and_op, Plain, 6)
ON_WINDOW(Compare_and_swap, Plain, 6)
ON_WINDOW(Rput, Request, 7)
ON_WINDOW(Rget, Request, 7)
ON_WINDOW(Raccumulate, Request, 8)
ON_WINDOW(Rget_accumulate, Request, 11)
ON_WINDOW(Win_fence, Synchronising, 1)
ON_WINDOW(Win_post, Plain, 2)
ON_WINDOW(Win_start, Plain, 2)
ON_WINDOW(Win_complete, Plain, 0)
ON_WINDOW(Win_wait, Plain, 0)
ON_WINDOW(Win_lock_all, Plain, 1)
ON_WINDOW(Win_unlock, Plain, 1)
ON_WINDOW(Win_unlock_all, Plain, 0)
ON_WINDOW(Win_flush, Plain, 1)
ON_WINDOW(Win_flush_all, Plain, 0)
ON_WINDOW(Win_flush_local, Plain, 1)
ON_WINDOW(Win_flush_local_all, Plain, 0)
