import compileall
import pkgutil
import shutil
import sys
from pathlib import Path

import smpi_repro
from smpi_repro.base.files import scratch_folder

# Imported when chosen, so that each needs only its own peer.
BENCHMARKS = {
    "start": "small:start",
    "suite": "small:suite",
    "reduce": "reduce:main",
    "check": "check:main",
    "scale": "check:at_scale",
    "explain": "explain:main",
    "explain-longer": "explain:ten_times_longer",
    "cluster": "truth:large_platform",
    "ranks": "wide:more_ranks",
    "hosts": "wide:more_hosts",
    "record": "recording:cost",
    "programs": "recording:fidelity",
    "real-cost": "real_mpi:cost",
    "real-time": "real_mpi:fidelity",
    "fixed": "fixed:main",
    "page": "page:main",
    "tracer": "truth:long_run",
    "paje": "paje:main",
    "longer": "paje:ten_times_longer",
}
# These share a folder, since SimGrid takes a minute to write their trace.
OF_THE_LONG_RUN = {"tracer", "paje", "longer"}

chosen = sys.argv[1:] or list(BENCHMARKS)
if not set(chosen) <= BENCHMARKS.keys():
    sys.exit(f"choose among {', '.join(BENCHMARKS)}")
if not shutil.which("pj_dump"):
    sys.exit("the peer, pj_dump, is missing: `sudo apt-get install pajeng`")
# An installed package has its bytecode, and a checkout may not.
compileall.compile_dir(Path(smpi_repro.__file__).parent, quiet=1)
with scratch_folder() as scratch:
    for name in chosen:
        print(f"\n== {name}", flush=True)
        folder = scratch / ("long-run" if name in OF_THE_LONG_RUN else name)
        folder.mkdir(exist_ok=True)
        pkgutil.resolve_name(f"benchmarks.{BENCHMARKS[name]}")(folder)
