// Each message, from its send to the end of its receive, as SimGrid itself has matched them.
// It is logged once it is over on both sides, so memory holds only those under way.
#pragma once

#include "activity_log.hpp"
#include "kernel.hpp"
#include "paje.hpp"
#include "rank.hpp"
#include "requests.hpp"
#include "settings.hpp"

#include <xbt/config.hpp>

#include <algorithm>
#include <list>
#include <unordered_map>

struct Message {
  long long key; // of its link in the true trace
  Output::Offset start_line;
  const Rank& sender;
  const Rank& receiver;
  activity_log::Transfer record;
};

class Transfers {
public:
  Transfers(activity_log::Log& log, paje::Writer& trace) : log_(log), trace_(trace) {}

  int lost() const { return lost_; }

  void send(Rank& sender, const Rank& receiver, const requests::Request& request) {
    static const int detached_below =
        simgrid::config::get_value<int>("smpi/send-is-detached-thresh");
    activity_log::Transfer record;
    record.send_posted = sender.next_step();
    record.bytes = request.bytes;
    record.source = sender.number;
    record.destination = receiver.number;
    record.is_collective = sender.is_in_collective();
    record.is_synchronous = request.is_synchronous();
    // SMPI compares the size as an int too.
    bool is_small = static_cast<int>(request.bytes) < detached_below;
    record.is_detached = not record.is_synchronous && (is_small || request.is_one_sided());

    long long key = ++last_key_;
    Message message{key, trace_.offset(), sender, receiver, record};
    Message* kept = &messages_.emplace(key, message).first->second;
    bool is_instant = has_instant_loopback_ && sender.place == receiver.place;
    if (is_instant)
      instant_[&receiver].push_back({request, kept});
    if (not(is_instant && record.is_detached))
      sends_[request.id] = kept;
    last_sent_[&sender] = key;
    trace_.write(paje::Event::StartLink, now(), paje::MESSAGE, paje::ROOT, kind_of(record),
                 sender.alias, key, request.bytes);
  }

  void receive(Rank& receiver, const requests::Request& request) {
    receives_[request.id] = {receiver.next_step(), request};
  }

  // SMPI logs a send, pauses for its overhead, and only then posts it.
  void woke_up(Rank& rank) {
    auto found = messages_.find(last_sent_[&rank]);
    if (found == messages_.end())
      return;
    activity_log::Transfer& record = found->second.record;
    bool follows_at_once = record.send_posted.step + 2 == rank.steps();
    if (follows_at_once && record.send_posted.action == rank.action() &&
        record.start == activity_log::NEVER)
      record.send_posted = rank.next_step();
  }

  // Null if it is not that of a send that we heard of.
  Message* start(kernel::Activity* communication, double time) {
    auto is_a_pair = [this](requests::Id send, requests::Id receive) {
      return sends_.count(send) && (receive == nullptr || receives_.count(receive));
    };
    auto send = sends_.find(matches_.send_of(communication, is_a_pair));
    if (send == sends_.end() || send->second->record.start != activity_log::NEVER) {
      lost_++;
      return nullptr;
    }
    Message& message = *send->second;
    message.record.start = time;
    if (message.record.is_detached)
      sends_.erase(send);
    if (auto receive = receives_.find(matches_.receive_of(communication));
        receive != receives_.end())
      receive->second.message = &message;
    else
      early_[&message.receiver].push_back({communication, &message});
    return &message;
  }

  void end(Message& message) {
    message.record.end = now();
    log_if_over(message);
  }

  void complete(Rank& rank, requests::Id request) {
    if (auto send = sends_.find(request); send != sends_.end()) {
      Message& message = *send->second;
      sends_.erase(send);
      message.record.send_completed = rank.next_step();
      log_if_over(message);
    } else if (auto receive = receives_.find(request); receive != receives_.end()) {
      deliver(rank, request, receive->second);
      receives_.erase(receive);
    }
  }

  void finish() {
    for (const auto& [key, message] : messages_) {
      // A message that is never received is no link, and readers refuse a start with no end.
      if (message.record.receive_completed.step == activity_log::NONE)
        trace_.retract(message.start_line);
      log_.transfers.add(message.record);
    }
  }

private:
  struct Receive {
    activity_log::Moment posted;
    requests::Request request;
    Message* message = nullptr;
  };

  // A message that left before its receive was posted.
  struct Early {
    boost::intrusive_ptr<kernel::Activity> communication;
    Message* message;
  };

  // A message that ends as it starts, so that the clock never advances with it under way.
  struct Instant {
    requests::Request send;
    Message* message;
  };

  static const char* kind_of(const activity_log::Transfer& record) {
    return record.is_collective ? "COLLECTIVE" : "PTP";
  }

  Message* take_early(const Rank& receiver, requests::Id receive) {
    std::list<Early>& waiting = early_[&receiver];
    auto found = std::find_if(waiting.begin(), waiting.end(), [&](const Early& early) {
      return matches_.receive_of(early.communication.get()) == receive;
    });
    if (found == waiting.end())
      return nullptr;
    Message* message = found->message;
    waiting.erase(found);
    return message;
  }

  // By MPI's own rule: the first that was sent, of those that fit.
  Message* take_instant(const Rank& receiver, const Receive& receive) {
    std::list<Instant>& waiting = instant_[&receiver];
    auto found = std::find_if(waiting.begin(), waiting.end(), [&](const Instant& instant) {
      return receive.request.accepts(instant.send);
    });
    if (found == waiting.end())
      return nullptr;
    Message* message = found->message;
    waiting.erase(found);
    activity_log::Transfer& record = message->record;
    record.start = record.end = std::min(std::max(record.send_posted.time, receive.posted.time),
                                         record.send_completed.time);
    return message;
  }

  void deliver(Rank& rank, requests::Id request, const Receive& receive) {
    Message* message = receive.message ? receive.message : take_early(rank, request);
    if (message == nullptr)
      message = take_instant(rank, receive);
    if (message == nullptr) {
      lost_++;
      return;
    }
    message->record.receive_posted = receive.posted;
    if (receive.request.is_one_sided()) // the sender has posted it, so it is no step of this rank
      message->record.receive_posted.step = activity_log::NONE;
    message->record.receive_completed = rank.next_step();
    message->record.is_wildcard = receive.request.is_wildcard();
    trace_.write(paje::Event::EndLink, now(), paje::MESSAGE, paje::ROOT, kind_of(message->record),
                 rank.alias, message->key);
    log_if_over(*message);
  }

  void log_if_over(const Message& message) {
    const activity_log::Transfer& record = message.record;
    bool is_sent = record.is_detached || record.send_completed.step != activity_log::NONE;
    bool is_received = record.receive_completed.step != activity_log::NONE;
    if (is_sent && is_received && record.end != activity_log::NEVER) {
      log_.transfers.add(record);
      messages_.erase(message.key);
    }
  }

  activity_log::Log& log_;
  paje::Writer& trace_;
  kernel::Matches matches_;
  std::unordered_map<long long, Message> messages_;
  std::unordered_map<requests::Id, Message*> sends_;
  std::unordered_map<requests::Id, Receive> receives_;
  std::unordered_map<const Rank*, std::list<Early>> early_;
  std::unordered_map<const Rank*, std::list<Instant>> instant_;
  const bool has_instant_loopback_ = settings::is_on("INSTANT_LOOPBACK");
  std::unordered_map<const Rank*, long long> last_sent_;
  long long last_key_ = 0;
  int lost_ = 0;
};
