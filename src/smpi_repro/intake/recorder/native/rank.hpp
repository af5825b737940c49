// What is known of one rank, and the time between and within its calls.
//
// SimGrid's own timing of computation is off. We time it here and have SimGrid simulate the result,
// so the trace has the very flops that were simulated, and our own work is no part of them.
#pragma once

#include "communicators.hpp"
#include "next.hpp"
#include "settings.hpp"
#include "trace.hpp"

#include <simgrid/actor.h>
#include <simgrid/engine.h>

#include <ctime>

// The values of Loss in losses.py.
namespace loss {
constexpr const char* AS_MESSAGES = "as-messages";
constexpr const char* OTHER_ALGORITHM = "other-algorithm";
constexpr const char* SYNCHRONOUS = "synchronous";
constexpr const char* FIXED_WAIT = "fixed-wait";
constexpr const char* ONE_SIDED = "one-sided";
constexpr const char* FILES = "files";
constexpr const char* NEVER_COMPLETED = "never-completed";
constexpr const char* FAILED = "failed";
constexpr const char* UNKNOWN = "unknown";
} // namespace loss

enum class Mode { Receive, Standard, Synchronous, Buffered };

// One side of a message, as the program asked for it.
struct Transfer {
  Mode mode;
  SharedCommunicator comm;
  int peer, tag;
  Data data;

  bool is_wildcard() const { return peer == MPI_ANY_SOURCE || tag == MPI_ANY_TAG; }
  // The replayer's sender of such a message does not wait.
  bool is_small() const { return data.bytes() < settings().detached_below; }
};

struct Request {
  std::optional<Transfer> transfer; // none for a collective
  bool is_persistent = false;
  std::vector<Line> posted; // empty unless it is active
};

class Rank {
public:
  Trace trace;
  Communicators communicators;
  std::unordered_map<MPI_Request, Request> requests;
  bool has_started = false;
  bool is_timed = false; // from MPI_Init on, outside SMPI_SAMPLE blocks

  explicit Rank(int number)
      : trace(path(number, "trace"), number), number_(number), calls_(path(number, "calls")) {}

  // Null within another call, after MPI_Finalize, and for an actor that is no rank.
  static Rank* to_record() {
    auto [entry, is_new] = by_actor().try_emplace(sg_actor_self_get_pid());
    std::optional<Rank>& rank = entry->second;
    if (is_new && sg_actor_self())
      if (const char* number = sg_actor_get_property_value(sg_actor_self(), "rank"))
        rank.emplace(std::atoi(number));
    return rank && not rank->call_ && not rank->has_finished_ ? &*rank : nullptr;
  }

  // The rank that is running its own code, if it has started MPI.
  static const Rank* in_program() {
    auto entry = by_actor().find(sg_actor_self_get_pid());
    const Rank* rank = entry != by_actor().end() && entry->second ? &*entry->second : nullptr;
    return rank && rank->has_started && not rank->call_ ? rank : nullptr;
  }

  bool has_finished() const { return has_finished_; }

  // Those that returned from main without MPI_Finalize.
  static void finish_the_rest() {
    for (auto& [actor, rank] : by_actor())
      if (rank && rank->has_started && not rank->has_finished_)
        rank->finish("unfinalized", rank->left_at_);
  }

  void enter(const char* call) {
    call_ = call;
    double unexplained = simgrid_get_clock() - left_at_;
    if (unexplained > 0) {
      approximate(loss::UNKNOWN);
      trace.sleep(unexplained);
    }
    // If another rank has run since, the processor's time is not this one's.
    if (is_timed && settings().measures_computation && last_to_leave_ == this)
      compute(std::round(settings().flops_in(processor_time() - processor_time_on_leaving_)));
    mark("before");
    entered_at_ = simgrid_get_clock();
  }

  void leave() {
    mark("in");
    call_ = nullptr;
    left_at_ = simgrid_get_clock();
    last_to_leave_ = this;
    if (settings().measures_computation)
      processor_time_on_leaving_ = processor_time();
  }

  // Simulates it too.
  void compute(double flops) {
    static const auto execute = NEXT(smpi_execute_flops);
    if (flops != 0)
      execute(flops);
    trace.compute(flops);
  }

  double time_in_call() const { return simgrid_get_clock() - entered_at_; }

  // For what the replayer cannot do: it takes as long, and uses nothing.
  void pause() { trace.sleep(time_in_call()); }

  void approximate(const char* loss) {
    losses_.try_emplace({call_, loss}, Occurrences{0, left_at_}).first->second.count++;
  }

  // The replayer would abort where the program went on, as after a truncated message.
  void note_failure() {
    approximate(loss::FAILED);
    if (trace.lines() == marked_lines_)
      pause();
  }

  // Only a rank that came this far has a summary.
  void finish(const char* how, double clock) {
    trace.finish();
    calls_.flush();
    Journal summary(path(number_, "summary"));
    summary.write(clock, how, trace.needs_settling() ? "unsettled" : "settled", trace.surplus());
    for (const auto& [what, occurrences] : losses_)
      summary.write(what.first, what.second, occurrences.count, occurrences.since);
    summary.flush();
    has_finished_ = true;
  }

private:
  struct Occurrences {
    long long count;
    double since; // on the simulated clock
  };

  // Never destroyed: a program's destructors may still call us.
  static std::unordered_map<aid_t, std::optional<Rank>>& by_actor() {
    static auto& ranks = *new std::unordered_map<aid_t, std::optional<Rank>>;
    return ranks;
  }

  static std::string path(int number, const char* kind) {
    return settings().folder + "/" + std::to_string(number) + "." + kind;
  }

  static double processor_time() {
    timespec now;
    (clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &now); // the parentheses keep SMPI's macro out
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  // When the latest line ended, for parting.py to hold against the replay.
  void mark(const char* part) {
    if (trace.lines() > marked_lines_)
      calls_.write(trace.lines(), simgrid_get_clock(), part, call_);
    marked_lines_ = trace.lines();
  }

  static inline const Rank* last_to_leave_ = nullptr;

  int number_;
  Journal calls_;
  Line marked_lines_ = 1;
  const char* call_ = nullptr;
  double entered_at_ = 0, left_at_ = 0, processor_time_on_leaving_ = 0;
  bool has_finished_ = false;
  std::map<std::pair<std::string_view, std::string_view>, Occurrences> losses_;
};
