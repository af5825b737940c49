// One-sided calls and MPI-IO, which a replay cannot hold. Each is counted, and becomes a pause.
#pragma once

#include "intercept.hpp"

#include <cstdint>

namespace unrecorded {

template <class Real, class... Arguments>
int pause_for(const char* loss, Rank& rank, Real real, Arguments... arguments) {
  int error = real(arguments...);
  rank.approximate(loss);
  rank.pause();
  return error;
}

template <class... Arguments>
int one_sided(Rank& rank, Arguments... arguments) {
  return pause_for(loss::ONE_SIDED, rank, arguments...);
}

template <class... Arguments>
int on_files(Rank& rank, Arguments... arguments) {
  return pause_for(loss::FILES, rank, arguments...);
}

} // namespace unrecorded

// We only pass the arguments on. They are all integers and pointers, 13 at most, each of which
// takes one word, and a function ignores words that it does not expect. So one signature serves all
// these calls in every release, under a C++ name that does not clash with SimGrid's declaration.
using Word = std::intptr_t;
#define WORDS                                                                                      \
  (Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
   Word m)

#define INTERCEPT_WORDS(name, function, handler)                                                   \
  int words_of_##function WORDS asm(#function);                                                    \
  int words_of_##function WORDS {                                                                  \
    static const auto real = NEXT_AS(decltype(&words_of_##function), #function);                   \
    FORWARD(name, handler, (a, b, c, d, e, f, g, h, i, j, k, l, m))                                \
  }

#define UNRECORDED(Call, handler)                                                                  \
  INTERCEPT_WORDS("MPI_" #Call, MPI_##Call, unrecorded::handler)                                   \
  INTERCEPT_WORDS("MPI_" #Call, PMPI_##Call, unrecorded::handler)

UNRECORDED(Put, one_sided)
UNRECORDED(Get, one_sided)
UNRECORDED(Accumulate, one_sided)
UNRECORDED(Get_accumulate, one_sided)
UNRECORDED(Fetch_and_op, one_sided)
UNRECORDED(Compare_and_swap, one_sided)
UNRECORDED(Rput, one_sided)
UNRECORDED(Rget, one_sided)
UNRECORDED(Raccumulate, one_sided)
UNRECORDED(Rget_accumulate, one_sided)
UNRECORDED(Win_create, one_sided)
UNRECORDED(Win_create_dynamic, one_sided)
UNRECORDED(Win_allocate, one_sided)
UNRECORDED(Win_allocate_shared, one_sided)
UNRECORDED(Win_free, one_sided)
UNRECORDED(Win_fence, one_sided)
UNRECORDED(Win_post, one_sided)
UNRECORDED(Win_start, one_sided)
UNRECORDED(Win_complete, one_sided)
UNRECORDED(Win_wait, one_sided)
UNRECORDED(Win_lock, one_sided)
UNRECORDED(Win_lock_all, one_sided)
UNRECORDED(Win_unlock, one_sided)
UNRECORDED(Win_unlock_all, one_sided)
UNRECORDED(Win_flush, one_sided)
UNRECORDED(Win_flush_all, one_sided)
UNRECORDED(Win_flush_local, one_sided)
UNRECORDED(Win_flush_local_all, one_sided)

UNRECORDED(File_open, on_files)
UNRECORDED(File_close, on_files)
UNRECORDED(File_delete, on_files)
UNRECORDED(File_sync, on_files)
UNRECORDED(File_set_size, on_files)
UNRECORDED(File_set_view, on_files)
UNRECORDED(File_seek_shared, on_files)
UNRECORDED(File_get_position_shared, on_files)
UNRECORDED(File_read, on_files)
UNRECORDED(File_read_all, on_files)
UNRECORDED(File_read_at, on_files)
UNRECORDED(File_read_at_all, on_files)
UNRECORDED(File_read_ordered, on_files)
UNRECORDED(File_read_shared, on_files)
UNRECORDED(File_write, on_files)
UNRECORDED(File_write_all, on_files)
UNRECORDED(File_write_at, on_files)
UNRECORDED(File_write_at_all, on_files)
UNRECORDED(File_write_ordered, on_files)
UNRECORDED(File_write_shared, on_files)
