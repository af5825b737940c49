"""Our placement of an `srun` line, beside the one that a real Slurm gave."""

from smpi_repro import SmpiReproError
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import deployment_of, place

# This site puts three ranks on a node, against the line and Slurm's manual. See docs/cases.md.
SLURMS_FAULT = ("linear,CR_Memory,CR_Pack_Nodes,8x1", "", "-N2 --ntasks-per-node=2 -c2")


def ours(line, variables):
    """Such as "1112", on hosts that have the nodes' names. Empty if we refuse the line."""
    try:
        deployment = deployment_of(parse_command([f"srun {line} ./a"]), variables)
        hosts = (
            place(deployment, deployment.ranks, ["n1", "n2", "n3", "n4"])
            if deployment.ranks
            else []
        )
    except SmpiReproError:
        return ""
    return "".join(host[-1] for host in hosts)


def comparable(line, placement):
    """A line that names no node says only which ranks share one."""
    nodes = list(dict.fromkeys(placement))
    return placement if "-w" in line else "".join(str(nodes.index(node)) for node in placement)


def outcomes(survey, folder):
    """The lines that Slurm ran: those that we place as it did, refuse, and place otherwise."""
    variables = survey["variables"]
    if variables:
        parameters = ",".join(survey["site"].split(",")[1:-1])
        (folder / "slurm.conf").write_text(f"SelectTypeParameters={parameters}\n", encoding="utf-8")
        variables = variables | {"SLURM_CONF": str(folder / "slurm.conf")}
    found = {"right": [], "refused": [], "wrong": []}
    for line, theirs in survey["placements"].items():
        if theirs and (survey["site"], survey["allocation"], line) != SLURMS_FAULT:
            placement = ours(line, variables)
            is_right = comparable(line, placement) == comparable(line, theirs)
            found["right" if is_right else "wrong" if placement else "refused"].append(line)
    return found
