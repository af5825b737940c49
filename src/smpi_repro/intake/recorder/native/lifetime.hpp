// The start and the end of MPI, and of communicators. SimGrid sends messages to make one.
#pragma once

#include "collectives.hpp"
#include "completions.hpp"

namespace lifetime {

// The replayer spends smpi/init itself. Some releases also wait here for the slowest rank.
template <class... Arguments>
void init(Rank& rank, Arguments...) {
  rank.trace.sleep(rank.time_in_call() - settings().init_seconds);
  rank.communicators[MPI_COMM_WORLD];
  rank.has_started = rank.is_timed = true;
}

template <class Real>
int finalize(Rank& rank, Real real) {
  std::map<Line, const Request*> unfinished; // in order, so that recordings are alike
  for (const auto& [handle, request] : rank.requests)
    if (not request.posted.empty())
      unfinished[request.posted[0]] = &request;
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

// The first member broadcasts the new communicator's number.
inline void announce(Rank& rank, MPI_Comm created) {
  if (created == MPI_COMM_NULL)
    return;
  collectives::Collective call(rank, *rank.communicators[created], true);
  collectives::bcast(call, nullptr, 1, MPI_INT, 0);
}

// The parent's first member gathers the colours, and tells each its group.
inline void split(Rank& rank, MPI_Comm parent, MPI_Comm created) {
  const Communicator& comm = *rank.communicators[parent];
  Pattern pattern(rank.trace, comm);
  pattern.to_root(0, data(2, MPI_INT));
  pattern.wait();
  pattern.from_root(0, data(2, MPI_INT));
  // A rank that is in no group gets no answer, but the root cannot tell us which those are.
  if (created == MPI_COMM_NULL && comm.me != 0)
    rank.trace.abandon(pattern.take_pending()[0]);
  pattern.wait();
  announce(rank, created);
}

enum class Making { Silent, Announced, Split };

// The last argument of every such call receives the new communicator.
template <Making making, class Real, class... Rest>
int create(Rank& rank, Real real, MPI_Comm parent, Rest... rest) {
  int error = real(parent, rest...);
  if (error != MPI_SUCCESS)
    return error;
  if (making != Making::Silent)
    rank.approximate(loss::AS_MESSAGES);
  MPI_Comm created = *std::get<sizeof...(rest) - 1>(std::tuple(rest...));
  if (making == Making::Split)
    split(rank, parent, created);
  else if (making == Making::Announced)
    announce(rank, created);
  else if (created != MPI_COMM_NULL)
    rank.communicators[created];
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

#define INTERCEPT_CREATION(Call, making, parameters, arguments)                                    \
  INTERCEPT_MPI(Call, lifetime::create<lifetime::Making::making>,                                  \
                (MPI_Comm parent, BEFORE_COMMA parameters MPI_Comm * created),                     \
                (parent, BEFORE_COMMA arguments created))

INTERCEPT_CREATION(Comm_dup, Announced, (), ())
INTERCEPT_CREATION(Comm_dup_with_info, Announced, (MPI_Info info), (info))
INTERCEPT_CREATION(Comm_create, Announced, (MPI_Group group), (group))
INTERCEPT_CREATION(Comm_create_group, Announced, (MPI_Group group, int tag), (group, tag))
INTERCEPT_CREATION(Cart_create, Announced,
                   (int axes, const int* sizes, const int* periods, int reorder),
                   (axes, sizes, periods, reorder))
INTERCEPT_CREATION(Comm_split, Split, (int colour, int key), (colour, key))
INTERCEPT_CREATION(Cart_sub, Split, (const int* kept), (kept))
INTERCEPT_CREATION(Comm_split_type, Silent, (int type, int key, MPI_Info info), (type, key, info))
INTERCEPT_MPI(Comm_free, lifetime::free_communicator, (MPI_Comm * comm), (comm))
INTERCEPT_MPI(Comm_disconnect, lifetime::free_communicator, (MPI_Comm * comm), (comm))
