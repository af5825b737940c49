/* Rank r computes r + 1 Gflop. Then the last rank sends 100 MB to the first. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank, size, bytes = 100000000;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  char* data = calloc(bytes, 1);

  smpi_execute_flops((rank + 1) * 1e9);
  if (rank == size - 1)
    MPI_Send(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  if (rank == 0)
    MPI_Recv(data, bytes, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  free(data);
  MPI_Finalize();
  return 0;
}
