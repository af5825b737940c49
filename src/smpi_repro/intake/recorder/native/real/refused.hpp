// The calls that end a recording, since no trace could be right without them. The program goes on.
#pragma once

#include "words.hpp"

#define REFUSE(Call)                                                                               \
  INTERCEPT_BY_WORDS(Call, ([](Rank&, auto next, auto... words) {                                  \
                       stop_recording("MPI_" #Call, "it calls MPI_" #Call);                        \
                       return next(words...);                                                      \
                     }))

// clang-format off
// They bring in processes from outside the world.
REFUSE(Comm_spawn) REFUSE(Comm_spawn_multiple) REFUSE(Comm_accept) REFUSE(Comm_connect)
REFUSE(Comm_join)

#if MPI_VERSION >= 4
REFUSE(Isendrecv) REFUSE(Isendrecv_replace)
REFUSE(Send_c) REFUSE(Bsend_c) REFUSE(Ssend_c) REFUSE(Rsend_c) REFUSE(Recv_c) REFUSE(Isend_c)
REFUSE(Ibsend_c) REFUSE(Issend_c) REFUSE(Irsend_c) REFUSE(Irecv_c) REFUSE(Sendrecv_c)
REFUSE(Sendrecv_replace_c) REFUSE(Isendrecv_c) REFUSE(Isendrecv_replace_c) REFUSE(Send_init_c)
REFUSE(Bsend_init_c) REFUSE(Ssend_init_c) REFUSE(Rsend_init_c) REFUSE(Recv_init_c) REFUSE(Mrecv_c)
REFUSE(Imrecv_c) REFUSE(Bcast_c) REFUSE(Reduce_c) REFUSE(Allreduce_c) REFUSE(Scan_c)
REFUSE(Exscan_c) REFUSE(Reduce_scatter_c) REFUSE(Reduce_scatter_block_c) REFUSE(Gather_c)
REFUSE(Gatherv_c) REFUSE(Scatter_c) REFUSE(Scatterv_c) REFUSE(Allgather_c) REFUSE(Allgatherv_c)
REFUSE(Alltoall_c) REFUSE(Alltoallv_c) REFUSE(Alltoallw_c) REFUSE(Neighbor_allgather_c)
REFUSE(Neighbor_allgatherv_c) REFUSE(Neighbor_alltoall_c) REFUSE(Neighbor_alltoallv_c)
REFUSE(Neighbor_alltoallw_c) REFUSE(Put_c) REFUSE(Get_c) REFUSE(Accumulate_c)
REFUSE(Get_accumulate_c) REFUSE(Rput_c) REFUSE(Rget_c) REFUSE(Raccumulate_c)
REFUSE(Rget_accumulate_c) REFUSE(Win_create_c) REFUSE(Win_allocate_c)
REFUSE(Win_allocate_shared_c)
#endif
    // clang-format on
