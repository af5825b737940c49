// Sends and receives, and the requests that they start.
#pragma once

#include "intercept.hpp"

namespace messages {

inline Transfer transfer(Rank& rank, Mode mode, int count, MPI_Datatype type, int peer, int tag,
                         MPI_Comm comm) {
  return {mode, rank.communicators[comm], peer, tag, data(count, type)};
}

// The line that the rank has yet to wait for, if any.
inline std::optional<Line> post(Rank& rank, const Transfer& asked) {
  if (asked.peer == MPI_PROC_NULL)
    return {};
  if (asked.peer == MPI_ANY_SOURCE)
    rank.approximate(loss::ORDER);
  if (asked.is_wildcard())
    return {rank.trace.wildcard_irecv(asked.data)};
  int peer = asked.comm->world_rank(asked.peer);
  Tag tag = asked.comm->replay_tag(asked.tag);
  if (asked.mode == Mode::Receive)
    return {rank.trace.irecv(peer, tag, asked.data)};

  Line line = rank.trace.isend(peer, tag, asked.data);
  if (asked.mode == Mode::Synchronous && asked.is_small())
    rank.approximate(loss::SYNCHRONOUS);
  if (asked.mode == Mode::Buffered && not asked.is_small()) {
    rank.trace.abandon(line);
    return {};
  }
  return {line};
}

inline void send_and_wait(Rank& rank, const Transfer& sent) {
  if (sent.peer == MPI_PROC_NULL)
    return;
  if (sent.mode == Mode::Buffered && not sent.is_small()) {
    post(rank, sent);
    return;
  }
  rank.trace.send(sent.comm->world_rank(sent.peer), sent.comm->replay_tag(sent.tag), sent.data);
  if (sent.mode == Mode::Synchronous && sent.is_small())
    rank.pause_for_the_whole_call(loss::SYNCHRONOUS);
}

inline void receive_and_wait(Rank& rank, const Transfer& got) {
  if (got.peer != MPI_PROC_NULL)
    rank.trace.recv(got.comm->world_rank(got.peer), got.comm->replay_tag(got.tag), got.data);
}

inline Transfer as_received(Rank& rank, Transfer asked, const MPI_Status& status) {
  if (asked.peer == MPI_ANY_SOURCE) {
    asked.peer = status.MPI_SOURCE;
    rank.approximate(loss::ORDER);
  }
  if (asked.tag == MPI_ANY_TAG)
    asked.tag = status.MPI_TAG;
  return asked;
}

// SimGrid copies this one, and sends nothing.
inline bool is_with_itself(const Transfer& sent, const Transfer& asked) {
  return IS_SIMULATED && sent.peer == sent.comm->me && asked.peer == sent.comm->me;
}

// Not as the replayer's sendRecv, which has no tags.
inline void exchange(Rank& rank, const Transfer& sent, const Transfer& asked,
                     const MPI_Status& status) {
  if (is_with_itself(sent, asked))
    return;
  if (asked.peer == MPI_PROC_NULL)
    return send_and_wait(rank, sent);
  std::optional<Line> sending = post(rank, sent);
  receive_and_wait(rank, as_received(rank, asked, status));
  if (sending)
    rank.trace.wait(*sending);
}

inline void start(Rank& rank, MPI_Request* handle) {
  auto found = rank.requests.find(*handle);
  if (found != rank.requests.end() && found->second.transfer) {
    found->second.posted = post(rank, *found->second.transfer);
    found->second.is_cancelled = false;
  }
}

inline void start_all(Rank& rank, int count, MPI_Request* handles) {
  for (int index = 0; index < count; index++)
    start(rank, &handles[index]);
}

template <Mode mode>
void blocking(Rank& rank, const void*, int count, MPI_Datatype type, int peer, int tag,
              MPI_Comm comm) {
  send_and_wait(rank, transfer(rank, mode, count, type, peer, tag, comm));
}

template <Mode mode>
void immediate(Rank& rank, const void*, int count, MPI_Datatype type, int peer, int tag,
               MPI_Comm comm, MPI_Request* handle) {
  Transfer asked = transfer(rank, mode, count, type, peer, tag, comm);
  rank.add_request(*handle, {asked, false, post(rank, asked)});
}

template <Mode mode>
void persistent(Rank& rank, const void*, int count, MPI_Datatype type, int peer, int tag,
                MPI_Comm comm, MPI_Request* handle) {
  rank.add_request(*handle, {transfer(rank, mode, count, type, peer, tag, comm), true, {}});
}

// We need the status even where the program does not.
class Status {
public:
  explicit Status(MPI_Status* given) : used_(given == MPI_STATUS_IGNORE ? &own_ : given) {}
  MPI_Status* get() { return used_; }

private:
  MPI_Status own_{};
  MPI_Status* used_;
};

template <class Real>
int recv(Rank& rank, Real real, void* buffer, int count, MPI_Datatype type, int peer, int tag,
         MPI_Comm comm, MPI_Status* given) {
  Status status(given);
  int error = real(buffer, count, type, peer, tag, comm, status.get());
  if (error == MPI_SUCCESS) {
    Transfer asked = transfer(rank, Mode::Receive, count, type, peer, tag, comm);
    receive_and_wait(rank, as_received(rank, asked, *status.get()));
  }
  return error;
}

template <class Real>
int sendrecv(Rank& rank, Real real, const void* out, int count, MPI_Datatype type, int destination,
             int tag, void* in, int in_count, MPI_Datatype in_type, int source, int in_tag,
             MPI_Comm comm, MPI_Status* given) {
  Status status(given);
  int error = real(out, count, type, destination, tag, in, in_count, in_type, source, in_tag, comm,
                   status.get());
  if (error == MPI_SUCCESS)
    exchange(rank, transfer(rank, Mode::Standard, count, type, destination, tag, comm),
             transfer(rank, Mode::Receive, in_count, in_type, source, in_tag, comm), *status.get());
  return error;
}

template <class Real>
int sendrecv_replace(Rank& rank, Real real, void* buffer, int count, MPI_Datatype type,
                     int destination, int tag, int source, int in_tag, MPI_Comm comm,
                     MPI_Status* given) {
  Status status(given);
  int error = real(buffer, count, type, destination, tag, source, in_tag, comm, status.get());
  if (error == MPI_SUCCESS)
    exchange(rank, transfer(rank, Mode::Standard, count, type, destination, tag, comm),
             transfer(rank, Mode::Receive, count, type, source, in_tag, comm), *status.get());
  return error;
}

} // namespace messages

#define MESSAGE int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define INTERCEPT_REQUEST(Call, record, Buffer)                                                    \
  INTERCEPT_MPI(Call, then<messages::record>, (Buffer buffer, MESSAGE, MPI_Request * handle),      \
                (buffer, count, type, peer, tag, comm, handle))
#define INTERCEPT_SENDS(Blocking, Immediate, mode)                                                 \
  INTERCEPT_MPI(Blocking, then<messages::blocking<mode>>, (const void* buffer, MESSAGE),           \
                (buffer, count, type, peer, tag, comm))                                            \
  INTERCEPT_REQUEST(Immediate, immediate<mode>, const void*)                                       \
  INTERCEPT_REQUEST(Blocking##_init, persistent<mode>, const void*)

INTERCEPT_SENDS(Send, Isend, Mode::Standard)
INTERCEPT_SENDS(Rsend, Irsend, Mode::Standard)
INTERCEPT_SENDS(Ssend, Issend, Mode::Synchronous)
INTERCEPT_SENDS(Bsend, Ibsend, Mode::Buffered)

INTERCEPT_MPI(Recv, messages::recv, (void* buffer, MESSAGE, MPI_Status* status),
              (buffer, count, type, peer, tag, comm, status))
INTERCEPT_REQUEST(Irecv, immediate<Mode::Receive>, void*)
INTERCEPT_REQUEST(Recv_init, persistent<Mode::Receive>, void*)

INTERCEPT_MPI(Start, then<messages::start>, (MPI_Request * handle), (handle))
INTERCEPT_MPI(Startall, then<messages::start_all>, (int count, MPI_Request* handles),
              (count, handles))

INTERCEPT_MPI(Sendrecv, messages::sendrecv,
              (const void* out, int out_count, MPI_Datatype out_type, int destination, int out_tag,
               void* in, MESSAGE, MPI_Status* status),
              (out, out_count, out_type, destination, out_tag, in, count, type, peer, tag, comm,
               status))
INTERCEPT_MPI(Sendrecv_replace, messages::sendrecv_replace,
              (void* buffer, int count, MPI_Datatype type, int destination, int out_tag, int source,
               int tag, MPI_Comm comm, MPI_Status* status),
              (buffer, count, type, destination, out_tag, source, tag, comm, status))
