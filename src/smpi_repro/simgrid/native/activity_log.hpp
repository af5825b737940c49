// The activity log: a folder of tables, each a file of records as they are in memory.
// activity.py reads it, and must list the same fields. Times are the engine's, in seconds.
#pragma once

#include "output.hpp"

#include <cstdint>
#include <limits>
#include <string>

namespace activity_log {

constexpr double NEVER = std::numeric_limits<double>::infinity();
constexpr int32_t NONE = -1;

// A point in a rank's run.
struct Moment {
  double time = NEVER;
  int32_t action = NONE; // the index of the action that it is in
  int32_t step = NONE;   // counts the rank's posts, completions, computations and pauses
};

struct Action {
  double start, end;
  int32_t rank, index;
  int64_t name; // its place among the settings' ACTIONS
};

struct Computation {
  Moment start;
  double end;
  double flops; // NaN where the release does not tell
  int64_t rank;
};

// A `sleep`, or a delay that SMPI injects.
struct Pause {
  Moment start;
  double end;
  int64_t rank;
};

struct Transfer {
  Moment send_posted, send_completed; // a detached send is never completed
  Moment receive_posted, receive_completed;
  double start = NEVER, end = NEVER;
  double flow_start = NEVER; // when its latency is over, if the solver gives it a rate
  double last_rate = 0;      // in bytes/s; 0 where the release does not tell
  int64_t bytes = 0;         // without the envelope
  int32_t source = NONE, destination = NONE, route = NONE;
  bool is_collective = false, is_synchronous = false, is_detached = false, is_wildcard = false;
};

struct Resource {
  int32_t cores;
  bool is_link, is_fatpipe, is_wifi, has_load;
};

// From this time on, a resource has this load, or this speed of a core or bandwidth.
struct Level {
  double time, value;
  int64_t resource;
};

// A host or a link that states a wattage.
struct Consumer {
  Resource traits;
  int32_t resource; // NONE if no rank can use it
  int32_t pstates;
};

// From this time on, a consumer is in this pstate, or off (NONE).
struct PowerState {
  double time;
  double full_load; // at which it draws the most; a host's profile scales only its capacity
  double capacity;
  int32_t consumer, pstate;
};

// A link of a route, in order. Those of the way back, for cross-traffic, follow.
struct Hop {
  int32_t route, link, is_back;
};

struct Route {
  double latency; // when it was first taken
};

// A span of time over which the certificate fails.
struct Doubt {
  double start, end;
  int64_t is_clear; // some rate is wrong by far more than rounding
};

// What is left of a computation or a transfer, known by its rank and step, as a doubt starts.
struct Remainder {
  double left; // in flops or bytes
  int32_t doubt, rank, step, unused = 0;
};

struct RankEnd {
  double time;
  int32_t rank, host;
};

// The one record that tells that the log is whole.
struct Summary {
  double end;
  int32_t lost_transfers; // whose requests could not be told
  bool is_certified;      // outside the doubts, the certificate holds
  bool has_polls;
  bool is_cut_short; // the replayer stopped it, since its timing is wrong
  bool tells_rates;  // without them, no transfer has a `flow_start`
};

template <class Record>
class Table : public Output {
public:
  using Output::Output;
  void add(const Record& record) {
    append({reinterpret_cast<const char*>(&record), sizeof record});
  }
};

struct Log {
  std::string folder;
  Table<Action> actions{folder + "/actions"};
  Table<Computation> computations{folder + "/computations"};
  Table<Pause> pauses{folder + "/pauses"};
  Table<Transfer> transfers{folder + "/transfers"};
  Table<Resource> resources{folder + "/resources"};
  Output names{folder + "/names"}; // of the resources, each ended by a null byte
  Table<Level> loads{folder + "/loads"};
  Table<Level> rates{folder + "/rates"};
  Table<Route> routes{folder + "/routes"};
  Table<Hop> hops{folder + "/hops"};
  Table<Doubt> doubts{folder + "/doubts"};
  Table<Remainder> remainders{folder + "/remainders"};
  Table<RankEnd> ranks{folder + "/ranks"};
  Table<Consumer> consumers{folder + "/consumers"};
  Output wattages{folder + "/wattages"}; // each consumer's name and properties, and a null byte
  Table<PowerState> power_states{folder + "/power_states"};
  Table<Summary> summary{folder + "/summary"};

  void close(const Summary& whole) {
    summary.add(whole);
    for (Output* file : std::initializer_list<Output*>{
             &actions, &computations, &pauses, &transfers, &resources, &names, &loads, &rates,
             &routes, &hops, &doubts, &remainders, &ranks, &consumers, &wattages, &power_states,
             &summary})
      file->close();
  }
};

} // namespace activity_log
