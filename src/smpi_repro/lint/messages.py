"""What the dry runs found about messages, and about the waits for them."""

from __future__ import annotations

from smpi_repro.base.errors import CrashProblem, TimingProblem
from smpi_repro.lint.dry_run.outcome import Misfit, Outcome, Receiver, Request
from smpi_repro.lint.findings import Findings
from smpi_repro.mpi.actions import Place, integer
from smpi_repro.mpi.steps import PEER_IN_A_WAIT

_ARGUMENTS = "its arguments are SRC DST TAG"


def report_messages(outcome: Outcome, findings: Findings) -> None:
    for misfit in outcome.misfits:
        if not findings.is_explained(misfit.receive):
            _report_misfit(misfit, findings)
    for send, receiver in outcome.unreceived.items():
        if not findings.is_explained(send):
            _report_unreceived(send, receiver, findings)


def _report_misfit(misfit: Misfit, findings: Findings) -> None:
    send, receive = misfit.send, misfit.receive
    sender = findings.where(send.place)
    subject = findings.action(receive.place).name if receive.end.is_collective else "receive"
    if misfit.is_truncated:
        kind = "truncated message"
        cause = (
            f"this {subject} takes {receive.end.size:,} bytes, but {sender} "
            f"sends {send.end.size:,}, so the message would be truncated"
        )
        remedy = "make the receive at least as large"
    else:
        kind = "mismatched datatypes"
        cause = (
            f"this {subject} takes datatype {receive.end.datatype}, but {sender} "
            f"sends datatype {send.end.datatype}, which is an error to SimGrid"
        )
        remedy = "give both the same datatype, or one of them 6 (byte)"
    if any(_takes_anothers_default(request, findings) for request in (send, receive)):
        cause += " (the last `init` of any rank sets the default datatype for all)"
        remedy = "give every `init` the same argument, or name the datatype"
    if misfit.is_fatal:
        findings.failure(kind, receive.place, f"{cause}; {remedy}", CrashProblem)
    else:
        findings.add(kind, receive.place, f"{cause}; {remedy}")


def _takes_anothers_default(request: Request, findings: Findings) -> bool:
    graph, place = findings.graph, request.place
    has_none_of_its_own = findings.action(place).omits_a_datatype(len(graph.programs))
    return has_none_of_its_own and graph.defaults.is_set_by_another(*place)


def _report_unreceived(send: Request, receiver: Receiver, findings: Findings) -> None:
    kind, (_, destination, tag) = "unmatched send", send.end.channel
    cause = f"rank {destination} never receives this message (tag {tag})"
    abort = 'SimGrid aborts with "Actor is gone"'
    if send.end.is_collective:
        message = (
            f"rank {destination} never receives its part of this collective, on which SimGrid "
            "corrupts its memory; make the counts and datatypes agree"
        )
        findings.failure(kind, send.place, message, CrashProblem)
    elif receiver is Receiver.ENDED:
        message = f"{cause} and has ended when it is sent, so {abort}; add the receive"
        findings.failure(kind, send.place, message, CrashProblem)
    elif receiver is Receiver.EITHER:
        message = f"{cause}, and if it has ended when that is sent, {abort}; add the receive"
        findings.add(kind, send.place, message, TimingProblem)
    else:
        message = f"{cause}, though it is small enough not to block; add the receive"
        findings.add(kind, send.place, message)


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
        findings.failure("stray wait", wait, message, CrashProblem)
    for wait in outcome.skipped_waits:
        findings.add("stray wait", wait, _why_skipped(wait, findings))
    for wait, test in outcome.swallowed_waits:
        assert test
        message = (
            f"SimGrid skips this wait if the test at {findings.where(test)} has succeeded, since "
            "that leaves a null request which takes the next wait on its channel; "
            "add a wait right after the test"
        )
        findings.add("swallowed wait", wait, message)
    for request in outcome.abandoned:
        if findings.graph.rules.queues_requests:
            cause = "at the end of a trace it waits only for the last one on each channel"
            remedy = "add a wait"
        else:
            cause = "this release keeps only one on each channel, be it a successful test's null"
            remedy = "give each its own tag, or use SimGrid 3.31 or later"
        message = (
            f"SimGrid never waits for this request, as {cause}, and the replay may fail "
            f"if the rank ends before it is done; {remedy}"
        )
        findings.add("abandoned request", request.place, message, TimingProblem)


def _why_skipped(wait: Place, findings: Findings) -> str:
    fields = findings.action(wait).fields()
    for name in ("src", "dst"):
        if (peer := integer(fields, name)) in PEER_IN_A_WAIT:
            return (
                f"SimGrid skips this wait, as it files a request for peer {peer} under "
                f"{PEER_IN_A_WAIT[peer]}; write {PEER_IN_A_WAIT[peer]} here, or use waitall"
            )
    return f"no isend or irecv is pending for this wait, and SimGrid skips it; {_ARGUMENTS}"
