"""What SimGrid's output says."""

from __future__ import annotations

import re
import signal
from collections import Counter
from collections.abc import Mapping
from enum import Enum

# SimGrid refuses its input with SIGABRT, and never with these.
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)

# 3.22 has the cause of a "Replay error" on the next line.
_FATAL = re.compile(
    r"\[\w+/(?:CRITICAL|ERROR)\] (?!Current backtrace|Exiting now)(?:Replay error:\n)?(.*)"
)
_FATAL_OUTSIDE_SIMGRID = re.compile(
    r"^(Segmentation fault|Access violation.*|.*Assertion .*|\s+what\(\).*|terminate called.*"
    r"|.*\*\* error: .*|.*error while loading shared.*|Unable to find a BMF allocation.*)",
    re.MULTILINE,
)
# What glibc says before it aborts a program that has damaged its own memory.
_CORRUPTION = re.compile(
    r"^((?:free|realloc|malloc\w*|munmap_chunk|mremap_chunk|_?int_\w+|tcache_\w+)\(\): .*"
    r"|double free .*|corrupted .*|invalid fastbin .*|Fatal glibc error: .*"
    r"|.*malloc\.c:\d+: .*|\*\*\* .* detected \*\*\*.*)",
    re.MULTILINE,
)
_STAMP = re.compile(r"^\[(?:.*?\) )?\s*(\d+\.\d+)\] ", re.MULTILINE)
_FROM_A_RANK = re.compile(r"^\[.*?:\(\d+\) \d+\.\d+\] ", re.MULTILINE)
_REFUSED_OPTION = re.compile(
    r"Bad config key|is invalid! Valid|Valid values|has no algorithm|Invalid configuration"
    r"|badly formatted|invalid (integer|double)|not a boolean|Invalid (value|(system )?solver)"
    r"|Cannot use the BMF|Malformed radical for"
)
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}|(?<=_)\d+(?=_\d+\.so)|(?<=smpitmp-)\w+")


class Complaint(Enum):
    """The fatal messages that we act on, each with the pattern of SimGrid's words for it."""

    NETWORK_MODEL_CHANGED = "Changing the network or CPU model is not allowed"
    NO_BMF_SOLVER = "Cannot use the BMF solver"
    NO_NS_3 = "[Mm]odel 'ns-3'|Please activate (ns-3|NS3) support"
    UNKNOWN_TO_NS_3 = "is unknown to ns-3"


class Shortage(Enum):
    """What a program may run out of, each with the words that it then dies with."""

    DISK = "No space left on device|Disk quota exceeded"
    FILE_SIZE = "File too large|File size limit exceeded"
    STACKS = "Failed to (protect|allocate) stack"
    COPIES = "dlopen failed: .*(failed to map segment|Cannot allocate memory)"
    MEMORY = "bad_alloc|Cannot allocate memory|Memory (re-|c)?allocation of|failed to map segment"
    FILES = "Too many open files|Cannot read replay file"


def shortage(output: str) -> Shortage | None:
    return next((known for known in Shortage if re.search(known.value, output)), None)


def complaint(output: str) -> Complaint | None:
    message = fatal_message(output) or ""
    return next((known for known in Complaint if re.search(known.value, message)), None)


def host_off_at_the_start(output: str) -> str | None:
    found = re.search(r"Cannot launch (?:actor|process) '.*?' on failed host '(.*)'", output)
    return found[1] if found else None


def without_particulars(message: str) -> str:
    """The same crash names another rank or link from one case to the next.

    "container with name l3_DOWN not found" becomes "container with name X_UP not found".
    """
    message = re.sub(r"with name \S*_(UP|DOWN) ", "with name X_UP ", message)
    message = re.sub(r"with name (?!X_UP )\S* ", "with name X ", message)
    message = re.sub(r"from (\S+) to \1 but", "from X to X but", message)
    return re.sub(r"\b\d+\b", "N", message)


def without_addresses(output: str) -> str:
    """Addresses, process ids and temporary names differ from one run to the next."""
    return _ADDRESS.sub("...", output)


def fatal_message(output: str) -> str | None:
    """SimGrid's first complaint, without the backtrace."""
    found = (
        _FATAL.search(output) or _CORRUPTION.search(output) or _FATAL_OUTSIDE_SIMGRID.search(output)
    )
    return without_addresses(found[1]).strip()[:400] if found else None


def corruption(output: str) -> str | None:
    """The C library's abort message, which may follow a complaint of SimGrid's own."""
    found = _CORRUPTION.search(output)
    return without_addresses(found[1]).strip()[:400] if found else None


def quotes_corruption(message: str) -> bool:
    """Whether some clause of it is such a message."""
    starts = (found.end() for found in re.finditer("^|: ", message))
    return any(_CORRUPTION.match(message[start:]) for start in starts)


def platform_fault(output: str) -> tuple[int | None, str]:
    message = fatal_message(output) or output.strip()[-300:] or "it crashes while loading it"
    if found := re.search(r"platform\.xml:(\d+): (?:Invalid XML \(.*?\): )?(.*)", message):
        return int(found[1]), found[2]
    return None, message


def is_deadlock(output: str) -> bool:
    return bool(re.search(r"CRITICAL\] Oops ?! Deadlock", output))


def blocked_ranks(output: str) -> list[int]:
    """Those that SimGrid lists after a deadlock, each as "(RANK@HOST)"."""
    _, _, report = output.partition("Deadlock")
    return sorted(set(map(int, re.findall(r" \((\d+)@", report))))


def ranks_started(output: str) -> bool:
    """Once the platform is loaded, SMPI remarks on smpi/host-speed, unless that is set."""
    return "You did not set the power of the host" in output or bool(_FROM_A_RANK.search(output))


def answered_ctrl_c(output: str) -> bool:
    return "CTRL-C" in output


def refused_option(output: str, stated: Mapping[str, str]) -> str | None:
    """Which of the stated options SimGrid aborted on, if it did."""
    if complaint(output) in (Complaint.NETWORK_MODEL_CHANGED, Complaint.NO_NS_3):
        return next((name for name in ("network/model", "cpu/model") if name in stated), None)
    message = fatal_message(output) or ""
    if not _REFUSED_OPTION.search(message):
        return None
    named = [
        name
        for name, value in stated.items()
        if message.endswith(f": {name}") or f"'{value}'" in message
    ]
    # It echoes each option before it parses the value.
    echoed = [
        name for name in re.findall(r"Configuration change: Set '(.*?)'", output) if name in stated
    ]
    return next(iter([*named, *reversed(echoed), *stated]), None)


def known_options(output: str) -> list[str]:
    """The list that follows "Bad config key"."""
    return re.findall(r"^  ([\w/-]+): \(", output, re.MULTILINE)


def end_time(output: str) -> float | None:
    """The clock, to six decimals, as the last rank ends.

    It is the line's stamp. The figure in the message counts from that rank's `init`.
    """
    times = re.findall(r"(\d+\.\d+)\] \[smpi_replay/INFO\] Simulation time ", output)
    return max(map(float, times), default=None)


def last_time(output: str) -> float | None:
    return max(map(float, _STAMP.findall(output)), default=None)


def finished_actions(output: str) -> Counter[int]:
    """By rank, in the output of a run with the replay's verbose log."""
    return Counter(
        map(int, re.findall(r"\[smpi_replay/VERBOSE\] (\d+) (?!init\b)[a-zA-Z]", output))
    )
