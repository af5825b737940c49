// Small programs for what real MPI libraries have and SMPI lacks, and for the ways in which a real
// run fails. They run on four ranks, and the argument names one.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, next, previous;
static char out[100000], in[400000];

static void matched_probes(void) {
  MPI_Message first, second;
  MPI_Request request;
  MPI_Send(out, 11, MPI_CHAR, next, 0, WORLD);
  MPI_Send(out, 22, MPI_CHAR, next, 0, WORLD);
  MPI_Mprobe(previous, 0, WORLD, &first, NO_STATUS);
  for (int flag = 0; !flag;)
    MPI_Improbe(previous, 0, WORLD, &flag, &second, NO_STATUS);
  MPI_Imrecv(in, 22, MPI_CHAR, &second, &request);
  MPI_Wait(&request, NO_STATUS);
  MPI_Mrecv(in, 11, MPI_CHAR, &first, NO_STATUS);
}

// On a line, and then round a directed ring.
static void neighbours(void) {
  MPI_Comm line, ring;
  MPI_Request request;
  MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){0}, 0, &line);
  MPI_Neighbor_alltoall(out, 1000, MPI_CHAR, in, 1000, MPI_CHAR, line);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, (int[]){1}, 1, &next, (int[]){1},
                                 MPI_INFO_NULL, 0, &ring);
  MPI_Ineighbor_allgather(out, 5, MPI_INT, in, 5, MPI_INT, ring, &request);
  MPI_Wait(&request, NO_STATUS);
}

// Ranks 0 and 2 are one side.
static void two_sides(void) {
  MPI_Comm half, both, copy;
  MPI_Request request;
  MPI_Comm_split(WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &both);
  MPI_Sendrecv(out, 77, MPI_CHAR, rank / 2, 0, in, 77, MPI_CHAR, rank / 2, 0, both, NO_STATUS);
  MPI_Comm_idup(half, &copy, &request);
  MPI_Wait(&request, NO_STATUS);
  MPI_Bcast(out, 500, MPI_CHAR, 0, copy);
}

// A library may give all these one handle, as each is complete from the start. Their types differ
// from those of the receives.
static void eager(void) {
  MPI_Request requests[4];
  for (int tag = 0; tag < 4; tag++)
    MPI_Isend(out, 8, MPI_CHAR, tag < 3 ? next : MPI_PROC_NULL, tag, WORLD, &requests[tag]);
  for (int tag = 0; tag < 3; tag++)
    MPI_Recv(in, 1, MPI_DOUBLE, previous, tag, WORLD, NO_STATUS);
  for (int tag = 0; tag < 4; tag++)
    MPI_Wait(&requests[tag], NO_STATUS);
}

// Each rank has 50 ms of a processor, and rank 0 sleeps for 200 ms.
static void works_and_sleeps(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
    continue;
  MPI_Barrier(WORLD);
  if (rank == 0)
    usleep(200000);
}

static void work(int microseconds) {
  struct timespec start, time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  while ((time.tv_sec - start.tv_sec) * 1000000 + (time.tv_nsec - start.tv_nsec) / 1000 <
         microseconds);
}

static void* work_on_a_thread(void* microseconds) {
  work(*(int*)microseconds);
  return NULL;
}

// Two threads have 100 ms of a processor each.
static void work_on_two_threads(int regions) {
  int microseconds = 100000 / regions;
  for (int region = 0; region < regions; region++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work_on_a_thread, &microseconds);
    work(microseconds);
    pthread_join(thread, NULL);
    MPI_Barrier(WORLD);
  }
}

static void one_region(void) {
  work_on_two_threads(1);
}

static void short_regions(void) {
  work_on_two_threads(200);
}

static void sleeps_beside_a_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work_on_a_thread, &(int){10000});
  usleep(200000);
  pthread_join(thread, NULL);
}

static void work_a_little(int signal_number) {
  (void)signal_number;
  work(100);
}

// Like a busy machine, a timer takes the one thread's time at any point, in the recorder too.
static void interrupted(void) {
  signal(SIGALRM, work_a_little);
  timer_t timer;
  struct sigevent to_this_thread = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
  to_this_thread._sigev_un._tid = getpid(); // and not to one of the library's
  timer_create(CLOCK_MONOTONIC, &to_this_thread, &timer);
  timer_settime(timer, 0, &(struct itimerspec){{0, 250000}, {0, 250000}}, NULL);
  for (int round = 0; round < 3000; round++) {
    work(120);
    MPI_Barrier(WORLD);
  }
  timer_delete(timer);
}

// Rank 0 waits in a probe for rank 1's 100 ms of work.
static void probe_and_receive(int microseconds, int tells_first) {
  if (rank == 1) {
    work(100000);
    MPI_Send(out, 1, MPI_CHAR, 0, 0, WORLD);
    if (tells_first)
      MPI_Recv(in, 1, MPI_CHAR, 0, 0, WORLD, NO_STATUS);
  } else if (rank == 0) {
    MPI_Probe(1, 0, WORLD, NO_STATUS);
    work(microseconds);
    if (tells_first)
      MPI_Send(out, 1, MPI_CHAR, 1, 0, WORLD);
    MPI_Recv(in, 1, MPI_CHAR, 1, 0, WORLD, NO_STATUS);
  }
}

static void works_after_a_probe(void) {
  probe_and_receive(20000, 0);
}

static void sends_after_a_probe(void) {
  probe_and_receive(0, 1);
}

// Rank 0 looks for a message every 5 ms, with 0.3 ms of work each time.
static void naps(void) {
  MPI_Request request;
  if (rank == 1) {
    work(100000);
    MPI_Send(out, 1, MPI_CHAR, 0, 0, WORLD);
  } else if (rank == 0) {
    MPI_Irecv(in, 1, MPI_CHAR, 1, 0, WORLD, &request);
    for (int is_done = 0; !is_done; MPI_Test(&request, &is_done, NO_STATUS)) {
      work(300);
      usleep(5000);
    }
  }
}

static void waits_in_ssend(void) {
  if (rank == 0)
    MPI_Ssend(out, 1, MPI_CHAR, 1, 0, WORLD);
  if (rank == 1) {
    usleep(200000);
    MPI_Recv(in, 1, MPI_CHAR, 0, 0, WORLD, NO_STATUS);
  }
}

// Rank 0 spends 50 ms on polls that cannot succeed, and then finds another request complete.
static void polls_in_passing(void) {
  MPI_Request incoming, outgoing;
  int is_done = 0;
  if (rank == 0) {
    MPI_Irecv(in, 1, MPI_CHAR, 1, 0, WORLD, &incoming);
    MPI_Isend(out, 1, MPI_CHAR, 1, 0, WORLD, &outgoing);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
      for (int step = 0; step < 1000; step++)
        MPI_Test(&incoming, &is_done, NO_STATUS);
    MPI_Test(&outgoing, &is_done, NO_STATUS);
    MPI_Send(out, 1, MPI_CHAR, 1, 1, WORLD);
    MPI_Wait(&incoming, NO_STATUS);
  } else if (rank == 1) {
    MPI_Recv(in, 1, MPI_CHAR, 0, 0, WORLD, NO_STATUS);
    MPI_Recv(in, 1, MPI_CHAR, 0, 1, WORLD, NO_STATUS);
    MPI_Send(out, 1, MPI_CHAR, 0, 0, WORLD);
  }
}

static void crashes(void) {
  MPI_Barrier(WORLD);
  sleep(1);
  MPI_Barrier(WORLD);
  if (rank == 2)
    raise(SIGKILL);
}

// As a quota would, this lets no file of rank 1 grow.
static void has_no_room(void) {
  signal(SIGXFSZ, SIG_IGN);
  if (rank == 1)
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
}

static void* receive(void* unused) {
  MPI_Recv(in, 1, MPI_CHAR, rank, 0, WORLD, NO_STATUS);
  return unused;
}

// Neither call can end before the other has begun.
static void two_threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive, NULL);
  MPI_Ssend(out, 1, MPI_CHAR, rank, 0, WORLD);
  pthread_join(thread, NULL);
}

static void large_counts(void) {
#if MPI_VERSION >= 4
  MPI_Bcast_c(out, 1, MPI_CHAR, 0, WORLD);
#endif
}

// clang-format off
#define SCENARIOS(X) \
  X(matched_probes) X(neighbours) X(two_sides) X(eager) X(works_and_sleeps) X(crashes) \
  X(has_no_room) X(two_threads) X(large_counts) X(waits_in_ssend) X(polls_in_passing) \
  X(one_region) X(short_regions) X(sleeps_beside_a_thread) X(works_after_a_probe) \
  X(sends_after_a_probe) X(naps) X(interrupted)
// clang-format on

#define RUN_IF_NAMED(scenario)                                                                     \
  if (strcmp(argv[1], #scenario) == 0)                                                             \
    scenario();

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  next = (rank + 1) % 4;
  previous = (rank + 3) % 4;
  SCENARIOS(RUN_IF_NAMED)
  return MPI_Finalize();
}
