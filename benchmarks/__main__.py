import compileall
import shutil
import sys
from pathlib import Path

import smpi_repro
from benchmarks import paje, reduce, small, truth
from smpi_repro.base.files import scratch_folder

# The steps of one benchmark share a folder.
BENCHMARKS = {
    "start": [small.start],
    "suite": [small.suite],
    "reduce": [reduce.main],
    "cluster": [truth.large_platform],
    "paje": [truth.long_run, paje.main],
}

chosen = sys.argv[1:] or list(BENCHMARKS)
if not set(chosen) <= BENCHMARKS.keys():
    sys.exit(f"choose among {', '.join(BENCHMARKS)}")
if not shutil.which("pj_dump"):
    sys.exit("the peer, pj_dump, is missing: `sudo apt-get install pajeng`")
# An installed package has its bytecode, and a checkout may not.
compileall.compile_dir(Path(smpi_repro.__file__).parent, quiet=1)
for name in chosen:
    print(f"\n== {name}", flush=True)
    with scratch_folder() as folder:
        for step in BENCHMARKS[name]:
            step(folder)
