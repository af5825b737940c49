/* Ranks 0 and 1 share a host and a link, each in a category of its own. Rank 2 receives. */
#include <mpi.h>
#include <simgrid/instr.h>

enum { SMALL = 1000, LARGE = 1000000, RECEIVER = 2 };
static char buffer[2][LARGE];

int main(int argc, char* argv[]) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == RECEIVER) {
    /* The large messages find their receives there, and the small ones are detached. */
    MPI_Request requests[2];
    for (int sender = 0; sender < RECEIVER; sender++)
      MPI_Irecv(buffer[sender], LARGE, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &requests[sender]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int sender = 0; sender < RECEIVER; sender++)
      MPI_Recv(buffer[sender], LARGE, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    TRACE_smpi_set_category(rank == 0 ? "first" : "second");
    smpi_execute_flops((rank + 1) * 1e9);
    MPI_Send(buffer[0], LARGE, MPI_BYTE, RECEIVER, 0, MPI_COMM_WORLD);
    MPI_Send(buffer[0], (rank + 1) * SMALL, MPI_BYTE, RECEIVER, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
