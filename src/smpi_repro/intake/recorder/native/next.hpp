// The library's own definition of a function that we define too.
#pragma once

#include <dlfcn.h>

#define NEXT_AS(Pointer, name) reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, name))
#define NEXT(function) NEXT_AS(decltype(&function), #function)
