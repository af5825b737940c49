"""Run the command in a fork of a process that has imported what most commands need.

Those imports are most of a short command's time. Each run still loads its own command, and exits
as a new process would. `support.cli` starts a wholly new one where it is given `env`.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

MODULES = (
    "click",
    "jinja2",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "numpy",
    "polars",
    "psutil",
    "pydantic_core",
    "rich.progress",
    "smpi_repro.intake.recording",
    "smpi_repro.report.filing",
    "smpi_repro.report.terminal",
    "smpi_repro.search.explain",
)


def run(arguments, cwd, timeout):
    server = _server(threading.get_ident())
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = [arguments, Path(cwd).absolute(), dict(os.environ), outputs, timeout]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        texts = [path.read_text("utf-8") for path in outputs]
    return subprocess.CompletedProcess(arguments, status, *texts)


@cache
def _server(_thread):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    for module in MODULES:
        importlib.import_module(module)
    gc.freeze()  # or each fork's collections would copy their pages
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            _be_the_command(*json.loads(line))
            return
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _be_the_command(arguments, cwd, variables, outputs, timeout):
    signal.alarm(timeout)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, path in enumerate([os.devnull, *outputs]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT)
        os.dup2(opened, descriptor)
        os.close(opened)
    sys.argv[1:] = arguments
    runpy.run_module("smpi_repro", run_name="__main__")


if __name__ == "__main__":
    _serve()
