// Probes. SimGrid charges each as a computation, longer after each failure, in a way that ptask_L07
// refuses. So its own charge is off, and we make the same one in a way that any model takes.
#pragma once

#include "intercept.hpp"

#include <simgrid/host.h>

namespace probes {

inline int failures = 0; // in a row, of all ranks together, as SimGrid counts them

inline void charge(Rank& rank) {
  double seconds = (failures + 1) * settings().probe_seconds;
  double busy = seconds * settings().probe_cpu_share;
  rank.compute(busy * sg_host_get_speed(sg_host_self()));
  if (seconds > busy) {
    sg_actor_sleep_for(seconds - busy);
    rank.trace.sleep(seconds - busy);
  }
}

inline void count(bool has_found) {
  if (has_found)
    failures = 0;
  else if (settings().probes_lengthen)
    failures++;
}

template <class Real>
int iprobe(Rank& rank, Real real, int source, int tag, MPI_Comm comm, int* flag,
           MPI_Status* status) {
  if (source == MPI_PROC_NULL)
    return real(source, tag, comm, flag, status);
  charge(rank);
  int error = real(source, tag, comm, flag, status);
  count(error != MPI_SUCCESS || *flag);
  return error;
}

template <class Real>
int probe(Rank& rank, Real, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  int error = MPI_SUCCESS;
  for (int has_found = 0; error == MPI_SUCCESS && not has_found;)
    error = iprobe(rank, MPI_Iprobe, source, tag, comm, &has_found, status);
  return error;
}

// SimGrid answers this one with a probe too.
template <class Real>
int get_status(Rank& rank, Real real, MPI_Request handle, int* flag, MPI_Status* status) {
  auto found = rank.requests.find(handle);
  if (found != rank.requests.end() && not found->second.posted.empty())
    charge(rank);
  return real(handle, flag, status);
}

} // namespace probes

INTERCEPT_MPI(Iprobe, probes::iprobe,
              (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status),
              (source, tag, comm, flag, status))
INTERCEPT_MPI(Probe, probes::probe, (int source, int tag, MPI_Comm comm, MPI_Status* status),
              (source, tag, comm, status))
INTERCEPT_MPI(Request_get_status, probes::get_status,
              (MPI_Request handle, int* flag, MPI_Status* status), (handle, flag, status))
