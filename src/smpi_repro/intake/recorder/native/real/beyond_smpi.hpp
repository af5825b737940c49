// The calls that real libraries have and SMPI lacks.
#pragma once

#include "handlers.hpp"

// A matched probe takes its message, so that is where the receive is posted.
namespace matched {

inline std::unordered_map<MPI_Message, Request> receives;

inline void take(Rank& rank, int source, MPI_Comm comm, MPI_Message message,
                 const MPI_Status& status) {
  if (source == MPI_PROC_NULL)
    return;
  if (source == MPI_ANY_SOURCE)
    rank.approximate(loss::ORDER);
  MPI_Count bytes;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  Transfer found{Mode::Receive, rank.communicators[comm], status.MPI_SOURCE, status.MPI_TAG,
                 data_of_bytes(bytes)};
  receives[message] = {found, false, messages::post(rank, found)};
}

template <class Real>
int probe(Rank& rank, Real real, int source, int tag, MPI_Comm comm, MPI_Message* message,
          MPI_Status* given) {
  messages::Status status(given);
  int error = real(source, tag, comm, message, status.get());
  if (error == MPI_SUCCESS)
    take(rank, source, comm, *message, *status.get());
  return error;
}

template <class Real>
int iprobe(Rank& rank, Real real, int source, int tag, MPI_Comm comm, int* flag,
           MPI_Message* message, MPI_Status* given) {
  messages::Status status(given);
  auto once = [&](auto...) { return real(source, tag, comm, flag, message, status.get()); };
  int error = probes::iprobe(rank, once, source, tag, comm, flag, status.get());
  if (error == MPI_SUCCESS && *flag)
    take(rank, source, comm, *message, *status.get());
  return error;
}

template <bool is_blocking, class Real, class... Words>
int receive(Rank& rank, Real real, Words... words) {
  auto found = receives.extract(*word<3, MPI_Message*>(words...));
  int error = real(words...);
  if (error == MPI_SUCCESS && not is_blocking)
    rank.add_request(*word<4, MPI_Request*>(words...), found ? found.mapped() : Request{});
  else if (error == MPI_SUCCESS && found)
    rank.trace.wait(*found.mapped().posted);
  return error;
}

} // namespace matched

INTERCEPT_MPI(Mprobe, matched::probe,
              (int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status),
              (source, tag, comm, message, status))
INTERCEPT_MPI(Improbe, matched::iprobe,
              (int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
               MPI_Status* status),
              (source, tag, comm, flag, message, status))
INTERCEPT_BY_WORDS(Mrecv, matched::receive<true>)
INTERCEPT_BY_WORDS(Imrecv, matched::receive<false>)

// Each is an alltoallv in which only neighbours have a share.
namespace neighbours {

using collectives::Entry;
using Ranks = std::vector<int>; // of the communicator

inline std::pair<Ranks, Ranks> sources_and_destinations(const Communicator& comm) {
  int topology, count, out_count, is_weighted;
  PMPI_Topo_test(comm.handle, &topology);
  if (topology == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors_count(comm.handle, &count, &out_count, &is_weighted);
    Ranks in(count), out(out_count), in_weights(count + 1), out_weights(out_count + 1);
    PMPI_Dist_graph_neighbors(comm.handle, count, in.data(), in_weights.data(), out_count,
                              out.data(), out_weights.data());
    return {in, out};
  }
  Ranks both;
  if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm.handle, comm.me, &count);
    both.resize(count);
    PMPI_Graph_neighbors(comm.handle, comm.me, count, both.data());
  } else {
    PMPI_Cartdim_get(comm.handle, &count);
    both.resize(2 * count);
    for (int axis = 0; axis < count; axis++)
      PMPI_Cart_shift(comm.handle, axis, 1, &both[2 * axis], &both[2 * axis + 1]);
  }
  return {both, both};
}

// The two functions give the data for the nth neighbour.
template <class Sent, class Received>
void exchange(Entry& entry, Sent sent, Received received) {
  auto by_member = [&](const Ranks& peers, auto data_of) {
    collectives::Bytes each(entry.comm.size());
    for (std::size_t nth = 0; nth < peers.size(); nth++)
      if (peers[nth] != MPI_PROC_NULL && peers[nth] != entry.comm.me)
        each[peers[nth]] += data_of(nth).bytes();
    return each;
  };
  auto [sources, destinations] = sources_and_destinations(entry.comm);
  collectives::exchange(entry, by_member(destinations, sent), by_member(sources, received));
}

inline auto alike(int count, MPI_Datatype type) {
  return [=](std::size_t) { return data(count, type); };
}

inline auto each(const int* counts, MPI_Datatype type) {
  return [=](std::size_t nth) { return data(counts[nth], type); };
}

inline auto each(const int* counts, const MPI_Datatype* types) {
  return [=](std::size_t nth) { return data(counts[nth], types[nth]); };
}

inline void all_alike(Entry& entry, const Communicator&, const void*, int count, MPI_Datatype type,
                      void*, int in_count, MPI_Datatype in_type) {
  exchange(entry, alike(count, type), alike(in_count, in_type));
}

inline void allgatherv(Entry& entry, const Communicator&, const void*, int count, MPI_Datatype type,
                       void*, const int* in_counts, const int*, MPI_Datatype in_type) {
  exchange(entry, alike(count, type), each(in_counts, in_type));
}

template <class Types>
void alltoallv(Entry& entry, const Communicator&, const void*, const int* counts, const void*,
               Types types, void*, const int* in_counts, const void*, Types in_types) {
  exchange(entry, each(counts, types), each(in_counts, in_types));
}

template <int communicator, auto write, class Real, class... Words>
int blocking(Rank& rank, Real real, Words... words) {
  return collectives::blocking(
      rank, word<communicator, MPI_Comm>(words...), false, false, [&] { return real(words...); },
      [&](Entry& entry) { call_with_words(write, entry, entry.comm, words...); });
}

} // namespace neighbours

#define INTERCEPT_NEIGHBOURS(call, place, write)                                                   \
  INTERCEPT_BY_WORDS(Neighbor_##call, (neighbours::blocking<place, neighbours::write>))            \
  INTERCEPT_BY_WORDS(Ineighbor_##call, (collectives::immediate<place, neighbours::write>))

INTERCEPT_NEIGHBOURS(allgather, 6, all_alike)
INTERCEPT_NEIGHBOURS(alltoall, 6, all_alike)
INTERCEPT_NEIGHBOURS(allgatherv, 7, allgatherv)
INTERCEPT_NEIGHBOURS(alltoallv, 8, alltoallv<MPI_Datatype>)
INTERCEPT_NEIGHBOURS(alltoallw, 8, alltoallv<const MPI_Datatype*>)

template <class Real>
int start_a_copy(Rank& rank, Real real, MPI_Comm handle, MPI_Comm* copy, MPI_Request* request) {
  int error = real(handle, copy, request);
  if (error != MPI_SUCCESS)
    return error;
  SharedCommunicator parent = rank.communicators[handle];
  rank.communicators.add(*copy, handle, parent->id);
  collectives::start(rank, *parent, *request, [](auto& entry) { entry.write("barrier"); });
  return error;
}

// Its two sides have different parents.
template <class Real, class... Words>
int join_two_groups(Rank& rank, Real real, Words... words) {
  int error = real(words...);
  if (error != MPI_SUCCESS)
    return error;
  MPI_Comm made = *word<5, MPI_Comm*>(words...);
  rank.communicators.add(made, made, NO_PARENT);
  collectives::synchronise(rank, *rank.communicators[word<0, MPI_Comm>(words...)]);
  return error;
}

// It is MPI_Win_wait, once it succeeds.
template <class Real>
int test_a_window(Rank& rank, Real real, MPI_Win handle, int* flag) {
  int error = real(handle, flag);
  auto window = rank.windows.find(handle);
  if (error != MPI_SUCCESS || window == rank.windows.end())
    return error;
  rank.end_a_probe(*flag, 0);
  if (*flag)
    epochs::wait(rank, *window->second);
  return error;
}

INTERCEPT_MPI(Comm_idup, start_a_copy, (MPI_Comm comm, MPI_Comm* copy, MPI_Request* request),
              (comm, copy, request))
INTERCEPT_BY_WORDS(Graph_create, lifetime::create<5>)
INTERCEPT_BY_WORDS(Dist_graph_create, lifetime::create<8>)
INTERCEPT_BY_WORDS(Dist_graph_create_adjacent, lifetime::create<9>)
INTERCEPT_BY_WORDS(Intercomm_create, join_two_groups)
INTERCEPT_BY_WORDS(Intercomm_merge, lifetime::create<2>)
INTERCEPT_MPI(Win_test, test_a_window, (MPI_Win window, int* flag), (window, flag))
