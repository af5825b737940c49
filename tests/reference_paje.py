"""A slow reader that takes one line at a time, and is simple enough to be checked by eye."""

import shlex
from collections import defaultdict


def read(text):
    """Sorted rows of states, variables, links and events.

    Takes a well-formed trace whose references are aliases.
    """
    names, type_names, destroyed = {"0": "0"}, {}, {}
    series, starts, ends = defaultdict(list), defaultdict(list), defaultdict(list)
    last_time = 0
    for event in parse(text):
        kind, place = event["kind"], (event.get("Container"), event["Type"])
        last_time = max(last_time, event["Time"])
        if kind.startswith("PajeDefine"):
            type_names[event["Alias"]] = event["Name"]
        elif kind == "PajeCreateContainer":
            names[event["Alias"]] = event["Name"]
        elif kind == "PajeDestroyContainer":
            destroyed[event["Name"]] = event["Time"]
        elif kind == "PajeStartLink":
            starts[place, event["Key"]].append(event)
        elif kind == "PajeEndLink":
            ends[place, event["Key"]].append(event)
        else:
            series[place].append(event)

    state_rows, variable_rows, link_rows, event_rows = [], [], [], []
    for (container, type_), events in series.items():
        place = names[container], type_names[type_]
        end = max(destroyed.get(container, last_time), *(event["Time"] for event in events))
        if events[0]["kind"].endswith("State"):
            state_rows += [(*place, *row) for row in states(events, end)]
        elif events[0]["kind"].endswith("Variable"):
            variable_rows += [(*place, *row) for row in variables(events, end)]
        else:
            event_rows += [(*place, event["Time"], event["Value"]) for event in events]
    for link in starts:
        (container, type_), key = link
        place = names[container], type_names[type_]
        for start, end in zip(starts[link], ends[link], strict=False):
            peers = names[start["StartContainer"]], names[end["EndContainer"]]
            link_rows.append((*place, start["Time"], end["Time"], start["Value"], *peers, key))
    return [sorted(rows) for rows in (state_rows, variable_rows, link_rows, event_rows)]


def parse(text):
    """Each event as a dictionary of its fields, and its `kind`."""
    definitions, fields = {}, None
    for line in text.splitlines():
        match shlex.split(line, comments=True):
            case [] | ["%EndEventDef"]:
                pass
            case ["%EventDef", kind, number]:
                fields = []
                definitions[number] = kind, fields
            case ["%", field, _]:
                fields.append(field)
            case [number, *words]:
                kind, declared = definitions[number]
                event = dict(zip(declared, words, strict=True), kind=kind)
                yield event | {"Time": float(event.get("Time", 0))}


def variables(events, end):
    level, after, initialised = 0.0, {}, False
    for event in sorted(events, key=lambda event: event["Time"]):
        value = float(event["Value"])
        if event["kind"] == "PajeSetVariable":
            if initialised or value != 0:  # the first `Set 0` only initialises
                level = value
            initialised = True
        else:
            level += value if event["kind"] == "PajeAddVariable" else -value
        after[event["Time"]] = level
    return list(zip(after, [*list(after)[1:], end], after.values(), strict=True))


def states(events, end):
    stack, rows = [], []
    for event in [*events, {"kind": "PajeResetState", "Time": end}]:
        closes = {"PajePushState": 0, "PajePopState": 1}.get(event["kind"], len(stack))
        for _ in range(min(closes, len(stack))):
            opened = stack.pop()
            rows.append((opened["Time"], event["Time"], len(stack), opened["Value"]))
        if "Value" in event:
            stack.append(event)
    return rows
