// Small MPI programs for the recorder's tests, on four ranks. The argument names one.
//
// Ranks compute unequal amounts between their calls, so that a wrong dependency shows in the time.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define NO_STATUSES MPI_STATUSES_IGNORE

enum { SMALL = 10, LARGE = 50000, ROOM = 8 * LARGE }; // ints; the sender of LARGE has to wait

static int rank, next, previous;
static int out[ROOM], in[ROOM];
static const int counts[4] = {LARGE, SMALL, 0, 2 * SMALL};
static const int offsets[4] = {0, LARGE, 2 * LARGE, 3 * LARGE};
static MPI_Request requests[26];

#ifdef SMPI_SHARED_MALLOC
#define DISK "/scratch"
enum { IS_REAL = 0 };

static void work(double milliseconds) {
  smpi_execute_flops(milliseconds * 1e6);
}
#else // a real library
#define DISK "."
#define SMPI_SHARED_MALLOC(bytes) calloc(bytes, 1)
enum { IS_REAL = 1 }; // so work does not settle who comes first

// A tenth of a second at most, since this time is real.
static void work(double milliseconds) {
  clock_t end = clock() + (milliseconds < 100 ? milliseconds : 100) * CLOCKS_PER_SEC / 1000;
  while (clock() < end)
    continue;
}
#endif

static void send(int count, int peer, int tag) {
  MPI_Send(out, count, MPI_INT, peer, tag, WORLD);
}

static void receive(int count, int peer, int tag) {
  MPI_Recv(in, count, MPI_INT, peer, tag, WORLD, NO_STATUS);
}

static void start_send(int slot, int count, int peer, int tag) {
  MPI_Isend(out, count, MPI_INT, peer, tag, WORLD, &requests[slot]);
}

static void start_receive(int slot, int count, int peer, int tag) {
  MPI_Irecv(in + slot * LARGE, count, MPI_INT, peer, tag, WORLD, &requests[slot]);
}

static void finish(int slot) {
  MPI_Wait(&requests[slot], NO_STATUS);
}

// Rank 0 computes while its receive is pending, so the run takes one computation, not two.
static void overlap(void) {
  if (rank == 0) {
    start_receive(0, LARGE, 1, 1);
    start_send(1, SMALL, 1, 2);
    MPI_Waitall(1, &requests[1], NO_STATUSES);
    work(1000);
    MPI_Waitall(1, &requests[0], NO_STATUSES);
  } else if (rank == 1) {
    receive(SMALL, 0, 2);
    work(1000);
    send(LARGE, 0, 1);
  }
}

// A wait for all requests at the first MPI_Waitall would deadlock. Most handles are null.
static void waitall_subset(void) {
  for (int round = 0; round < 2; round++) {
    start_receive(0, LARGE, previous, 9);
    start_send(7, SMALL, next, 0);
    MPI_Waitall(25, &requests[1], NO_STATUSES);
    receive(SMALL, previous, 0);
    work(rank + 1);
    send(LARGE, next, 9);
    MPI_Waitall(26, requests, NO_STATUSES);
  }
}

// They arrive from ranks 3, 2 and 1, in that order.
static void wildcards(void) {
  if (rank == 0) {
    receive(LARGE, MPI_ANY_SOURCE, MPI_ANY_TAG);
    start_receive(0, LARGE, MPI_ANY_SOURCE, MPI_ANY_TAG);
    start_receive(1, LARGE, 1, MPI_ANY_TAG);
    finish(1);
    work(5);
    finish(0);
  } else {
    work(10 * (4 - rank));
    if (IS_REAL && rank < 3)
      receive(0, next, 0);
    send(LARGE, 0, 10 + rank);
    if (IS_REAL && rank > 1)
      send(0, previous, 0);
  }
}

static void null_peers(void) {
  int right = rank < 3 ? next : MPI_PROC_NULL, left = rank > 0 ? previous : MPI_PROC_NULL;
  work(rank + 1);
  MPI_Sendrecv(out, LARGE, MPI_INT, right, 1, in, LARGE, MPI_INT, left, 1, WORLD, NO_STATUS);
  start_receive(0, LARGE, right, 2);
  start_send(1, LARGE, left, 2);
  finish(0);
  finish(1);
  receive(SMALL, left, 3);
  send(SMALL, right, 3);
}

// Both receives are on one channel, and the newer is awaited first.
static void overtaking(void) {
  if (rank == 0) {
    start_receive(0, LARGE, 1, 0);
    start_receive(1, LARGE, 1, 0);
    finish(1);
    work(10);
    finish(0);
  } else if (rank == 1) {
    send(LARGE, 0, 0);
    work(10);
    send(LARGE, 0, 0);
  }
}

// Rank 0 completes messages from ranks 3, 2 and 1 through `complete`, which says how many.
static void collect(int (*complete)(void)) {
  if (rank > 0) {
    work(5 * (4 - rank));
    send(LARGE, 0, rank);
    return;
  }
  for (int peer = 1; peer < 4; peer++)
    start_receive(peer - 1, LARGE, peer, peer);
  for (int done = 0; done < 3; work(1))
    done += complete();
}

static int index_, flag, indices[3];

static int by_waitany(void) {
  MPI_Waitany(3, requests, &index_, NO_STATUS);
  return 1;
}

static int by_waitsome(void) {
  MPI_Waitsome(3, requests, &index_, indices, NO_STATUSES);
  return index_;
}

static int by_test(void) {
  static int slot = 2;
  MPI_Test(&requests[slot], &flag, NO_STATUS);
  slot -= flag;
  return flag;
}

static int by_testany(void) {
  MPI_Testany(3, requests, &index_, &flag, NO_STATUS);
  return flag;
}

static int by_testsome(void) {
  MPI_Testsome(3, requests, &index_, indices, NO_STATUSES);
  return index_;
}

static int by_testall(void) {
  MPI_Testall(3, requests, &flag, NO_STATUSES);
  return 3 * flag;
}

static void waitany(void) {
  collect(by_waitany);
}

static void waitsome(void) {
  collect(by_waitsome);
}

static void tests(void) {
  collect(by_test);
  collect(by_testany);
  collect(by_testsome);
  collect(by_testall);
}

static void probes(void) {
  if (rank == 0) {
    MPI_Status status;
    MPI_Iprobe(1, 0, WORLD, &flag, &status);
    MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
    receive(LARGE, status.MPI_SOURCE, 0);
  } else if (rank == 1) {
    work(5);
    send(LARGE, 0, 0);
  }
}

static void persistent(void) {
  MPI_Send_init(out, LARGE, MPI_INT, next, 4, WORLD, &requests[0]);
  MPI_Recv_init(in, LARGE, MPI_INT, previous, 4, WORLD, &requests[1]);
  MPI_Startall(2, requests);
  work(rank + 1);
  MPI_Waitall(2, requests, NO_STATUSES);
  MPI_Start(&requests[1]);
  work(4 - rank);
  MPI_Start(&requests[0]);
  finish(0);
  finish(1);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

// Rank 0 waits for its late peer in the synchronous sends, and not in the buffered ones.
static void send_modes(void) {
  static char buffer[sizeof out];
  if (rank == 0) {
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Ssend(out, SMALL, MPI_INT, 1, 0, WORLD);
    MPI_Issend(out, SMALL, MPI_INT, 1, 0, WORLD, &requests[0]);
    finish(0);
    MPI_Ssend(out, LARGE, MPI_INT, 1, 0, WORLD);
    MPI_Bsend(out, LARGE, MPI_INT, 1, 0, WORLD);
    MPI_Ibsend(out, LARGE, MPI_INT, 1, 0, WORLD, &requests[0]);
    finish(0);
    work(30);
    MPI_Rsend(out, LARGE, MPI_INT, 1, 0, WORLD);
  } else if (rank == 1) {
    for (int message = 0; message < 6; message++) {
      work(5);
      receive(LARGE, 0, 0);
    }
  }
}

static void exchanges(void) {
  work(rank + 1);
  MPI_Sendrecv(out, LARGE, MPI_INT, next, rank, in, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
               WORLD, NO_STATUS);
  work(4 - rank);
  if (IS_REAL)
    MPI_Barrier(WORLD);
  MPI_Sendrecv_replace(in, LARGE, MPI_INT, previous, 7, next, 7, WORLD, NO_STATUS);
  MPI_Sendrecv(out, LARGE, MPI_INT, rank, 0, in, LARGE, MPI_INT, rank, 0, WORLD, NO_STATUS);
}

// 100 blocks of 3 doubles, of which the gaps are not sent: 2,400 bytes.
static void derived(void) {
  MPI_Datatype type;
  MPI_Type_vector(100, 3, 5, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  if (rank == 0)
    MPI_Send(out, 50, type, 1, 3, WORLD);
  if (rank == 1)
    MPI_Recv(in, 15000, MPI_DOUBLE, 0, 3, WORLD, NO_STATUS);
  MPI_Bcast(out, rank == 0 ? 5 : 1500, rank == 0 ? type : MPI_DOUBLE, 0, WORLD);
  MPI_Allgather(out, 5, type, in, 5, type, WORLD);
  MPI_Type_free(&type);
}

// What MPI ignores is null here.
static void rooted(void) {
  MPI_Datatype none = MPI_DATATYPE_NULL;
  work(rank + 1);
  if (rank == 1) {
    MPI_Gather(MPI_IN_PLACE, 0, none, in, LARGE, MPI_INT, 1, WORLD);
    MPI_Scatter(out, LARGE, MPI_INT, MPI_IN_PLACE, 0, none, 1, WORLD);
    MPI_Gatherv(MPI_IN_PLACE, 0, none, in, counts, offsets, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, counts, offsets, MPI_INT, MPI_IN_PLACE, 0, none, 1, WORLD);
    MPI_Reduce(MPI_IN_PLACE, in, LARGE, MPI_INT, MPI_SUM, 1, WORLD);
  } else {
    MPI_Gather(out, LARGE, MPI_INT, NULL, 0, none, 1, WORLD);
    MPI_Scatter(NULL, 0, none, in, LARGE, MPI_INT, 1, WORLD);
    MPI_Gatherv(out, counts[rank], MPI_INT, NULL, NULL, NULL, none, 1, WORLD);
    MPI_Scatterv(NULL, NULL, NULL, none, in, counts[rank], MPI_INT, 1, WORLD);
    MPI_Reduce(out, NULL, LARGE, MPI_INT, MPI_SUM, 1, WORLD);
  }
}

static void in_place(void) {
  MPI_Datatype none = MPI_DATATYPE_NULL;
  work(rank + 1);
  MPI_Allreduce(MPI_IN_PLACE, in, LARGE, MPI_INT, MPI_SUM, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, none, in, LARGE, MPI_INT, WORLD);
  MPI_Allgatherv(MPI_IN_PLACE, 0, none, in, counts, offsets, MPI_INT, WORLD);
  MPI_Alltoall(MPI_IN_PLACE, 0, none, in, LARGE, MPI_INT, WORLD);
}

static void collectives_on(MPI_Comm comm) {
  int each[4] = {LARGE, LARGE, LARGE, LARGE};
  work(rank + 1);
  MPI_Bcast(out, LARGE, MPI_INT, 1, comm);
  MPI_Reduce(out, in, LARGE, MPI_INT, MPI_SUM, 1, comm);
  work(4 - rank);
  MPI_Barrier(comm);
  MPI_Allreduce(out, in, LARGE, MPI_INT, MPI_SUM, comm);
  MPI_Gather(out, LARGE, MPI_INT, in, LARGE, MPI_INT, 0, comm);
  MPI_Scatter(out, LARGE, MPI_INT, in, LARGE, MPI_INT, 0, comm);
  MPI_Allgather(out, LARGE, MPI_INT, in, LARGE, MPI_INT, comm);
  MPI_Alltoallv(out, each, offsets, MPI_INT, in, each, offsets, MPI_INT, comm);
  MPI_Scan(out, in, LARGE, MPI_INT, MPI_SUM, comm);
  MPI_Exscan(out, in, LARGE, MPI_INT, MPI_SUM, comm);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, comm);
  MPI_Reduce_scatter_block(out, in, LARGE, MPI_INT, MPI_SUM, comm);
}

static void collectives(void) {
  collectives_on(WORLD);
}

static void keep_the_last(void* first, void* last, int* count, MPI_Datatype* type) {
  (void)first, (void)last, (void)count, (void)type;
}

// The operation does not commute, so the root takes one rank's data at a time.
static void ordered(void) {
  MPI_Op op;
  MPI_Op_create(keep_the_last, 0, &op);
  work(rank + 1);
  MPI_Reduce(out, in, LARGE, MPI_INT, op, 1, WORLD);
  MPI_Allreduce(out, in, SMALL, MPI_INT, op, WORLD);
  MPI_Reduce_scatter_block(out, in, LARGE, MPI_INT, op, WORLD);
  MPI_Op_free(&op);
}

// The halves are ranks 2 and 0, and ranks 3 and 1, in that order.
static void split(void) {
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  if (rank >= 2)
    MPI_Send(out, 123, MPI_INT, 1, 0, half);
  else
    MPI_Recv(in, 123, MPI_INT, MPI_ANY_SOURCE, 0, half, NO_STATUS);
  collectives_on(half);
  if (rank == 0)
    MPI_Barrier(MPI_COMM_SELF);
  MPI_Comm_free(&half);
}

// The same peers and tag on two communicators, received in the other order.
static void duplicate(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) {
    MPI_Send(out, SMALL, MPI_INT, 1, 0, copy);
    work(10);
    send(SMALL, 1, 0);
  } else if (rank == 1) {
    receive(SMALL, 0, 0);
    work(10);
    MPI_Recv(in, SMALL, MPI_INT, 0, 0, copy, NO_STATUS);
  }
}

static void nonblocking(void) {
  MPI_Iallreduce(out, in, LARGE, MPI_INT, MPI_SUM, WORLD, &requests[0]);
  work(rank + 1);
  finish(0);
  MPI_Ibarrier(WORLD, &requests[0]);
  MPI_Ibcast(out, LARGE, MPI_INT, 2, WORLD, &requests[1]);
  work(4 - rank);
  finish(1);
  finish(0);
  MPI_Ialltoall(out, LARGE, MPI_INT, in, LARGE, MPI_INT, WORLD, &requests[0]);
  finish(0);
}

// One receive is cancelled and one is never matched. A send is never received.
static void loose_ends(void) {
  start_receive(0, SMALL, previous, 3);
  MPI_Cancel(&requests[0]);
  finish(0);
  MPI_Barrier(WORLD);
  start_send(0, SMALL, next, 0);
  MPI_Request_free(&requests[0]);
  receive(SMALL, previous, 0);
  work(1);
  if (rank == 0) {
    start_receive(1, SMALL, 1, 5);
    send(SMALL, 2, 6);
  }
  MPI_Barrier(WORLD);
}

static void cancelled(void) {
  start_receive(0, SMALL, previous, 0);
  MPI_Cancel(&requests[0]);
  MPI_Waitall(1, requests, NO_STATUSES);
  start_receive(1, LARGE, previous, 0);
  MPI_Cancel(&requests[1]);
  MPI_Request_free(&requests[1]);
  MPI_Barrier(WORLD);
  start_send(2, LARGE, next, 0);
  work(rank);
  receive(LARGE, previous, 0);
  finish(2);
}

// The sender never learns that its message has arrived.
static void freed(void) {
  static char attached[ROOM];
  MPI_Buffer_attach(attached, sizeof attached);
  MPI_Ibsend(out, LARGE, MPI_INT, next, 0, WORLD, &requests[0]);
  MPI_Request_free(&requests[0]);
  work(rank + 1);
  start_send(1, SMALL, next, 0);
  receive(LARGE, previous, 0);
  receive(SMALL, previous, 0);
  finish(1);
  MPI_Barrier(WORLD);
}

static void reordered_communicators(void) {
  MPI_Comm first, second, third, fourth;
  MPI_Comm_dup(WORLD, &first);
  if (rank % 2)
    MPI_Comm_free(&first);
  MPI_Comm_dup(WORLD, &second);
  if (rank % 2 == 0)
    MPI_Comm_free(&first);
  MPI_Comm_dup(WORLD, &third);
  MPI_Comm_dup(second, &fourth);
  MPI_Isend(out, LARGE, MPI_INT, next, 0, second, &requests[0]);
  MPI_Isend(out, 2 * LARGE, MPI_INT, next, 0, third, &requests[1]);
  MPI_Isend(out, 3 * LARGE, MPI_INT, next, 0, fourth, &requests[2]);
  MPI_Recv(in, ROOM, MPI_INT, previous, 0, fourth, NO_STATUS);
  work(rank + 1);
  MPI_Recv(in, ROOM, MPI_INT, previous, 0, third, NO_STATUS);
  MPI_Recv(in, ROOM, MPI_INT, previous, 0, second, NO_STATUS);
  MPI_Waitall(3, requests, NO_STATUSES);
}

static MPI_Win new_window(void) {
  MPI_Win window;
  MPI_Win_create(in, sizeof in, sizeof(int), MPI_INFO_NULL, WORLD, &window);
  return window;
}

static void fenced(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  work(rank + 1);
  MPI_Put(out, LARGE, MPI_INT, next, 0, LARGE, MPI_INT, window);
  MPI_Put(out, SMALL, MPI_INT, previous, LARGE, SMALL, MPI_INT, window);
  work(1);
  MPI_Win_fence(0, window);
  work(4 - rank);
  MPI_Get(out, 2 * LARGE, MPI_INT, previous, 0, 2 * LARGE, MPI_INT, window);
  MPI_Win_fence(0, window);
  if (rank < 2)
    MPI_Accumulate(out, LARGE, MPI_INT, 3 * rank, 0, LARGE, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

// Each origin keeps the next from the target's window, but their data flows side by side.
static void accumulates(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  work(0.1 * rank);
  if (rank > 0)
    MPI_Accumulate(out, rank * LARGE / 2, MPI_INT, 0, 0, rank * LARGE / 2, MPI_INT, MPI_SUM,
                   window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

// Its one test succeeds here. On a slower network, it would fail and the rank would work on.
static void tests_once(void) {
  int is_done;
  if (rank == 0)
    send(LARGE, 1, 0);
  if (rank == 1) {
    MPI_Irecv(in, LARGE, MPI_INT, 0, 0, WORLD, requests);
    work(100);
    MPI_Test(requests, &is_done, MPI_STATUS_IGNORE);
    work(100);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
}

// Its one test fails here. On a faster network, it would succeed and spare the rank some work.
static void tests_in_vain(void) {
  int is_done;
  if (rank == 0)
    send(LARGE, 1, 0);
  if (rank == 1) {
    MPI_Irecv(in, LARGE, MPI_INT, 0, 0, WORLD, requests);
    MPI_Test(requests, &is_done, MPI_STATUS_IGNORE);
    work(is_done ? 0 : 100);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
}

// The targets take no part: they compute meanwhile.
static void passive(void) {
  MPI_Win window = new_window();
  MPI_Win_lock_all(0, window);
  if (rank == 0) {
    MPI_Put(out, LARGE, MPI_INT, 1, 0, LARGE, MPI_INT, window);
    MPI_Win_flush(1, window);
    work(1);
    MPI_Get(out, SMALL, MPI_INT, 2, 0, SMALL, MPI_INT, window);
    MPI_Win_flush(2, window);
    MPI_Rget(out, LARGE, MPI_INT, 3, 0, LARGE, MPI_INT, window, &requests[0]);
    work(1);
    finish(0);
    work(20);
  } else {
    work(10);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void post_and_start(void) {
  MPI_Group world, origin, target;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 1, &previous, &origin);
  MPI_Group_incl(world, 1, &next, &target);
  MPI_Win window = new_window();
  for (int round = 0; round < 2; round++) {
    work(rank + 1);
    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    MPI_Put(out, LARGE, MPI_INT, next, 0, LARGE, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  }
  MPI_Win_free(&window);
}

static void counter(void) {
  MPI_Win window = new_window();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Fetch_and_op(out, out + 1, MPI_INT, 0, 0, MPI_SUM, window);
  MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
}

// Rank 0 keeps ranks 1 to 3 waiting for as long as it takes to send 32 times LARGE.
static void polling(void) {
  if (rank == 0) {
    for (int round = 0; round < 4; round++)
      send(ROOM, 1, 0);
    send(SMALL, 2, 0);
    send(SMALL, 3, 0);
  } else if (rank == 1) {
    for (int round = 0; round < 4; round++)
      receive(ROOM, 0, 0);
  } else if (rank == 2) {
    while (MPI_Iprobe(0, 0, WORLD, &flag, NO_STATUS), !flag)
      MPI_Wtime();
    receive(SMALL, 0, 0);
  } else {
    start_receive(0, SMALL, 0, 0);
    while (MPI_Test(&requests[0], &flag, NO_STATUS), !flag)
      usleep(10);
  }
}

// Over 2^31 bytes reach the root. SMPI does not copy shared memory.
static void huge_shares(void) {
  enum { MEGABYTE = 1000000, EACH = 700 };
  MPI_Datatype megabyte;
  MPI_Type_contiguous(MEGABYTE, MPI_BYTE, &megabyte);
  MPI_Type_commit(&megabyte);
  char* memory = SMPI_SHARED_MALLOC(4L * EACH * MEGABYTE);
  const int shares[4] = {0, EACH, EACH, 2 * EACH}, places[4] = {0, 0, EACH, 2 * EACH};
  MPI_Gatherv(rank ? memory : MPI_IN_PLACE, shares[rank], megabyte, memory, shares, places,
              megabyte, 0, WORLD);
}

static void sleeps(void) {
  work(1);
  usleep(2000 * rank);
  MPI_Wtime();
}

static void other_algorithm(void) {
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  work(1);
  MPI_Bcast(out, ROOM, MPI_INT, 0, reversed);
}

// The receive is too small, and the program goes on.
static void truncated(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0)
    send(LARGE, 1, 0);
  if (rank == 1) {
    receive(SMALL, 0, 0);
    work(1);
  }
}

static void spin(void) {
  for (volatile int turn = 0; turn < 3000000; turn++)
    continue;
  MPI_Barrier(WORLD);
}

static void surroundings(void) {
  char line[80];
  if (rank == 0 && fgets(line, sizeof line, stdin))
    printf("%s, %s", getenv("GREETING"), line);
  if (rank == 0 && getenv("LD_PRELOAD"))
    printf("preloaded: %s\n", getenv("LD_PRELOAD"));
  work(1);
}

static void files(void) {
  MPI_File file;
  MPI_File_open(WORLD, DISK "/f", MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, 0, out, LARGE, MPI_INT, NO_STATUS);
  MPI_File_close(&file);
}

static void exits_3(void) {
  work(1);
  MPI_Finalize();
  exit(3);
}

static void unfinalized(void) {
  work(1);
  exit(0);
}

// As Fortran's STOP does, this calls the C library's exit, where SMPI's headers put their own.
static void stops(void) {
  work(rank + 1);
  MPI_Finalize();
#pragma push_macro("exit")
#undef exit
  exit(0);
#pragma pop_macro("exit")
}

static void exits_early(void) {
  puts("no input");
  exit(4);
}

static void aborts(void) {
  MPI_Abort(WORLD, 7);
}

static void deadlocks(void) {
  receive(SMALL, next, 0);
}

// clang-format off
#define SCENARIOS(X) \
  X(overlap) X(waitall_subset) X(wildcards) X(null_peers) X(overtaking) X(waitany) X(waitsome) \
  X(tests) X(probes) X(persistent) X(send_modes) X(exchanges) X(derived) X(rooted) X(in_place) \
  X(collectives) X(split) X(duplicate) X(nonblocking) X(loose_ends) X(sleeps) X(cancelled) \
  X(freed) X(reordered_communicators) X(fenced) X(passive) X(post_and_start) X(counter) \
  X(polling) X(huge_shares) X(accumulates) X(tests_once) X(tests_in_vain) \
  X(other_algorithm) X(spin) X(surroundings) X(files) X(exits_3) X(unfinalized) X(aborts) \
  X(deadlocks) X(exits_early) X(truncated) X(ordered) X(stops)
// clang-format on

#define RUN_IF_NAMED(scenario)                                                                     \
  if (strcmp(argv[1], #scenario) == 0)                                                             \
    scenario();

int main(int argc, char** argv) {
  if (argc < 2) {
    puts("name a scenario");
    return 0;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  next = (rank + 1) % 4;
  previous = (rank + 3) % 4;
  for (int slot = 0; slot < 26; slot++)
    requests[slot] = MPI_REQUEST_NULL;
  SCENARIOS(RUN_IF_NAMED)
  return MPI_Finalize();
}
