// Intercept a call whose arguments we mostly just pass on.
//
// They are all integers and pointers, 13 at most, each of which takes one word, and a function
// ignores words that it does not expect. So one signature serves all such calls in every release,
// under a C++ name that does not clash with the library's declaration.
#pragma once

#include "intercept.hpp"

#include <cstdint>
#include <tuple>

using Word = std::intptr_t;

template <int place, class Argument, class... Words>
Argument word(Words... words) {
  return (Argument)std::get<place>(std::tuple(words...));
}

template <class A, class B, class... Parameters, std::size_t... places, class... Words>
void call_at(void (*function)(A&, B&, Parameters...), std::index_sequence<places...>, A& a, B& b,
             Words... words) {
  function(a, b, word<places, Parameters>(words...)...);
}

// After its first two parameters, the function gets as many words as it takes, in its own types.
template <class A, class B, class... Parameters, class... Words>
void call_with_words(void (*function)(A&, B&, Parameters...), A& a, B& b, Words... words) {
  call_at(function, std::index_sequence_for<Parameters...>(), a, b, words...);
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
