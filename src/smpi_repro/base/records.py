"""`@dataclass(frozen=True)`, for a program that defines two hundred of them as it starts.

That one compiles six methods a class, which took a quarter of a small replay's time. This compiles
`__init__` alone, and leaves it to mypy to refuse a change to a field.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Class) -> Class:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work out a signature
    own_fields = fields(dataclass(cls, repr=False, eq=False))
    compared = attrgetter("__class__", *(it.name for it in own_fields if it.compare))

    def __eq__(self: object, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def __hash__(self: object) -> int:
        return hash(compared(self))

    def __repr__(self: object) -> str:
        shown = (f"{it.name}={getattr(self, it.name)!r}" for it in own_fields if it.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    for method in (__eq__, __hash__, __repr__):
        if method.__name__ not in vars(cls):
            setattr(cls, method.__name__, method)
    return cls
