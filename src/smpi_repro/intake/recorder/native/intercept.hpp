// Define a function of the library's, so that the program's calls to it come to a handler of ours.
//
// A handler takes the rank, the library's function and the arguments. It makes the real call, and
// writes what stands for it. Calls that the library makes meanwhile go straight through.
#pragma once

#include "next.hpp"
#include "rank.hpp"

class WithinCall {
public:
  WithinCall(Rank& rank, const char* name) : rank_(rank) { rank_.enter(name); }
  ~WithinCall() { rank_.leave(); }

private:
  Rank& rank_;
};

#define AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__

#define FORWARD(name, handler, arguments)                                                          \
  Rank* rank = Rank::to_record();                                                                  \
  if (not rank)                                                                                    \
    return real arguments;                                                                         \
  WithinCall within(*rank, name);                                                                  \
  return handler(*rank, real AFTER_COMMA arguments);

#define INTERCEPT_AS(name, Result, function, handler, parameters, arguments)                       \
  extern "C" Result function parameters {                                                          \
    using Function = Result parameters;                                                            \
    static const auto real = NEXT_AS(Function*, #function);                                        \
    FORWARD(name, handler, arguments)                                                              \
  }

#define INTERCEPT(Result, function, handler, parameters, arguments)                                \
  INTERCEPT_AS(#function, Result, function, handler, parameters, arguments)

#define NOTING_FAILURE(handler)                                                                    \
  [](Rank& caller, auto... rest) {                                                                 \
    int error = handler(caller, rest...);                                                          \
    if (error != MPI_SUCCESS)                                                                      \
      caller.note_failure();                                                                       \
    return error;                                                                                  \
  }

// Under both names, since a program may have a profiling layer of its own, and Fortran's bindings
// call either.
#define INTERCEPT_MPI(Call, handler, parameters, arguments)                                        \
  INTERCEPT_AS("MPI_" #Call, int, MPI_##Call, (NOTING_FAILURE(handler)), parameters, arguments)    \
  INTERCEPT_AS("MPI_" #Call, int, PMPI_##Call, (NOTING_FAILURE(handler)), parameters, arguments)

// The handler of most calls: if the real one succeeds, `record` gets the rank and the arguments.
template <auto record, class Real, class... Arguments>
int then(Rank& rank, Real real, Arguments... arguments) {
  int error = real(arguments...);
  if (error == MPI_SUCCESS)
    record(rank, arguments...);
  return error;
}
