"""What the rehearsals of a case found about its messages, as problems at their lines."""

from __future__ import annotations

from smpi_repro.lint.findings import Findings
from smpi_repro.lint.rehearsal.outcome import Misfit, Outcome, Receiver, Request
from smpi_repro.mpi.actions import parameters
from smpi_repro.mpi.datatypes import datatype_set_by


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
    subject = "receive"
    if receive.end.is_collective:
        subject = findings.action(receive.place).name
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
        findings.crash(kind, receive.place, f"{cause}; {remedy}")
    else:
        findings.warning(kind, receive.place, f"{cause}; {remedy}")


def _takes_anothers_default(request: Request, findings: Findings) -> bool:
    action, init = findings.action(request.place), findings.traces[request.rank].init
    given = action.fields(len(findings.traces))
    if init is None or {"type", "recv_type"} & set(parameters(action.name).names) <= given.keys():
        return False
    return findings.default_datatypes.at(*request.place) != datatype_set_by(init)


def _report_unreceived(send: Request, receiver: Receiver, findings: Findings) -> None:
    _, destination, tag = send.end.channel
    if send.end.is_collective:
        message = (
            f"rank {destination} never receives its part of this collective, on which SimGrid "
            "corrupts its memory; make the counts and datatypes agree"
        )
        findings.crash("unmatched send", send.place, message)
        return
    cause = f"rank {destination} never receives this message (tag {tag})"
    abort = 'SimGrid aborts with "Actor is gone"'
    match receiver:
        case Receiver.ENDED:
            message = f"{cause} and has ended when it is sent, so {abort}; add the receive"
            findings.crash("unmatched send", send.place, message)
        case Receiver.EITHER:
            message = f"{cause}, and if it has ended when that is sent, {abort}; add the receive"
            findings.risk("unmatched send", send.place, message)
        case Receiver.RUNNING:
            message = f"{cause}, though it is small enough not to block; add the receive"
            findings.warning("unmatched send", send.place, message)
