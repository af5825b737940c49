! Each rank sends 1,000 doubles to the next, and then all add up their ranks in place.
! The interface is mpif.h, or with -DMODULE=mpi or -DMODULE=mpi_f08 -DTYPED that module.
program ring
#ifdef MODULE
  use MODULE
#else
  include 'mpif.h'
#endif
#ifdef TYPED
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, ranks, total, error
  double precision :: outgoing(1000), incoming(1000)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  outgoing = rank
  call MPI_Irecv(incoming, 1000, MPI_DOUBLE_PRECISION, mod(rank + ranks - 1, ranks), 5, &
                 MPI_COMM_WORLD, request, error)
  call MPI_Send(outgoing, 1000, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 5, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  total = rank
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(a, i0)', 'total ', total
  call MPI_Finalize(error)
end program
