// Collectives. The replayer has the blocking ones on the world. Any other becomes its messages.
//
// An argument that MPI ignores, off the root or beside MPI_IN_PLACE, may hold anything, and is
// never read here.
#pragma once

#include "intercept.hpp"
#include "patterns.hpp"

namespace collectives {

constexpr int NO_FLOPS = 0; // SimGrid charges nothing for a reduction's arithmetic

struct Collective : Pattern {
  Rank& rank;
  const Communicator& comm;
  bool blocks;
  bool has_action = true; // the replayer has one that does the same

  Collective(Rank& rank, const Communicator& comm, bool blocks)
      : Pattern(rank.trace, comm), rank(rank), comm(comm), blocks(blocks) {}

  bool is_an_action() const { return has_action && blocks && comm.is_like_the_world; }

  template <class... Words>
  void write(const Words&... words) {
    rank.trace.write(words...);
  }

  void reduce_in_turn(int root, Data data) {
    has_action = false;
    to_root_in_turn(root, data);
  }
};

// The replayer's reductions all are. SimGrid has other algorithms for the rest.
inline bool is_plain(MPI_Datatype type, MPI_Op op) {
  int commutes = 1;
  PMPI_Op_commutative(op, &commutes);
  return commutes && not is_derived(type);
}

inline void barrier(Collective& call) {
  if (call.is_an_action())
    return call.write("barrier");
  call.to_root(0, {});
  if (call.blocks)
    call.wait();
  call.from_root(0, {});
}

inline void bcast(Collective& call, void*, int count, MPI_Datatype type, int root) {
  Data sent = data(count, type);
  if (call.is_an_action())
    call.write("bcast", sent.count, root, sent.type);
  else if (call.blocks)
    call.down_binomial_tree(root, sent);
  else
    call.from_root(root, sent);
}

inline void reduce(Collective& call, const void*, void*, int count, MPI_Datatype type, MPI_Op op,
                   int root) {
  Data sent = data(count, type);
  if (call.blocks && not is_plain(type, op))
    return call.reduce_in_turn(root, sent);
  if (call.is_an_action())
    return call.write("reduce", sent.count, NO_FLOPS, root, sent.type);
  call.to_root(root, sent);
}

inline void allreduce(Collective& call, const void*, void*, int count, MPI_Datatype type,
                      MPI_Op op) {
  Data sent = data(count, type);
  if (call.blocks && not is_plain(type, op) && not is_derived(type)) {
    call.reduce_in_turn(0, sent);
    return call.down_binomial_tree(0, sent);
  }
  if (call.is_an_action()) {
    if (is_derived(type)) // SimGrid then chooses as Open MPI would
      call.rank.approximate(loss::OTHER_ALGORITHM);
    return call.write("allreduce", sent.count, NO_FLOPS, sent.type);
  }
  if (not call.blocks)
    return call.all_to_all(call.alike(sent), call.alike(sent));
  call.to_root(0, sent);
  call.wait();
  call.down_binomial_tree(0, sent);
}

template <bool is_inclusive>
void scan(Collective& call, const void*, void*, int count, MPI_Datatype type, MPI_Op) {
  Data sent = data(count, type);
  if (call.is_an_action() && settings().replayer_has_scans)
    return call.write(is_inclusive ? "scan" : "exscan", sent.count, NO_FLOPS, sent.type);
  call.to_higher_ranks(sent);
}

inline void reduce_scatter(Collective& call, const void*, void*, const int* each_count,
                           MPI_Datatype type, MPI_Op op) {
  Shares each = shares(call.comm.size(), each_count, type);
  Data own = each[call.comm.me];
  bool is_even = counts(each) == counts(call.alike(own));
  if (call.blocks && is_even && not is_plain(type, op)) {
    call.reduce_in_turn(0, total(each));
    return call.from_root(0, own);
  }
  if (call.is_an_action()) {
    if (not is_plain(type, op))
      call.rank.approximate(loss::OTHER_ALGORITHM);
    return call.write("reducescatter", counts(each), NO_FLOPS, one(type).type);
  }
  if (not call.blocks || not is_even)
    return call.all_to_all(each, call.alike(own));
  call.to_root(0, total(each));
  call.wait();
  call.from_root(0, own);
}

inline void reduce_scatter_block(Collective& call, const void* out, void* in, int count,
                                 MPI_Datatype type, MPI_Op op) {
  reduce_scatter(call, out, in, std::vector<int>(call.comm.size(), count).data(), type, op);
}

inline void gather(Collective& call, const void*, int count, MPI_Datatype type, void*, int in_count,
                   MPI_Datatype in_type, int root) {
  Data share = call.comm.me == root ? data(in_count, in_type) : data(count, type);
  if (call.is_an_action())
    return call.write("gather", share.count, share.count, root, share.type, share.type);
  call.to_root(root, share);
}

inline void scatter(Collective& call, const void*, int count, MPI_Datatype type, void*,
                    int in_count, MPI_Datatype in_type, int root) {
  Data share = call.comm.me == root ? data(count, type) : data(in_count, in_type);
  if (call.is_an_action())
    return call.write("scatter", share.count, share.count, root, share.type, share.type);
  call.from_root(root, share);
}

// What a rank knows of the shares of a rooted collective: all at the root, its own elsewhere.
inline Shares known_shares(const Collective& call, int root, const int* each_count,
                           MPI_Datatype root_type, int own_count, MPI_Datatype own_type) {
  if (call.comm.me == root)
    return shares(call.comm.size(), each_count, root_type);
  Data own = data(own_count, own_type);
  Shares each = call.alike(own.times(0));
  each[call.comm.me] = own;
  return each;
}

inline void gatherv(Collective& call, const void*, int count, MPI_Datatype type, void*,
                    const int* in_counts, const int*, MPI_Datatype in_type, int root) {
  Shares each = known_shares(call, root, in_counts, in_type, count, type);
  Data own = each[call.comm.me];
  if (call.is_an_action())
    return call.write("gatherv", own.count, counts(each), root, own.type, own.type);
  call.to_root(root, own, each);
}

inline void scatterv(Collective& call, const void*, const int* out_counts, const int*,
                     MPI_Datatype type, void*, int in_count, MPI_Datatype in_type, int root) {
  Shares each = known_shares(call, root, out_counts, type, in_count, in_type);
  Data own = each[call.comm.me];
  if (call.is_an_action())
    return call.write("scatterv", counts(each), own.count, root, own.type, own.type);
  call.from_root(root, own, each);
}

inline void allgather(Collective& call, const void*, int, MPI_Datatype, void*, int in_count,
                      MPI_Datatype in_type) {
  Data share = data(in_count, in_type);
  if (call.is_an_action())
    return call.write("allgather", share.count, share.count, share.type, share.type);
  call.all_to_all(call.alike(share), call.alike(share));
}

inline void allgatherv(Collective& call, const void*, int, MPI_Datatype, void*,
                       const int* in_counts, const int*, MPI_Datatype in_type) {
  Shares each = shares(call.comm.size(), in_counts, in_type);
  Data own = each[call.comm.me];
  if (not call.is_an_action())
    return call.all_to_all(call.alike(own), each);
  // Without them the replayer can misread the types.
  std::vector<int> displacements(each.size(), 0);
  call.write("allgatherv", own.count, counts(each), own.type, own.type, displacements);
}

inline void alltoall(Collective& call, const void*, int, MPI_Datatype, void*, int in_count,
                     MPI_Datatype in_type) {
  Data share = data(in_count, in_type);
  if (call.is_an_action())
    return call.write("alltoall", share.count, share.count, share.type, share.type);
  call.all_to_all(call.alike(share), call.alike(share));
}

inline void alltoallv(Collective& call, const void* out, const int* out_counts, const int*,
                      MPI_Datatype type, void*, const int* in_counts, const int*,
                      MPI_Datatype in_type) {
  Shares received = shares(call.comm.size(), in_counts, in_type);
  Shares sent = out == MPI_IN_PLACE ? received : shares(call.comm.size(), out_counts, type);
  if (not call.is_an_action())
    return call.all_to_all(sent, received);
  call.write("alltoallv", total(sent).count, counts(sent), total(received).count, counts(received),
             sent[0].type, received[0].type);
}

// SimGrid has one algorithm for it, so these are its very messages.
inline void alltoallw(Collective& call, const void* out, const int* out_counts, const int*,
                      const MPI_Datatype* types, void*, const int* in_counts, const int*,
                      const MPI_Datatype* in_types) {
  Shares sent, received;
  for (int peer = 0; peer < call.comm.size(); peer++) {
    received.push_back(data(in_counts[peer], in_types[peer]));
    sent.push_back(out == MPI_IN_PLACE ? received.back() : data(out_counts[peer], types[peer]));
  }
  call.all_to_all(sent, received);
}

// `handle` is null for a blocking collective.
template <auto record, class... Arguments>
void write(Rank& rank, MPI_Comm comm, MPI_Request* handle, Arguments... arguments) {
  Collective call(rank, *rank.communicators[comm], handle == nullptr);
  record(call, arguments...);
  if (not call.is_an_action() && call.comm.size() > 1)
    rank.approximate(loss::AS_MESSAGES);
  if (handle)
    rank.requests[*handle] = {std::nullopt, false, call.take_pending()};
  else
    call.wait();
}

} // namespace collectives

#define BEFORE_COMMA(...) __VA_ARGS__ __VA_OPT__(, )

// `parameters` are those before the communicator.
#define INTERCEPT_COLLECTIVE(Blocking, Immediate, record, parameters, arguments)                   \
  static void record_##Blocking(Rank& rank, BEFORE_COMMA parameters MPI_Comm comm) {               \
    collectives::write<collectives::record>(rank, comm, nullptr AFTER_COMMA arguments);            \
  }                                                                                                \
  static void record_##Immediate(Rank& rank, BEFORE_COMMA parameters MPI_Comm comm,                \
                                 MPI_Request* handle) {                                            \
    collectives::write<collectives::record>(rank, comm, handle AFTER_COMMA arguments);             \
  }                                                                                                \
  INTERCEPT_MPI(Blocking, then<record_##Blocking>, (BEFORE_COMMA parameters MPI_Comm comm),        \
                (BEFORE_COMMA arguments comm))                                                     \
  INTERCEPT_MPI(Immediate, then<record_##Immediate>,                                               \
                (BEFORE_COMMA parameters MPI_Comm comm, MPI_Request * handle),                     \
                (BEFORE_COMMA arguments comm, handle))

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

INTERCEPT_COLLECTIVE(Barrier, Ibarrier, barrier, (), ())
INTERCEPT_COLLECTIVE(Bcast, Ibcast, bcast, (IN, int root), (IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Reduce, Ireduce, reduce, (REDUCTION, int root), (REDUCTION_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Allreduce, Iallreduce, allreduce, (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Scan, Iscan, scan<true>, (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Exscan, Iexscan, scan<false>, (REDUCTION), (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block, (REDUCTION),
                     (REDUCTION_ARGUMENTS))
INTERCEPT_COLLECTIVE(Reduce_scatter, Ireduce_scatter, reduce_scatter,
                     (const void* out, void* in, const int* counts, MPI_Datatype type, MPI_Op op),
                     (out, in, counts, type, op))
INTERCEPT_COLLECTIVE(Gather, Igather, gather, (OUT, IN, int root),
                     (OUT_ARGUMENTS, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Scatter, Iscatter, scatter, (OUT, IN, int root),
                     (OUT_ARGUMENTS, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Gatherv, Igatherv, gatherv, (OUT, IN_EACH, MPI_Datatype in_type, int root),
                     (OUT_ARGUMENTS, IN_EACH_ARGUMENTS, in_type, root))
INTERCEPT_COLLECTIVE(Scatterv, Iscatterv, scatterv, (OUT_EACH, MPI_Datatype type, IN, int root),
                     (OUT_EACH_ARGUMENTS, type, IN_ARGUMENTS, root))
INTERCEPT_COLLECTIVE(Allgather, Iallgather, allgather, (OUT, IN), (OUT_ARGUMENTS, IN_ARGUMENTS))
INTERCEPT_COLLECTIVE(Allgatherv, Iallgatherv, allgatherv, (OUT, IN_EACH, MPI_Datatype in_type),
                     (OUT_ARGUMENTS, IN_EACH_ARGUMENTS, in_type))
INTERCEPT_COLLECTIVE(Alltoall, Ialltoall, alltoall, (OUT, IN), (OUT_ARGUMENTS, IN_ARGUMENTS))
INTERCEPT_COLLECTIVE(Alltoallv, Ialltoallv, alltoallv,
                     (OUT_EACH, MPI_Datatype type, IN_EACH, MPI_Datatype in_type),
                     (OUT_EACH_ARGUMENTS, type, IN_EACH_ARGUMENTS, in_type))
INTERCEPT_COLLECTIVE(Alltoallw, Ialltoallw, alltoallw,
                     (OUT_EACH, const MPI_Datatype* types, IN_EACH, const MPI_Datatype* in_types),
                     (OUT_EACH_ARGUMENTS, types, IN_EACH_ARGUMENTS, in_types))
