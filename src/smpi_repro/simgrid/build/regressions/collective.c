/* Calls a collective on integers, and checks every value that it gives.
 *
 * Usage: collective [late RANK] NAME COUNT [ROOT...]
 *
 * There is one call for each root. A late rank first sleeps for 1 s. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xbt/log.h>

XBT_LOG_NEW_DEFAULT_CATEGORY(collective, "Messages of this test");

struct call {
  const char* name;
  int count;
  int root;
  int rank;
  int size;
};

/* What a rank has at an index of its input. It is not the same from one root to the next. */
static int input(const struct call* call, int rank, int index)
{
  return 1 + 1000 * call->root + 10 * rank + index % 997;
}

static int is(const struct call* call, const char* name)
{
  return strcmp(call->name, name) == 0;
}

/* Gives the number of values that this rank receives. */
static int carry_out(const struct call* call, int* in, int* out)
{
  MPI_Comm world = MPI_COMM_WORLD;
  int count      = call->count;
  int is_root    = call->rank == call->root;
  int counts[call->size];
  int offsets[call->size];
  for (int i = 0; i < call->size; i++) {
    counts[i]  = count;
    offsets[i] = i * count;
  }

  if (is(call, "barrier")) {
    MPI_Barrier(world);
    return 0;
  } else if (is(call, "bcast")) {
    MPI_Bcast(is_root ? in : out, count, MPI_INT, call->root, world);
    return is_root ? 0 : count;
  } else if (is(call, "reduce")) {
    MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, call->root, world);
    return is_root ? count : 0;
  } else if (is(call, "allreduce")) {
    MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world);
    return count;
  } else if (is(call, "reduce_scatter")) {
    MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world);
    return count;
  } else if (is(call, "scatter")) {
    MPI_Scatter(in, count, MPI_INT, out, count, MPI_INT, call->root, world);
    return count;
  } else if (is(call, "gather")) {
    MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, call->root, world);
    return is_root ? count * call->size : 0;
  } else if (is(call, "allgather")) {
    MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, world);
  } else if (is(call, "alltoall")) {
    MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, world);
  } else if (is(call, "alltoallv")) {
    MPI_Alltoallv(in, counts, offsets, MPI_INT, out, counts, offsets, MPI_INT, world);
  } else {
    MPI_Abort(world, 1);
  }
  return count * call->size;
}

static int expected(const struct call* call, int index)
{
  int own_block = call->rank * call->count;
  if (is(call, "bcast"))
    return input(call, call->root, index);
  if (is(call, "scatter"))
    return input(call, call->root, own_block + index);
  if (is(call, "gather") || is(call, "allgather"))
    return input(call, index / call->count, index % call->count);
  if (is(call, "alltoall") || is(call, "alltoallv"))
    return input(call, index / call->count, own_block + index % call->count);

  int sum = 0;
  for (int rank = 0; rank < call->size; rank++)
    sum += input(call, rank, is(call, "reduce_scatter") ? own_block + index : index);
  return sum;
}

static void check(const struct call* call)
{
  int length = call->count * call->size + 1;
  int* in    = calloc(length, sizeof(int));
  int* out   = calloc(length, sizeof(int));
  for (int i = 0; i < length; i++)
    in[i] = input(call, call->rank, i);

  int received = carry_out(call, in, out);
  for (int i = 0; i < received; i++)
    if (out[i] != expected(call, i)) {
      XBT_ERROR("Rank %d has %d at index %d, and not %d", call->rank, out[i], i, expected(call, i));
      break;
    }
  free(in);
  free(out);
}

int main(int argc, char** argv)
{
  struct call call = {NULL, 0, 0, 0, 0};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &call.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &call.size);

  int next = 1;
  if (strcmp(argv[next], "late") == 0) {
    if (call.rank == atoi(argv[next + 1]))
      sleep(1);
    next += 2;
  }
  call.name  = argv[next++];
  call.count = atoi(argv[next++]);
  do {
    call.root = next < argc ? atoi(argv[next]) : 0;
    check(&call);
  } while (++next < argc);

  if (call.rank == 0)
    XBT_INFO("Rank 0 is through the %s", call.name);
  MPI_Finalize();
  return 0;
}
