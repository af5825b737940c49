// Which links the ranks can load. Only those have a usage in the true trace, and a place in
// the log, which keeps both small on a large platform.
#pragma once

#include "pulse.hpp"
#include "releases.hpp"

#include <csignal>
#include <cstdio>
#include <ctime>
#include <optional>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unordered_set>
#include <vector>

namespace routes {

using Links = std::unordered_set<s4u::Link*>;

// A Dijkstra zone may search for ever for a route that it lacks, and SIGPROF ends that. Finding one
// costs far less than loading the platform.
inline itimerval patience_for_a_route() {
  long microseconds = 50'000 + std::clock() * (1e6 / CLOCKS_PER_SEC);
  return {{0, 0}, {microseconds / 1'000'000, microseconds % 1'000'000}};
}

inline Links between_all_pairs(const std::vector<s4u::Host*>& hosts, const itimerval& patience) {
  Links found;
  for (s4u::Host* source : hosts)
    for (s4u::Host* destination : hosts) {
      pulse::beat();
      setitimer(ITIMER_PROF, &patience, nullptr);
      std::vector<s4u::Link*> route;
      source->route_to(destination, route, nullptr);
      found.insert(route.begin(), route.end());
    }
  return found;
}

[[noreturn]] inline void answer_parent(const std::vector<s4u::Host*>& hosts,
                                       const itimerval& patience, std::FILE* pipe) {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  for (int fatal : {SIGABRT, SIGSEGV, SIGPROF})
    std::signal(fatal, [](int) { std::_Exit(1); });
  try {
    for (s4u::Link* link : between_all_pairs(hosts, patience))
      std::fwrite(&link, sizeof link, 1, pipe);
  } catch (...) {
    std::_Exit(1);
  }
  std::_Exit(std::fclose(pipe) == 0 ? 0 : 1);
}

// SimGrid aborts when asked for a route that it lacks, even one that the replay never takes.
// So a fork asks. Its pointers are ours too.
inline std::optional<Links> ask_a_fork(const std::vector<s4u::Host*>& hosts) {
  int ends[2];
  if (pipe(ends) != 0)
    return std::nullopt;
  itimerval patience = patience_for_a_route();
  pid_t child = fork();
  if (child == 0)
    answer_parent(hosts, patience, fdopen(ends[1], "w"));
  close(ends[1]);

  Links found;
  std::FILE* answer = fdopen(ends[0], "r");
  for (s4u::Link* link; std::fread(&link, sizeof link, 1, answer) == 1;)
    found.insert(link);
  std::fclose(answer);
  int status;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
    return std::nullopt;
  return found;
}

// A collective may use any pair of hosts. Where pairs far outnumber links, listing their routes
// costs more than it can save.
inline Links usable_by(const std::vector<s4u::Host*>& hosts, const std::vector<s4u::Link*>& all) {
  constexpr size_t MOST_PAIRS_PER_LINK = 16;
  if (hosts.size() * hosts.size() <= MOST_PAIRS_PER_LINK * all.size())
    if (std::optional<Links> found = ask_a_fork(hosts))
      return *found;
  return Links(all.begin(), all.end());
}

} // namespace routes
