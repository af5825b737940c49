// The recorder: it stands between a program and its MPI library, and writes what each rank does as
// the events that intake/events describes.
//
// These handlers serve SMPI and real libraries alike. What differs is in smpi/ and real/, one of
// which is compiled with them. Each has a library.hpp, with the clock, and a rank.hpp.
#pragma once

#include "collectives.hpp"
#include "completions.hpp"
#include "files.hpp"
#include "lifetime.hpp"
#include "messages.hpp"
#include "probes.hpp"
#include "windows.hpp"
