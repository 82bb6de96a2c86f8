"""What can happen to the scheduler."""

from dataclasses import MISSING, dataclass, field
from typing import TypeAlias

from schedspec.attributes import asked, attributes_of, part
from schedspec.features import (
    deadlines,
    eviction,
    growth,
    host_slots,
    kinds,
    nodes,
    own_attributes,
    pinning,
    resources,
    shares,
    tenants,
)
from schedspec.features.open_ended import ENDLESS, UNKNOWN


@part
class _Basics:
    __slots__ = ()
    need: int = asked(MISSING, "needs", least=1)
    duration: int = asked(
        UNKNOWN, "durations", least=1, words={"unknown": UNKNOWN, "endless": ENDLESS}
    )
    """Its work, of which it does one unit in a tick unless the rules give it another speed."""
    priority: int = asked(
        0, "priorities", least=None, is_offered=lambda rules: True, nouns=("priority", "priorities")
    )
    estimate: int = asked(0, "estimates", least=1, usual=("exact estimates", "exact"))
    """The work that its owner declares. In a `Submit`, 0 stands for the duration."""


@part
class Request(
    own_attributes.Asked,
    kinds.Asked,
    resources.Asked,
    growth.Asked,
    shares.Asked,
    eviction.Asked,
    nodes.Asked,
    host_slots.Asked,
    pinning.Asked,
    deadlines.Asked,
    tenants.Asked,
    _Basics,
):
    """All that a job asks for. The fields are in the reverse order of the bases."""

    __slots__ = ()


ATTRIBUTES = attributes_of(Request)


@dataclass(frozen=True, slots=True)
class Submit(Request):
    """A job arrives."""


@dataclass(frozen=True, slots=True)
class Tick:
    pass


@dataclass(frozen=True, slots=True)
class Cancel:
    """The owner withdraws a live job: `Cancel(job=7)`, by its id.

    A scope has only so many events and ids have no end, so a search goes by `position` instead,
    which is counted from the oldest live job.
    """

    position: int = -1
    job: int | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finish:
    """A job ends by itself. It is named as in `Cancel`."""

    position: int = -1
    job: int | None = None


@dataclass(frozen=True, slots=True)
class Fail:
    """A node's worker stops answering. What it had on its GPUs stays there, frozen."""

    node: int


@dataclass(frozen=True, slots=True)
class Return:
    """The worker answers again."""

    node: int


@dataclass(frozen=True, slots=True)
class Crash:
    """The scheduler dies. The queue and committed leases are on disk, and survive."""


@dataclass(frozen=True, slots=True)
class Recover:
    """The scheduler starts again."""


Departure: TypeAlias = Cancel | Finish
Failure: TypeAlias = Fail | Return | Crash | Recover
Event: TypeAlias = Submit | Tick | Departure | Failure
