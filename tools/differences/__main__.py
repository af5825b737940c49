"""Hold what each fix declares against random programs: `python -m tools.differences FOLDER`.

FOLDER is the proof's. The number of programs and a seed may follow it.
"""

import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from smpi_repro.base.files import write_files
from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.fixes import ALL, chosen_fixes
from tools.differences.attribution import Difference, differences
from tools.differences.program import Program
from tools.differences.replays import random_replay
from tools.differences.running import Runner
from tools.differences.simulations import random_simulation
from tools.proof.builds import pristine
from tools.proof.workshop import Workshop


def main(folder: Path, count: int = 5000, seed: int = 1) -> int:
    fixes, workshop = chosen_fixes([ALL]), Workshop(folder)
    workshop.build(pristine(folder), "all")
    runner = Runner.compiled_in(workshop)
    libraries = workshop.libraries(fixes)
    kept = folder / "undeclared"
    shutil.rmtree(kept, ignore_errors=True)

    def compare(index: int) -> list[Difference]:
        program = (random_replay if index % 2 else random_simulation)(seed, index)
        found = differences(program, runner, fixes, libraries)
        if undeclared := [difference for difference in found if not difference.is_declared]:
            _report(program, undeclared, runner, kept / str(index))
        return found

    with ThreadPoolExecutor(available_cores()) as pool:
        by_program = list(pool.map(compare, range(count)))
    found = [difference for of_one in by_program for difference in of_one]
    tally = Counter((difference.fix.name, difference.kind.value) for difference in found)
    for (name, kind), programs in sorted(tally.items()):
        print(f"{name}: {kind} in {programs}")
    undeclared = sum(not difference.is_declared for difference in found)
    differing = sum(map(bool, by_program))
    print(f"{differing} of {count} programs differ, in {len(found)} ways; {undeclared} undeclared")
    return 1 if undeclared else 0


def _report(program: Program, undeclared: list[Difference], runner: Runner, kept: Path) -> None:
    write_files(kept, {**program.files, "run.sh": runner.script(program).encode()})
    for difference in undeclared:
        print(f"UNDECLARED: {difference.fix.name}: {difference.kind.value}, in {kept}")
        print(f"  {difference.without}\n  {difference.with_it}", flush=True)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:])))
