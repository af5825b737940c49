"""Usage by category adds up to each category's flops and bytes."""

import math
import subprocess
from collections.abc import Iterator
from pathlib import Path

from smpi_repro import read_paje
from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.case.platform import PROLOGUE
from tools.proof.builds import fixed

_PROGRAM = Path(__file__).with_suffix(".c").absolute()
_PLATFORM = f"""{PROLOGUE}<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <link id="l" bandwidth="1MBps" latency="0s"/>
    <route src="a" dst="b"><link_ctn id="l"/></route>
  </zone>
</platform>
"""
# As in the program. A message carries 16 bytes more.
_TOTALS = {
    ("a", "pfirst"): 1e9,
    ("a", "psecond"): 2e9,
    ("a", "speed_used"): 3e9,
    ("l", "bfirst"): 1_000_016 + 1_016,
    ("l", "bsecond"): 1_000_016 + 2_016,
    ("l", "bandwidth_used"): 2_003_064,
}
_OPTIONS = ["tracing/categorized:yes", "tracing/uncategorized:yes", "tracing/precision:9"]
_MODELS = {
    "ptask_L07": ["host/model:ptask_L07"],
    "CM02": ["network/model:CM02", "network/crosstraffic:no"],
}


def categories(folder: Path) -> Iterator[str]:
    prefix = fixed(folder)
    for model, options in _MODELS.items():
        with scratch_folder() as scratch:
            variables = read_paje(_trace(prefix, scratch, options)).variables
        for (resource, name), due in _TOTALS.items():
            rows = variables.filter(container=resource, type=name)
            total = (rows["value"] * (rows["end"] - rows["start"])).sum()
            print(f"{model}: {name} of {resource} adds up to {total:.7g}, for {due:.7g}")
            if not math.isclose(total, due, rel_tol=1e-6):
                yield f"under {model}, {name} of {resource} is wrong"


def _trace(prefix: Path, folder: Path, options: list[str]) -> Path:
    write_files(folder, {"platform.xml": _PLATFORM.encode(), "hostfile": b"a\na\nb\n"})
    subprocess.run([prefix / "bin/smpicc", _PROGRAM, "-o", "program"], cwd=folder, check=True)
    command = [prefix / "bin/smpirun", "-platform", "platform.xml", "-hostfile", "hostfile"]
    command += ["-trace", "-trace-file", "trace.paje", "--cfg=smpi/simulate-computation:no"]
    command += [f"--cfg={option}" for option in (*_OPTIONS, *options)]
    subprocess.run([*command, "./program"], cwd=folder, check=True, capture_output=True)
    return folder / "trace.paje"
