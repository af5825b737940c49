// The calls that complete requests. Each becomes one `wait` for each request that it completed.
#pragma once

#include "intercept.hpp"

#include <algorithm>

namespace completions {

// One call's requests and statuses. The library nulls the handles, so we keep a copy.
class Completion {
public:
  Completion(Rank& rank, int count, MPI_Request* handles, MPI_Status* given, int statuses)
      : rank_(rank), handles_(handles, handles + (handles ? std::max(count, 0) : 0)),
        own_(given == MPI_STATUS_IGNORE ? std::max(statuses, 1) : 0),
        statuses_(own_.empty() ? given : own_.data()) {}

  MPI_Status* statuses() { return statuses_; }
  int size() const { return static_cast<int>(handles_.size()); }

  void add(int index, int status_index) {
    if (index < 0 || index >= size())
      return;
    auto found = rank_.requests.find(handles_[index]);
    if (found == rank_.requests.end()) {
      // It is the program's own generalized request.
      has_unrecorded_ |= handles_[index] != MPI_REQUEST_NULL;
      return;
    }
    Request& request = found->second;
    bool is_first_test = not std::exchange(request.has_failed_a_test, false);
    bool may_block = request.posted &&
                     (request.transfer->mode == Mode::Receive || not request.transfer->is_small());
    was_polled_for_ |= not is_first_test;
    succeeds_at_once_ |= is_first_test && may_block;
    if (auto line = std::exchange(request.posted, std::nullopt))
      completed_.push_back({*line, *request.transfer, &statuses_[status_index],
                            request.is_cancelled && was_withdrawn(index, *request.transfer)});
    if (request.write_its_end)
      other_ends_.push_back(std::move(request.write_its_end));
    if (not request.is_persistent)
      rank_.requests.erase(found);
  }

  // With several to choose from, another platform may complete another one first.
  void note_the_choice() {
    auto is_active = [](MPI_Request handle) { return handle != MPI_REQUEST_NULL; };
    if (std::count_if(handles_.begin(), handles_.end(), is_active) > 1)
      rank_.approximate(loss::ORDER);
  }

  std::optional<double> completed_at(int index) const {
    return rank_.completed_at(handles_[index]);
  }

  void write_after_waiting() {
    if (outlasts_its_replay())
      rank_.pause_for_the_platform(rank_.time_in_call());
    write_waits();
  }

  // SimGrid's tests sleep. The replayer's would too, but may find other requests complete.
  void write_after_testing() {
    Trace& trace = rank_.trace;
    bool succeeds = not completed_.empty() || not other_ends_.empty() || rank_.has_completed_any();
    double cost = rank_.time_in_call();
    // Polls for other requests were no wait for these. They may have had nanoseconds of work
    // between them, which SMPI would not have counted.
    if (succeeds && not was_polled_for_ && not IS_SIMULATED)
      trace.keep_polls();
    if (succeeds && outlasts_its_replay()) {
      trace.count_all_polls();
      trace.keep_polls();
    } else if (cost > 0) {
      cost = rank_.cost_of_a_poll(succeeds, cost, settings().test_seconds, size());
    }
    for (MPI_Request handle : handles_)
      if (auto found = rank_.requests.find(handle); found != rank_.requests.end())
        found->second.has_failed_a_test = found->second.posted || found->second.write_its_end;
    if (not succeeds)
      return rank_.hold_a_poll(cost);
    // Nothing tells whether the program would have waited for it, or gone on.
    if (succeeds_at_once_)
      rank_.approximate(loss::FIRST_POLL);
    trace.drop_polls(cost);
    write_waits();
  }

  bool outlasts_its_replay() {
    if (has_unrecorded_)
      rank_.approximate(loss::UNKNOWN);
    auto is_detached_there = [](const Completed& one) {
      return one.transfer.mode == Mode::Synchronous && one.transfer.is_small();
    };
    return has_unrecorded_ || std::any_of(completed_.begin(), completed_.end(), is_detached_there);
  }

  // Oldest first, which is the replayer's order on a channel.
  void write_waits() {
    std::sort(completed_.begin(), completed_.end(),
              [](const Completed& a, const Completed& b) { return a.line < b.line; });
    for (const auto& [line, transfer, status, was_withdrawn] : std::exchange(completed_, {})) {
      int is_cancelled = 0;
      PMPI_Test_cancelled(status, &is_cancelled);
      if (is_cancelled || was_withdrawn)
        rank_.trace.cancel(line);
      else if (transfer.is_wildcard())
        rank_.trace.wait_for_wildcard(line, transfer.comm->world_rank(status->MPI_SOURCE),
                                      transfer.comm->replay_tag(status->MPI_TAG));
      else
        rank_.trace.wait(line);
    }
    for (const auto& write_its_end : std::exchange(other_ends_, {}))
      write_its_end();
  }

private:
  struct Completed {
    Line line;
    Transfer transfer;
    const MPI_Status* status;
    bool was_withdrawn;
  };

  // Only some of SimGrid's waits say so in the status.
  bool was_withdrawn(int index, const Transfer& transfer) const {
    bool is_detached = transfer.mode == Mode::Standard && transfer.is_small();
    return not is_detached && not completed_at(index);
  }

  Rank& rank_;
  std::vector<MPI_Request> handles_;
  std::vector<MPI_Status> own_;
  MPI_Status* statuses_;
  std::vector<Completed> completed_;
  std::vector<std::function<void()>> other_ends_;
  bool has_unrecorded_ = false;
  bool succeeds_at_once_ = false, was_polled_for_ = false;
};

template <class Real>
int wait(Rank& rank, Real real, MPI_Request* handle, MPI_Status* status) {
  Completion completion(rank, 1, handle, status, 1);
  int error = real(handle, completion.statuses());
  if (error == MPI_SUCCESS)
    completion.add(0, 0);
  completion.write_after_waiting();
  return error;
}

template <class Real>
int wait_all(Rank& rank, Real real, int count, MPI_Request* handles, MPI_Status* statuses) {
  Completion completion(rank, count, handles, statuses, count);
  int error = real(count, handles, completion.statuses());
  for (int index = 0; error == MPI_SUCCESS && index < count; index++)
    completion.add(index, index);
  completion.write_after_waiting();
  return error;
}

template <class Real>
int wait_any(Rank& rank, Real real, int count, MPI_Request* handles, int* index,
             MPI_Status* status) {
  Completion completion(rank, count, handles, status, 1);
  int error = real(count, handles, index, completion.statuses());
  if (error == MPI_SUCCESS && count > 0)
    completion.add(*index, 0);
  completion.note_the_choice();
  completion.write_after_waiting();
  return error;
}

template <class Real>
int test(Rank& rank, Real real, MPI_Request* handle, int* flag, MPI_Status* status) {
  Completion completion(rank, 1, handle, status, 1);
  int error = real(handle, flag, completion.statuses());
  if (error == MPI_SUCCESS && *flag)
    completion.add(0, 0);
  completion.write_after_testing();
  return error;
}

// SimGrid completes what it can, even when it answers no.
template <class Real>
int test_all(Rank& rank, Real real, int count, MPI_Request* handles, int* flag,
             MPI_Status* statuses) {
  Completion completion(rank, count, handles, statuses, count);
  int error = real(count, handles, flag, completion.statuses());
  for (int index = 0; error == MPI_SUCCESS && index < count; index++) {
    bool has_status = IS_SIMULATED && completion.statuses()[index].MPI_SOURCE != MPI_ANY_SOURCE;
    if (*flag || has_status || handles[index] == MPI_REQUEST_NULL)
      completion.add(index, index);
  }
  completion.write_after_testing();
  return error;
}

template <class Real>
int test_any(Rank& rank, Real real, int count, MPI_Request* handles, int* index, int* flag,
             MPI_Status* status) {
  Completion completion(rank, count, handles, status, 1);
  int error = real(count, handles, index, flag, completion.statuses());
  if (error == MPI_SUCCESS && *flag) {
    completion.add(*index, 0);
    completion.note_the_choice();
  }
  completion.write_after_testing();
  return error;
}

template <class Real>
int test_some(Rank& rank, Real real, int count, MPI_Request* handles, int* found, int* indices,
              MPI_Status* statuses) {
  Completion completion(rank, count, handles, statuses, count);
  int error = real(count, handles, found, indices, completion.statuses());
  for (int nth = 0; error == MPI_SUCCESS && nth < *found; nth++)
    completion.add(indices[nth], nth);
  if (error == MPI_SUCCESS && *found > 0)
    completion.note_the_choice();
  completion.write_after_testing();
  return error;
}

// SimGrid waits for one, and then tests the others.
template <class Real>
int wait_some(Rank& rank, Real real, int count, MPI_Request* handles, int* found, int* indices,
              MPI_Status* statuses) {
  Completion completion(rank, count, handles, statuses, count);
  double entered_at = now();
  int error = real(count, handles, found, indices, completion.statuses());
  if (error != MPI_SUCCESS || *found <= 0)
    return error;
  completion.note_the_choice();
  double waited_until = completion.completed_at(indices[0]).value_or(entered_at);
  completion.add(indices[0], 0);
  if (completion.outlasts_its_replay())
    rank.pause_for_the_platform(waited_until - entered_at);
  completion.write_waits();
  if (IS_SIMULATED)
    rank.trace.sleep(now() - waited_until);
  for (int nth = 1; nth < *found; nth++)
    completion.add(indices[nth], nth);
  completion.write_waits();
  return error;
}

inline void cancel(Rank& rank, MPI_Request* handle) {
  if (auto found = rank.requests.find(*handle); found != rank.requests.end())
    found->second.is_cancelled = true;
}

inline void give_up(Rank& rank, const Request& request) {
  if (not request.posted)
    return;
  if (request.is_cancelled)
    return rank.trace.cancel(*request.posted);
  if (request.transfer->is_wildcard())
    rank.approximate(loss::NEVER_COMPLETED);
  if (request.transfer->mode != Mode::Receive && request.transfer->is_small())
    rank.trace.wait(*request.posted); // which takes no time
  else
    rank.trace.abandon(*request.posted);
}

template <class Real>
int free_request(Rank& rank, Real real, MPI_Request* handle) {
  if (auto freed = rank.requests.extract(handle ? *handle : MPI_REQUEST_NULL))
    give_up(rank, freed.mapped());
  return real(handle);
}

} // namespace completions

#define HANDLES int count, MPI_Request *handles

INTERCEPT_MPI(Wait, completions::wait, (MPI_Request * handle, MPI_Status* status), (handle, status))
INTERCEPT_MPI(Waitall, completions::wait_all, (HANDLES, MPI_Status* statuses),
              (count, handles, statuses))
INTERCEPT_MPI(Waitany, completions::wait_any, (HANDLES, int* index, MPI_Status* status),
              (count, handles, index, status))
INTERCEPT_MPI(Waitsome, completions::wait_some,
              (HANDLES, int* found, int* indices, MPI_Status* statuses),
              (count, handles, found, indices, statuses))
INTERCEPT_MPI(Test, completions::test, (MPI_Request * handle, int* flag, MPI_Status* status),
              (handle, flag, status))
INTERCEPT_MPI(Testall, completions::test_all, (HANDLES, int* flag, MPI_Status* statuses),
              (count, handles, flag, statuses))
INTERCEPT_MPI(Testany, completions::test_any, (HANDLES, int* index, int* flag, MPI_Status* status),
              (count, handles, index, flag, status))
INTERCEPT_MPI(Testsome, completions::test_some,
              (HANDLES, int* found, int* indices, MPI_Status* statuses),
              (count, handles, found, indices, statuses))
INTERCEPT_MPI(Cancel, then<completions::cancel>, (MPI_Request * handle), (handle))
INTERCEPT_MPI(Request_free, completions::free_request, (MPI_Request * handle), (handle))
