"""Random MPI programs replay in the time that SimGrid runs them in with no recorder.

They do so on the platform that they were recorded on, and on another.

SMPI_REPRO_PROGRAMS says how many to try.
"""

import os
import random
from dataclasses import dataclass

import pytest
from programs import (
    BRIEF_POLLS,
    CLUSTER,
    DEFAULT_MODEL,
    FAT_TREE,
    build,
    plain_time,
    record_on,
    replayed_time,
)

SEEDS = range(int(os.getenv("SMPI_REPRO_PROGRAMS", "6")))
MACHINES = [FAT_TREE, CLUSTER, DEFAULT_MODEL]
COUNTS = [0, 1, 500, 16000, 17000, 50000]  # of ints; from 16,384 on, a sender has to wait

PROLOGUE = """#include <mpi.h>
#include <smpi/smpi.h>
#include <stdlib.h>
#define ROOM 50000
#define NONE MPI_STATUSES_IGNORE
static int rank, me, size, flag, n, which[32], out[8 * ROOM], in[32][ROOM];
static char attached[1 << 24];
static MPI_Comm comm;
static MPI_Win window;
static MPI_Request q[32];
"""
COLLECTIVES = [
    "barrier(comm",
    "bcast(out, {count}, MPI_INT, {root} % size, comm",
    "reduce(out, in, {count}, MPI_INT, MPI_SUM, {root} % size, comm",
    "allreduce(out, in, {count}, MPI_INT, MPI_SUM, comm",
    "gather(out, {count}, MPI_INT, in, {count}, MPI_INT, {root} % size, comm",
    "scatter(out, {count}, MPI_INT, in, {count}, MPI_INT, {root} % size, comm",
    "allgather(out, {count}, MPI_INT, in, {count}, MPI_INT, comm",
    "scan(out, in, {count}, MPI_INT, MPI_SUM, comm",
    "reduce_scatter_block(out, in, {count}, MPI_INT, MPI_SUM, comm",
]
# Each completes the first {k} requests. None lets the order of arrival decide what a rank does.
COMPLETIONS = [
    "MPI_Waitall({k}, q, NONE);",
    "for (int i = {k} - 1; i >= 0; i--) {{ MPI_Wait(q + i, NONE); {work} }}",
    "for (int i = 0; i < {k}; i++) MPI_Waitany({k}, q, &n, NONE);",
    "for (int i = 0; i < {k}; i += n) MPI_Waitsome({k}, q, &n, which, NONE);",
    "for (int i = 0; i < {k}; i += n) MPI_Testsome({k}, q, &n, which, NONE);",
    "do MPI_Testall({k}, q, &flag, NONE); while (!flag);",
    "for (int i = 0; i < {k}; i++) {{ do MPI_Test(q + i, &flag, NONE); while (!flag); {work} }}",
]


@dataclass
class Generator:
    """A program is a list of phases, each of which completes on every rank."""

    chance: random.Random
    ranks: int
    tag: int = 0

    def program(self):
        phases = [self.messages, self.messages, self.shift, self.collective, self.communicator]
        phases += [self.one_sided, self.cancelled]
        chosen = self.chance.choices(phases, k=self.chance.randint(3, 8))
        return "\n".join(f"{self.work()}\n{phase()}" for phase in chosen)

    def work(self):
        flops = ", ".join(str(self.chance.randrange(3_000_000)) for _ in range(self.ranks))
        return f"smpi_execute_flops((int[]){{{flops}}}[rank]);"

    def messages(self):
        """With one tag, so that several share a channel."""
        self.tag += 1
        calls = {rank: [] for rank in range(self.ranks)}
        takes_any = [self.chance.random() < 0.3 for _ in calls]
        for _ in range(self.chance.randint(1, 8)):
            source, destination = self.chance.sample(range(self.ranks), 2)
            send = self.chance.choice(["Isend", "Isend", "Issend", "Ibsend"])
            count = self.chance.choice(COUNTS[-2:] if send == "Issend" else COUNTS)
            calls[source].append(f"{send}(out, {count}, MPI_INT, {destination}")
            peer = "MPI_ANY_SOURCE" if takes_any[destination] else source
            calls[destination].append(f"Irecv(in[SLOT], ROOM, MPI_INT, {peer}")
        parts = (self._part_of(rank, own, takes_any[rank]) for rank, own in calls.items() if own)
        return "\n".join(parts)

    def _part_of(self, rank, calls, takes_any):
        self.chance.shuffle(calls)
        posts = [
            f"MPI_{call}, {self.tag}, MPI_COMM_WORLD, q + SLOT);".replace("SLOT", str(slot))
            for slot, call in enumerate(calls)
        ]
        ways = [way for way in COMPLETIONS if not (takes_any and "{work}" in way)]
        completion = self.chance.choice(ways).format(k=len(calls), work=self.work())
        return f"if (rank == {rank}) {{ {' '.join(posts)} {self.work()} {completion} }}"

    def shift(self):
        count = self.chance.choice(COUNTS)
        first, last = self.chance.choice([("0", "size - 1"), ("MPI_PROC_NULL", "MPI_PROC_NULL")])
        return (
            f"MPI_Sendrecv(out, {count}, MPI_INT, me + 1 < size ? me + 1 : {first}, 0, "
            f"in, ROOM, MPI_INT, me > 0 ? me - 1 : {last}, 0, comm, NONE);"
        )

    def collective(self):
        count, root = self.chance.choice(COUNTS[1:]), self.chance.randrange(self.ranks)
        call = self.chance.choice(COLLECTIVES).format(count=count, root=root)
        if self.chance.random() < 0.3:
            return f"MPI_I{call}, q); {self.work()} MPI_Wait(q, NONE);"
        return f"MPI_{call[0].upper()}{call[1:]});"

    def one_sided(self):
        def transfer(call):
            count, step = self.chance.choice(COUNTS[1:]), self.chance.randrange(1, self.ranks)
            data = f"{count}, MPI_INT"
            return (
                f"{self.work()} MPI_{call}(out, {data}, (me + {step}) % size, 0, {data}, window);"
            )

        calls = self.chance.choices(["Put", "Get"], k=self.chance.randint(1, 3))
        return (
            "MPI_Win_create(in, sizeof in, sizeof(int), MPI_INFO_NULL, comm, &window); "
            f"MPI_Win_fence(0, window); {' '.join(map(transfer, calls))} "
            "MPI_Win_fence(0, window); MPI_Win_free(&window);"
        )

    def cancelled(self):
        return (
            "MPI_Irecv(in, ROOM, MPI_INT, (me + 1) % size, 999, comm, q); "
            "MPI_Cancel(q); MPI_Waitall(1, q, NONE); q[0] = MPI_REQUEST_NULL;"
        )

    def communicator(self):
        colour = self.chance.choice(["0", "rank % 2", "rank / 3"])
        return (
            f"MPI_Comm_split(MPI_COMM_WORLD, {colour}, -rank, &comm); "
            "MPI_Comm_rank(comm, &me); MPI_Comm_size(comm, &size);"
        )


def ranks_of(seed):
    return 2 + seed % 5


@pytest.fixture(scope="module")
def program(tmp_path_factory, simgrid):
    """All in one binary, which takes the seed."""
    bodies = {seed: Generator(random.Random(seed), ranks_of(seed)).program() for seed in SEEDS}
    cases = "".join(f"case {seed}:\n{body}\nbreak;\n" for seed, body in bodies.items())
    folder = tmp_path_factory.mktemp("generated")
    (folder / "app.c").write_text(f"""{PROLOGUE}
int main(int argc, char** argv) {{
MPI_Init(&argc, &argv);
MPI_Buffer_attach(attached, sizeof attached);
comm = MPI_COMM_WORLD;
MPI_Comm_rank(comm, &rank); MPI_Comm_rank(comm, &me); MPI_Comm_size(comm, &size);
switch (atoi(argv[1])) {{\n{cases}}}
return MPI_Finalize();
}}""")
    return build(simgrid, folder / "app.c", folder / "app")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_program_replays_as_it_runs(tmp_path, program, seed):
    machine, ranks = MACHINES[seed % len(MACHINES)], ranks_of(seed)
    # MPICH's collectives crash a replay: see cases/smp-collectives.
    selector = f"--cfg=smpi/coll-selector:{'ompi' if seed % 2 else 'default'}"
    words = *BRIEF_POLLS, selector, program, str(seed)
    online = plain_time(machine, tmp_path, *words, ranks=ranks)
    recording = record_on(machine, tmp_path, *words, ranks=ranks)
    assert not recording.is_refused, recording.warnings
    assert all(one.only_elsewhere for one in recording.manifest.approximation), recording.warnings
    assert recording.check.online == pytest.approx(online, rel=1e-5)
    assert recording.check.replayed == pytest.approx(online, rel=0.01)

    online = plain_time(machine.elsewhere, tmp_path, *words, ranks=ranks)
    assert replayed_time(machine.elsewhere, tmp_path / "case") == pytest.approx(online, rel=0.01)
