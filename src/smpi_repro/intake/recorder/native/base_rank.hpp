// What is known of one rank under any library. `Rank` adds how its time is measured.
#pragma once

#include "communicators.hpp"
#include "trace.hpp"

#include <functional>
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
constexpr const char* SIDE_BY_SIDE = "side-by-side";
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
  std::optional<Transfer> transfer; // none for one that is made of several
  bool is_persistent = false;
  std::optional<Line> posted; // while it is active
  bool is_cancelled = false;  // as far as the program asked
  bool has_failed_a_test = false;
  std::function<void()> write_its_end = nullptr; // of one whose messages we do not hear
};

struct Window {
  struct Unfinished {
    int target;
    bool is_small_put;
  };

  SharedCommunicator comm;
  // These are for epochs.hpp.
  std::map<long long, Unfinished> unfinished = {}; // by serial number
  Members origins = {}, targets = {};
};

class BaseRank {
public:
  Trace trace;
  Communicators communicators;
  // Real libraries give one handle to all the requests that are complete from the start.
  std::multimap<MPI_Request, Request> requests;
  std::unordered_map<MPI_Win, std::shared_ptr<Window>> windows;
  std::unordered_set<CommunicatorId> with_windows; // the communicators that have had one
  bool has_started = false;

  explicit BaseRank(int number) : trace(file_of(number, "events"), number), number_(number) {}

  int number() const { return number_; }
  bool has_finished() const { return has_finished_; }
  double entered_at() const { return entered_at_; }
  double time_in_call() const { return now() - entered_at_; }

  void add_request(MPI_Request handle, Request request) {
    if (IS_SIMULATED)
      requests.erase(handle);
    requests.emplace(handle, std::move(request));
  }

  // For what the replayer cannot do: it takes as long, and uses nothing.
  void pause() { trace.sleep(time_in_call()); }

  void approximate(const char* loss) { losses_[{call_, loss}]++; }

  // A pause for the network or for another rank is as long as this platform made it.
  void pause_for_the_platform(double seconds) {
    seconds_tied_ += seconds;
    trace.sleep(seconds);
  }

  void pause_for_the_whole_call(const char* loss) {
    approximate(loss);
    pause_for_the_platform(time_in_call());
  }

  // The replayer would abort where the program went on, as after a truncated message.
  void note_failure() {
    approximate(loss::FAILED);
    if (trace.lines() == marked_lines_)
      pause();
  }

  template <class... Words>
  void note_one_sided(const char* event, const Words&... words) {
    if (not one_sided_)
      one_sided_.emplace(file_of(number_, "one-sided"));
    trace.write_deferred();
    one_sided_->write(trace.lines(), event, words...);
  }

  // Before an event that the converter is to turn into messages.
  void describe(const Communicator& comm) {
    if (comm.me != 0 || std::exchange(comm.is_described, true))
      return;
    if (not descriptions_)
      descriptions_.emplace(file_of(number_, "communicators"));
    descriptions_->write(comm.id, *comm.members);
  }

protected:
  void note_leaving() {
    if (trace.take_unanswered_probe())
      approximate(loss::FIXED_WAIT);
  }

  void note_a_successful_poll() {
    if (trace.take_kept_polls())
      approximate(loss::POLLS);
  }

  // Only a rank that came this far has a summary.
  void write_summary(const char* how, double clock) {
    trace.finish();
    // None succeeded after them. Had one of them, the rank might have done something else.
    if (trace.take_kept_polls())
      losses_[{"polls", loss::POLLS}]++;
    if (one_sided_)
      one_sided_->flush();
    if (descriptions_)
      descriptions_->flush();
    Journal summary(file_of(number_, "summary"));
    summary.write(clock, how, trace.needs_pairing() ? "unpaired" : "paired", trace.surplus(),
                  trace.seconds_of_polling(), seconds_tied_ + trace.seconds_paused_for_probes());
    for (const auto& [what, count] : losses_)
      summary.write(what.first, what.second, count);
    summary.flush();
    has_finished_ = true;
  }

  const char* call_ = nullptr;
  double entered_at_ = 0;
  Line marked_lines_ = 1; // those before this call

private:
  int number_;
  std::optional<Journal> one_sided_, descriptions_;
  double seconds_tied_ = 0;
  bool has_finished_ = false;
  std::map<std::pair<std::string_view, std::string_view>, long long> losses_;
};

// Around a call that no member leaves before all have entered it. one_sided.py goes by these.
class Synchronisation {
public:
  Synchronisation(BaseRank& rank, const Communicator& comm, bool is_one)
      : rank_(is_one && rank.with_windows.count(comm.id) ? &rank : nullptr), comm_(comm.id) {
    if (rank_)
      rank_->note_one_sided("enter", comm_);
  }
  ~Synchronisation() {
    if (rank_)
      rank_->note_one_sided("leave", comm_);
  }

private:
  BaseRank* rank_;
  CommunicatorId comm_;
};
