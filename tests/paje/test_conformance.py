"""What is wrong in a Paje file, held against what pj_dump refuses."""

import os
import random
import subprocess

import pytest
from support import DATA, EVENTS, need_program

from smpi_repro import check_trace, read_paje

# The seeds to try. Set it to some thousands after a change of the rules.
MUTANTS = int(os.getenv("SMPI_REPRO_PAJE_MUTANTS", "120"))
STRUCTURE = ["well-formed", "time-ordered", "messages-paired"]
DEFINITIONS = EVENTS | {
    "variable-type": ("PajeDefineVariableType", "Alias Type Name Color"),
    "value": ("PajeDefineEntityValue", "Alias Type Name Color"),
}
HEADER = [
    line
    for number, (name, fields) in DEFINITIONS.items()
    for line in [
        f"%EventDef {name} {number}",
        *(f"% {field} string" for field in fields.split()),
        "%EndEventDef",
    ]
]
DECLARATIONS = """container-type H 0 HOST
container-type P H PROCESS
variable-type V H load 1,0,0
state-type S P activity
event-type E P signal
link-type M 0 P P message
link-type N H P P local
value x S running 0,1,0
value m M data 0,0,1,1
create 0 a H 0 left
create 0 b H 0 right
create 0 p P a first
create 0 q P a second
create 0 r P b third""".splitlines()
BODY = """set 0 V a 1
state 1 S r y
push 1 S p x
start 1 M 0 m p k1
add 2 V a 2
event 2 E q ping
push 2 S p y
end 3 M 0 m r k1
value z S waiting 0,1,1
end 4 N a n q k1
start 3 N a n p k1
pop 4 S p
start 4 M 0 m q k2
sub 5 V a 1
event 5 E q pong
pop 5 S p
end 6 M 0 m p k2
state 6 S r z
reset 7 S r
destroy 7 P p
destroy 8 H a""".splitlines()
# For each field, texts that are right in some places and wrong in others.
TYPES, CONTAINERS = list("0HPVSEMN?"), list("0abpqr?")
CHOICES = {
    "Time": list("0123456789"),
    "Type": TYPES,
    "StartContainerType": TYPES,
    "EndContainerType": TYPES,
    "Container": CONTAINERS,
    "StartContainer": CONTAINERS,
    "EndContainer": CONTAINERS,
    "Alias": [*TYPES, *CONTAINERS, "x", "y", "m"],
    "Name": [*CONTAINERS, "x", "y", "running"],
    "Value": ["1", "m", "n", "x", "z", "waiting"],
    "Key": ["k1", "k2", "k3"],
    "Color": ["1,1,1", "red", "1,1", "1,1,1,1,1"],
}
# What pj_dump may let through and we do not. docs/traces.md gives the reasons.
STRICTER = {
    "acausal",
    "field-count",
    "not-a-number",
    "open-state",
    "states-disorder",
    "wrong-destruction",
}


def write(folder, lines):
    path = folder / "trace.paje"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def is_refused(path):
    done = subprocess.run([need_program("pj_dump"), "-q", path], capture_output=True)
    return done.returncode != 0


def faults(path):
    result = check_trace(path, invariants=STRUCTURE)
    if result.verdict == "invalid":
        return {"header"}
    return {
        "not-a-number" if "is not a number" in violation.message else violation.kind
        for finding in result.invariants.values()
        for violation in finding.violations
    }


def mutate(lines, chance):
    index = chance.randrange(len(lines))
    kind, *fields = lines[index].split()
    match chance.choice(["field"] * 5 + ["copy-and-change", "copy", "move", "delete", "kind"]):
        case "field" | "copy-and-change" as how:
            position = chance.randrange(len(fields))
            names = DEFINITIONS[kind][1].split()
            fields[position] = chance.choice(CHOICES[names[position % len(names)]])
            stop = index + 1 if how == "field" else index
            lines[index:stop] = [" ".join([kind, *fields])]
        case "copy":
            lines.insert(chance.randrange(index, len(lines) + 1), lines[index])
        case "move":
            lines.insert(chance.randrange(len(lines)), lines.pop(index))
        case "delete":
            del lines[index]
        case "kind":
            lines[index] = " ".join([chance.choice(list(DEFINITIONS)), *fields])


def mutant(seed):
    chance = random.Random(seed)
    header, events = list(HEADER), DECLARATIONS + BODY
    if chance.random() < 0.05:
        index = chance.randrange(len(header) - 1)
        header[index : index + 1] = [header[index]] * chance.choice([0, 2])
    for _ in range(chance.choice([1, 1, 1, 2])):
        mutate(events, chance)
    return header + events


def test_the_file_that_is_mutated_is_sound(tmp_path):
    path = write(tmp_path, HEADER + DECLARATIONS + BODY)
    assert (faults(path), is_refused(path)) == (set(), False)


@pytest.mark.parametrize(
    ("events", "kind", "words"),
    [
        ("create 1 s P 0 lost", "misplaced-container", "'PROCESS' 'lost' is created in the root"),
        ("container-type Z 0 0", "reserved-name", "named '0'"),
        ("link-type Z 0 P ? astray", "link-end-type", "'astray' end at an unknown type"),
        ("variable-type Z H heat red", "bad-color", "'red' is not three or four numbers"),
        ("value z S late 1,1", "bad-color", "'1,1'"),
        ("value z V hot 1,1,1", "misplaced-value", "'load' is for variables"),
        ("value x S other 1,1,1", "redefined-value", "'x' of 'activity' exists since line"),
        ("value z S x 1,1,1", "redefined-value", "'x' of 'activity' exists since line"),
        ("state 1 S p z; value z S late 1,1,1", "redefined-value", "'z' of 'activity'"),
        ("destroy 1 H p", "wrong-destruction", "'first' is destroyed as a 'HOST'"),
        ("destroy 2 H a; destroy 1 P p", "wrong-destruction", "at 1, though line"),
        ("set 3 V a 1; destroy 2 H a", "after-end", "after the container's end, at 2"),
        ("start 1 M a m p k; end 2 M a m q k", "misplaced-type", "not declared for a 'HOST'"),
        ("start 1 M 0 m a k; end 2 M 0 m q k", "link-end-type", "starts at the 'HOST' 'left'"),
        ("start 1 M 0 m p k; end 2 M 0 m a k", "link-end-type", "ends at the 'HOST' 'left'"),
        ("start 1 M 0 m p k; end 2 M 0 n q k", "link-values", "value 'm' and ends with 'n'"),
        ("start 1 M 0 m p k; end 2 M 0 m q k;" * 2, "reused-key", "'k' takes a key that is in use"),
        ("start 1 M 0 topology p k", "unpaired-link", "with no other half"),
        (
            "%EventDef PajePopState 9; % Time date; % Type string; % Type string;"
            "% Container string; %EndEventDef",
            "repeated-field",
            "'Type' twice",
        ),
    ],
)
def test_each_rule_of_pj_dump_is_one_of_well_formed(tmp_path, events, kind, words):
    path = write(tmp_path, HEADER + DECLARATIONS + events.split(";"))
    [violation] = check_trace(path, invariants=["well-formed"]).invariants["well-formed"].violations
    assert (violation.kind, words in violation.message) == (kind, True)
    assert [defect.kind for defect in read_paje(path).findings] == [kind]
    assert is_refused(path)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("wrong-parent", "misplaced-container"),
        ("link-values", "link-values"),
        ("link-wrong-end", "link-end-type"),
    ],
)
def test_a_stored_file_that_pj_dump_refuses_fails(name, kind):
    path = DATA / f"{name}.paje"
    result = check_trace(path)
    kinds = {violation.kind for violation in result.invariants["well-formed"].violations}
    assert (result.verdict, kinds, is_refused(path)) == ("fail", {kind}, True)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("event 2 E p x; event 1 E p x", {"events-disorder"}),
        (
            "start 1 M 0 m p j; start 1 M 0 m p k; end 3 M 0 m q j; end 2 M 0 m q k",
            {"links-disorder"},
        ),
        ("start 2 M 0 m p j; start 1 M 0 m p k; end 2 M 0 m q j; end 3 M 0 m q k", set()),
        ("destroy 2 H a; destroy 2 P p", set()),
        (
            "%EventDef PajeTraceFile f; % Container string; % Type string; % Filename string;"
            "% Size float; %EndEventDef; f a H other.paje 1.5",
            set(),
        ),
    ],
)
def test_other_files_are_judged_as_by_pj_dump(tmp_path, events, expected):
    path = write(tmp_path, HEADER + DECLARATIONS + events.split(";"))
    assert (faults(path), is_refused(path)) == (expected, bool(expected))


@pytest.mark.parametrize(
    "events",
    [
        "destroy 2 H a; set 3 V a 1",
        "destroy 2 H a; set 1 V a 1",
        "destroy 2 H a; event 2 E p x",
        "event 3 E p x; destroy 2 H a",
        "destroy 2 H a; create 2 s P a late",
        "start 1 N a m p k; destroy 2 H a; end 3 N a m q k",
    ],
)
def test_an_event_after_the_end_of_its_container_is_a_fault(tmp_path, events):
    assert faults(write(tmp_path, HEADER + DECLARATIONS + events.split(";"))) == {"after-end"}


def test_no_public_trace_that_pj_dump_reads_has_a_fault(corpus):
    accepted = [path for path in (corpus / "paje").iterdir() if not is_refused(path)]
    assert len(accepted) >= 12
    assert [path.name for path in accepted if faults(path)] == []


def test_we_find_a_fault_where_pj_dump_refuses_and_only_there(tmp_path):
    missed, false_alarms, refusals = [], [], 0
    for seed in range(MUTANTS):
        path = write(tmp_path, mutant(seed))
        found = faults(path)
        if is_refused(path):
            refusals += 1
            if not found and not repeats_a_value(path):
                missed.append(seed)
        elif not is_deliberate(found):
            false_alarms.append(seed)
    assert (missed, false_alarms) == ([], [])
    assert 0.3 < refusals / MUTANTS < 0.8


def is_deliberate(found):
    """pj_dump skips what follows a container's end, and makes a link of two starts or two ends."""
    has_twin_halves = "reused-key" in found and found & {"no-end", "no-start"}
    return found <= STRICTER or "after-end" in found or has_twin_halves


def repeats_a_value(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    values = [tuple(line.split()[:4]) for line in lines if line.startswith("value ")]
    return len(set(values)) < len(values)
