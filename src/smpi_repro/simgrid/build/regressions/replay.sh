#!/bin/sh
# Usage: replay.sh HOST,HOST... [OPTION...] < ACTIONS
#
# Replays the actions between an init and a finalize, under the raw network model. Those of "all" are every rank's.
# It prints the time to the millisecond.

hosts=$1
shift
grep . > actions # tesh leaves the last line open
for rank in $(seq 0 "$(echo "${hosts}" | tr -cd , | wc -c)"); do
  { echo "all init"; cat actions; echo "all finalize"; } | sed "s/^all /${rank} /" | grep "^${rank} " > "rank-${rank}"
  echo "rank-${rank}"
done > traces
exec sh "${srcdir}/mpirun.sh" "${hosts}" --cfg=network/model:raw --cfg=smpi/simulate-computation:yes \
  --log=smpi_replay.thres:info --log=smpi_replay.fmt:%.21m%n "$@" -replay traces
