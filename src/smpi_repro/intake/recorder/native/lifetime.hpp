// The start and the end of MPI, and of communicators. SimGrid sends messages to make one.
#pragma once

#include "collectives.hpp"
#include "completions.hpp"
#include "inner.hpp"

namespace lifetime {

// The replayer spends smpi/init itself. Some releases also wait here for the slowest rank.
template <class... Arguments>
void init(Rank& rank, Arguments...) {
  rank.trace.sleep(rank.time_in_call() - settings().init_seconds);
  [[maybe_unused]] static bool is_listening = (requests::listen(inner::hear), true);
  rank.has_started = rank.is_timed = true;
}

template <class Real>
int finalize(Rank& rank, Real real) {
  std::map<Line, const Request*> unfinished; // in order, so that recordings are alike
  for (const auto& [handle, request] : rank.requests)
    if (request.posted)
      unfinished[*request.posted] = &request;
  for (const auto& [line, request] : unfinished)
    completions::give_up(rank, *request);
  int error = real();
  if (rank.has_started)
    rank.finish("finalized", simgrid_get_clock());
  return error;
}

// SimGrid ends the ranks, and exits 0.
template <class Real>
int abort_all(Rank&, Real real, MPI_Comm comm, int code) {
  Journal aborted(settings().folder + "/aborted");
  aborted.write(code);
  aborted.flush();
  return real(comm, code);
}

// The parent is the first argument of every such call, and the last receives the new communicator.
template <int last, class Real, class... Words>
int create(Rank& rank, Real real, Words... words) {
  MPI_Comm handle = word<0, MPI_Comm>(words...);
  if (handle == MPI_COMM_NULL)
    return real(words...);
  SharedCommunicator parent = rank.communicators[handle];
  int error = rank.transcribe(parent, [&] { return real(words...); });
  if (error == MPI_SUCCESS && *word<last, MPI_Comm*>(words...) != MPI_COMM_NULL)
    rank.communicators.add(*word<last, MPI_Comm*>(words...), *parent);
  return error;
}

template <class Real>
int free_communicator(Rank& rank, Real real, MPI_Comm* comm) {
  if (comm && *comm != MPI_COMM_WORLD)
    rank.communicators.forget(*comm);
  return real(comm);
}

} // namespace lifetime

INTERCEPT_MPI(Init, (then<lifetime::init<int*, char***>>), (int* argc, char*** argv), (argc, argv))
INTERCEPT_MPI(Init_thread, (then<lifetime::init<int*, char***, int, int*>>),
              (int* argc, char*** argv, int required, int* provided),
              (argc, argv, required, provided))
INTERCEPT_MPI(Finalize, lifetime::finalize, (), ())
INTERCEPT_MPI(Abort, lifetime::abort_all, (MPI_Comm comm, int code), (comm, code))

INTERCEPT_BY_WORDS(Comm_dup, lifetime::create<1>)
INTERCEPT_BY_WORDS(Comm_dup_with_info, lifetime::create<2>)
INTERCEPT_BY_WORDS(Comm_create, lifetime::create<2>)
INTERCEPT_BY_WORDS(Comm_create_group, lifetime::create<3>)
INTERCEPT_BY_WORDS(Comm_split, lifetime::create<3>)
INTERCEPT_BY_WORDS(Comm_split_type, lifetime::create<4>)
INTERCEPT_BY_WORDS(Cart_create, lifetime::create<5>)
INTERCEPT_BY_WORDS(Cart_sub, lifetime::create<2>)
INTERCEPT_MPI(Comm_free, lifetime::free_communicator, (MPI_Comm * comm), (comm))
INTERCEPT_MPI(Comm_disconnect, lifetime::free_communicator, (MPI_Comm * comm), (comm))
