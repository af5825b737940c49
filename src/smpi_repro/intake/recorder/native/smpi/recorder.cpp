// The recorder under SMPI. pmpi.py loads it and gives the settings. All ranks share one copy.
#include "handlers.hpp"
#include "inner.hpp"
#include "time.hpp"

#include <unistd.h>

#undef getpid // SMPI makes it the number of an actor
#undef exit   // and this the end of one rank

// The replayer spends smpi/init itself. Some releases also wait here for the slowest rank.
template <class... Arguments>
static void start(Rank& rank, Arguments...) {
  rank.trace.sleep(rank.time_in_call() - settings().init_seconds);
  [[maybe_unused]] static bool is_listening = (requests::listen(inner::hear), true);
  rank.has_started = rank.is_timed = true;
}

INTERCEPT_MPI(Init, (then<start<int*, char***>>), (int* argc, char*** argv), (argc, argv))
INTERCEPT_MPI(Init_thread, (then<start<int*, char***, int, int*>>),
              (int* argc, char*** argv, int required, int* provided),
              (argc, argv, required, provided))

// SimGrid makes these two of a send and a receive, as it does a collective.
INTERCEPT_BY_WORDS(Isendrecv, (collectives::immediate<10, nullptr>))
INTERCEPT_BY_WORDS(Isendrecv_replace, (collectives::immediate<7, nullptr>))

static pid_t simulator;

__attribute__((constructor)) static void on_load() {
  simulator = getpid();
  stop_preloading();
}

__attribute__((destructor)) static void on_unload() {
  if (getpid() == simulator)
    Rank::finish_the_rest();
}

// Fortran's STOP, and code built without SMPI's headers, call the C library's exit. That would end
// all ranks, and cut the others' traces short. Only a failure before MPI_Finalize is meant to.
// SimGrid ends a rank by an exception, so this cannot have the C library's `noexcept` declaration.
void exit_one_rank(int status) asm("exit");
void exit_one_rank(int status) {
  const Rank* rank = getpid() == simulator ? Rank::in_program() : nullptr;
  if (rank && (status == 0 || rank->has_finished()))
    if (auto end_the_rank = NEXT_AS(void (*)(int), "smpi_exit"))
      end_the_rank(status);
  NEXT(exit)(status);
}
