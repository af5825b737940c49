"""One rank's OTF2 events, to its neutral ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from _otf2 import MEASUREMENT_ON, UNDEFINED_UINT64

from smpi_repro.intake.events.losses import Loss
from smpi_repro.intake.events.writer import Communicator, Message, RankWriter
from smpi_repro.intake.otf2 import functions
from smpi_repro.intake.otf2.archive import Event
from smpi_repro.intake.otf2.collectives import Collectives, Plan
from smpi_repro.intake.otf2.definitions import Definitions
from smpi_repro.intake.otf2.timeline import Timeline
from smpi_repro.mpi.rules import ReplayRules

_NOTABLE = 0.01  # of a rank's run, spent in a function that involves no other rank


@dataclass
class _Call:
    """An MPI call that a thread is in."""

    function: str
    entered: int = 0  # the timeline's ticks in calls by then
    depth: int = 1  # a library may call its own functions
    is_replayed: bool = False  # its events stand for its time
    is_alone: bool = False  # a collective that involves no other rank
    loss: Loss | None = None
    receive: int | None = None  # that was posted on entering
    on_leaving: list[Callable[[], None]] = field(default_factory=list)


class Rank:
    """With several threads in MPI, each blocking call is a start and a wait, in order of time."""

    def __init__(
        self, rank: int, definitions: Definitions, collectives: Collectives, writer: RankWriter
    ) -> None:
        self.timeline = Timeline(definitions.ticks_per_second, 0)
        self.has_communicated = self.has_initialized = self.has_finalized = False
        self._rank, self._definitions, self._collectives = rank, definitions, collectives
        self._writer = writer
        self._main = definitions.threads[rank][0].id
        self._with_windows = set(definitions.windows.values())
        self._communicators: dict[int, Communicator] = {}
        self._calls: dict[int, _Call] = {}  # by thread
        self._has_other_callers = False
        self._last_poll_failed = False
        self._local_calls, self._local_ticks = Counter[str](), Counter[str]()
        # By OTF2's number for each, with the writer's.
        self._sends: dict[int, tuple[int, Message]] = {}
        self._receives: dict[int, int] = {}
        self._collectives_under_way: dict[int, int] = {}
        self._probed: dict[int, tuple[int, Message]] = {}
        self._probed_by_request: dict[int, tuple[int, Message]] = {}
        self._transfers: dict[tuple[int, int], list[int]] = defaultdict(list)  # with its window
        self._synchronised: set[int] = set()  # communicators

    @property
    def unfinished_call(self) -> str | None:
        call = self._calls.get(self._main)
        return call.function if call and not self.has_finalized else None

    def translate(self, events: Iterable[Event], *, has_other_callers: bool) -> None:
        self._has_other_callers = has_other_callers
        for number, event in enumerate(events):
            if number == 0:
                self.timeline = Timeline(self._definitions.ticks_per_second, event.time)
            if not self.has_finalized:
                self.timeline.advance(event.time)
                self.HANDLERS[event.kind](self, event, *event.fields)
        timeline = self.timeline
        timeline.write(self._writer)
        for function, ticks in self._local_ticks.items():
            if ticks > _NOTABLE * timeline.total:
                self._writer.approximate(function, Loss.LOCAL, self._local_calls[function])
        self._writer.finish(timeline.seconds(timeline.total), timeline.seconds(timeline.tied))

    # Calls, and the time between them.

    def _enter_region(self, event: Event, region: int) -> None:
        if function := self._definitions.functions.get(region):
            self._enter(event, function)

    def _leave_region(self, event: Event, region: int) -> None:
        if region in self._definitions.functions:
            self._leave(event)

    def _enter_context(self, event: Event, context: int, _distance: int) -> None:
        if function := self._definitions.functions_by_context.get(context):
            self._enter(event, function)

    def _leave_context(self, event: Event, context: int) -> None:
        if context in self._definitions.functions_by_context:
            self._leave(event)

    def _enter(self, event: Event, function: str) -> None:
        if outer := self._calls.get(event.location):
            outer.depth += 1
            return
        call = self._calls[event.location] = _Call(function, self.timeline.in_calls)
        self.timeline.is_in_a_call = self._main in self._calls
        self.has_finalized = function == functions.FINALIZE
        if self._has_other_callers and function in functions.BLOCKING_RECEIVES:
            self.timeline.write(self._writer)
            call.receive = self._writer.irecv()

    def _leave(self, event: Event) -> None:
        call = self._calls.get(event.location)
        if call is None:  # it was entered while measurement was off
            return
        call.depth -= 1
        if call.depth:
            return
        del self._calls[event.location]
        self.timeline.is_in_a_call = self._main in self._calls
        if call.function in functions.INITS:
            self.has_initialized = True
            self._local_ticks.clear()
            self.timeline = Timeline(self._definitions.ticks_per_second, event.time)
            return
        for wait in call.on_leaving:
            self.timeline.write(self._writer)
            wait()
        is_main = event.location == self._main
        self._settle(call, self.timeline.in_calls - call.entered if is_main else 0)
        if call.is_replayed and not is_main:
            self._writer.approximate(call.function, Loss.OTHER_THREAD)

    def _settle(self, call: _Call, ticks: int) -> None:
        """Name what is lost of a call, and keep its time if nothing else stands for that."""
        function, loss = call.function, call.loss
        if call.is_replayed:
            if function in functions.CHOICES:
                loss = loss or Loss.ORDER
            elif function in functions.TESTS and not self._last_poll_failed:
                loss = loss or Loss.FIRST_POLL
            self._last_poll_failed = False
        elif function in functions.POLLS:
            loss, self._last_poll_failed = Loss.POLLS, True
        elif function in functions.PROBES:
            loss = Loss.PROBE
        elif not call.is_alone and (loss := loss or functions.loss_without_events(function)):
            self.timeline.pause(ticks, is_tied=loss is not Loss.FILES)
        else:
            self.timeline.pause(ticks, is_tied=function in functions.WAITS)
            self._local_calls[function] += 1
            self._local_ticks[function] += ticks
        if loss:
            self._writer.approximate(function, loss)

    def _replayed(self, event: Event) -> _Call:
        """The call of an event that is about to be written, after the time before it."""
        self.has_communicated = True
        self.timeline.write(self._writer)
        if event.location not in self._calls:
            self._writer.approximate(event.kind, Loss.AS_COMPUTATION)
        call = self._call_of(event)
        call.is_replayed = True
        return call

    def _call_of(self, event: Event) -> _Call:
        return self._calls.get(event.location) or _Call("")

    def _switch_measurement(self, _event: Event, mode: Any) -> None:
        self.timeline.is_measured = mode == MEASUREMENT_ON

    def _flush_buffer(self, event: Event, end: int) -> None:
        if event.location == self._main:
            self.timeline.skip_flush(end)

    def _use_a_file(self, event: Event, *_: object) -> None:
        is_before_init = not self.has_initialized and not self.has_communicated
        if event.location == self._main and not (is_before_init or self.timeline.is_in_a_call):
            self._writer.approximate("I/O", Loss.AS_COMPUTATION)

    # Messages.

    def _communicator(self, comm: int) -> Communicator:
        if comm not in self._communicators:
            self._communicators[comm] = self._definitions.comms[comm].seen_from(self._rank)
        return self._communicators[comm]

    def _message(self, peer: int, comm: int, tag: int, size: int) -> Message:
        communicator = self._communicator(comm)
        peer = self._definitions.comms[comm].index_of(peer, communicator.members)
        return Message(communicator, peer, tag, size)

    def _sent(self, event: Event) -> tuple[_Call, Message]:
        call, message = self._replayed(event), self._message(*event.fields[:4])
        if (
            call.function in functions.SYNCHRONOUS_SENDS
            and message.size < ReplayRules.detached_below
        ):
            call.loss = Loss.AS_STANDARD
        return call, message

    def _send(self, event: Event, *_: int) -> None:
        call, message = self._sent(event)
        is_blocking = call.function in functions.BLOCKING_SENDS
        if not call.function or (is_blocking and not self._has_other_callers):
            self._writer.send(message)
            return
        request = self._writer.isend(message)
        if is_blocking or call.function in functions.EXCHANGES:
            call.on_leaving.append(partial(self._writer.wait_for_send, request, message))
        elif call.function not in functions.BUFFERED_SENDS:
            call.loss = Loss.NEVER_AWAITED  # Score-P could be told to record MPI_Isend so

    def _start_send(self, event: Event, *fields: int) -> None:
        call, message = self._sent(event)
        request = self._writer.isend(message)
        if call.function not in functions.BUFFERED_SENDS:
            self._sends[fields[-1]] = request, message

    def _complete_send(self, event: Event, request: int) -> None:
        self._replayed(event)
        if request in self._sends:
            self._writer.wait_for_send(*self._sends.pop(request))

    def _receive(self, event: Event, *fields: int) -> None:
        call, message = self._replayed(event), self._message(*fields)
        if call.receive is None:
            self._writer.recv(message)
        else:
            self._writer.wait_for_receive(call.receive, message)
            call.receive = None
        if call.function in functions.WAITS | functions.TESTS:
            call.loss = Loss.NEVER_STARTED

    def _start_receive(self, event: Event, request: int) -> None:
        self._replayed(event)
        self._receives[request] = self._writer.irecv()

    def _complete_receive(self, event: Event, *fields: int) -> None:
        call, message, request = self._replayed(event), self._message(*fields[:4]), fields[4]
        if request in self._receives:
            self._writer.wait_for_receive(self._receives.pop(request), message)
        else:
            self._writer.recv(message)
            call.loss = Loss.NEVER_STARTED

    def _cancel(self, event: Event, request: int) -> None:
        self._call_of(event).is_replayed = True
        if request in self._sends:
            self._writer.cancel(self._sends.pop(request)[0])
        elif request in self._receives:
            self._writer.cancel(self._receives.pop(request))

    def _probe(self, event: Event, peer: int, comm: int, tag: int, matched: int) -> None:
        """MPI_Mprobe takes its message, so its receive is posted here."""
        if matched != UNDEFINED_UINT64.value:
            self.timeline.write(self._writer)
            self._probed[matched] = self._writer.irecv(), self._message(peer, comm, tag, 0)

    def _receive_probed(self, event: Event, matched: int, size: int) -> None:
        self._wait_for_probed(event, self._probed.pop(matched, None), size)

    def _start_probed(self, event: Event, matched: int, request: int) -> None:
        if matched in self._probed:
            self._replayed(event)
            self._probed_by_request[request] = self._probed.pop(matched)

    def _complete_probed(self, event: Event, request: int, size: int) -> None:
        self._wait_for_probed(event, self._probed_by_request.pop(request, None), size)

    def _wait_for_probed(self, event: Event, probed: tuple[int, Message] | None, size: int) -> None:
        if probed:
            self._replayed(event)
            self._writer.wait_for_receive(probed[0], probed[1]._replace(size=size))

    # Collectives.

    def _planned(self, event: Event) -> Plan | None:
        call = self._call_of(event)
        if call.function in functions.INITS:
            return None
        plan = self._collectives.plan_for(event)
        if plan is None:
            call.loss = Loss.UNMATCHED
        elif plan.action is None:
            call.is_alone = True
        else:
            self._replayed(event).loss = plan.loss
        return plan

    def _collective(self, event: Event, *_: object) -> None:
        plan = self._planned(event)
        if not plan or not plan.action:
            return
        communicator = self._communicator(plan.comm)
        if plan.action.name == "barrier" and plan.comm in self._with_windows:
            self._writer.synchronise(communicator)
            self._synchronised.add(plan.comm)
        else:
            self._writer.collective(communicator, plan.action)

    def _window_collective(
        self, event: Event, _kind: object, level: Any, window: int, *_: int
    ) -> None:
        if self._collectives.holds_back(level, window):
            self._collective(event)
            call = self._call_of(event)
            call.loss = Loss.AS_BARRIER if call.is_replayed else call.loss

    def _start_collective(self, event: Event, request: int) -> None:
        plan = self._planned(event)
        if plan and plan.action:
            started = self._writer.icollective(self._communicator(plan.comm), plan.action)
            self._collectives_under_way[request] = started

    def _complete_collective(self, event: Event, *fields: Any) -> None:
        if fields[-1] in self._collectives_under_way:
            self._replayed(event)
            self._writer.wait_for_collective(self._collectives_under_way.pop(fields[-1]))

    # One-sided transfers.

    def _put(self, event: Event, window: int, target: int, size: int, matching: int) -> None:
        self._atomic(event, window, target, None, size, 0, matching)

    def _get(self, event: Event, window: int, target: int, size: int, matching: int) -> None:
        self._atomic(event, window, target, None, 0, size, matching)

    def _atomic(
        self, event: Event, window: int, target: int, _: object, put: int, got: int, matching: int
    ) -> None:
        comm = self._definitions.windows.get(window)
        if comm is None:  # a GPU's
            return
        communicator = self._communicator(comm)
        if len(communicator.members) == 1:
            return
        if comm not in self._synchronised:
            self._call_of(event).loss = Loss.UNKNOWN
            return
        self._replayed(event).loss = Loss.AS_MESSAGE
        target = self._definitions.comms[comm].index_of(target, communicator.members)
        self._transfers[window, matching] += [
            self._writer.transfer(communicator, target, size, is_put=is_put)
            for size, is_put in ((put, True), (got, False))
            if size
        ]

    def _complete_transfers(self, event: Event, window: int, matching: int) -> None:
        for request in self._transfers.pop((window, matching), ()):
            self._replayed(event)
            self._writer.wait_for_transfer(request)

    # By the kind of event. Each takes the event, and then its fields.
    HANDLERS: ClassVar[dict[str, Callable[..., None]]] = {
        "Enter": _enter_region,
        "Leave": _leave_region,
        "CallingContextEnter": _enter_context,
        "CallingContextLeave": _leave_context,
        "MeasurementOnOff": _switch_measurement,
        "BufferFlush": _flush_buffer,
        "IoOperationBegin": _use_a_file,
        "MpiSend": _send,
        "MpiIsend": _start_send,
        "MpiIsendComplete": _complete_send,
        "MpiRecv": _receive,
        "MpiIrecvRequest": _start_receive,
        "MpiIrecv": _complete_receive,
        "MpiRequestCancelled": _cancel,
        "MpiProbe": _probe,
        "MpiMrecv": _receive_probed,
        "MpiImrecvRequest": _start_probed,
        "MpiImrecv": _complete_probed,
        "MpiCollectiveEnd": _collective,
        "NonBlockingCollectiveRequest": _start_collective,
        "NonBlockingCollectiveComplete": _complete_collective,
        "RmaCollectiveEnd": _window_collective,
        "RmaPut": _put,
        "RmaGet": _get,
        "RmaAtomic": _atomic,
        "RmaOpCompleteBlocking": _complete_transfers,
        "RmaOpCompleteNonBlocking": _complete_transfers,
        "RmaOpCompleteRemote": _complete_transfers,
    }
