// Traces each point-to-point message as a link, from its send to the end of its receive.
//
// SimGrid's replayer keeps its requests and their statuses to itself. So this follows MPI's rule,
// as SimGrid does: a send and a receive each take the oldest partner that fits.
#pragma once

#include "paje.hpp"
#include "releases.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

constexpr int ANY_SOURCE = -555, ANY_TAG = -444;

inline std::string rank_alias(int rank) {
  return std::string(paje::RANK) + std::to_string(rank);
}

struct Arrow {
  long long key;
  paje::Writer::Offset start_line;
};

// A send or a receive, as its receiver sees it.
struct Post {
  bool is_send;
  int source;
  int tag;
  double time;                // when SimGrid gets it
  bool is_delayed = false;    // the sender is still paying its overhead, so `time` is not known
  std::optional<Arrow> arrow; // a receive's is that of the send that it has matched
};
using PostPtr = std::shared_ptr<Post>;

// All that is addressed to one rank.
class Inbox {
public:
  void add(const PostPtr& post) { arriving_.push_back(post); }

  // Matching is left until it is needed, by when the order of the posts is certain.
  void match() {
    auto is_delayed = [](const PostPtr& post) { return post->is_delayed; };
    auto is_earlier = [](const PostPtr& one, const PostPtr& other) {
      return one->time < other->time;
    };
    arriving_.sort(is_earlier);
    for (const PostPtr& post : arriving_)
      if (not post->is_delayed)
        match(post);
    arriving_.remove_if(std::not_fn(is_delayed));
  }

  std::vector<Arrow> unreceived() const {
    std::vector<Arrow> arrows;
    for (const auto* posts : {&arriving_, &sends_})
      for (const PostPtr& post : *posts)
        if (post->is_send)
          arrows.push_back(*post->arrow);
    return arrows;
  }

private:
  static bool fits(const Post& send, const Post& receive) {
    bool any_tag_fits = receive.tag == ANY_TAG && send.tag >= 0;
    return (receive.source == send.source || receive.source == ANY_SOURCE) &&
           (receive.tag == send.tag || any_tag_fits);
  }

  void match(const PostPtr& post) {
    std::list<PostPtr>& partners = post->is_send ? receives_ : sends_;
    for (auto partner = partners.begin(); partner != partners.end(); ++partner) {
      Post& send = post->is_send ? *post : **partner;
      Post& receive = post->is_send ? **partner : *post;
      if (fits(send, receive)) {
        receive.arrow = send.arrow;
        partners.erase(partner);
        return;
      }
    }
    (post->is_send ? sends_ : receives_).push_back(post);
  }

  std::list<PostPtr> arriving_, sends_, receives_;
};

class Messages {
public:
  explicit Messages(paje::Writer& out) : out_(out) {}

  PostPtr send(int source, int destination, int tag, long long bytes) {
    Arrow arrow{++last_key_, out_.offset()};
    out_.write(paje::Event::StartLink, now(), paje::MESSAGE, paje::ROOT, "PTP", rank_alias(source),
               arrow.key, bytes);
    return post(destination, {true, source, tag, now(), false, arrow});
  }

  PostPtr receive(int source, int destination, int tag) {
    return post(destination, {false, source, tag, now(), false, std::nullopt});
  }

  // Ends the link of a receive. False if no send has met it yet.
  bool deliver(int destination, const Post& receive) {
    if (not receive.arrow)
      inboxes_[destination].match();
    if (receive.arrow)
      out_.write(paje::Event::EndLink, now(), paje::MESSAGE, paje::ROOT, "PTP",
                 rank_alias(destination), receive.arrow->key);
    return receive.arrow.has_value();
  }

  // For a receive that its rank never saw the end of.
  void abandon(const PostPtr& receive) { abandoned_.push_back(receive); }

  // A message that is never received is no link, and readers refuse a start with no end.
  void finish() {
    for (auto& [destination, inbox] : inboxes_)
      for (const Arrow& arrow : inbox.unreceived())
        out_.retract(arrow.start_line);
    for (const PostPtr& receive : abandoned_)
      if (receive->arrow)
        out_.retract(receive->arrow->start_line);
  }

private:
  static double now() { return s4u::Engine::get_clock(); }

  PostPtr post(int destination, const Post& fields) {
    auto post = std::make_shared<Post>(fields);
    inboxes_[destination].add(post);
    return post;
  }

  paje::Writer& out_;
  std::unordered_map<int, Inbox> inboxes_;
  std::vector<PostPtr> abandoned_;
  long long last_key_ = 0;
};
