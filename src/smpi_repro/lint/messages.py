"""What the rehearsals of a case found about its messages, as problems at their lines."""

from __future__ import annotations

from smpi_repro.lint.findings import Findings
from smpi_repro.lint.rehearsal.outcome import Misfit, Outcome, Receiver, Request
from smpi_repro.mpi.actions import parameters
from smpi_repro.mpi.datatypes import DefaultDatatypes, datatype_set_by


def report_messages(outcome: Outcome, findings: Findings) -> None:
    defaults = (
        DefaultDatatypes(findings.traces) if outcome.fatal_misfits or outcome.misfits else None
    )
    for misfits, is_fatal in ((outcome.fatal_misfits, True), (outcome.misfits, False)):
        for misfit in misfits:
            assert defaults
            if not findings.is_explained(misfit.receive):
                _report_misfit(misfit, is_fatal, defaults, findings)
    for send, receiver in outcome.unreceived.items():
        if not findings.is_explained(send):
            _report_unreceived(send, receiver, findings)


def _report_misfit(
    misfit: Misfit, is_fatal: bool, defaults: DefaultDatatypes, findings: Findings
) -> None:
    send, receive, is_truncated = misfit
    sender = findings.where(send.place)
    subject = "receive"
    if receive.end.is_collective:
        subject = findings.action(receive.place).name
    if is_truncated:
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
    if any(_takes_anothers_default(request, defaults, findings) for request in (send, receive)):
        cause += ", since the last `init` of any rank sets the default datatype for all"
        remedy = "give every `init` the same argument, or name the datatype"
    if is_fatal:
        findings.crash(kind, receive.place, f"{cause}; {remedy}")
    else:
        findings.warning(kind, receive.place, f"{cause}; {remedy}")


def _takes_anothers_default(
    request: Request, defaults: DefaultDatatypes, findings: Findings
) -> bool:
    action, init = findings.action(request.place), findings.traces[request.rank].init
    given = action.fields(len(findings.traces))
    if init is None or {"type", "recv_type"} & set(parameters(action.name).names) <= given.keys():
        return False
    return defaults.at(*request.place) != datatype_set_by(init)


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
    remedy = "add the receive"
    if receiver is Receiver.ENDED:
        effect = 'and has ended when it is sent, so SimGrid would abort with "Actor is gone"'
        findings.crash("unmatched send", send.place, f"{cause}, {effect}; {remedy}")
        return
    effect = "though it is small enough not to block"
    report = findings.risk if receiver is Receiver.EITHER else findings.warning
    if receiver is Receiver.EITHER:
        effect += (
            f', and SimGrid aborts with "Actor is gone" if rank {destination} has ended by then'
        )
    report("unmatched send", send.place, f"{cause}, {effect}; {remedy}")
