// A replay has the world alone. So a communicator becomes world ranks, and tags of its own.
#pragma once

#include <smpi/smpi.h>

#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

constexpr int WORLD = 0, NO_PARENT = -1;
constexpr int FIRST_OWN_TAG = 1'000'000'000;

using Members = std::vector<int>; // world ranks

struct Communicator {
  int id; // alike on every member, where its handle differs
  const Members* members;

  int me;
  bool is_like_the_world; // the same ranks in the same order

  int size() const { return static_cast<int>(members->size()); }
  int world_rank(int rank) const { return (*members)[rank]; }

  int replay_tag(int tag) const {
    if (id == WORLD && tag >= 0 && tag < FIRST_OWN_TAG)
      return tag;
    static std::map<std::pair<int, int>, int> own_tags;
    int next = FIRST_OWN_TAG + static_cast<int>(own_tags.size());
    return own_tags.try_emplace({id, tag}, next).first->second;
  }
};

// A request may outlive its communicator.
using SharedCommunicator = std::shared_ptr<const Communicator>;

// Those of one rank. Members may free them in any order, and create those of different parents in
// any order. So one is known by its parent, its members, and how many such came before it.
class Communicators {
public:
  const SharedCommunicator& operator[](MPI_Comm handle) {
    SharedCommunicator& known = by_handle_[handle];
    if (not known)
      known = describe(handle, NO_PARENT);
    return known;
  }

  void add(MPI_Comm handle, const Communicator& parent) {
    by_handle_[handle] = describe(handle, parent.id);
  }

  void forget(MPI_Comm handle) { by_handle_.erase(handle); }

private:
  SharedCommunicator describe(MPI_Comm handle, int parent) {
    int size, world_size, me;
    PMPI_Comm_size(handle, &size);
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    PMPI_Comm_rank(handle, &me);
    Members ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);

    static std::set<Members> of_all_ranks;
    const Members* members = &*of_all_ranks.insert(in_the_world(handle, ranks)).first;
    static std::map<std::tuple<int, const Members*, int>, int> ids;
    int id = WORLD;
    if (handle != MPI_COMM_WORLD) {
      std::tuple lineage(parent, members, children_[{parent, members}]++);
      id = ids.try_emplace(lineage, static_cast<int>(ids.size()) + 1).first->second;
    }
    bool is_like_the_world = size == world_size && *members == ranks;
    return std::make_shared<Communicator>(Communicator{id, members, me, is_like_the_world});
  }

  static Members in_the_world(MPI_Comm handle, Members& ranks) {
    if (handle == MPI_COMM_WORLD)
      return ranks;
    MPI_Group group, world;
    PMPI_Comm_group(handle, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    Members translated(ranks.size());
    PMPI_Group_translate_ranks(group, static_cast<int>(ranks.size()), ranks.data(), world,
                               translated.data());
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return translated;
  }

  std::unordered_map<MPI_Comm, SharedCommunicator> by_handle_;
  std::map<std::pair<int, const Members*>, int> children_;
};
