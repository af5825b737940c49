"""With all the fixes, neither the catalogue nor a hunt shows a bug."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tools.proof.builds import CASES, fixed, results, smpi_repro, told

_SEEDS = (1, 2, 3)
_HUNT = ["--count", 1000, "--budget", 36_000]


def catalogue(folder: Path) -> Iterator[str]:
    found = results(CASES, "--probe", "--simgrid", fixed())
    for result in found.values():
        if result["verdict"] == "skipped":  # it is for other releases
            print(told(result))
        elif result["verdict"] != "pass":
            yield told(result)
    agreement = Counter(
        result["invariants"].get("trace-matches-solver", {}).get("status", "left out")
        for result in found.values()
    )
    print(f"{len(found)} cases; SimGrid's trace against ours: {dict(agreement)}")


def hunt(folder: Path) -> Iterator[str]:
    out = folder / "found"
    shutil.rmtree(out, ignore_errors=True)
    for seed in _SEEDS:
        flags = ["--out", out / f"seed-{seed}", "--seed", seed, *_HUNT, "--simgrid", fixed()]
        report = json.loads(smpi_repro("hunt", *flags, "--json").stdout)
        yield from (f"the hunt found {find['case']} {find['seen']} times" for find in report["new"])
        print(f"Seed {seed}: {report['verdicts']}", flush=True)
