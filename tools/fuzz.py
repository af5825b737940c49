"""Coverage-guided fuzzing: `fuzz.py TARGET CORPUS SECONDS`. Any exception but ours is a bug."""

import io
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["smpi_repro"]):
    from smpi_repro.base.errors import SmpiReproError, has_errors
    from smpi_repro.case.deployment import deployment_of, options_of
    from smpi_repro.case.launcher import parse_command
    from smpi_repro.case.model import case_from_files
    from smpi_repro.case.staging import stage
    from smpi_repro.evidence.of_file import FileEvidence
    from smpi_repro.judge.pipeline import judge_file
    from smpi_repro.judge.request import Request
    from smpi_repro.lint import lint
    from smpi_repro.paje.dump import write_csv
    from smpi_repro.paje.reader import read_events
    from smpi_repro.paje.tables import Tables
    from smpi_repro.simgrid.builds import Build

ROOT = Path(__file__).parent.parent
TARGET, CORPUS, SECONDS = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
SEPARATOR = b"\n====\n"
CASE_FILES = [
    "case.toml",
    "platform.xml",
    "hostfile",
    "trace_files.txt",
    "traces/rank-0.txt",
    "traces/rank-1.txt",
]
# With no library, lint runs all of our own checks and never asks SimGrid.
NO_SIMGRID = Build(Path("smpirun"), "4.1", None, stamp=0)


def paje(data: bytes) -> None:
    path = CORPUS.with_suffix(".paje")
    path.write_bytes(data)
    file = read_events(path, extras=True)
    write_csv(Tables(file), io.BytesIO(), decimals=6, header=True, user_defined=True)
    judge_file(FileEvidence(path), Request())


def case(data: bytes) -> None:
    read = case_from_files("case", dict(zip(CASE_FILES, data.split(SEPARATOR), strict=False)))
    if not has_errors(lint(read, NO_SIMGRID).problems):
        stage(read)


def launcher(data: bytes) -> None:
    line = parse_command([data.decode(errors="replace")])
    options_of(line)
    # A hostfile would be read from the disk.
    if not line.values["hostfile"] and "/" not in "".join(line.values["nodelist"]):
        deployment_of(line, {})


SEEDS = {
    "paje": [(ROOT / "tests/data/dialects.paje").read_bytes()],
    "case": [
        SEPARATOR.join((ROOT / "cases" / name / file).read_bytes() for file in CASE_FILES)
        for name in ("two-ranks", "waitall-tags", "test-ends-message")
    ],
    "launcher": [
        b"srun -N 2 --ntasks-per-node=2 -w n[01-3,7] ./a -n 5",
        b"mpirun -H a:2,b --cfg=a:b -np 4 ./a",
    ],
}


def one_input(data: bytes) -> None:
    with suppress(SmpiReproError):
        {"paje": paje, "case": case, "launcher": launcher}[TARGET](data)


for number, seed in enumerate(SEEDS[TARGET]):
    (CORPUS / f"seed-{number}").write_bytes(seed)
flags = [
    f"-max_total_time={SECONDS}",
    "-seed=1",
    "-timeout=20",
    "-verbosity=0",
    "-print_final_stats=1",
]
atheris.Setup([sys.argv[0], str(CORPUS), f"-artifact_prefix={CORPUS.parent}/", *flags], one_input)
atheris.Fuzz()
