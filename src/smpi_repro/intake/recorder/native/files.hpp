// MPI-IO, which a replay cannot hold. Each call is counted, and becomes a pause.
#pragma once

#include "words.hpp"

template <class Real, class... Words>
int on_files(Rank& rank, Real real, Words... words) {
  int error = real(words...);
  rank.approximate(loss::FILES);
  rank.pause();
  return error;
}

INTERCEPT_BY_WORDS(File_open, on_files)
INTERCEPT_BY_WORDS(File_close, on_files)
INTERCEPT_BY_WORDS(File_delete, on_files)
INTERCEPT_BY_WORDS(File_sync, on_files)
INTERCEPT_BY_WORDS(File_set_size, on_files)
INTERCEPT_BY_WORDS(File_set_view, on_files)
INTERCEPT_BY_WORDS(File_seek_shared, on_files)
INTERCEPT_BY_WORDS(File_get_position_shared, on_files)
INTERCEPT_BY_WORDS(File_read, on_files)
INTERCEPT_BY_WORDS(File_read_all, on_files)
INTERCEPT_BY_WORDS(File_read_at, on_files)
INTERCEPT_BY_WORDS(File_read_at_all, on_files)
INTERCEPT_BY_WORDS(File_read_ordered, on_files)
INTERCEPT_BY_WORDS(File_read_shared, on_files)
INTERCEPT_BY_WORDS(File_write, on_files)
INTERCEPT_BY_WORDS(File_write_all, on_files)
INTERCEPT_BY_WORDS(File_write_at, on_files)
INTERCEPT_BY_WORDS(File_write_at_all, on_files)
INTERCEPT_BY_WORDS(File_write_ordered, on_files)
INTERCEPT_BY_WORDS(File_write_shared, on_files)
