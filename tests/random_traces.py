"""Random traces over the whole grammar of a replay: valid ones, and those with a slip or two."""

from random import Random

from support import platform

from smpi_repro.case.case import case_from_files
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.mpi.actions import COLLECTIVES, PER_RANK, Action

ANY_SOURCE, ANY_TAG, PROC_NULL = -555, -444, -666
COUNTS = [0, 1, 10, 1000, 8191, 8192, 65535, 65536, 100_000]  # about the size that blocks
DATATYPES = [0, 1, 2, 6]
NO_EFFECT = ["comm_size 2", "comm_dup", "comm_split 0 1", "location main.c 7", "finalize"]
OPTIONS = {
    "smpi/send-is-detached-thresh": ["0", "1000", "1000000"],
    "smpi/errors-are-fatal": ["no"],
    "smpi/finalization-barrier": ["yes"],
}
ZONE = """<cluster id="c" prefix="h" suffix="" radical="0-5" speed="1Gf" bw="100MBps" lat="10us"
    loopback_bw="1GBps" loopback_lat="0s"/>"""


class RandomTraces:
    """`lacking` are the actions that the release does not have."""

    def __init__(self, seed, lacking=()):
        self.random, self.lacking = Random(seed), set(lacking)
        self.ranks = self.random.choice([1, 2, 2, 2, 3, 3, 4, 4, 5, 6])
        if self.chance(0.06):  # algorithms change with the ranks, and so does lint's detail
            self.ranks = self.random.choice([7, 8, 12, 15, 16, 17, 32])
        self.is_l07 = self.chance(0.5)
        init = self.random.choice(["init", "init", "init 1"])
        self.traces = [[init] for _ in range(self.ranks)]
        self.pending = [[] for _ in range(self.ranks)]
        events = [self.message] * 4 + [self.collective] * 2 + [self.completion] * 3
        events += [self.local, self.local, self.shift, self.null_message]
        for _ in range(self.random.randint(1, 10)):
            self.random.choice(events)()
        for rank, trace in enumerate(self.traces):
            while self.pending[rank] and self.chance(0.8):
                self.complete(rank)
            trace.append("finalize")
        slips = [self.drop, self.repeat, self.swap, self.other_init, *[self.other_argument] * 3]
        for _ in range(self.random.choice([0, 0, 1, 1, 1, 2])):
            self.random.choice(slips)(self.random.choice(self.traces))
        self.case = self.as_case(f"seed-{seed}")

    def as_case(self, name):
        self.options = {"tracing": "no", "host/model": "ptask_L07" if self.is_l07 else "default"}
        config = ""
        for option, values in OPTIONS.items():
            if option in self.lacking or not self.chance(0.08):
                continue
            value = self.random.choice(values)
            if self.chance(0.5):
                self.options[option] = value
            else:
                config += f'<prop id="{option}" value="{value}"/>'
        self.config = config and f"<config>{config}</config>"
        hosts = [f"h{self.random.randrange(6)}" for _ in self.traces]
        traces = [trace_text(rank, actions) for rank, actions in enumerate(self.traces)]
        files = {"platform.xml": platform(ZONE, self.config).encode()}
        return case_from_files(
            name, case_files(Manifest(config=self.options), files, hosts, traces)
        )

    def __str__(self):
        traces = "\n".join(
            f"  {rank}: {'; '.join(lines)}" for rank, lines in enumerate(self.traces)
        )
        return f"{self.case.name} {self.options} {self.config}\n{traces}"

    def chance(self, probability):
        return self.random.random() < probability

    def rank(self):
        return self.random.randrange(self.ranks)

    def count(self):
        return self.random.choice(COUNTS)

    def datatype(self):
        return self.random.choice(DATATYPES) if self.chance(0.5) else ""

    def write(self, rank, name, *arguments):
        words = [word for each in arguments for word in (each if type(each) is list else [each])]
        if name not in self.lacking:
            self.traces[rank].append(" ".join(map(str, [name, *words])).strip())

    def local(self):
        choices = ["compute 0", "compute 1e3", "compute 1e7", "sleep 0.01", "sleep 0", *NO_EFFECT]
        weights = [1, 4, 4, 2, 1, *[0.5] * len(NO_EFFECT)]
        self.write(self.rank(), *self.random.choices(choices, weights)[0].split())

    def message(self):
        source, destination, tag = self.rank(), self.rank(), self.random.randrange(2)
        if source == destination and self.chance(0.9):
            destination = (source + 1) % self.ranks
        count, datatype = self.count(), self.datatype()
        room = count + self.random.choice([0, 0, 5])
        # Under ptask_L07 a probe aborts, which is a known bug.
        if not self.is_l07 and self.chance(0.05):
            room = -1
        self.start(source, "send", destination, tag, count, datatype, source == destination)
        wanted = ANY_SOURCE if self.chance(0.15) else source
        self.start(
            destination, "recv", wanted, ANY_TAG if self.chance(0.1) else tag, room, datatype
        )

    def null_message(self):
        name = self.random.choice(["send", "recv"])
        self.start(self.rank(), name, PROC_NULL, 0, self.count(), self.datatype())

    def start(self, rank, name, peer, tag, count, datatype, must_not_block=False):
        if must_not_block or self.chance(0.5):
            filed_as = peer if peer >= 0 else peer - 1
            self.pending[rank].append(
                [rank, filed_as, tag] if name == "send" else [filed_as, rank, tag]
            )
            name = f"i{name}"
        self.write(rank, name, peer, tag, count, datatype)

    def completion(self):
        if ranks := [rank for rank in range(self.ranks) if self.pending[rank]]:
            self.complete(self.random.choice(ranks))

    def complete(self, rank):
        pending = self.pending[rank]
        position = self.random.randrange(len(pending))
        if self.chance(0.25):
            self.write(rank, "test", pending[position])
        elif self.chance(0.7):
            self.write(rank, "wait", pending.pop(position))
        else:
            self.write(rank, "waitall")
            pending.clear()

    def shift(self):
        distance, is_ring = self.rank(), self.chance(0.5)
        count, datatype = self.count(), self.random.choice(DATATYPES)
        for rank in range(self.ranks):
            ahead, behind = (
                peer % self.ranks if is_ring or 0 <= peer < self.ranks else PROC_NULL
                for peer in (rank + distance, rank - distance)
            )
            self.write(rank, "sendRecv", count, ahead, count, behind, datatype, datatype)

    def collective(self):
        name = self.random.choice(sorted(COLLECTIVES))
        ranks = range(self.ranks)
        count, root, datatype = self.count(), self.rank(), self.datatype()
        flops = self.random.choice([0, 0, 1e6])
        matrix = [[self.count() for _ in ranks] for _ in ranks]
        counts = matrix[0] if self.chance(0.7) else [count] * self.ranks
        types = [datatype, datatype]
        displacements = [0] * self.ranks if datatype != "" and self.chance(0.5) else []
        for rank in ranks:
            row, column = matrix[rank], [row[rank] for row in matrix]
            arguments = {
                "barrier": [],
                "bcast": [count, root, datatype],
                "reduce": [count, flops, root, datatype],
                **dict.fromkeys(["allreduce", "scan", "exscan"], (count, flops, datatype)),
                "reducescatter": [counts, flops, datatype],
                **dict.fromkeys(["alltoall", "allgather"], (count, count, types)),
                "alltoallv": [sum(row), row, sum(column), column, types],
                **dict.fromkeys(["gather", "scatter"], (count, count, root, types)),
                "gatherv": [counts[rank], counts, root, types],
                "allgatherv": [counts[rank], counts, types, displacements],
                "scatterv": [counts, counts[rank], root, types],
            }
            self.write(rank, name, *arguments[name])

    def somewhere_in(self, trace):
        """Mostly between `init` and `finalize`."""
        if len(trace) > 2 and self.chance(0.9):
            return self.random.randrange(1, len(trace) - 1)
        return self.random.randrange(len(trace))

    def drop(self, trace):
        if len(trace) > 2:
            del trace[self.somewhere_in(trace)]

    def repeat(self, trace):
        trace.insert(self.somewhere_in(trace) + 1, trace[self.somewhere_in(trace)])

    def swap(self, trace):
        one, other = self.somewhere_in(trace), self.somewhere_in(trace)
        trace[one], trace[other] = trace[other], trace[one]

    def other_init(self, trace):
        if trace[0].startswith("init"):
            trace[0] = "init" if trace[0] != "init" else "init 1"

    def other_argument(self, trace):
        index = self.somewhere_in(trace)
        name, *words = trace[index].split()
        fields = Action(name, tuple(words)).fields(self.ranks)
        parameters = [parameter for parameter, given in fields.items() for _ in given]
        if not parameters or name == "init":
            return
        position = self.random.randrange(len(parameters))
        if self.chance(0.15):
            words = words[:-1] if self.chance(0.6) else [*words, "0"]
        else:
            words[position] = str(self.value_for(parameters[position]))
        trace[index] = " ".join([name, *words])

    def value_for(self, parameter):
        if parameter in ("src", "dst"):
            odd = [ANY_SOURCE, PROC_NULL, self.ranks]
            return self.random.choice(odd) if self.chance(0.3) else self.rank()
        if parameter == "tag":
            return self.random.choice([0, 1, 2, ANY_TAG])
        if parameter == "root":
            return self.rank()
        if parameter.endswith("type"):
            return self.random.choice([*DATATYPES, 99])
        return self.count() if "count" in parameter or parameter in PER_RANK else 1
