// Intercept a call whose arguments we mostly just pass on.
//
// They are all integers and pointers, 13 at most, each of which takes one word, and a function
// ignores words that it does not expect. So one signature serves all such calls in every release,
// under a C++ name that does not clash with SimGrid's declaration.
#pragma once

#include "intercept.hpp"

#include <cstdint>
#include <tuple>

using Word = std::intptr_t;

template <int place, class Argument, class... Words>
Argument word(Words... words) {
  return (Argument)std::get<place>(std::tuple(words...));
}

#define WORDS                                                                                      \
  (Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
   Word m)

#define INTERCEPT_WORDS(name, function, handler)                                                   \
  int words_of_##function WORDS asm(#function);                                                    \
  int words_of_##function WORDS {                                                                  \
    static const auto real = NEXT_AS(decltype(&words_of_##function), #function);                   \
    FORWARD(name, handler, (a, b, c, d, e, f, g, h, i, j, k, l, m))                                \
  }

#define INTERCEPT_BY_WORDS(Call, handler)                                                          \
  INTERCEPT_WORDS("MPI_" #Call, MPI_##Call, handler)                                               \
  INTERCEPT_WORDS("MPI_" #Call, PMPI_##Call, handler)
