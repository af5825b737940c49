// Hears of each MPI request as it is posted and as it completes, those inside collectives too.
//
// SMPI has no signal for that, but it logs both at the verbose level. So this takes the place of
// that category's layout, and reads the arguments before anything is formatted.
#pragma once

#include <xbt/log.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>

XBT_LOG_EXTERNAL_CATEGORY(smpi_request);

// SimGrid does not install the header of these two, which are the same in every release.
struct xbt_log_appender_s {
  void (*do_append)(const xbt_log_appender_s*, const char*);
  void (*free_)(const xbt_log_appender_s*);
  void* data;
};
struct xbt_log_layout_s {
  int (*do_layout)(const xbt_log_layout_s*, xbt_log_event_t, const char*);
  void (*free_)(const xbt_log_layout_s*);
  void* data;
};

namespace requests {

using Id = const void*; // its address, which a later request may take

enum class Event { Send, Receive, Completion, Poll };

struct Request {
  Id id;
  long long bytes;
  int source, destination; // process ids
  int tag;
  unsigned flags;

  bool is_wildcard() const { return source == -555; }
  bool accepts(const Request& send) const {
    constexpr int ANY_TAG = -444;
    bool tag_fits = tag == send.tag || (tag == ANY_TAG && send.tag >= 0);
    return tag_fits && (is_wildcard() || source == send.source);
  }
  bool is_immediate() const { return flags & 0x20; }
  bool is_synchronous() const { return flags & 0x40; }
  bool is_one_sided() const { return flags & 0x200; }
};

inline std::function<void(Event, const Request&)> listener;

// The arguments of Request::print_request.
inline void decode(xbt_log_event_t logged) {
  const char* verb = va_arg(logged->ap, const char*);
  Event event;
  if (std::strcmp(verb, "New send") == 0)
    event = Event::Send;
  else if (std::strcmp(verb, "New recv") == 0)
    event = Event::Receive;
  else if (std::strcmp(verb, "Finishing") == 0)
    event = Event::Completion;
  else if (std::strcmp(verb, "New iprobe") == 0)
    event = Event::Poll;
  else
    return;
  Request request;
  request.id = va_arg(logged->ap, void*);
  va_arg(logged->ap, void*); // its buffer
  request.bytes = va_arg(logged->ap, size_t);
  // A process id was an int before it was a long. Either takes one slot.
  request.source = static_cast<int>(va_arg(logged->ap, long));
  request.destination = static_cast<int>(va_arg(logged->ap, long));
  request.tag = va_arg(logged->ap, int);
  request.flags = va_arg(logged->ap, unsigned);
  listener(event, request);
}

inline int lay_out(const xbt_log_layout_s*, xbt_log_event_t logged, const char* format) {
  // Warnings go on to the usual output.
  logged->cat->additivity = logged->priority > xbt_log_priority_verbose;
  constexpr char OF_A_REQUEST[] = "%s  request %p ";
  if (std::strncmp(format, OF_A_REQUEST, sizeof OF_A_REQUEST - 1) == 0)
    decode(logged);
  return 1;
}

inline void listen(std::function<void(Event, const Request&)> callback) {
  listener = std::move(callback);
  xbt_log_category_t category = &_XBT_LOGV(smpi_request);
  _xbt_log_cat_init(category, xbt_log_priority_verbose);
  xbt_log_threshold_set(category, xbt_log_priority_verbose);
  // SimGrid gives both to `free` as it ends.
  category->appender = new (std::malloc(sizeof(xbt_log_appender_s)))
      xbt_log_appender_s{[](const xbt_log_appender_s*, const char*) {}, nullptr, nullptr};
  category->layout =
      new (std::malloc(sizeof(xbt_log_layout_s))) xbt_log_layout_s{lay_out, nullptr, nullptr};
}

} // namespace requests
