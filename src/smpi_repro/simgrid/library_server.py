"""Call SimGrid's C API, to list a platform or simulate. Run as a script, with the library's path.

SimGrid loads one platform a process and aborts on a bad one, so each request is served by a fork.
Requests are JSON lines on standard input. Answers are JSON lines behind MARK, among SimGrid's own
output.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
import time
import traceback
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_ulong, c_void_p
from typing import Any

MARK = "@smpi-repro "
LOOPBACK = "__loopback__"  # the link that SimGrid adds by itself, which is no part of the platform

_SEAL_PLATFORM = "_ZNK7simgrid3s4u6Engine13seal_platformEv"
_GET_ENGINE = "_ZN7simgrid3s4u6Engine12get_instanceEv"
# Processor time. Finding a route costs far less than loading the platform that it crosses.
_SECONDS_FOR_A_ROUTE, _LOADINGS_FOR_A_ROUTE = 0.1, 2


def answer(topic: str, value: object) -> None:
    sys.stdout.write(f"\n{MARK}{json.dumps([topic, value])}\n")
    sys.stdout.flush()


def function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    """Getters gained `get_` in their names in 3.26."""
    found = getattr(library, name, None) or getattr(library, name.replace("get_", ""))
    found.restype, found.argtypes = result, arguments
    return found


def load_platform(library: ctypes.CDLL, file: str) -> None:
    library.simgrid_init(byref(c_int(1)), (c_char_p * 2)(b"smpi-repro", None))
    library.simgrid_load_platform(file.encode())
    # Later releases leave the outermost zone's routes uncomputed until the simulation starts.
    if hasattr(library, _SEAL_PLATFORM):
        engine = function(library, _GET_ENGINE, c_void_p)()
        function(library, _SEAL_PLATFORM, None, c_void_p)(engine)


def list_resources(library: ctypes.CDLL, kind: str, figure: str, trait: str) -> dict[int, str]:
    """Answer with the names, figures and traits, a list of each. Returns the names by handle."""
    count = function(library, f"sg_{kind}_count", c_int)()
    handles = function(library, f"sg_{kind}_list", POINTER(c_void_p))()[:count] if count else []
    name_of = function(library, f"sg_{kind}_get_name", c_char_p, c_void_p)
    figure_of = function(library, f"sg_{kind}_get_{figure}", c_double, c_void_p)
    trait_of = function(library, f"sg_{kind}_{trait}", c_int, c_void_p)
    names = [name.decode(errors="replace") for name in map(name_of, handles)]
    answer(kind, [names, list(map(figure_of, handles)), list(map(trait_of, handles))])
    return dict(zip(handles, names, strict=True))


def list_routes(
    library: ctypes.CDLL, pairs: list[list[str]], hosts: dict[str, int], links: dict[int, str]
) -> None:
    new_list = function(library, "xbt_dynar_new", c_void_p, c_ulong, c_void_p)
    length = function(library, "xbt_dynar_length", c_ulong, c_void_p)
    item = function(library, "xbt_dynar_get_ptr", POINTER(c_void_p), c_void_p, c_ulong)
    fill = function(library, "sg_host_get_route", None, c_void_p, c_void_p, c_void_p)
    latency_of = function(library, "sg_host_get_route_latency", c_double, c_void_p, c_void_p)

    def route(source: int, destination: int) -> tuple[list[str], float] | None:
        found = new_list(ctypes.sizeof(c_void_p), None)
        fill(source, destination, found)
        names = [links.get(item(found, index)[0], LOOPBACK) for index in range(length(found))]
        latency = latency_of(source, destination)
        # A Vivaldi zone's routes have a latency and no link.
        exists = names or source == destination or latency
        return (names, latency) if exists else None

    # A Dijkstra zone may search for ever for a route that it lacks. SIGPROF ends that.
    patience = _SECONDS_FOR_A_ROUTE + _LOADINGS_FOR_A_ROUTE * time.process_time()
    for source, destination in pairs:
        signal.setitimer(signal.ITIMER_PROF, patience)
        are_known = source in hosts and destination in hosts
        answer("route", route(hosts[source], hosts[destination]) if are_known else None)


def inventory(library: ctypes.CDLL, file: str, pairs: list[list[str]]) -> None:
    load_platform(library, file)
    hosts = list_resources(library, "host", "speed", "core_count")
    links = list_resources(library, "link", "bandwidth", "is_shared")
    list_routes(library, pairs, {name: handle for handle, name in hosts.items()}, links)


def simulate(library: ctypes.CDLL, arguments: list[str], environment: dict[str, str]) -> None:
    """What SimGrid's `smpimain` does with those arguments."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.environ.clear()
    os.environ.update(environment)
    argv = (c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments), None)
    os._exit(library.smpi_main(argv[0], len(arguments), argv))


def serve(library: ctypes.CDLL, job: str, folder: str, seconds: float, *more: Any) -> None:
    os.chdir(folder)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    if job == "inventory":
        inventory(library, *more)
    else:
        simulate(library, *more)


def main() -> None:
    library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
    for request in sys.stdin:
        child = os.fork()
        if child == 0:
            try:
                serve(library, *json.loads(request))
            except Exception:
                traceback.print_exc()
            os._exit(0)
        _, status = os.waitpid(child, 0)
        answer("done", os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
