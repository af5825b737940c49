// A rank under a real library, and the time between and within its calls.
#pragma once

#include "base_rank.hpp"
#include "stopwatch.hpp"

class Rank : public BaseRank {
public:
  static void start() {
    only_ = new Rank; // never destroyed: a program's destructors may still call us
  }

  // Null before MPI_Init, within another call, and after MPI_Finalize.
  static Rank* to_record() {
    if (not is_recording() || not only_ || is_in_a_call_)
      return nullptr;
    if (only_->is_busy_.exchange(true, std::memory_order_acquire)) {
      stop_recording("threads", "two threads are in MPI at once");
      return nullptr;
    }
    return only_;
  }

  // It may be leaving because of a failure, which its launcher's status then tells.
  static void finish_at_exit() {
    if (Rank* rank = to_record()) {
      rank->enter("exit");
      rank->finish("unfinalized", rank->entered_at());
    }
  }

  void enter(const char* call) {
    call_ = call;
    is_in_a_call_ = true;
    write(stopwatch_.lap());
    entered_at_ = stopwatch_.lapped_at();
    marked_lines_ = trace.lines();
  }

  void leave() {
    note_leaving();
    // So that a rank that is killed leaves all but its last moments.
    if (entered_at_ - flushed_at_ > SECONDS_BETWEEN_FLUSHES) {
      trace.flush();
      flushed_at_ = entered_at_;
    }
    note_threads(std::exchange(threads_before_, 0) + stopwatch_.lap().all_threads);
    is_in_a_call_ = false;
    is_busy_.store(false, std::memory_order_release);
  }

  void finish(const char* how, double clock) {
    note_threads(std::exchange(threads_before_, 0));
    Journal crowding(file_of(number(), "crowding"));
    crowding.write(stopwatch_.time_without_a_core());
    crowding.flush();
    write_summary(how, clock);
    recording = false;
  }

  // Within a call, where we hear nothing of the library's own messages.

  template <class Call>
  int transcribe(const SharedCommunicator&, Call call) {
    return call();
  }

  void pause_if_held_up() {}
  std::optional<double> completed_at(MPI_Request) const { return now(); }
  bool has_completed_any() const { return false; }

  // Polls. One that succeeds moves the message, which the replay does itself.

  double cost_of_a_poll(bool succeeds, double /* charged */, double /* least */,
                        int /* requests */) {
    if (not succeeds)
      return std::max(stopwatch_.lap().processor, LEAST_POLL);
    note_a_successful_poll();
    return 0;
  }

  // They cost what they took, unless one succeeds.
  void hold_a_poll(double cost) {
    trace.hold(cost);
    trace.count_all_polls();
  }

  double charge_a_probe() { return 0; }

  void end_a_probe(bool has_found, double charged) {
    double cost = cost_of_a_poll(has_found, charged, 0, 1);
    has_found ? trace.found_by_probing(cost) : hold_a_poll(cost);
  }

private:
  static constexpr double SECONDS_BETWEEN_FLUSHES = 1, LEAST_POLL = 1e-9;
  static constexpr double BRIEF = 100e-6; // so little work does not end a loop that polls
  static constexpr double WAKING = 1e-3;  // nor does this, beside a longer sleep
  static constexpr double LEAST_WORK_OF_THREADS = 1e-3;

  Rank() : BaseRank(world_rank) { has_started = true; }

  static double flops_in(double seconds) { return seconds * settings().flops_per_second; }

  // Many short parallel regions count as a long one does.
  void note_threads(double work) {
    work_of_threads_ += work;
    if (work > 0 && work_of_threads_ > LEAST_WORK_OF_THREADS)
      approximate(loss::SIDE_BY_SIDE);
  }

  void write(Stretch outside) {
    threads_before_ = outside.all_threads;
    double work = std::max(outside.processor, outside.all_threads);
    double idling =
        outside.blocked > 0 ? std::clamp(outside.blocked, BRIEF, WAKING) : SHORTEST_ACTION;
    if (work < idling && trace.is_holding()) {
      trace.hold(outside.processor);
    } else if (work < BRIEF) {
      trace.defer(flops_in(outside.processor));
    } else if (outside.all_threads > 0) {
      trace.write("threads", std::llround(flops_in(outside.processor)),
                  std::llround(flops_in(outside.all_threads)),
                  std::llround(flops_in(outside.elapsed)));
    } else if (trace.has_waited_in_a_probe()) {
      approximate(loss::FIXED_WAIT);
      trace.postpone(flops_in(outside.processor));
    } else {
      trace.compute(std::round(flops_in(work)), false);
    }
    if (outside.blocked > 0)
      trace.sleep(outside.blocked);
  }

  static inline Rank* only_ = nullptr;
  static inline thread_local bool is_in_a_call_ = false;

  std::atomic<bool> is_busy_ = false;
  Stopwatch stopwatch_;
  double flushed_at_ = 0;
  double work_of_threads_ = 0, threads_before_ = 0; // in the whole run, and before this call
};
