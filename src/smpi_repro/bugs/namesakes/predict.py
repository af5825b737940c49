import re

from smpi_repro.evidence.replay import Replay
from smpi_repro.simgrid import log


def that_name_is_a_host_and_a_link(replay: Replay) -> bool:
    found = re.search(r"container (.*) already present", log.fatal_message(replay.log) or "")
    return bool(found and found[1] in replay.inventory.hosts and found[1] in replay.inventory.links)
