// An amount of data, in one of the types that every release's replayer numbers alike.
#pragma once

#include "library.hpp"

#include <climits>
#include <numeric>
#include <vector>

// In the replayer's order.
enum TypeCode { DOUBLE, INT, CHAR, SHORT, LONG, FLOAT, BYTE, LONG_LONG };

struct Data {
  long long count = 0;
  int type = BYTE;
  int type_size = 1;

  long long bytes() const { return count * type_size; }

  Data times(long long factor) const {
    Data product{count * factor, type, type_size};
    // The replayer keeps a count in an int.
    return product.count > INT_MAX ? Data{product.bytes() / 8, DOUBLE, 8} : product;
  }
};

inline bool is_derived(MPI_Datatype type) {
  int integers, addresses, types, combiner;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  return combiner != MPI_COMBINER_NAMED;
}

// A derived type becomes bytes, which SimGrid lets match any type.
inline Data one(MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL)
    return {};
  int size = 0;
  PMPI_Type_size(type, &size);
  // A real library lets the two ends of a message differ in type, where SimGrid would abort.
  if (not IS_SIMULATED)
    return {size, BYTE, 1};
  const MPI_Datatype numbered[] = {MPI_DOUBLE, MPI_INT,   MPI_CHAR, MPI_SHORT,
                                   MPI_LONG,   MPI_FLOAT, MPI_BYTE, MPI_LONG_LONG};
  for (int code = DOUBLE; code <= LONG_LONG; code++)
    if (type == numbered[code])
      return {1, code, size};
  // Some reductions split the data by elements, so these keep their size where they can.
  if (not is_derived(type) && (size == 4 || size == 8))
    return {1, size == 4 ? INT : LONG_LONG, size};
  return {size, BYTE, 1};
}

inline Data data(int count, MPI_Datatype type) {
  return one(type).times(count);
}

inline Data data_of_bytes(long long bytes) {
  return Data{1}.times(bytes);
}

// One count for each member of a communicator, all of one type.
struct Shares {
  std::vector<long long> counts;
  int type;

  long long total() const { return std::accumulate(counts.begin(), counts.end(), 0LL); }
};

inline Shares shares(int members, const int* counts, MPI_Datatype type) {
  Data element = one(type);
  Shares each{{counts, counts + members}, element.type};
  // The replayer keeps their sum in an int too.
  bool is_too_many = each.total() * element.count > INT_MAX;
  for (long long& count : each.counts)
    count = is_too_many ? count * element.bytes() / 8 : count * element.count;
  if (is_too_many)
    each.type = DOUBLE;
  return each;
}
