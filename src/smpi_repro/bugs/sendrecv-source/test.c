#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv)
{
  int sent = 0;
  int received;
  MPI_Status status;
  MPI_Init(&argc, &argv);
  MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
  printf("The source is rank %d\n", status.MPI_SOURCE);
  MPI_Finalize();
  return 0;
}
