"""Processes that have loaded SimGrid's library, and fork for each request: see library_server.py.

Loading it is most of what a small replay costs, so they are reused.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from smpi_repro.base.processes import Stopped, check_not_stopped, process_group
from smpi_repro.simgrid import library_server
from smpi_repro.simgrid.build.installed import Build

_idle: dict[Build, list[subprocess.Popen[bytes]]] = defaultdict(list)
_servers: dict[subprocess.Popen[bytes], ExitStack] = {}  # idle or not, each with what ends it
os.register_at_fork(after_in_child=_idle.clear)


def start_ahead(build: Build) -> None:
    """It then loads the library on another core, until it is first asked."""
    if build.library:
        _idle[build].append(_server(build))


def ask(
    build: Build, job: Literal["inventory", "simulate"], folder: Path, seconds: float, *more: object
) -> tuple[dict[str, list[Any]], str]:
    """The answers by topic, and SimGrid's own output. "done" has the fork's exit status."""
    server, output = _server(build), []
    answers: dict[str, list[Any]] = defaultdict(list)
    request = [job, str(folder), seconds, *more]
    assert server.stdin and server.stdout
    try:
        with suppress(BrokenPipeError):  # a server that is being killed may look alive
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
        for raw_line in server.stdout:
            line = raw_line.decode(errors="replace")
            if not line.startswith(library_server.MARK):
                output.append(line)
                continue
            kind, value = json.loads(line.removeprefix(library_server.MARK))
            answers[kind].append(value)
            if kind == "done":
                break
    finally:
        if "done" in answers:
            _idle[build].append(server)
        else:
            _dismiss(server)
    check_not_stopped()
    return answers, "".join(output)


def _server(build: Build) -> subprocess.Popen[bytes]:
    with suppress(IndexError):  # another thread may take the last one at any time
        while True:
            server = _idle[build].pop()
            if server.poll() is None:
                return server
            _dismiss(server)
    command = [sys.executable, "-I", "-S", library_server.__file__, str(build.library)]
    stack = ExitStack()
    server = stack.enter_context(process_group(command, cwd=Path("/"), stdin=subprocess.PIPE))
    _servers[server] = stack
    return server


def _dismiss(server: subprocess.Popen[bytes]) -> None:
    if stack := _servers.pop(server, None):
        with suppress(Stopped):  # that is for whoever asks to hear, and at exit nobody does
            stack.close()


@atexit.register
def _dismiss_all() -> None:
    for server in _servers.copy():
        _dismiss(server)
