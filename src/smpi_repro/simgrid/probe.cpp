/* A replayer that also records the solver's own load on each host and link, as a Paje file.
 * It only reads the engine's state, so simulated time is the stock replayer's. */
#include <simgrid/s4u.hpp>
#include <smpi/smpi.h>
#include <xbt/replay.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace s4u = simgrid::s4u;

/* The clock's signal has had three homes. probe.py tries each, since a version number cannot tell. */
#if CLOCK_SIGNAL == 0
#define ON_TIME_ADVANCE s4u::Engine::on_time_advance_cb
#elif CLOCK_SIGNAL == 1
#define ON_TIME_ADVANCE s4u::Engine::on_time_advance.connect
#else
#define ON_TIME_ADVANCE s4u::on_time_advance.connect
#endif

/* Link::get_usage became Link::get_load. */
template <class L> auto load_of(L* link, int) -> decltype(link->get_load()) { return link->get_load(); }
template <class L> double load_of(L* link, long) { return link->get_usage(); }

namespace {
FILE* out;
std::vector<s4u::Host*> hosts;
std::vector<s4u::Link*> links;
std::vector<double> last_load;
double stretch_start = 0;

/* The clock has just moved, and the loads are still those of the stretch that it crossed. */
void sample(double /* delta */)
{
  for (size_t i = 0; i < last_load.size(); i++) {
    bool is_host = i < hosts.size();
    double load  = is_host ? hosts[i]->get_load() : load_of(links[i - hosts.size()], 0);
    if (load != last_load[i])
      fprintf(out, "3 %.17g %s r%zu %.17g\n", stretch_start, is_host ? "s" : "b", i, load);
    last_load[i] = load;
  }
  stretch_start = s4u::Engine::get_clock();
}

void finish()
{
  fprintf(out, "2 %.17g end HOST 0 end-of-probe\n", stretch_start);
  fclose(out);
}

void start()
{
  out = fopen("solver.paje", "w");
  fputs("%EventDef PajeDefineContainerType 0\n% Type string\n% Name string\n%EndEventDef\n"
        "%EventDef PajeDefineVariableType 1\n% Alias string\n% Type string\n% Name string\n%EndEventDef\n"
        "%EventDef PajeCreateContainer 2\n% Time date\n% Alias string\n% Type string\n% Container string\n"
        "% Name string\n%EndEventDef\n"
        "%EventDef PajeSetVariable 3\n% Time date\n% Type string\n% Container string\n% Value double\n%EndEventDef\n"
        "0 0 HOST\n0 0 LINK\n1 s HOST speed_used\n1 b LINK bandwidth_used\n",
        out);
  hosts = s4u::Engine::get_instance()->get_all_hosts();
  links = s4u::Engine::get_instance()->get_all_links();
  for (size_t i = 0; i < hosts.size(); i++)
    fprintf(out, "2 0 r%zu HOST 0 \"%s\"\n", i, hosts[i]->get_cname());
  for (size_t i = 0; i < links.size(); i++)
    fprintf(out, "2 0 r%zu LINK 0 \"%s\"\n", hosts.size() + i, links[i]->get_cname());
  last_load.resize(hosts.size() + links.size());
  ON_TIME_ADVANCE(&sample);
  atexit(finish);
}
} // namespace

/* Only releases that deploy ranks themselves have this, and only they set the property that leads to it. */
void xbt_replay_set_tracefile(const std::string& filename) __attribute__((weak));

int main(int, char* argv[])
{
  auto self = s4u::Actor::self();
  int rank  = atoi(self->get_property("rank"));
  if (rank == 0)
    start();
  if (const char* shared_trace = self->get_property("tracefile"))
    xbt_replay_set_tracefile(shared_trace);
  smpi_replay_run(self->get_property("instance_id"), rank, 0, argv[1]);
  return 0;
}
