// Collectives. The replayer has the blocking ones on the world. Any other becomes messages: those
// that SimGrid really sent, or under a real library those that the converter makes of its event.
//
// An argument that MPI ignores, off the root or beside MPI_IN_PLACE, may hold anything, and is
// never read here.
#pragma once

#include "words.hpp"

namespace collectives {

constexpr int NO_FLOPS = 0; // SimGrid charges nothing for a reduction's arithmetic

enum class Form { Action, Event, Started };

// Where the replayer's action for a call is written, and in which form.
struct Entry {
  Rank& rank;
  const Communicator& comm;
  Form form;
  long long serial = 0; // of one that is started

  template <class... Words>
  void write(const Words&... words) {
    if (form == Form::Action) {
      rank.trace.write(words...);
      return;
    }
    rank.describe(comm);
    if (form == Form::Event)
      rank.trace.write("collective", comm.id, words...);
    else
      rank.trace.write("icollective", serial, comm.id, words...);
  }
};

// Whether the replayer's action does the same as a call. All members must answer alike.
template <class... Arguments>
bool always(Arguments...) {
  return true;
}

// The replayer's reductions commute, and have plain types. SimGrid has other algorithms for the
// rest.
template <class Count, class... Rest>
bool is_plain(const void*, void*, Count, MPI_Datatype type, MPI_Op op, Rest...) {
  int commutes = 0;
  PMPI_Op_commutative(op, &commutes);
  return commutes && type != MPI_DATATYPE_NULL && not is_derived(type);
}

template <class... Arguments>
bool has_scans(Arguments...) {
  return settings().replayer_has_scans;
}

template <class... Arguments>
bool never(Arguments...) {
  return false;
}

inline void barrier(Entry& entry, const Communicator&) {
  entry.write("barrier");
}

inline void bcast(Entry& entry, const Communicator&, void*, int count, MPI_Datatype type,
                  int root) {
  Data sent = data(count, type);
  entry.write("bcast", sent.count, root, sent.type);
}

inline void reduce(Entry& entry, const Communicator&, const void*, void*, int count,
                   MPI_Datatype type, MPI_Op, int root) {
  Data sent = data(count, type);
  entry.write("reduce", sent.count, NO_FLOPS, root, sent.type);
}

inline void allreduce(Entry& entry, const Communicator&, const void*, void*, int count,
                      MPI_Datatype type, MPI_Op) {
  Data sent = data(count, type);
  entry.write("allreduce", sent.count, NO_FLOPS, sent.type);
}

template <bool is_inclusive>
void scan(Entry& entry, const Communicator&, const void*, void*, int count, MPI_Datatype type,
          MPI_Op) {
  Data sent = data(count, type);
  entry.write(is_inclusive ? "scan" : "exscan", sent.count, NO_FLOPS, sent.type);
}

inline void reduce_scatter(Entry& entry, const Communicator& comm, const void*, void*,
                           const int* each_count, MPI_Datatype type, MPI_Op) {
  Shares each = shares(comm.size(), each_count, type);
  entry.write("reducescatter", each.counts, NO_FLOPS, each.type);
}

inline void reduce_scatter_block(Entry& entry, const Communicator& comm, const void* out, void* in,
                                 int count, MPI_Datatype type, MPI_Op op) {
  reduce_scatter(entry, comm, out, in, std::vector<int>(comm.size(), count).data(), type, op);
}

inline void gather(Entry& entry, const Communicator& comm, const void*, int count,
                   MPI_Datatype type, void*, int in_count, MPI_Datatype in_type, int root) {
  Data share = comm.me == root ? data(in_count, in_type) : data(count, type);
  entry.write("gather", share.count, share.count, root, share.type, share.type);
}

inline void scatter(Entry& entry, const Communicator& comm, const void*, int count,
                    MPI_Datatype type, void*, int in_count, MPI_Datatype in_type, int root) {
  Data share = comm.me == root ? data(count, type) : data(in_count, in_type);
  entry.write("scatter", share.count, share.count, root, share.type, share.type);
}

// What a rank knows of the shares of a rooted collective: all at the root, its own elsewhere.
inline Shares known_shares(const Communicator& comm, int root, const int* each_count,
                           MPI_Datatype root_type, int own_count, MPI_Datatype own_type) {
  if (comm.me == root)
    return shares(comm.size(), each_count, root_type);
  std::vector<int> only_its_own(comm.size(), 0);
  only_its_own[comm.me] = own_count;
  return shares(comm.size(), only_its_own.data(), own_type);
}

inline void gatherv(Entry& entry, const Communicator& comm, const void*, int count,
                    MPI_Datatype type, void*, const int* in_counts, const int*,
                    MPI_Datatype in_type, int root) {
  Shares each = known_shares(comm, root, in_counts, in_type, count, type);
  entry.write("gatherv", each.counts[comm.me], each.counts, root, each.type, each.type);
}

inline void scatterv(Entry& entry, const Communicator& comm, const void*, const int* out_counts,
                     const int*, MPI_Datatype type, void*, int in_count, MPI_Datatype in_type,
                     int root) {
  Shares each = known_shares(comm, root, out_counts, type, in_count, in_type);
  entry.write("scatterv", each.counts, each.counts[comm.me], root, each.type, each.type);
}

inline void allgather(Entry& entry, const Communicator&, const void*, int, MPI_Datatype, void*,
                      int in_count, MPI_Datatype in_type) {
  Data share = data(in_count, in_type);
  entry.write("allgather", share.count, share.count, share.type, share.type);
}

inline void allgatherv(Entry& entry, const Communicator& comm, const void*, int, MPI_Datatype,
                       void*, const int* in_counts, const int*, MPI_Datatype in_type) {
  Shares each = shares(comm.size(), in_counts, in_type);
  // Without them the replayer can misread the types.
  std::vector<int> displacements(comm.size(), 0);
  entry.write("allgatherv", each.counts[comm.me], each.counts, each.type, each.type, displacements);
}

inline void alltoall(Entry& entry, const Communicator&, const void*, int, MPI_Datatype, void*,
                     int in_count, MPI_Datatype in_type) {
  Data share = data(in_count, in_type);
  entry.write("alltoall", share.count, share.count, share.type, share.type);
}

inline void alltoallv(Entry& entry, const Communicator& comm, const void* out,
                      const int* out_counts, const int*, MPI_Datatype type, void*,
                      const int* in_counts, const int*, MPI_Datatype in_type) {
  Shares received = shares(comm.size(), in_counts, in_type);
  Shares sent = out == MPI_IN_PLACE ? received : shares(comm.size(), out_counts, type);
  entry.write("alltoallv", sent.total(), sent.counts, received.total(), received.counts, sent.type,
              received.type);
}

using Bytes = std::vector<long long>; // for each member

// Only as an event, since the replayer keeps a count in an int.
inline void exchange(Entry& entry, const Bytes& sent, const Bytes& received) {
  entry.write("alltoallv", 0, sent, 0, received, int{BYTE}, int{BYTE});
}

inline void alltoallw(Entry& entry, const Communicator& comm, const void* out,
                      const int* out_counts, const int*, const MPI_Datatype* types, void*,
                      const int* in_counts, const int*, const MPI_Datatype* in_types) {
  auto bytes = [&](const int* counts, const MPI_Datatype* each_type) {
    Bytes each(comm.size());
    for (int peer = 0; peer < comm.size(); peer++)
      each[peer] = counts[peer] ? data(counts[peer], each_type[peer]).bytes() : 0;
    return each;
  };
  Bytes received = bytes(in_counts, in_types);
  exchange(entry, out == MPI_IN_PLACE ? received : bytes(out_counts, types), received);
}

// It stands for the messages by which a real library makes a communicator or a window.
inline void synchronise(Rank& rank, const Communicator& comm) {
  if (not comm.is_inter)
    Entry{rank, comm, comm.is_like_the_world ? Form::Action : Form::Event}.write("barrier");
}

template <class Call, class Write>
int blocking(Rank& rank, MPI_Comm handle, bool is_barrier, bool has_action, Call call,
             Write write) {
  if (handle == MPI_COMM_NULL)
    return call();
  SharedCommunicator comm = rank.communicators[handle];
  Synchronisation synchronisation(rank, *comm, is_barrier);
  Entry entry{rank, *comm, has_action && comm->is_like_the_world ? Form::Action : Form::Event};
  if (IS_SIMULATED && entry.form == Form::Event)
    return rank.transcribe(comm, call);
  int error = call();
  if (error == MPI_SUCCESS)
    comm->is_inter ? rank.pause_for_the_whole_call(loss::UNKNOWN) : write(entry);
  return error;
}

inline long long started = 0;

template <class Write>
void start(Rank& rank, const Communicator& comm, MPI_Request handle, Write write) {
  if (comm.is_inter)
    return; // the wait for a request that we do not know is a pause
  Entry entry{rank, comm, Form::Started, started++};
  write(entry);
  Request request;
  request.write_its_end = [&rank, serial = entry.serial] {
    rank.trace.write("icollective-wait", serial);
  };
  rank.add_request(handle, request);
}

// Its messages end in the call that completes its request.
template <int communicator, auto write, class Real, class... Words>
int immediate(Rank& rank, Real real, Words... words) {
  MPI_Comm handle = word<communicator, MPI_Comm>(words...);
  if (handle == MPI_COMM_NULL)
    return real(words...);
  SharedCommunicator comm = rank.communicators[handle];
  int error = rank.transcribe(comm, [&] { return real(words...); });
  if (error != MPI_SUCCESS)
    return error;
  MPI_Request request = *word<communicator + 1, MPI_Request*>(words...);
  if constexpr (IS_SIMULATED)
    rank.add_request(request, {});
  else
    start(rank, *comm, request,
          [&](Entry& entry) { call_with_words(write, entry, *comm, words...); });
  return error;
}

} // namespace collectives

#define BEFORE_COMMA(...) __VA_ARGS__ __VA_OPT__(, )

// `parameters` are those before the communicator, which is argument number `place` from 0.
#define INTERCEPT_COLLECTIVE(Blocking, Immediate, place, has_action, write, parameters, arguments) \
  template <class Real>                                                                            \
  static int record_##Blocking(Rank& rank, Real real, BEFORE_COMMA parameters MPI_Comm handle) {   \
    return collectives::blocking(                                                                  \
        rank, handle, place == 0, collectives::has_action arguments,                               \
        [&] { return real(BEFORE_COMMA arguments handle); },                                       \
        [&](collectives::Entry& entry) {                                                           \
          collectives::write(entry, entry.comm AFTER_COMMA arguments);                             \
        });                                                                                        \
  }                                                                                                \
  INTERCEPT_MPI(Blocking, record_##Blocking, (BEFORE_COMMA parameters MPI_Comm comm),              \
                (BEFORE_COMMA arguments comm))                                                     \
  INTERCEPT_BY_WORDS(Immediate, (collectives::immediate<place, collectives::write>))

#define REDUCTION const void *out, void *in, int count, MPI_Datatype type, MPI_Op op
#define REDUCTION_ARGUMENTS out, in, count, type, op
#define OUT const void *out, int count, MPI_Datatype type
#define OUT_ARGUMENTS out, count, type
#define IN void *in, int in_count, MPI_Datatype in_type
#define IN_ARGUMENTS in, in_count, in_type
#define OUT_EACH const void *out, const int *out_counts, const int *offsets
#define OUT_EACH_ARGUMENTS out, out_counts, offsets
#define IN_EACH void *in, const int *in_counts, const int *in_offsets
#define IN_EACH_ARGUMENTS in, in_counts, in_offsets

INTERCEPT_COLLECTIVE(Barrier, Ibarrier, 0, always, barrier, (), ())
INTERCEPT_COLLECTIVE(Bcast, Ibcast, 4, always, bcast, (IN, int root), (IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Reduce, Ireduce, 6, is_plain, reduce, (REDUCTION, int root),
                     (REDUCTION_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Allreduce, Iallreduce, 5, is_plain, allreduce, (REDUCTION),
                     (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Scan, Iscan, 5, has_scans, scan<true>, (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Exscan, Iexscan, 5, has_scans, scan<false>, (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, 5, is_plain, reduce_scatter_block,
                     (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Reduce_scatter, Ireduce_scatter, 5, is_plain, reduce_scatter,
                     (const void* out, void* in, const int* counts, MPI_Datatype type, MPI_Op op),
                     (out, in, counts, type, op))
INTERCEPT_COLLECTIVE(Gather, Igather, 7, always, gather, (OUT, IN, int root),
                     (OUT_ARGUMENTS, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Scatter, Iscatter, 7, always, scatter, (OUT, IN, int root),
                     (OUT_ARGUMENTS, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Gatherv, Igatherv, 8, always, gatherv,
                     (OUT, IN_EACH, MPI_Datatype in_type, int root),
                     (OUT_ARGUMENTS, IN_EACH_ARGUMENTS, in_type, root))
INTERCEPT_COLLECTIVE(Scatterv, Iscatterv, 8, always, scatterv,
                     (OUT_EACH, MPI_Datatype type, IN, int root),
                     (OUT_EACH_ARGUMENTS, type, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Allgather, Iallgather, 6, always, allgather, (OUT, IN),
                     (OUT_ARGUMENTS, IN_ARGUMENTS))
INTERCEPT_COLLECTIVE(Allgatherv, Iallgatherv, 7, always, allgatherv,
                     (OUT, IN_EACH, MPI_Datatype in_type),
                     (OUT_ARGUMENTS, IN_EACH_ARGUMENTS, in_type))
INTERCEPT_COLLECTIVE(Alltoall, Ialltoall, 6, always, alltoall, (OUT, IN),
                     (OUT_ARGUMENTS, IN_ARGUMENTS))
INTERCEPT_COLLECTIVE(Alltoallv, Ialltoallv, 8, always, alltoallv,
                     (OUT_EACH, MPI_Datatype type, IN_EACH, MPI_Datatype in_type),
                     (OUT_EACH_ARGUMENTS, type, IN_EACH_ARGUMENTS, in_type))
INTERCEPT_COLLECTIVE(Alltoallw, Ialltoallw, 8, never, alltoallw,
                     (OUT_EACH, const MPI_Datatype* types, IN_EACH, const MPI_Datatype* in_types),
                     (OUT_EACH_ARGUMENTS, types, IN_EACH_ARGUMENTS, in_types))
