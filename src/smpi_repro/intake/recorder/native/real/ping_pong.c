// Times messages from a rank to another on its host, and to one on another host. The other ranks
// sleep meanwhile. The file that the argument names gets the line `started`, and for each of the
// two `within` or `between`, the latency in seconds, and the bandwidth in bytes a second.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NAME = 256, LARGE = 1 << 20, FEWEST_TRIPS = 50, MOST_TRIPS = 2001 };
enum { AGAIN, LAST };                                       // tags
static const double USUAL_SECONDS = 0.05, MOST_SECONDS = 1; // for each size

static char buffer[LARGE];

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static long interruptions(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

// One way, or 0 if this rank could not keep its core: that would time the scheduler. The lower
// quartile leaves out the trips in which the peer lost its own.
static double time_to(int peer, int bytes) {
  static double trips[MOST_TRIPS];
  int count = 0;
  double first_start = MPI_Wtime();
  for (int tag = AGAIN; tag != LAST;) {
    long before = interruptions();
    double start = MPI_Wtime(), patience = count < FEWEST_TRIPS ? MOST_SECONDS : USUAL_SECONDS;
    if (count == MOST_TRIPS - 1 || start - first_start > patience)
      tag = LAST;
    MPI_Send(buffer, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD);
    MPI_Recv(buffer, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    trips[count] = MPI_Wtime() - start;
    count += interruptions() == before;
  }
  qsort(trips, count, sizeof *trips, ascending);
  return count < FEWEST_TRIPS ? 0 : trips[count / 4] / 2;
}

static void echo(int peer, int bytes) {
  MPI_Status status;
  do {
    MPI_Recv(buffer, bytes, MPI_BYTE, peer, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Send(buffer, bytes, MPI_BYTE, peer, status.MPI_TAG, MPI_COMM_WORLD);
  } while (status.MPI_TAG != LAST);
}

// A blocking barrier would spin, on the cores that the two may need.
static void sleep_until_all_are_here(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done;)
    usleep(2000);
}

static void measure(int rank, int first, int second, const char* kind, const char* path) {
  sleep_until_all_are_here();
  if (rank == second) {
    echo(first, 0);
    echo(first, LARGE);
  } else if (rank == first) {
    double latency = time_to(second, 0), large = time_to(second, LARGE);
    FILE* file = latency > 0 && large > latency ? fopen(path, "a") : NULL;
    if (file) {
      fprintf(file, "%s %g %g\n", kind, latency, LARGE / (large - latency));
      fclose(file);
    }
  }
  sleep_until_all_are_here();
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char own[NAME] = {0}, (*hosts)[NAME] = calloc(ranks, NAME);
  gethostname(own, NAME - 1);
  MPI_Allgather(own, NAME, MPI_CHAR, hosts, NAME, MPI_CHAR, MPI_COMM_WORLD);
  memset(buffer, 1, LARGE);

  FILE* file = rank == 0 ? fopen(argv[1], "a") : NULL;
  if (file) {
    fputs("started\n", file);
    fclose(file);
  }

  int stranger = 1, first = 0, second = 1;
  while (stranger < ranks && strcmp(hosts[0], hosts[stranger]) == 0)
    stranger++;
  while (second < ranks && strcmp(hosts[first], hosts[second]) != 0)
    if (++first == second)
      first = 0, second++;
  if (second < ranks)
    measure(rank, first, second, "within", argv[1]);
  if (stranger < ranks)
    measure(rank, 0, stranger, "between", argv[1]);
  free(hosts);
  return MPI_Finalize();
}
