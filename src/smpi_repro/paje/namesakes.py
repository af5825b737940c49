"""Names for containers that share theirs. Paje wants only their aliases to differ."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from smpi_repro.paje.hierarchy import Container, Hierarchy

_LONGEST_PATH = 200  # or names would grow with the square of the depth


def tell_apart(hierarchy: Hierarchy) -> None:
    """Rename the namesakes that a report would list together, as `left/worker`, `right/worker`.

    Those are the ones of one type, and all that have states. Others keep their names, by which a
    host and a link are found in their platform.
    """
    with_states = {type_.parent for type_ in hierarchy.types if type_.family == "states"}
    listed_together = defaultdict(list)
    for container in hierarchy.containers:
        kind = None if container.type in with_states else container.type.name
        listed_together[kind].append(container)
    for containers in listed_together.values():
        for container, name in zip(containers, _distinct(containers, _path), strict=True):
            container.name = name


def unique_names(containers: Sequence[Container]) -> list[str]:
    """For tables that hold every type of container: `a (HOST)` and `a (LINK)`."""
    return _distinct(containers, lambda one: f"{one.name} ({one.type.name})")


def _path(container: Container) -> str:
    path, ancestor = container.written_name, container.parent
    while ancestor and ancestor.parent and len(path) < _LONGEST_PATH:
        path, ancestor = f"{ancestor.written_name}/{path}", ancestor.parent
    return path


def _distinct(containers: Sequence[Container], qualified: Callable[[Container], str]) -> list[str]:
    """Qualify each name that is shared, and number those that are then still alike."""
    names = [one.name for one in containers]
    uses = Counter(names)
    if len(uses) == len(names):
        return names
    kept = {one for one in containers if uses[one.name] == 1 or one.parent is None}
    taken = {one.name for one in kept}
    turns: Counter[str] = Counter()

    def unused(stem: str) -> str:
        name = stem
        while name in taken:
            turns[stem] += 1
            name = f"{stem} #{turns[stem] + 1}"
        taken.add(name)
        return name

    return [one.name if one in kept else unused(qualified(one)) for one in containers]
