"""Named tuples whose names a model chooses: resources, speeds, and attributes of its own."""

import copyreg
from collections import namedtuple
from functools import cache
from typing import Annotated, Any, TypeAlias

Named: TypeAlias = Annotated[Any, "named"]
"""A value that only a model knows the type of. In a job, it has the type that events give it."""


def Resources(**amounts: int) -> Any:
    """Amounts of things other than GPUs, as in `Resources(cpu=4, memory=16)`."""
    return _made("Resources", tuple(amounts), tuple(amounts.values()))


def Speeds(**by_kind: int) -> Any:
    """The work that a job does in a tick on each kind of GPU. With 0 it cannot run there."""
    return _made("Speeds", tuple(by_kind), tuple(by_kind.values()))


def Attributes(**values: int | float | str) -> Any:
    """What a policy may know of a job besides the built-in fields. The machine never reads it."""
    return _made("Attributes", tuple(values), tuple(values.values()))


def names_in(record: Any) -> tuple[str, ...]:
    return tuple(getattr(record, "_fields", ()))


def in_words(record: Any) -> str:
    return ", ".join(f"{name} {value}" for name, value in record._asdict().items())


def _made(title: str, names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _class(title, names)(*values)


@cache
def _class(title: str, names: tuple[str, ...]) -> Any:
    cls = namedtuple(title, names)  # type: ignore[misc]
    copyreg.pickle(cls, lambda record: (_made, (title, names, tuple(record))))
    return cls
