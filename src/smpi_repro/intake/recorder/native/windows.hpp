// One-sided calls. Each transfer becomes a message, one of whose ends its own rank never asked for.
//
// That end belongs earlier in the target's trace than the target has got to by now. So all of this
// goes to a file of its own, with the lines where it falls, and one_sided.py puts it in the traces.
#pragma once

#include "epochs.hpp"

namespace windows {

enum class Kind {
  Plain,
  Request,      // the last argument receives one
  Synchronising // no member leaves it before all have entered it
};

// `write` stands in for the messages that a real library does not show us.
template <Kind kind, int place, auto write, class Real, class... Words>
int on_window(Rank& rank, Real real, Words... words) {
  auto found = rank.windows.find(word<place, MPI_Win>(words...));
  if (found == rank.windows.end())
    return real(words...);
  std::shared_ptr<Window> window = found->second;
  Synchronisation synchronisation(rank, *window->comm, kind == Kind::Synchronising);
  int error = rank.transcribe(window->comm, [&] { return real(words...); });
  if constexpr (kind != Kind::Synchronising)
    rank.pause_if_held_up();
  if (error != MPI_SUCCESS)
    return error;

  Request request;
  if constexpr (not IS_SIMULATED) {
    long long first = epochs::next_serial(rank);
    call_with_words(write, rank, *window, words...);
    if constexpr (kind == Kind::Request)
      request.write_its_end = epochs::finisher(rank, window, first);
  }
  if constexpr (kind == Kind::Request)
    rank.add_request(*word<place + 1, MPI_Request*>(words...), request);
  return error;
}

template <class Real, class... Words>
int lock(Rank& rank, Real real, Words... words) {
  if (word<0, int>(words...) == MPI_LOCK_EXCLUSIVE)
    rank.approximate(loss::ORDER);
  return on_window<Kind::Plain, 3, epochs::lock>(rank, real, words...);
}

template <class Call>
int together(Rank& rank, const SharedCommunicator& comm, Call call) {
  Synchronisation synchronisation(rank, *comm, true);
  int error = rank.transcribe(comm, call);
  if (error == MPI_SUCCESS && not IS_SIMULATED)
    collectives::synchronise(rank, *comm);
  return error;
}

template <int communicator, int window, class Real, class... Words>
int create(Rank& rank, Real real, Words... words) {
  MPI_Comm handle = word<communicator, MPI_Comm>(words...);
  if (handle == MPI_COMM_NULL)
    return real(words...);
  SharedCommunicator comm = rank.communicators[handle];
  rank.with_windows.insert(comm->id);
  int error = together(rank, comm, [&] { return real(words...); });
  if (error == MPI_SUCCESS)
    rank.windows[*word<window, MPI_Win*>(words...)] = std::make_shared<Window>(Window{comm});
  return error;
}

template <class Real, class... Words>
int free_window(Rank& rank, Real real, Words... words) {
  MPI_Win* handle = word<0, MPI_Win*>(words...);
  auto freed = rank.windows.extract(handle ? *handle : MPI_WIN_NULL);
  if (not freed)
    return real(words...);
  return together(rank, freed.mapped()->comm, [&] { return real(words...); });
}

} // namespace windows

// The numbers are the places of the communicator and of the window among the arguments.
#define ON_WINDOW(Call, kind, window, write)                                                       \
  INTERCEPT_BY_WORDS(Call, (windows::on_window<windows::Kind::kind, window, epochs::write>))

INTERCEPT_BY_WORDS(Win_create, (windows::create<4, 5>))
INTERCEPT_BY_WORDS(Win_create_dynamic, (windows::create<1, 2>))
INTERCEPT_BY_WORDS(Win_allocate, (windows::create<3, 5>))
INTERCEPT_BY_WORDS(Win_allocate_shared, (windows::create<3, 5>))
INTERCEPT_BY_WORDS(Win_free, windows::free_window)
INTERCEPT_BY_WORDS(Win_lock, windows::lock)
ON_WINDOW(Put, Plain, 7, put)
ON_WINDOW(Get, Plain, 7, get)
ON_WINDOW(Accumulate, Plain, 8, put)
ON_WINDOW(Get_accumulate, Plain, 11, get_accumulate)
ON_WINDOW(Fetch_and_op, Plain, 6, fetch_and_op)
ON_WINDOW(Compare_and_swap, Plain, 6, compare_and_swap)
ON_WINDOW(Rput, Request, 7, put)
ON_WINDOW(Rget, Request, 7, get)
ON_WINDOW(Raccumulate, Request, 8, put)
ON_WINDOW(Rget_accumulate, Request, 11, get_accumulate)
ON_WINDOW(Win_fence, Synchronising, 1, fence)
ON_WINDOW(Win_post, Plain, 2, expose)
ON_WINDOW(Win_start, Plain, 2, start)
ON_WINDOW(Win_complete, Plain, 0, complete)
ON_WINDOW(Win_wait, Plain, 0, wait)
ON_WINDOW(Win_lock_all, Plain, 1, nothing)
ON_WINDOW(Win_unlock, Plain, 1, flush)
ON_WINDOW(Win_unlock_all, Plain, 0, flush_all)
ON_WINDOW(Win_flush, Plain, 1, flush)
ON_WINDOW(Win_flush_all, Plain, 0, flush_all)
ON_WINDOW(Win_flush_local, Plain, 1, flush_locally)
ON_WINDOW(Win_flush_local_all, Plain, 0, flush_all_locally)
