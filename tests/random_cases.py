"""Random cases that use all that the model covers, each with the names of its features."""

from random import Random

from support import platform

from smpi_repro.case.case import case_from_files
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, COLLECTIVES
from smpi_repro.search.hunt.workloads import collective

FEATURES = {
    *("cores", "pstate", "sleep", "speed profile", "bandwidth profile", "repeating profile"),
    *("send", "isend", "recv", "irecv", "wait", "waitall", "any tag"),
    *("eager", "detached", "rendezvous", "latency", "narrow window"),
    *("SHARED", "SPLITDUPLEX", "FATPIPE", "implicit loopback", "own loopback", "cluster"),
    *("collective", "test", "any source", "sendRecv", "smpi/os", "smpi/ois", "smpi/or"),
}
POLICIES = ["SHARED", "SHARED", "SPLITDUPLEX", "FATPIPE"]


class RandomCase:
    """`is_old` keeps to what SimGrid 3.22.4 can replay."""

    def __init__(self, seed, options, is_old=False):
        self.random, self.is_old = Random(seed), is_old
        self.features, self.attachments = set(), {}
        self.options = self.draw_options() | options
        self.names = [f"h{number}" for number in range(self.random.randint(2, 5))]
        self.hosts = self.random.choices(self.names, k=self.random.randint(2, 8))
        self.has_loopback = set()
        self.is_crowded = self.chance(0.4)  # with large messages that travel all at once
        text = platform(self.cluster() if self.chance(0.2) else self.zone())
        traces = [trace_text(rank, actions) for rank, actions in enumerate(self.workload())]
        files = {"platform.xml": text.encode(), **self.attachments}
        self.files = case_files(Manifest(config=self.options), files, self.hosts, traces)
        self.case = case_from_files(f"seed-{seed}", self.files)

    def chance(self, probability, feature=None):
        happens = self.random.random() < probability
        if happens and feature:
            self.features.add(feature)
        return happens

    def figure(self, unit):
        """Round figures make ties, and the others show rounding."""
        is_round = self.chance(0.5)
        return unit * (self.random.choice([1, 2, 4, 5]) if is_round else self.random.uniform(1, 9))

    def draw_options(self):
        options = {}
        if self.chance(0.3):
            options["smpi/send-is-detached-thresh"] = self.random.choice([20_000, 3_000_000])
        if self.chance(0.3):
            options["smpi/async-small-thresh"] = self.random.choice([1000, 20_000])
        if self.chance(0.3):
            options["network/TCP-gamma"] = self.random.choice([0, 20_000, 200_000])
        if not self.is_old and self.chance(0.3):
            options["network/loopback-bw"] = int(self.figure(1e7))
            options["network/loopback-lat"] = self.random.choice([0, 0.001])
        for overhead in () if self.is_old else ("smpi/os", "smpi/ois", "smpi/or"):
            if self.chance(0.25, overhead):
                options[overhead] = f"0:{self.figure(1e-5)}:1e-10;5000:{self.figure(1e-4)}:0"
        return {name: str(value) for name, value in options.items()}

    def profile(self, attribute, feature, unit):
        if not self.chance(0.2, feature):
            return ""
        time, lines = self.random.choice([0, 0.01]), []
        for _ in range(self.random.randint(1, 3)):
            lines.append(f"{time} {self.figure(unit)}\n")
            time += self.figure(0.02)
        if self.chance(0.5, "repeating profile"):
            lines.append(f"LOOPAFTER {self.figure(0.02)}\n")
        name = f"profile-{len(self.attachments)}.txt"
        self.attachments[name] = "".join(lines).encode()
        return f'{attribute}="{name}"'

    def latency(self):
        return self.figure(self.random.choice([1e-6, 1e-3])) if self.chance(0.6, "latency") else 0

    def processor(self):
        cores = self.random.randint(2, 4) if self.chance(0.4, "cores") else 1
        return f'core="{cores}"'

    def host(self, name):
        speeds = ",".join(f"{self.figure(1e8)}f" for _ in range(3))
        pstate = self.random.randint(1, 2) if self.chance(0.3, "pstate") else 0
        processor = self.processor()
        can_vary = not self.is_old or processor == 'core="1"'
        profile = self.profile("speed_file", "speed profile", 0.1) if can_vary else ""
        return f'<host id="{name}" speed="{speeds}" pstate="{pstate}" {processor} {profile}/>'

    def link(self, name, policy):
        self.features.add(policy)
        profile = self.profile("bandwidth_file", "bandwidth profile", 1e7)
        figures = f'bandwidth="{self.figure(1e7)}Bps" latency="{self.latency()}s"'
        return f'<link id="{name}" {figures} sharing_policy="{policy}" {profile}/>'

    def zone(self):
        count = self.random.randint(1, 5)
        policies = {f"l{number}": self.random.choice(POLICIES) for number in range(count)}
        elements = [*map(self.host, self.names), *map(self.link, policies, policies.values())]
        for index, source in enumerate(self.names):
            if self.chance(0.3):
                self.has_loopback.add(source)
            for destination in self.names[index + (source not in self.has_loopback) :]:
                links = self.random.sample(list(policies), self.random.randint(1, min(3, count)))
                hops = "".join(self.hop(link, policies[link]) for link in links)
                ends = f'src="{source}" dst="{destination}"'
                both_ways = "NO" if source == destination else "YES"
                elements.append(f'<route {ends} symmetrical="{both_ways}">{hops}</route>')
        return "\n".join(elements)

    def hop(self, link, policy):
        direction = self.random.choice(["UP", "DOWN"]) if policy == "SPLITDUPLEX" else "NONE"
        return f'<link_ctn id="{link}" direction="{direction}"/>'

    def cluster(self):
        self.features.add("cluster")
        self.has_loopback.update(self.names)
        return f"""<cluster id="c" prefix="h" suffix="" radical="0-{len(self.names) - 1}"
            speed="{self.figure(1e8)}f" {self.processor()}
            bw="{self.figure(1e7)}Bps" lat="{self.latency()}s"
            sharing_policy="{self.random.choice(POLICIES)}"
            bb_bw="{self.figure(2e7)}Bps" bb_lat="{self.latency()}s"
            bb_sharing_policy="{self.random.choice(["SHARED", "FATPIPE"])}"
            loopback_bw="{self.figure(1e8)}Bps" loopback_lat="{self.latency()}s"/>"""

    def workload(self):
        """Both ends of a message are written at once, so no rank waits for a later one."""
        ranks = range(len(self.hosts))
        traces, pending = [["init"] for _ in ranks], [[] for _ in ranks]
        for tag in range(self.random.randint(5, 60)):
            rank, peer = self.random.sample(ranks, 2)
            if self.chance(0.25):
                traces[rank].append(f"compute {self.figure(1e7)}")
            elif not self.is_old and self.chance(0.1, "sleep"):
                traces[rank].append(f"sleep {self.figure(0.01)}")
            elif not self.is_old and self.chance(0.08):
                self.add_step_of_all(traces)
            elif pending[rank] and self.chance(0.15, "wait"):
                request = pending[rank].pop(self.random.randrange(len(pending[rank])))
                # A test takes the oldest request of its channel, and puts it back last.
                if not self.is_old and request not in pending[rank] and self.chance(0.4, "test"):
                    traces[rank].append(f"test {request}")
                traces[rank].append(f"wait {request}")
            elif pending[rank] and self.chance(0.1, "waitall"):
                traces[rank].append("waitall")
                pending[rank].clear()
            else:
                # Old releases keep one request a channel.
                self.add_message(traces, pending, rank, peer, tag if self.is_old else tag % 2)
        return [[*actions, "waitall", "finalize"] for actions in traces]

    def add_step_of_all(self, traces):
        """While earlier messages may still be under way."""
        count = len(traces)
        if self.chance(0.6, "collective"):
            name = self.random.choice(sorted(COLLECTIVES))
            for rank, action in collective(self.random, count, name):
                traces[rank].append(action)
        elif self.chance(0.5, "any source"):
            # No other message has this tag, and all have one size, so any order will do.
            receiver, tag, size = self.random.randrange(count), 100 + len(traces[0]), self.size()
            for rank, actions in enumerate(traces):
                sends = [f"send {receiver} {tag} {size}"]
                receives = [f"recv {ANY_SOURCE} {tag} {size}"] * (count - 1)
                actions += receives if rank == receiver else sends
        else:
            self.features.add("sendRecv")
            size = self.size()
            for rank, actions in enumerate(traces):
                following, previous = (rank + 1) % count, (rank - 1) % count
                actions.append(f"sendRecv {size} {following} {size} {previous} 6 6")

    def add_message(self, traces, pending, source, destination, tag):
        size = self.size()
        blocking = 0.03 if self.is_crowded else 0.35
        send = "send" if self.chance(blocking) else "isend"
        receive = "recv" if self.chance(blocking) else "irecv"
        wanted = ANY_TAG if receive == "recv" and self.chance(0.05, "any tag") else tag
        traces[source].append(f"{send} {destination} {tag} {size}")
        traces[destination].append(f"{receive} {source} {wanted} {size}")
        for rank, name in ((source, send), (destination, receive)):
            self.features.add(name)
            if name.startswith("i"):
                pending[rank].append(f"{source} {destination} {tag}")
        if (host := self.hosts[source]) == self.hosts[destination]:
            self.features.add("own loopback" if host in self.has_loopback else "implicit loopback")

    def size(self):
        eager = int(self.options.get("smpi/async-small-thresh", 0))
        detached = int(self.options.get("smpi/send-is-detached-thresh", 65_536))
        if self.is_crowded:
            size = int(self.figure(4e6))
        elif self.chance(0.3):
            size = max(1, self.random.choice([eager, detached]) - self.random.randint(0, 1))
        else:
            size = int(self.figure(self.random.choice([100, 10_000, 1e6, 1e6])))
        self.features.add(
            "eager" if size < eager else "detached" if size < detached else "rendezvous"
        )
        if self.options.get("network/TCP-gamma", "0") != "0":
            self.features.add("narrow window")
        return size
