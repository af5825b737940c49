/* Usage: scenario [PLATFORM] < ORDERS. The orders are described in scenario.hpp. */

#include "scenario.hpp"

int main(int argc, char** argv)
{
  xbt_log_control_set("xbt_cfg.thres:warning");
  sg4::Engine engine(&argc, argv);
  Scenario(engine, argc > 1 ? argv[1] : nullptr).run(engine, 3);
}
