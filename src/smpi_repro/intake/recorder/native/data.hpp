// An amount of data, in one of the types that every release's replayer numbers alike.
#pragma once

#include <smpi/smpi.h>

#include <climits>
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

// One amount for each member of a communicator.
using Shares = std::vector<Data>;

inline Shares shares(int members, const int* counts, MPI_Datatype type) {
  Data element = one(type);
  Shares each;
  for (int member = 0; member < members; member++)
    each.push_back(element.times(counts[member]));
  return each;
}

inline std::vector<long long> counts(const Shares& each) {
  std::vector<long long> found;
  for (const Data& share : each)
    found.push_back(share.count);
  return found;
}

inline Data total(const Shares& each) {
  Data sum{0, each[0].type, each[0].type_size};
  for (const Data& share : each)
    sum.count += share.count;
  return sum;
}
