"""Waits that SimGrid aborts on or skips, and requests that it never waits for."""

from __future__ import annotations

from smpi_repro.lint.findings import Findings
from smpi_repro.lint.rehearsal.outcome import Outcome, Place
from smpi_repro.mpi.actions import integer
from smpi_repro.mpi.channels import PEER_IN_A_WAIT

_ARGUMENTS = "its arguments are SRC DST TAG"


def report_waits(outcome: Outcome, findings: Findings) -> None:
    for wait, test in outcome.aborted_waits:
        message = (
            f"no isend or irecv is pending for this wait, and SimGrid aborts on it; {_ARGUMENTS}"
        )
        if test:
            message = (
                f"SimGrid aborts on this wait, since after the test at {findings.where(test)} has "
                "succeeded, the next test or wait leaves nothing pending; test a request only once"
            )
        findings.crash("stray wait", wait, message)
    for wait in outcome.skipped_waits:
        findings.warning("stray wait", wait, _why_skipped(wait, findings))
    for wait, test in outcome.swallowed_waits:
        message = (
            f"SimGrid skips this wait if the test at {findings.where(test)} has succeeded, since "
            "that leaves a null request which takes the next wait on its channel; "
            "add a wait right after the test"
        )
        findings.warning("swallowed wait", wait, message)
    for request in outcome.abandoned:
        if findings.rules.replayer.queues_requests:
            cause = "at the end of a trace it waits only for the last one on each channel"
            remedy = "add a wait"
        else:
            cause = "this release keeps only one on each channel, be it a successful test's null"
            remedy = "give each its own tag, or use SimGrid 3.31 or later"
        message = (
            f"SimGrid never waits for this request, as {cause}, and the replay may fail "
            f"if the rank ends before it is done; {remedy}"
        )
        findings.risk("abandoned request", request.place, message)


def _why_skipped(wait: Place, findings: Findings) -> str:
    fields = findings.action(wait).fields()
    for name in ("src", "dst"):
        if (peer := integer(fields, name)) in PEER_IN_A_WAIT:
            return (
                f"SimGrid skips this wait, as it files a request for peer {peer} under "
                f"{PEER_IN_A_WAIT[peer]}; write {PEER_IN_A_WAIT[peer]} here, or use waitall"
            )
    return f"no isend or irecv is pending for this wait, and SimGrid skips it; {_ARGUMENTS}"
