// What stands for each one-sided call, where the library does not show us its messages.
#pragma once

#include "collectives.hpp"

namespace epochs {

constexpr int EVERY_TARGET = -1;
constexpr int EXPOSED = -1, COMPLETED = -2; // tags that no program has

inline long long transfers = 0;

// No two ranks have one in common.
inline long long next_serial(Rank& rank) {
  return transfers * rank.communicators[MPI_COMM_WORLD]->size() + rank.number();
}

inline void transfer(Rank& rank, Window& window, int target, bool is_put, Data moved) {
  if (target == MPI_PROC_NULL)
    return;
  int me = rank.number(), peer = window.comm->world_rank(target);
  long long serial = next_serial(rank);
  transfers++;
  rank.note_one_sided("post", serial, window.comm->id, is_put ? me : peer, is_put ? peer : me,
                      moved.count, moved.type);
  window.unfinished[serial] = {target, is_put && settings().detaches(moved.bytes())};
}

inline void put(Rank& rank, Window& window, const void*, int count, MPI_Datatype type, int target) {
  transfer(rank, window, target, true, data(count, type));
}

inline void get(Rank& rank, Window& window, void*, int count, MPI_Datatype type, int target) {
  transfer(rank, window, target, false, data(count, type));
}

inline void get_accumulate(Rank& rank, Window& window, const void* out, int count,
                           MPI_Datatype type, void* in, int in_count, MPI_Datatype in_type,
                           int target, MPI_Aint, int, MPI_Datatype, MPI_Op op) {
  if (op != MPI_NO_OP)
    put(rank, window, out, count, type, target);
  get(rank, window, in, in_count, in_type, target);
}

inline void fetch_and_op(Rank& rank, Window& window, const void* out, void* in, MPI_Datatype type,
                         int target, MPI_Aint place, MPI_Op op) {
  get_accumulate(rank, window, out, 1, type, in, 1, type, target, place, 1, type, op);
}

inline void compare_and_swap(Rank& rank, Window& window, const void* out, const void*, void* in,
                             MPI_Datatype type, int target) {
  put(rank, window, out, 2, type, target);
  get(rank, window, in, 1, type, target);
}

// For the request of the transfers that have been posted from `first` on.
inline std::function<void()> finisher(Rank& rank, std::shared_ptr<Window> window, long long first) {
  return [&rank, window, first, next = next_serial(rank)] {
    auto& unfinished = window->unfinished;
    for (auto it = unfinished.lower_bound(first); it != unfinished.end() && it->first < next;) {
      rank.note_one_sided("finish", it->first);
      it = unfinished.erase(it);
    }
  };
}

// Whether there were only small puts, for which a replay does not wait.
inline bool finish(Rank& rank, Window& window, int target) {
  int finished = 0, small_puts = 0;
  for (auto it = window.unfinished.begin(); it != window.unfinished.end();) {
    if (target != EVERY_TARGET && it->second.target != target) {
      ++it;
      continue;
    }
    rank.note_one_sided("finish", it->first);
    finished++;
    small_puts += it->second.is_small_put;
    it = window.unfinished.erase(it);
  }
  return finished > 0 && small_puts == finished;
}

inline void flush_locally(Rank& rank, Window& window, int target) {
  if (target != MPI_PROC_NULL)
    finish(rank, window, target);
}

inline void flush_all_locally(Rank& rank, Window& window) {
  finish(rank, window, EVERY_TARGET);
}

inline void flush(Rank& rank, Window& window, int target) {
  if (target != MPI_PROC_NULL && finish(rank, window, target))
    rank.pause_for_the_whole_call(loss::SYNCHRONOUS);
}

inline void flush_all(Rank& rank, Window& window) {
  if (finish(rank, window, EVERY_TARGET))
    rank.pause_for_the_whole_call(loss::SYNCHRONOUS);
}

inline void fence(Rank& rank, Window& window) {
  finish(rank, window, EVERY_TARGET);
  collectives::synchronise(rank, *window.comm);
}

inline void lock(Rank& rank, Window&, int type) {
  if (type == MPI_LOCK_EXCLUSIVE)
    rank.pause_for_the_whole_call(loss::LOCKED);
}

inline void nothing(Rank&, Window&) {}

// A target tells its origins that they may start, and they tell it when they have completed.

inline void tell(Rank& rank, Window& window, const Members& peers, int tag) {
  for (int peer : peers)
    rank.trace.send(peer, window.comm->replay_tag(tag), Data{1});
}

inline void hear(Rank& rank, Window& window, const Members& peers, int tag) {
  for (int peer : peers)
    rank.trace.recv(peer, window.comm->replay_tag(tag), Data{1});
}

inline void expose(Rank& rank, Window& window, MPI_Group origins) {
  tell(rank, window, window.origins = members_of(origins), EXPOSED);
}

inline void start(Rank& rank, Window& window, MPI_Group targets) {
  hear(rank, window, window.targets = members_of(targets), EXPOSED);
}

inline void complete(Rank& rank, Window& window) {
  finish(rank, window, EVERY_TARGET);
  tell(rank, window, window.targets, COMPLETED);
}

inline void wait(Rank& rank, Window& window) {
  hear(rank, window, window.origins, COMPLETED);
}

} // namespace epochs
