"""Hydra, the `mpiexec` of MPICH and of Intel MPI, from the manual of MPICH 4.0 and Intel's."""

from __future__ import annotations

from itertools import groupby

from smpi_repro.intake.launchers.launcher import Launcher, Meaning, flags, valued
from smpi_repro.intake.launchers.placement import round_the_slots

_OPTIONS = {
    **valued(Meaning.PER_NODE, "ppn perhost grr"),
    **flags(Meaning.PER_NODE, "rr", implied="1"),
    **valued(Meaning.HOSTS, "hosts"),
    **valued(Meaning.HOSTFILE, "f machine"),
    **valued(Meaning.UNSUPPORTED, "configfile order-nodes"),
    **flags(Meaning.UNSUPPORTED, "skip-launch-node"),
    **valued(Meaning.GLOBAL_VARIABLE, "genv", is_pair=True),
    **valued(Meaning.LOCAL_VARIABLE, "env", is_pair=True),
    **valued(Meaning.UNHEEDED, "genvlist envlist"),
    **flags(Meaning.UNHEEDED, "genvnone envnone"),
    **valued(
        Meaning.IGNORED,
        """
        launcher launcher-exec bootstrap rmk topolib membind demux iface prepend-pattern
        outfile-pattern errfile-pattern nameserver localhost usize gpus-per-proc
        """,
    ),
    **flags(
        Meaning.IGNORED,
        """
        genvall envall prepend-rank enable-x disable-x print-all-exitcodes profile pmi-port
        disable-auto-cleanup disable-hostname-propagation
        """,
    ),
}

HYDRA = Launcher(
    "Hydra",
    ("mpirun.hydra", "mpiexec.hydra", "mpirun.mpich", "mpiexec.mpich"),
    _OPTIONS,
    round_the_slots,
    # A host that comes again after another is a new node.
    nodes_among=lambda hosts: [host for host, _ in groupby(hosts)],
    placing_variables="HYDRA_HOST_FILE|I_MPI_HYDRA_HOST_FILE|I_MPI_PERHOST",
    is_an_mpirun=True,
)
