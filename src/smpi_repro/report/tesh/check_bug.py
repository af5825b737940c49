"""The checks of bug.tesh, which are listed in checks.json. This needs only Python and SimGrid.

`python3 check_bug.py N` prints "ok" if check N holds, and otherwise what it found.
"""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).parent
TRACE = HERE / "case/trace.paje"
# As the scripts ask SimGrid's replayer to log each action: its end, and then its text.
# Not every release logs `init`, so that never counts.
ACTION_END = re.compile(r"^ends:([\d.]+):(\d+) (?!init\b)", re.MULTILINE)

WRONG = 3  # the exit status, where a fault of this script gives 1

Event = dict[str, str]


class Wrong(Exception):
    """What was found in place of what is right."""


def replay(script: str) -> str:
    done = subprocess.run(
        ["sh", script], cwd=HERE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    log = done.stdout.decode(errors="replace")
    # Some releases exit 0 once they have reported a deadlock.
    if done.returncode or "Deadlock" in log:
        raise Wrong(f"{script} exits with status {done.returncode}:\n{log[-1500:]}")
    return log


def events() -> Iterator[Event]:
    """Each line of the trace, by the names of its fields, with its `event` and its `line`."""
    definitions: dict[str, list[str]] = {}
    fields: list[str] = []
    with TRACE.open(encoding="utf-8", errors="replace") as trace:
        for number, line in enumerate(trace, 1):
            if line.startswith("%EventDef"):
                _, name, key = line.split()
                fields = definitions[key] = [name[len("Paje") :]]
            elif line.startswith("% "):
                fields.append(line.split()[1])
            elif line.strip() and line[0] not in "#%":
                key, *values = shlex.split(line) if '"' in line else line.split()
                name, *defined = definitions[key]
                event = dict(zip(defined, values, strict=False))
                missing = " ".join(defined[len(values) :])
                yield {**event, "event": name, "line": str(number), "missing": missing}


def events_in(container: str) -> Iterator[Event]:
    """With the names of their types and values in place of the aliases."""
    names: dict[str, str] = {}
    aliases = set()
    for event in events():
        if event["event"].startswith("Define"):
            names[event["Alias"]] = event["Name"]
        elif event["event"] == "CreateContainer" and event["Name"] == container:
            aliases.add(event["Alias"])
        elif event["event"] != "CreateContainer" and event.get("Container") in aliases:
            named = {"Type": names[event["Type"]]}
            if event["event"] == "PushState":
                named["Value"] = names[event["Value"]]
            yield {**event, **named}


def levels(container: str, variables: list[str]) -> list[tuple[float, float]]:
    """Each time at which the variable changes, with its value from then on."""
    changes = [event for event in events_in(container) if event["Type"] in variables]
    if not changes:
        raise Wrong(f"the trace has no {variables[0]} for {container}")
    level, found = 0.0, []
    for event in sorted(changes, key=lambda event: float(event["Time"])):
        value = float(event["Value"])
        outcomes = {"Set": value, "Add": level + value, "Sub": level - value}
        level = outcomes[event["event"][:3]]
        found.append((float(event["Time"]), level))
    return found


def action_ends(script: str) -> dict[int, list[float]]:
    ends = defaultdict(list)
    for time, rank in ACTION_END.findall(replay(script)):
        ends[int(rank)].append(float(time))
    if not ends:
        raise Wrong(f"{script} logs no action")
    return ends


def require_within(found: float, least: float | None, most: float | None) -> None:
    if (least is not None and found < least) or (most is not None and found > most):
        raise Wrong(f"it is {found:.9g}")


def value(
    container: str, variables: list[str], time: float, least: float | None, most: float | None
) -> None:
    earlier = [level for start, level in levels(container, variables) if start <= time]
    require_within(earlier[-1] if earlier else 0, least, most)


def integral(container: str, variables: list[str], least: float, most: float) -> None:
    steps = levels(container, variables)
    areas = ((steps[i + 1][0] - steps[i][0]) * steps[i][1] for i in range(len(steps) - 1))
    require_within(sum(areas), least, most)


def ordered() -> None:
    latest: dict[tuple[str, str], float] = {}
    for event in events():
        if "Time" not in event or event["event"].endswith("Container"):
            continue
        place, time = (event["Container"], event["Type"]), float(event["Time"])
        if time < latest.get(place, 0):
            raise Wrong(f"line {event['line']} goes back from {latest[place]} to {time}")
        if place not in latest and event["event"] in ("AddVariable", "SubVariable"):
            raise Wrong(f"line {event['line']} changes a variable that is not set yet")
        latest[place] = time


def paired() -> None:
    halves = [event for event in events() if event["event"] in ("StartLink", "EndLink")]
    counts = Counter((half["Type"], half["Key"], half["event"]) for half in halves)
    for type_, key, _ in list(counts):
        starts, ends = counts[type_, key, "StartLink"], counts[type_, key, "EndLink"]
        if (starts, ends) != (1, 1):
            raise Wrong(f"the message {key} has {starts} starts and {ends} ends")


def as_declared() -> None:
    link_types: dict[str, Event] = {}
    container_types: dict[str, str] = {}
    owners: dict[str, str] = {}  # of the types of point events
    for event in events():
        if event["missing"]:
            raise Wrong(f"line {event['line']} has no {event['missing']}")
        if event["event"] == "DefineLinkType":
            link_types[event["Alias"]] = event
        elif event["event"] == "CreateContainer":
            container_types[event["Alias"]] = event["Type"]
        elif event["event"] == "DefineEventType":
            owners[event["Alias"]] = event["Type"]
        elif event["event"] == "NewEvent":
            owner = container_types[event["Container"]]
            if owner != owners[event["Type"]]:
                raise Wrong(f"line {event['line']} has a type of another kind of container")
        for end in ("StartContainer", "EndContainer"):
            if end not in event:
                continue
            if container_types[event[end]] != link_types[event["Type"]][f"{end}Type"]:
                raise Wrong(f"line {event['line']} has another type of {end} than was declared")


def calls_named(container: str, calls: list[str]) -> None:
    states = {event["Value"] for event in events_in(container) if event["event"] == "PushState"}
    words = re.findall("[a-z]+", " ".join(states).lower())
    if any(call.lower() not in words for call in calls):
        raise Wrong(f"its states are {', '.join(sorted(states))}")


def written_before(time: float) -> None:
    """The names of states are written at once, so they show how far the file had got."""
    for event in events():
        if event["event"] == "DefineEntityValue" and "finalize" in event["Name"]:
            raise Wrong("no such event is written yet")
        if event["event"] in ("PushState", "PopState") and float(event["Time"]) >= time:
            return


def ends(
    script: str, ranks: list[int] | None, index: int, least: float | None, most: float | None
) -> None:
    """The latest end, among those ranks or all, of their action at `index`."""
    found = action_ends(script)
    require_within(max(found[rank][index] for rank in ranks or found), least, most)


def same_times(script: str, variant: str, speedup: float, tolerance: float, slack: float) -> None:
    original, varied = action_ends(script), action_ends(variant)
    for rank, due in original.items():
        # Where the variant has other actions, only the last ones correspond.
        first = 0 if len(due) == len(varied[rank]) else -1
        for time, actual in zip(due[first:], varied[rank][first:], strict=True):
            if abs(actual * speedup - time) > tolerance * time + slack:
                raise Wrong(f"an action of rank {rank} ends at {actual}, not at {time / speedup}")


CHECKS: dict[str, Callable[..., object]] = {
    check.__name__: check
    for check in (
        *(replay, ends, same_times),
        *(levels, value, integral, ordered, paired, as_declared, calls_named, written_before),
    )
}


def main(number: int) -> int:
    check = json.loads((HERE / "checks.json").read_text(encoding="utf-8"))[number]
    try:
        CHECKS[check["function"]](**check["arguments"])
    except Wrong as found:
        print(found)
        return WRONG
    print("ok")
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
