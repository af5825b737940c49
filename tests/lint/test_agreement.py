"""On random traces, lint finds an error if and only if the real SimGrid does not complete.

Lint has no clock. Where the order of two events decides, it must say so, and either end is right.
`SMPI_REPRO_LINT_SEEDS=0:5000 pytest -s` runs other cases, and prints the counts.
"""

import os
from collections import Counter
from dataclasses import replace

from packaging.version import Version
from random_traces import RandomTraces

from smpi_repro.base.errors import TimingProblem, has_errors
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.smpirun import execute

SEEDS = range(*map(int, os.getenv("SMPI_REPRO_LINT_SEEDS", "0:60").split(":")))
# The breakpoint ends a probe that would poll for ever. The others only save time.
FLAGS = "-no-privatize", "--log=no_loc", "--cfg=debug/breakpoint:20"
CATALOGUED = ["non power of two"]  # cases/alltoall-three-ranks
AGREEMENTS = {
    *(("clean", "completes"), ("error", "fails"), ("clean", "known bug")),
    *(("timing", "completes"), ("timing", "fails"), ("timing", "known bug")),
    ("error", "known bug"),
}


def lacking(build):
    names = {name for name in SIGNATURES if dialect.lacking_action(build, name)}
    if build.version < Version("3.28"):
        names |= {"smpi/errors-are-fatal", "smpi/finalization-barrier"}
    return names


def said_by_lint(problems):
    if has_errors(problems):
        return "error"
    return "timing" if any(isinstance(each, TimingProblem) for each in problems) else "clean"


def replay(workspace):
    case = workspace.case
    if case.problems:  # such files get no repairs
        verbatim = replace(case, manifest=case.manifest.changed(verbatim=True))
        workspace = Workspace(verbatim, workspace.build, workspace.folder)
    return execute(workspace.build, workspace.folder, workspace.launch.untraced(*FLAGS))


def done_by_simgrid(execution):
    if execution.completed:
        return "completes"
    return "known bug" if any(sign in execution.output for sign in CATALOGUED) else "fails"


def test_lint_finds_an_error_if_and_only_if_simgrid_fails(tmp_path, simgrid):
    counts, exceptions = Counter(), []
    for seed in SEEDS:
        drawn = RandomTraces(seed, lacking(simgrid))
        (tmp_path / str(seed)).mkdir()
        workspace = Workspace(drawn.case, simgrid, tmp_path / str(seed))
        problems, execution = workspace.linted.problems, replay(workspace)
        pair = said_by_lint(problems), done_by_simgrid(execution)
        counts[pair] += 1
        if pair not in AGREEMENTS:
            exceptions.append("\n".join(map(str, [pair, drawn, execution.message, *problems])))
    print(counts)
    assert not exceptions, "\n\n".join(exceptions)
    # A lint that always blamed timing would agree with anything.
    assert counts["timing", "completes"] + counts["timing", "fails"] < 0.1 * len(SEEDS)
    assert min(counts["clean", "completes"], counts["error", "fails"]) > 0.2 * len(SEEDS)


def test_the_random_traces_use_every_action():
    traces = [trace for seed in range(100) for trace in RandomTraces(seed).traces]
    assert {line.split()[0] for trace in traces for line in trace} == SIGNATURES.keys()
