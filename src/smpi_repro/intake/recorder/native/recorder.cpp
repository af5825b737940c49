// A library that stands between a program and SimGrid, and writes what the program does as traces
// for the stock replayer. pmpi.py loads it and gives the settings. All ranks share one copy.
#include "collectives.hpp"
#include "completions.hpp"
#include "files.hpp"
#include "inner.hpp"
#include "lifetime.hpp"
#include "messages.hpp"
#include "probes.hpp"
#include "time.hpp"

#include <unistd.h>

#undef getpid // SMPI makes it the number of an actor
#undef exit   // and this the end of one rank

static pid_t simulator;

// The commands and copies that the program starts are not to be recorded.
__attribute__((constructor)) static void on_load() {
  simulator = getpid();
  std::string others = setting("OTHER_PRELOADS");
  others.empty() ? unsetenv("LD_PRELOAD") : setenv("LD_PRELOAD", others.c_str(), 1);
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
