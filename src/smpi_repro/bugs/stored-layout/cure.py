from smpi_repro.bugs.cures import without_detached_sends
from smpi_repro.case import editing
from smpi_repro.case.case import Case
from smpi_repro.mpi.actions import Action


def with_hosts_grouped_first(case: Case) -> Case | None:
    """That barrier calls Comm::init_smp, and lets no rank go until all have left it."""
    case = without_detached_sends(case).with_options({"smpi/barrier": "mpich_smp"})
    return editing.with_actions(
        case, lambda action: [action, Action("barrier")] if action.name == "init" else None
    )
