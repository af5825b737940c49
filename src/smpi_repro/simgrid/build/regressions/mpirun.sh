#!/bin/sh
# Usage: mpirun.sh HOST,HOST... [OPTION...] PROGRAM [ARGUMENT...]
#
# Runs one rank on each of those hosts, which are those of cluster.xml unless -platform is given.
# Only errors and the test's own output remain, and no time depends on this machine.

echo "$1" | tr , '\n' > hostfile
shift
exec "${smpirun}" -hostfile hostfile -np "$(grep -c . hostfile)" -platform "${srcdir}/cluster.xml" \
  --log=root.fmt:%m%n --log=root.thres:error --log=collective.thres:info --cfg=smpi/simulate-computation:no "$@"
