"""Coverage-guided fuzzing: `fuzz.py TARGET CORPUS SECONDS`. Any exception but ours is a bug."""

import io
import os
import random
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["smpi_repro"]):
    from smpi_repro.analysis.profile.statistics import profile_of
    from smpi_repro.base.errors import SmpiReproError, has_errors
    from smpi_repro.case.case import case_from_files
    from smpi_repro.case.staging import stage
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.intake.launchers.command_line import parse_command
    from smpi_repro.intake.launchers.deployment import deployment_of, place
    from smpi_repro.intake.launchers.settings import options_of, variables_of
    from smpi_repro.judge.pipeline import judge_file
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.stated_usage import usage_in
    from smpi_repro.lint import lint
    from smpi_repro.paje import outline
    from smpi_repro.paje.chrome import write_chrome
    from smpi_repro.paje.dump import write_csv
    from smpi_repro.paje.reader import read_events
    from smpi_repro.paje.tables import Tables
    from smpi_repro.report.profile.export import to_json
    from smpi_repro.report.profile.text import to_text
    from smpi_repro.simgrid.build.installed import Build

ROOT = Path(__file__).absolute().parent.parent
TARGET, CORPUS, SECONDS = sys.argv[1], Path(sys.argv[2]).absolute(), sys.argv[3]
SEPARATOR = b"\n====\n"
CASE_FILES = [
    "case.toml",
    "platform.xml",
    "hostfile",
    "trace_files.txt",
    "traces/rank-0.txt",
    "traces/rank-1.txt",
]
ALL_ACTIONS = """\
{me} init
{me} compute 1e6
{me} sleep 0.5
{me} isend {peer} 3 10 1
{me} irecv {peer} 3 10 1
{me} test {peer} {me} 3
{me} waitall
{me} irecv -555 -444 8
{me} send {peer} 0 8
{me} waitall
{me} sendRecv 4 {peer} 4 {peer} 0 0
{me} barrier
{me} bcast 8 0 0
{me} reduce 8 100 0 0
{me} allreduce 8 100 0
{me} scan 8 1 0
{me} alltoall 2 2 0 0
{me} gather 2 2 0 0 0
{me} scatter 2 2 0 0 0
{me} allgather 2 2 0 0
{me} gatherv 2 2 2 0 0 0
{me} scatterv 2 2 2 0 0 0
{me} allgatherv 2 2 2 0 0
{me} alltoallv 4 2 2 4 2 2 0 0
{me} reducescatter 2 2 10 0
{me} finalize
"""
ODD_WORDS = [b"", b'""', b"0", b"-1", b"1e308", b"-1e308", b"5e-324", b"nan", b"\xff", b"x" * 200]
# With no library, lint runs all of our own checks and never asks SimGrid.
NO_SIMGRID = Build(Path("smpirun"), "4.1", None, stamp=0)


def paje(data: bytes) -> None:
    path = CORPUS.with_suffix(".paje")
    path.write_bytes(data)
    evidence = FileEvidence(path)
    judge_file(evidence, Request())
    file = read_events(path, extras=True)
    write_csv(Tables(file), io.BytesIO(), decimals=6, header=True, user_defined=True)
    write_chrome(Tables(file), io.BytesIO())
    Tables(file).whole()
    outline.types(file)
    outline.containers(file.hierarchy)
    if not file.is_empty and (profile := profile_of(file, clusters=2, frames=2, bins=3, seed=0)):
        usage = usage_in(evidence)
        list(to_text(profile, usage))
        to_json(profile, usage, "trace")


def mutate_paje(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly change one word of an event. Changes of bytes seldom get past the header."""
    chance = random.Random(seed)
    lines = [line.split(b" ") for line in data.split(b"\n")]
    events = [words for words in lines if not words[0].startswith((b"%", b"#"))]
    if not events or chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    words, other = chance.choice(events), chance.choice(events)
    if chance.random() < 0.2:
        lines.insert(lines.index(other), words)
    else:
        words[chance.randrange(len(words))] = chance.choice(chance.choice([other, ODD_WORDS]))
    return b"\n".join(b" ".join(words) for words in lines)[:max_size]


def case(data: bytes) -> None:
    read = case_from_files("case", dict(zip(CASE_FILES, data.split(SEPARATOR), strict=False)))
    if not has_errors(lint(read, NO_SIMGRID).problems):
        stage(read)


def case_with(changed: dict[str, bytes]) -> None:
    """A valid case but for some files, so that no mutation is spent on the others."""
    files = {name: (ROOT / "cases/two-ranks" / name).read_bytes() for name in CASE_FILES}
    case(SEPARATOR.join((files | changed).values()))


def traces(data: bytes) -> None:
    first, _, second = data.partition(SEPARATOR)
    case_with({"traces/rank-0.txt": first, "traces/rank-1.txt": second})


def hostfile(data: bytes) -> None:
    case_with({"hostfile": data})


def launcher(data: bytes) -> None:
    line = parse_command([data.decode(errors="replace")])
    options_of(line)
    variables_of(line, {})
    # With no slash, the files that the line names are those of the folder that we made.
    if b"/" not in data:
        deployment = deployment_of(line, {})
        ranks = deployment.ranks or 3
        assert len(place(deployment, ranks, ["a", "b", "c"])) == ranks


TARGETS = {target.__name__: target for target in (paje, case, traces, hostfile, launcher)}
SEEDS = {
    "paje": [path.read_bytes() for path in sorted((ROOT / "tests/data").glob("*.paje"))],
    "case": [
        SEPARATOR.join((ROOT / "cases" / name / file).read_bytes() for file in CASE_FILES)
        for name in ("two-ranks", "waitall-tags", "test-ends-message")
    ],
    "traces": [
        SEPARATOR.join(path.read_bytes() for path in paths)
        for folder in sorted(ROOT.glob("cases/*/traces"))
        if len(paths := sorted(folder.iterdir())) == 2
    ]
    + [SEPARATOR.join(ALL_ACTIONS.format(me=me, peer=1 - me).encode() for me in (0, 1))],
    "hostfile": [b"a\na\n", b"\xef\xbb\xbfa:2 # two\r\n", b"a slots=1 max_slots=4\n\n\ta : 1"],
    "launcher": [
        b"srun -N 4 --ntasks-per-node=2 -w n[01-3,7] -m plane=2 a -n 5",
        b"SLURM_NNODES=2 srun -lun4 -x b --export=ALL,A=1 -m cyclic:block a",
        b"srun -w b,a*2 -m arbitrary 'a' < in",
        b"srun -F names a",
        b"SLURM_JOB_CPUS_PER_NODE='6,2(x2)' SLURM_NTASKS=5 srun -N2 -c2 -O -m plane=2 a",
        b"mpirun -H a:2,b --cfg=a:b -np 4 --mca btl self -x A=$B a",
        b"mpirun -hostfile slots --map-by node:PE=2 --rank-by core -n 3 a",
        b"mpirun --map-by ppr:2:node -n 3 a",
        b"mpiexec.hydra -f names -ppn 2 -genv A=1 -env B 2 a",
        b"smpirun -replay list -platform p -hostfile slots -trace-file t--cfg=a:b",
    ],
}


def one_input(data: bytes) -> None:
    with suppress(SmpiReproError):
        TARGETS[TARGET](data)


for number, seed in enumerate(SEEDS[TARGET]):
    (CORPUS / f"seed-{number}").write_bytes(seed)
hostfiles = CORPUS.with_suffix(".hostfiles")
hostfiles.mkdir(exist_ok=True)
os.chdir(hostfiles)
Path("names").write_bytes(b"a\nb\na\n")
Path("slots").write_bytes(b"a slots=2 max_slots=3\nb:1\n")
flags = [
    f"-max_total_time={SECONDS}",
    "-seed=1",
    "-timeout=20",
    "-verbosity=0",
    "-print_final_stats=1",
]
atheris.Setup(
    [sys.argv[0], str(CORPUS), f"-artifact_prefix={CORPUS.parent}/", *flags],
    one_input,
    **({"custom_mutator": mutate_paje} if TARGET == "paje" else {}),
)
atheris.Fuzz()
