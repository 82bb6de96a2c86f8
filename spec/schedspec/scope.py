"""Which jobs may arrive, and what else may happen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import product
from typing import TYPE_CHECKING, Any, TypeVar

from schedspec.events import ATTRIBUTES, Submit
from schedspec.features.nodes import Layout
from schedspec.records import State

T = TypeVar("T")
DISTURBANCES = ("cancel", "fail", "crash")
FAILURES = ("stop", "recur", "last")


def _with_a_column_for_each_attribute(cls: type[T]) -> type[T]:
    for attribute in ATTRIBUTES:
        if not hasattr(cls, attribute.plural):
            cls.__annotations__[attribute.plural] = Sequence[Any]
            setattr(cls, attribute.plural, (attribute.default,))
    return cls


@dataclass(frozen=True, kw_only=True)
@_with_a_column_for_each_attribute
class Kind:
    """Jobs may ask for any combination of these: `needs`, `durations`, `priorities` and so on."""

    needs: Sequence[int] = ()
    durations: Sequence[int] = ()

    if TYPE_CHECKING:

        def __init__(self, **columns: Sequence[Any]) -> None: ...

    def __post_init__(self) -> None:
        for name, given in list(vars(self).items()):
            if isinstance(given, Iterator):  # Its second reader would find it empty.
                object.__setattr__(self, name, tuple(given))
        layouts = vars(self)["layouts"]
        if isinstance(layouts, list | tuple) and str in map(type, layouts):
            object.__setattr__(self, "layouts", tuple(map(Layout, layouts)))

    @property
    def columns(self) -> dict[str, tuple[Any, ...]]:
        """In the order of `Submit`'s fields."""
        return {each.plural: _distinct(getattr(self, each.plural)) for each in ATTRIBUTES}


@dataclass(frozen=True, kw_only=True)
class Scope(Kind):
    jobs: int
    """How many may be live at once."""
    kinds: Sequence[Kind] = ()
    """If there are any, a job is of one of them, whatever the scope's own values are."""
    overruns: bool = True
    """Whether a job may have more work than its estimate."""
    events: Sequence[str] = ()
    """Any of `DISTURBANCES`."""
    failures: str = "stop"
    """What liveness assumes: failures "stop" in the end, they "recur", or a node's may "last"."""
    calm: int = 1
    """Where failures recur: again and again, nothing is down for this many ticks in a row."""
    failing: Sequence[int] = ()
    """The nodes that may fail. With none named, all may."""
    allow: Callable[[State, Submit], bool] | None = None
    """Only the arrivals that this accepts happen."""

    if TYPE_CHECKING:

        def __init__(self, *, jobs: int, **columns_and_settings: Any) -> None: ...

    @property
    def requests(self) -> tuple[Submit, ...]:
        asks = [ask for kind in self.kinds or [self] for ask in product(*kind.columns.values())]
        requests = [Submit(*ask) for ask in dict.fromkeys(asks)]
        return tuple(r for r in requests if self.overruns or not 0 < r.estimate < r.duration)


def _distinct(values: Sequence[Any]) -> tuple[Any, ...]:
    """Numbers and members of an enum are sorted. Values with named parts stay in their order."""
    if any(value is None or isinstance(value, tuple) for value in values):
        return tuple(dict.fromkeys(values))
    return tuple(sorted(set(values), key=lambda v: v.value if isinstance(v, Enum) else v))
