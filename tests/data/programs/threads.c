// Four equal shares of work, on as many threads as the argument says.
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

static void* share(void* unused) {
  for (volatile int turn = 0; turn < 30000000; turn++)
    continue;
  return unused;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int others = atoi(argv[1]) - 1;
  pthread_t threads[3];
  for (int nth = 0; nth < others; nth++)
    pthread_create(&threads[nth], NULL, share, NULL);
  for (int nth = others; nth < 4; nth++)
    share(NULL);
  for (int nth = 0; nth < others; nth++)
    pthread_join(threads[nth], NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
