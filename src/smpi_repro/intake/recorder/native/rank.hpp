// What is known of one rank, and the time between and within its calls.
//
// SimGrid's own timing of computation is off. We time it here and have SimGrid simulate the result,
// so the trace has the very flops that were simulated, and our own work is no part of them.
#pragma once

#include "communicators.hpp"
#include "next.hpp"
#include "requests.hpp"
#include "settings.hpp"
#include "trace.hpp"

#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>

#include <algorithm>
#include <ctime>
#include <unordered_set>

// The values of Loss in losses.py.
namespace loss {
constexpr const char* ORDER = "order";
constexpr const char* POLLS = "polls";
constexpr const char* FIRST_POLL = "first-poll";
constexpr const char* SYNCHRONOUS = "synchronous";
constexpr const char* FIXED_WAIT = "fixed-wait";
constexpr const char* EARLY = "early";
constexpr const char* LOCKED = "locked";
constexpr const char* THREADS = "threads";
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
  bool is_small() const { return settings().detaches(data.bytes()); }
};

struct Request {
  std::optional<Transfer> transfer; // none for one that SimGrid makes of several
  bool is_persistent = false;
  std::optional<Line> posted; // while it is active
  bool is_cancelled = false;  // as far as the program asked
  bool has_failed_a_test = false;
};

// The messages that SimGrid itself sends for a rank. inner.hpp hears of them.
struct Transcript {
  SharedCommunicator comm; // of the call that is being transcribed, if any
  int wildcards = 0;
  std::unordered_map<requests::Id, Line> pending;
  std::vector<Line> completed; // whose waits are not yet written
};

class Rank {
public:
  Trace trace;
  Communicators communicators;
  std::unordered_map<MPI_Request, Request> requests;
  std::unordered_map<MPI_Win, SharedCommunicator> windows;
  std::unordered_set<int> with_windows; // the communicators that have had one
  Transcript transcript;
  bool has_started = false;
  bool is_timed = false; // from MPI_Init on, outside SMPI_SAMPLE blocks

  explicit Rank(int number)
      : trace(path(number, "events"), number), number_(number), calls_(path(number, "calls")),
        first_actor_(sg_actor_self_get_pid() - number) {}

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
    const Rank* rank = running();
    return rank && rank->has_started && not rank->call_ ? rank : nullptr;
  }

  static Rank* within_a_call() {
    Rank* rank = running();
    return rank && rank->call_ ? rank : nullptr;
  }

  int number() const { return number_; }
  int number_of(aid_t actor) const { return static_cast<int>(actor - first_actor_); }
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
      compute_what_was_measured();
    mark("before");
    entered_at_ = last_event_at_ = simgrid_get_clock();
    completed_at_.clear();
    is_probing_ = false;
  }

  void leave() {
    await_inner_messages();
    if (trace.take_unanswered_probe())
      approximate(loss::FIXED_WAIT);
    mark("in");
    call_ = nullptr;
    left_at_ = simgrid_get_clock();
    last_to_leave_ = this;
    if (settings().measures_computation) {
      thread_time_on_leaving_ = processor_time(CLOCK_THREAD_CPUTIME_ID);
      process_time_on_leaving_ = processor_time(CLOCK_PROCESS_CPUTIME_ID);
    }
  }

  // Simulates it too.
  void compute(double flops) {
    double started_at = simgrid_get_clock();
    simulate(flops);
    trace.compute(flops, simgrid_get_clock() - started_at < settings().probe_seconds);
  }

  double time_in_call() const { return simgrid_get_clock() - entered_at_; }

  // For what the replayer cannot do: it takes as long, and uses nothing.
  void pause() { trace.sleep(time_in_call()); }

  void approximate(const char* loss) { losses_[{call_, loss}]++; }

  // A pause for the network or for another rank is as long as this platform made it.
  void pause_for_the_platform(double seconds) {
    seconds_tied_ += seconds;
    trace.sleep(seconds);
  }

  // The replayer would abort where the program went on, as after a truncated message.
  void note_failure() {
    approximate(loss::FAILED);
    if (trace.lines() == marked_lines_)
      pause();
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
    completed_at_[request] = simgrid_get_clock();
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

  void note_event() { last_event_at_ = simgrid_get_clock(); }
  double time_since_event() const { return simgrid_get_clock() - last_event_at_; }

  void pause_since_event(const char* loss) {
    if (time_since_event() > 0)
      approximate(loss);
    pause_for_the_platform(time_since_event());
    note_event();
  }

  template <class... Words>
  void note_one_sided(const char* event, const Words&... words) {
    if (not one_sided_)
      one_sided_.emplace(path(number_, "one-sided"));
    one_sided_->write(trace.lines(), event, words...);
  }

  // Probes

  double charge_a_probe() {
    is_probing_ = true;
    double started_at = simgrid_get_clock();
    double seconds = (failed_probes_ + 1) * settings().probe_seconds;
    double busy = seconds * settings().probe_cpu_share;
    simulate(busy * sg_host_get_speed(sg_host_self()));
    if (seconds > busy)
      sg_actor_sleep_for(seconds - busy);
    return simgrid_get_clock() - started_at;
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
      if (trace.take_kept_polls())
        approximate(loss::POLLS);
    }
    return cost;
  }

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

  // Only a rank that came this far has a summary.
  void finish(const char* how, double clock) {
    trace.finish();
    // None succeeded after them. Had one of them, the rank might have done something else.
    if (trace.take_kept_polls())
      losses_[{"polls", loss::POLLS}]++;
    calls_.flush();
    if (one_sided_)
      one_sided_->flush();
    Journal summary(path(number_, "summary"));
    summary.write(clock, how, trace.needs_pairing() ? "unpaired" : "paired", trace.surplus(),
                  trace.seconds_of_polling(), seconds_tied_);
    for (const auto& [what, count] : losses_)
      summary.write(what.first, what.second, count);
    summary.flush();
    has_finished_ = true;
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

  static std::string path(int number, const char* kind) {
    return settings().folder + "/" + std::to_string(number) + "." + kind;
  }

  static double processor_time(clockid_t clock) {
    timespec now;
    (clock_gettime)(clock, &now); // the parentheses keep SMPI's macro out
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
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
      calls_.write(trace.lines(), simgrid_get_clock(), part, call_);
    marked_lines_ = trace.lines();
  }

  static inline const Rank* last_to_leave_ = nullptr;
  static inline int failed_probes_ = 0; // in a row, of all ranks together, as SimGrid counts them

  int number_;
  Journal calls_;
  aid_t first_actor_;
  std::optional<Journal> one_sided_;
  double seconds_tied_ = 0;
  double rounds_of_polling_ = -1; // before this one, since its last success
  Line marked_lines_ = 1;
  const char* call_ = nullptr;
  double entered_at_ = 0, last_event_at_ = 0, left_at_ = 0;
  double thread_time_on_leaving_ = 0, process_time_on_leaving_ = 0;
  bool is_probing_ = false, has_finished_ = false;
  std::map<requests::Id, double> completed_at_;
  std::map<std::pair<std::string_view, std::string_view>, long long> losses_;
};

// Around a call that no member leaves before all have entered it. one_sided.py goes by these.
class Synchronisation {
public:
  Synchronisation(Rank& rank, const Communicator& comm, bool is_one)
      : rank_(is_one && rank.with_windows.count(comm.id) ? &rank : nullptr), comm_(comm.id) {
    if (rank_)
      rank_->note_one_sided("enter", comm_);
  }
  ~Synchronisation() {
    if (rank_)
      rank_->note_one_sided("leave", comm_);
  }

private:
  Rank* rank_;
  int comm_;
};
