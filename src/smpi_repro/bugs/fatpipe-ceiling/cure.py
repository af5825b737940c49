from smpi_repro.case import editing
from smpi_repro.case.case import Case


def with_shared_links(case: Case) -> Case | None:
    assert case.platform
    return editing.with_platform(case, case.platform.text.replace(b"FATPIPE", b"SHARED"))
