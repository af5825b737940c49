// Probes, each of which is a poll. A blocking one is a loop of them.
#pragma once

#include "intercept.hpp"

namespace probes {

template <class Real>
int probe_once(Rank& rank, Real real, int source, int tag, MPI_Comm comm, int* flag,
               MPI_Status* status) {
  if (source == MPI_PROC_NULL)
    return real(source, tag, comm, flag, status);
  double charged = rank.charge_a_probe();
  int error = real(source, tag, comm, flag, status);
  rank.end_a_probe(error != MPI_SUCCESS || *flag, charged);
  if (source == MPI_ANY_SOURCE && error == MPI_SUCCESS && *flag)
    rank.approximate(loss::ORDER);
  return error;
}

template <class Real>
int iprobe(Rank& rank, Real real, int source, int tag, MPI_Comm comm, int* flag,
           MPI_Status* status) {
  bool is_first = not rank.trace.is_holding() && source != MPI_PROC_NULL;
  int error = probe_once(rank, real, source, tag, comm, flag, status);
  if (is_first && error == MPI_SUCCESS && *flag)
    rank.approximate(loss::FIRST_POLL);
  return error;
}

template <class Real>
int probe(Rank& rank, Real, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  int error = MPI_SUCCESS;
  for (int has_found = 0; error == MPI_SUCCESS && not has_found;)
    error = probe_once(rank, MPI_Iprobe, source, tag, comm, &has_found, status);
  return error;
}

// It completes nothing, and SimGrid answers it with a probe.
template <class Real>
int get_status(Rank& rank, Real real, MPI_Request handle, int* flag, MPI_Status* status) {
  auto found = rank.requests.find(handle);
  if (found == rank.requests.end() || not found->second.posted)
    return real(handle, flag, status);
  double charged = rank.charge_a_probe();
  int error = real(handle, flag, status);
  rank.end_a_probe(error != MPI_SUCCESS || *flag, charged);
  return error;
}

} // namespace probes

INTERCEPT_MPI(Iprobe, probes::iprobe,
              (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status),
              (source, tag, comm, flag, status))
INTERCEPT_MPI(Probe, probes::probe, (int source, int tag, MPI_Comm comm, MPI_Status* status),
              (source, tag, comm, status))
INTERCEPT_MPI(Request_get_status, probes::get_status,
              (MPI_Request handle, int* flag, MPI_Status* status), (handle, flag, status))
