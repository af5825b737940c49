// A replay has the world alone. So a communicator becomes world ranks, and tags of its own.
#pragma once

#include "journal.hpp"

#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <unordered_map>
#include <vector>

constexpr CommunicatorId WORLD = 0, NO_PARENT = 1;
constexpr int FIRST_OWN_TAG = 1'000'000'000;

using Members = std::vector<int>; // world ranks

struct Communicator {
  CommunicatorId id; // alike on every member, where its handle differs
  MPI_Comm handle;
  const Members* members; // of an intercommunicator, those on the other side

  int me;
  bool is_like_the_world; // the same ranks in the same order
  bool is_inter;
  mutable bool is_described = false; // to the converter

  int size() const { return static_cast<int>(members->size()); }
  int world_rank(int rank) const { return (*members)[rank]; }

  Tag replay_tag(int tag) const {
    bool is_plain = id == WORLD && tag >= 0 && tag < FIRST_OWN_TAG;
    return {tag, is_plain ? std::nullopt : std::optional(id)};
  }
};

// A request may outlive its communicator.
using SharedCommunicator = std::shared_ptr<const Communicator>;

inline Members members_of(MPI_Group group) {
  int size;
  PMPI_Group_size(group, &size);
  Members ranks(size), translated(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group world;
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, translated.data());
  PMPI_Group_free(&world);
  return translated;
}

// Those of one rank. Members may free them in any order, and create those of different parents in
// any order. So one is known by its parent, its members, and how many such came before it. Its id
// is a hash of those, on which the members agree with no message.
class Communicators {
public:
  const SharedCommunicator& operator[](MPI_Comm handle) {
    SharedCommunicator& known = by_handle_[handle];
    if (not known)
      known = describe(handle, handle, NO_PARENT);
    return known;
  }

  // `alike` has the same members, for a handle that may not be used yet.
  void add(MPI_Comm handle, MPI_Comm alike, CommunicatorId parent) {
    by_handle_[handle] = describe(handle, alike, parent);
  }

  void forget(MPI_Comm handle) { by_handle_.erase(handle); }

private:
  SharedCommunicator describe(MPI_Comm handle, MPI_Comm alike, CommunicatorId parent) {
    int me, is_inter = 0;
    PMPI_Comm_rank(alike, &me);
    if (not IS_SIMULATED)
      PMPI_Comm_test_inter(alike, &is_inter);
    const Members* members = alike == MPI_COMM_WORLD ? world() : side(PMPI_Comm_group, alike);
    CommunicatorId group = hash(*members);
    if (is_inter) {
      members = side(PMPI_Comm_remote_group, alike);
      group += hash(*members); // which is alike on both sides
    }
    CommunicatorId id = WORLD;
    if (handle != MPI_COMM_WORLD)
      id = mixed(mixed(parent, group), children_[{parent, group}]++);
    return std::make_shared<Communicator>(
        Communicator{id, handle, members, me, members == world(), is_inter != 0});
  }

  // Under SMPI, one copy serves all ranks.
  static const Members* kept(Members members) {
    static auto& all = *new std::set<Members>;
    return &*all.insert(std::move(members)).first;
  }

  static const Members* world() {
    static const Members* const all = side(PMPI_Comm_group, MPI_COMM_WORLD);
    return all;
  }

  static const Members* side(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm handle) {
    MPI_Group group;
    group_of(handle, &group);
    const Members* members = kept(members_of(group));
    PMPI_Group_free(&group);
    return members;
  }

  static CommunicatorId hash(const Members& members) {
    return std::accumulate(members.begin(), members.end(), CommunicatorId{}, mixed);
  }

  static CommunicatorId mixed(CommunicatorId so_far, CommunicatorId next) {
    constexpr CommunicatorId GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    CommunicatorId product = (so_far * GOLDEN_RATIO + next + 1) * GOLDEN_RATIO;
    return product ^ (product >> 32);
  }

  std::unordered_map<MPI_Comm, SharedCommunicator> by_handle_;
  std::map<std::pair<CommunicatorId, CommunicatorId>, int> children_;
};
