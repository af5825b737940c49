"""A slow reader that takes one line at a time, and is simple enough to be checked by eye."""

import shlex
from collections import defaultdict


def read(text):
    """Sorted rows of states, variables, links and events. Takes a well-formed trace whose references are aliases."""
    definitions, fields = {}, None
    names, type_names, parents, destroyed = {"0": "0"}, {}, {}, {}
    series, halves, times = defaultdict(list), defaultdict(lambda: ([], [])), [0]
    for words in filter(None, (shlex.split(line, comments=True) for line in text.splitlines())):
        if words[0] == "%EventDef":
            fields = []
            definitions[words[2]] = words[1], fields
        elif words[0] == "%":
            fields.append(words[1])
        elif words[0] != "%EndEventDef":
            kind, declared = definitions[words[0]]
            event = dict(zip(declared, words[1:], strict=True), kind=kind)
            event["Time"] = float(event.get("Time", 0))
            times.append(event["Time"])
            if kind.startswith("PajeDefine"):
                type_names[event["Alias"]] = event["Name"]
            elif kind == "PajeCreateContainer":
                names[event["Alias"]], parents[event["Alias"]] = event["Name"], event["Container"]
            elif kind == "PajeDestroyContainer":
                destroyed[event["Name"]] = event["Time"]
            elif kind.endswith("Link"):
                halves[event["Container"], event["Type"], event["Key"]][
                    kind == "PajeEndLink"
                ].append(event)
            else:
                series[event["Container"], event["Type"]].append(event)

    rows = defaultdict(list)
    for (container, type_), events in series.items():
        end = max(destroyed.get(container, max(times)), *(event["Time"] for event in events))
        family = {"ble": variables, "ate": states, "ent": instants}[events[0]["kind"][-3:]]
        rows[family.__name__] += [
            (names[container], type_names[type_], *row) for row in family(events, end)
        ]
    for (container, type_, key), (starts, ends) in halves.items():
        for start, end in zip(starts, ends, strict=False):
            peers = names[start["StartContainer"]], names[end["EndContainer"]]
            rows["links"].append(
                (
                    names[container],
                    type_names[type_],
                    start["Time"],
                    end["Time"],
                    start["Value"],
                    *peers,
                    key,
                )
            )
    return [sorted(rows[name]) for name in ("states", "variables", "links", "instants")]


def variables(events, end):
    level, after, initialised = 0.0, {}, False
    for event in sorted(events, key=lambda each: each["Time"]):
        value = float(event["Value"])
        if event["kind"] == "PajeSetVariable":
            level, initialised = value if initialised or value else level, True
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


def instants(events, _):
    return [(event["Time"], event["Value"]) for event in events]
