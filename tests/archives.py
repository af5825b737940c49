"""Small OTF2 archives, laid out as Score-P's, and written with the makers' package."""

import re
import subprocess
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import pytest
from support import need_program

otf2 = pytest.importorskip("otf2", reason='it needs `pip install ".[otf2]"`')

DefinitionWriter = otf2.definition_writer.DefinitionWriter
Op, MPI = otf2.CollectiveOp, otf2.Paradigm.MPI
NO_ROOT = 2**32 - 1
TICKS = 2_000_000  # a second


class Thread:
    """Its clock moves only as it is told to. Events are methods, as in the package's writer."""

    def __init__(self, run, location):
        self.run, self.location, self.now = run, location, 7 * TICKS
        self._writer = run.trace.event_writer_from_location(location)

    def __getattr__(self, event):
        return lambda *fields: getattr(self._writer, event)(self.now, *fields)

    def work(self, seconds):
        self.now += round(seconds * TICKS)

    @contextmanager
    def inside(self, name, paradigm=MPI):
        region = self.run.definitions.region(name, paradigm=paradigm)
        self.enter(region)
        yield
        self.leave(region)

    def call(self, name, event=None, *fields, seconds=0):
        with self.inside(f"MPI_{name}"):
            self.work(seconds)
            if event:
                getattr(self, event)(*fields)

    def send(self, peer, size, tag=0, comm=None, name="Send", seconds=0):
        self.call(name, "mpi_send", peer, comm or self.run.world, tag, size, seconds=seconds)

    def recv(self, peer, size, tag=0, comm=None, name="Recv", seconds=0):
        self.call(name, "mpi_recv", peer, comm or self.run.world, tag, size, seconds=seconds)

    def collective(self, name, sent=0, received=0, root=NO_ROOT, comm=None, op=None, seconds=0):
        op = op or getattr(Op, name.upper())
        with self.inside(f"MPI_{name}"):
            self.mpi_collective_begin()
            self.work(seconds)
            self.mpi_collective_end(op, comm or self.run.world, root, sent, received)


class Run:
    def __init__(self, trace, hosts):
        self.trace, self.definitions = trace, trace.definitions
        self.machine = self.definitions.system_tree_node("cluster", class_name="machine")
        self.ranks, self.inter_comms = [], {}
        for rank, host in enumerate(hosts):
            node = self.definitions.system_tree_node(host, class_name="node", parent=self.machine)
            socket = self.definitions.system_tree_node(f"{rank}", class_name="socket", parent=node)
            process = self.definitions.location_group(f"Rank {rank}", system_tree_parent=socket)
            self.ranks.append(Thread(self, self.definitions.location("Master", group=process)))
        everyone = [rank.location for rank in self.ranks]
        self.group(everyone, otf2.GroupType.COMM_LOCATIONS)
        self.world = self.comm(range(len(hosts)), "MPI_COMM_WORLD")
        self.itself = self.definitions.comm("self", self.group([], otf2.GroupType.COMM_SELF))

    def group(self, members, kind=otf2.GroupType.COMM_GROUP, **fields):
        return self.definitions.group("", kind, paradigm=MPI, members=list(members), **fields)

    def comm(self, members, name="part", **fields):
        return self.definitions.comm(name, self.group(members, **fields))

    def inter_comm(self, one, other):
        """The package's class for one takes the wrong fields, so a plain one stands in for it."""
        comm, groups = self.comm(one, "inter"), [self.group(it)._ref for it in (one, other)]
        self.inter_comms[comm._ref] = groups
        return comm

    def thread_of(self, rank, kind=otf2.LocationType.CPU_THREAD):
        process = self.ranks[rank].location.group
        return Thread(self, self.definitions.location(str(kind), type=kind, group=process))


@contextmanager
def archive(folder, hosts="ab", *, finalizes=True, **options):
    """Its anchor is `folder/traces.otf2`."""
    plain = DefinitionWriter.write_comm

    def write_comm(writer, ref, name, group, *rest):
        if ref in run.inter_comms:
            writer.write_inter_comm(ref, name, *run.inter_comms[ref], *rest)
        else:
            plain(writer, ref, name, group, *rest)

    with (
        mock.patch.object(DefinitionWriter, "write_comm", write_comm),
        otf2.writer.open(str(folder), timer_resolution=TICKS, **options) as trace,
    ):
        run = Run(trace, hosts)
        for rank in run.ranks:
            rank.call("Initialized")
            rank.work(3)
            rank.collective("Init", op=Op.CREATE_HANDLE, seconds=2)
        yield run
        for rank in run.ranks if finalizes else ():
            rank.collective("Finalize", op=Op.DESTROY_HANDLE, seconds=1)


def printed(anchor, *flags):
    command = [need_program("otf2-print"), *flags, anchor]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def printed_traffic(anchor):
    """By sender, receiver and size, the messages that otf2-print lists. A location is a rank."""
    sends = re.findall(r"^MPI_I?SEND +(\d+) .*?<(\d+)>\).*Length: (\d+)", printed(anchor), re.M)
    return Counter(tuple(map(int, send)) for send in sends)


def traffic(lines):
    """The same, of the lines of traces."""
    sends = (words for words in map(str.split, lines) if words[1] in ("send", "isend"))
    return Counter((int(words[0]), int(words[2]), int(words[4])) for words in sends)
