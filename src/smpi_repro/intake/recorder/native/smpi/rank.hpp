// A rank under SMPI, and the time between and within its calls.
//
// SimGrid's own timing of computation is off. We time it here and have SimGrid simulate the result,
// so the trace has the very flops that were simulated, and our own work is no part of them.
#pragma once

#include "base_rank.hpp"
#include "next.hpp"
#include "requests.hpp"

#include <simgrid/actor.h>
#include <simgrid/host.h>

#include <algorithm>
#include <ctime>

// The messages that SimGrid itself sends for a rank. inner.hpp hears of them.
struct Transcript {
  SharedCommunicator comm; // of the call that is being transcribed, if any
  int wildcards = 0;
  std::unordered_map<requests::Id, Line> pending;
  std::vector<Line> completed; // whose waits are not yet written
};

class Rank : public BaseRank {
public:
  Transcript transcript;
  bool is_timed = false; // from MPI_Init on, outside SMPI_SAMPLE blocks

  explicit Rank(int number)
      : BaseRank(number), calls_(file_of(number, "calls")),
        first_actor_(sg_actor_self_get_pid() - number) {}

  // Null within another call, after MPI_Finalize, and for an actor that is no rank.
  static Rank* to_record() {
    auto [entry, is_new] = by_actor().try_emplace(sg_actor_self_get_pid());
    std::optional<Rank>& rank = entry->second;
    if (is_new && sg_actor_self())
      if (const char* number = sg_actor_get_property_value(sg_actor_self(), "rank"))
        rank.emplace(std::atoi(number));
    return rank && not rank->call_ && not rank->has_finished() ? &*rank : nullptr;
  }

  // The rank that is running its own code, if it has started MPI.
  static const Rank* in_program() {
    const Rank* rank = running();
    return rank && rank->has_started && not rank->call_ ? rank : nullptr;
  }

  static Rank* within_a_call() {
    Rank* rank = running();
    return rank && rank->call_ ? rank : nullptr;
  }

  int number_of(aid_t actor) const { return static_cast<int>(actor - first_actor_); }

  // Those that returned from main without MPI_Finalize.
  static void finish_the_rest() {
    for (auto& [actor, rank] : by_actor())
      if (rank && rank->has_started && not rank->has_finished())
        rank->finish("unfinalized", rank->left_at_);
  }

  void enter(const char* call) {
    call_ = call;
    double unexplained = now() - left_at_;
    if (unexplained > 0) {
      approximate(loss::UNKNOWN);
      trace.sleep(unexplained);
    }
    // If another rank has run since, the processor's time is not this one's.
    if (is_timed && settings().measures_computation && last_to_leave_ == this)
      compute_what_was_measured();
    mark("before");
    entered_at_ = last_event_at_ = now();
    completed_at_.clear();
    is_probing_ = false;
  }

  void leave() {
    await_inner_messages();
    note_leaving();
    mark("in");
    call_ = nullptr;
    left_at_ = now();
    last_to_leave_ = this;
    if (settings().measures_computation) {
      thread_time_on_leaving_ = processor_time(CLOCK_THREAD_CPUTIME_ID);
      process_time_on_leaving_ = processor_time(CLOCK_PROCESS_CPUTIME_ID);
    }
  }

  // Simulates it too.
  void compute(double flops) {
    double started_at = now();
    simulate(flops);
    trace.compute(flops, now() - started_at < settings().probe_seconds);
  }

  // Within a call

  template <class Call>
  int transcribe(SharedCommunicator comm, Call call) {
    transcript.comm = std::move(comm);
    transcript.wildcards = 0;
    Line first_line = trace.lines();
    int error = call();
    transcript.comm = nullptr;
    await_inner_messages();
    // A lock was held by another rank, or this SimGrid was built without the log that we hear.
    if (trace.lines() == first_line && time_since_event() > 0)
      pause_since_event(loss::LOCKED);
    return error;
  }

  void note_completion(requests::Id request) {
    completed_at_[request] = now();
    if (auto inner = transcript.pending.extract(request)) {
      transcript.completed.push_back(inner.mapped());
      note_event();
    }
  }

  // When SimGrid completed it in this call. It never tells that of a detached send.
  std::optional<double> completed_at(requests::Id request) const {
    auto found = completed_at_.find(request);
    return found == completed_at_.end() ? std::nullopt : std::optional(found->second);
  }

  bool has_completed_any() const { return not completed_at_.empty(); }

  // Oldest first, which is the replayer's order on a channel.
  void await_inner_messages() {
    std::sort(transcript.completed.begin(), transcript.completed.end());
    for (Line line : std::exchange(transcript.completed, {}))
      trace.wait(line);
  }

  void note_event() { last_event_at_ = now(); }
  double time_since_event() const { return now() - last_event_at_; }

  void pause_since_event(const char* loss) {
    if (time_since_event() > 0)
      approximate(loss);
    pause_for_the_platform(time_since_event());
    note_event();
  }

  // As by a lock that another rank holds.
  void pause_if_held_up() {
    if (time_since_event() > 0)
      pause_since_event(loss::LOCKED);
  }

  // Probes. SimGrid charges each as a computation, longer after each failure, in a way that
  // ptask_L07 refuses. So its own charge is off, and we make the same one as any model takes it.

  double charge_a_probe() {
    is_probing_ = true;
    double started_at = now();
    double seconds = (failed_probes_ + 1) * settings().probe_seconds;
    double busy = seconds * settings().probe_cpu_share;
    simulate(busy * speed_of_the_host());
    if (seconds > busy)
      sg_actor_sleep_for(seconds - busy);
    return now() - started_at;
  }

  void end_a_probe(bool has_found, double charged) {
    failed_probes_ = has_found ? 0 : failed_probes_ + settings().probes_lengthen;
    double cost = cost_of_a_poll(has_found, charged, settings().probe_seconds, 1);
    has_found ? trace.found_by_probing(cost) : trace.hold(cost);
  }

  // SimGrid lengthens all ranks' polls after any rank's failure. Only a rank's own rounds of work
  // and polling lengthen them here, as the rest depends on how long the platform made others wait.
  double cost_of_a_poll(bool succeeds, double charged, double least, int requests) {
    double cost = charged;
    if (not trace.is_holding())
      cost = std::min(charged, least * requests * (1 + requests * ++rounds_of_polling_));
    else if (succeeds)
      cost = least;
    trace.spare(charged - cost);
    if (succeeds) {
      rounds_of_polling_ = -1;
      note_a_successful_poll();
    }
    return cost;
  }

  void hold_a_poll(double cost) { trace.hold(cost); }

  // Or an algorithm that serves ranks as they arrive would never let the clock advance.
  void charge_an_algorithms_poll() {
    if (is_probing_)
      return;
    charge_a_probe();
    is_probing_ = false;
    if (transcript.comm && entered_at_ == last_event_at_)
      approximate(loss::ORDER);
    note_event();
  }

  void finish(const char* how, double clock) {
    calls_.flush();
    write_summary(how, clock);
  }

private:
  // Never destroyed: a program's destructors may still call us.
  static std::unordered_map<aid_t, std::optional<Rank>>& by_actor() {
    static auto& ranks = *new std::unordered_map<aid_t, std::optional<Rank>>;
    return ranks;
  }

  static Rank* running() {
    auto entry = by_actor().find(sg_actor_self_get_pid());
    return entry != by_actor().end() && entry->second ? &*entry->second : nullptr;
  }

  static double processor_time(clockid_t clock) {
    timespec time;
    (clock_gettime)(clock, &time); // the parentheses keep SMPI's macro out
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  static void simulate(double flops) {
    static const auto execute = NEXT(smpi_execute_flops);
    if (flops != 0)
      execute(flops);
  }

  // One rank runs at a time, so all that the process did since is its own or its threads' work.
  void compute_what_was_measured() {
    constexpr double LEAST_WORK_OF_THREADS = 1e-3; // seconds; the two clocks differ a little
    double all = processor_time(CLOCK_PROCESS_CPUTIME_ID) - process_time_on_leaving_;
    double own = processor_time(CLOCK_THREAD_CPUTIME_ID) - thread_time_on_leaving_;
    if (all - own > LEAST_WORK_OF_THREADS)
      approximate(loss::THREADS);
    compute(std::round(settings().flops_in(all)));
  }

  // When the latest line ended, for divergence.py to hold against the replay.
  void mark(const char* part) {
    if (trace.lines() > marked_lines_)
      calls_.write(trace.lines(), now(), part, call_);
    marked_lines_ = trace.lines();
  }

  static inline const Rank* last_to_leave_ = nullptr;
  static inline int failed_probes_ = 0; // in a row, of all ranks together, as SimGrid counts them

  Journal calls_;
  aid_t first_actor_;
  double rounds_of_polling_ = -1; // before this one, since its last success
  double last_event_at_ = 0, left_at_ = 0;
  double thread_time_on_leaving_ = 0, process_time_on_leaving_ = 0;
  bool is_probing_ = false;
  std::map<requests::Id, double> completed_at_;
};
