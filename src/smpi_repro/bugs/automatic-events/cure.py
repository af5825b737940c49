from smpi_repro.case.case import Case


def without_automatic(case: Case) -> Case | None:
    names = [name for name, value in case.options_in_force.items() if value == "automatic"]
    return case.with_options(dict.fromkeys(names, "default")) if names else None
