// The recorder under a real MPI library. launch.py preloads it into each rank's command, where it
// does nothing until a process calls MPI_Init.
#include "beyond_smpi.hpp"
#include "handlers.hpp"
#include "refused.hpp"

#include <sched.h>

// False if the file is there, as the command has then run an MPI program before this one.
static bool claim_the_rank() {
  int file = open(file_of(world_rank, "host").c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  return file < 0 ? errno != EEXIST : (close(file), true);
}

// The number of ranks, the host's name, and the processors that this rank may use.
static void describe_the_host() {
  int ranks;
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  cpu_set_t allowed[16] = {}; // of 1,024 processors each
  sched_getaffinity(0, sizeof allowed, allowed);
  std::vector<int> processors;
  for (int processor = 0; processor < 16 * CPU_SETSIZE; processor++)
    if (CPU_ISSET_S(processor, sizeof allowed, allowed))
      processors.push_back(processor);
  Journal host(file_of(world_rank, "host"));
  host.write(ranks, name, processors);
  host.flush();
}

static int after_init(int error) {
  static bool has_started = false; // a library may make one of these calls of another
  if (error != MPI_SUCCESS || std::exchange(has_started, true))
    return error;
  started_at = now();
  stop_preloading();
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  recording = true;
  if (not claim_the_rank())
    stop_recording("twice", "another process was that rank");
  describe_the_host();
  pthread_atfork(nullptr, nullptr, [] { recording = false; });
  Rank::start();
  return error;
}

#define INTERCEPT_INIT(function, parameters, arguments)                                            \
  extern "C" int function parameters {                                                             \
    return after_init(NEXT_AS(decltype(&function), #function) arguments);                          \
  }

INTERCEPT_INIT(MPI_Init, (int* argc, char*** argv), (argc, argv))
INTERCEPT_INIT(PMPI_Init, (int* argc, char*** argv), (argc, argv))
INTERCEPT_INIT(MPI_Init_thread, (int* argc, char*** argv, int required, int* provided),
               (argc, argv, required, provided))
INTERCEPT_INIT(PMPI_Init_thread, (int* argc, char*** argv, int required, int* provided),
               (argc, argv, required, provided))

__attribute__((destructor)) static void on_unload() {
  Rank::finish_at_exit();
}
