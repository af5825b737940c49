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
from tools.differences.attribution import Comparison, compare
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
    kept = folder / "programs"
    shutil.rmtree(kept, ignore_errors=True)

    def try_one(index: int) -> Comparison:
        program = (random_replay if index % 2 else random_simulation)(seed, index)
        comparison = compare(program, runner, fixes, libraries)
        undeclared = [it for it in comparison.differences if not it.is_declared]
        if undeclared or comparison.always_fails:
            script = runner.script(program).encode()
            write_files(kept / str(index), {**program.files, "run.sh": script})
        for it in undeclared:
            print(f"UNDECLARED: {it.fix.name} alters {it.kind.value} in {kept / str(index)}")
            print(f"  Give its run.sh {it.without}, and then {it.with_it}", flush=True)
        return comparison

    with ThreadPoolExecutor(available_cores()) as pool:
        return _sum_up(list(pool.map(try_one, range(count))), kept)


def _sum_up(comparisons: list[Comparison], kept: Path) -> int:
    found = [difference for comparison in comparisons for difference in comparison.differences]
    tally = Counter((difference.fix.name, difference.kind.value) for difference in found)
    for (name, kind), programs in sorted(tally.items()):
        print(f"{name}: {kind} in {programs}")
    undeclared = sum(not difference.is_declared for difference in found)
    differing = sum(bool(comparison.differences) for comparison in comparisons)
    failing = sum(comparison.always_fails for comparison in comparisons)
    print(f"Of {len(comparisons)} programs, {failing} fail on stock and on fixed; see {kept}")
    print(f"{differing} differ, in {len(found)} ways, of which {undeclared} are undeclared")
    return 1 if undeclared else 0


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4 or not all(map(str.isdecimal, sys.argv[2:])):
        sys.exit("give a folder, and then at most a number of programs and a seed, in digits")
    sys.exit(main(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:])))
