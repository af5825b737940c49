/* Heat on a ring: each step exchanges halos with both neighbours, relaxes, and reduces the
 * residual.
 *
 *   smpicc -O2 halo.c -o halo
 *   smpi-repro record halo-exchange -- srun -n4 ./halo -n 50 50 50
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 3 };

int main(int argc, char* argv[]) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 5 || strcmp(argv[1], "-n") != 0) {
    if (rank == 0)
      fprintf(stderr, "usage: halo -n NX NY NZ\n");
    MPI_Finalize();
    return 2;
  }
  int plane = atoi(argv[2]) * atoi(argv[3]), cells = plane * atoi(argv[4]);
  int below = (rank + ranks - 1) % ranks, above = (rank + 1) % ranks;

  /* One ghost plane on each side. */
  double* heat = calloc(cells + 2 * plane, sizeof(double));
  for (int cell = plane; cell < plane + cells; cell++)
    heat[cell] = rank;

  double residual = 0;
  for (int step = 0; step < STEPS; step++) {
    MPI_Request requests[4];
    MPI_Irecv(heat, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(heat + plane + cells, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(heat + cells, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(heat + plane, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    double own = 0;
    for (int cell = plane; cell < plane + cells; cell++) {
      double change = (heat[cell - plane] + heat[cell + plane]) / 2 - heat[cell];
      heat[cell] += change;
      own += change * change;
    }
    MPI_Allreduce(&own, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0)
    printf("%d ranks of %d cells, residual %g\n", ranks, cells, residual);
  free(heat);
  MPI_Finalize();
  return 0;
}
