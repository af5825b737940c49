from dataclasses import replace

from smpi_repro.case.case import Case


def with_workarounds(case: Case) -> Case | None:
    if case.manifest.workarounds:
        return None
    return replace(case, manifest=case.manifest.changed(workarounds=True))
