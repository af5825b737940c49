// The end of MPI, and the start and end of communicators. It takes messages to make one.
#pragma once

#include "collectives.hpp"
#include "completions.hpp"

namespace lifetime {

template <class Real>
int finalize(Rank& rank, Real real) {
  std::map<Line, const Request*> unfinished; // in order, so that recordings are alike
  for (const auto& [handle, request] : rank.requests)
    if (request.posted)
      unfinished[*request.posted] = &request;
  for (const auto& [line, request] : unfinished)
    completions::give_up(rank, *request);
  // A real launcher may kill this rank within the call, as soon as another has left with an error.
  if (not IS_SIMULATED)
    rank.finish("finalized", rank.entered_at());
  int error = real();
  if (IS_SIMULATED && rank.has_started)
    rank.finish("finalized", now());
  return error;
}

// SimGrid ends the ranks, and exits 0. A real launcher kills them.
template <class Real>
int abort_all(Rank& rank, Real real, MPI_Comm comm, int code) {
  rank.trace.flush();
  Journal aborted(file_of(rank.number(), "aborted"));
  aborted.write(code);
  aborted.flush();
  return real(comm, code);
}

// The parent is the first argument of every such call, and the last receives the new communicator.
template <int last, bool takes_the_whole_parent = true, class Real, class... Words>
int create(Rank& rank, Real real, Words... words) {
  MPI_Comm handle = word<0, MPI_Comm>(words...);
  if (handle == MPI_COMM_NULL)
    return real(words...);
  SharedCommunicator parent = rank.communicators[handle];
  int error = rank.transcribe(parent, [&] { return real(words...); });
  if (error != MPI_SUCCESS)
    return error;
  MPI_Comm made = *word<last, MPI_Comm*>(words...);
  if (made != MPI_COMM_NULL)
    rank.communicators.add(made, made, parent->id);
  if (not IS_SIMULATED && (takes_the_whole_parent || made != MPI_COMM_NULL))
    collectives::synchronise(rank, takes_the_whole_parent ? *parent : *rank.communicators[made]);
  return error;
}

template <class Real>
int free_communicator(Rank& rank, Real real, MPI_Comm* comm) {
  if (comm && *comm != MPI_COMM_WORLD)
    rank.communicators.forget(*comm);
  return real(comm);
}

} // namespace lifetime

INTERCEPT_MPI(Finalize, lifetime::finalize, (), ())
INTERCEPT_MPI(Abort, lifetime::abort_all, (MPI_Comm comm, int code), (comm, code))

INTERCEPT_BY_WORDS(Comm_dup, lifetime::create<1>)
INTERCEPT_BY_WORDS(Comm_dup_with_info, lifetime::create<2>)
INTERCEPT_BY_WORDS(Comm_create, lifetime::create<2>)
INTERCEPT_BY_WORDS(Comm_create_group, (lifetime::create<3, false>))
INTERCEPT_BY_WORDS(Comm_split, lifetime::create<3>)
INTERCEPT_BY_WORDS(Comm_split_type, lifetime::create<4>)
INTERCEPT_BY_WORDS(Cart_create, lifetime::create<5>)
INTERCEPT_BY_WORDS(Cart_sub, lifetime::create<2>)
INTERCEPT_MPI(Comm_free, lifetime::free_communicator, (MPI_Comm * comm), (comm))
INTERCEPT_MPI(Comm_disconnect, lifetime::free_communicator, (MPI_Comm * comm), (comm))
