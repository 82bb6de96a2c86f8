"""What earlier attempts have shown about some code, so that the next can be lowered otherwise.

Each lesson only picks the more general of two exact translations.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from schedproof.kernel.ir import Location, Unsupported
from schedproof.kernel.python.lowering.static_values import Reference


class Aliased(Unsupported):
    """A change cannot be made exactly, since the object may have aliases that are out of sight."""

    def __init__(self, cause: str, where: Location | None, rewrite: str, site: Hashable) -> None:
        super().__init__(cause, where, rewrite)
        self.site = site
        """Where the object was made. None for a list, dict or set, of which that is not known."""


class OrderOfSet(Unsupported):
    """The code goes through a set, and so is compiled only if `every_order` is around it."""


class Relearn(Exception):
    """A lesson was just added that applies to code which has been lowered already."""


@dataclass
class Lessons:
    on_heap: dict[Hashable, None] = field(default_factory=dict)
    """The places whose objects have an arena."""
    mutable: set[type] = field(default_factory=set)
    """The dataclasses whose objects have an identity, and are not just their fields."""
    late_attributes: dict[Hashable, set[str]] = field(default_factory=dict)
    """For a place, the attributes that its objects get only after they are made."""
    sorts_with_effects: set[Hashable] = field(default_factory=set)
    """The sorts whose key changes something, and so must run exactly once for each item."""
    _markers: dict[Hashable, type[Reference]] = field(default_factory=dict)

    def marker(self, site: Hashable, cls: type, names: tuple[str, ...] = ()) -> type[Reference]:
        """The class that stands in the IR type of a reference."""
        if (site, names) not in self._markers:
            members = {"site": site, "referent": cls, "names": names}
            self._markers[site, names] = type(cls.__name__, (Reference,), members)
        return self._markers[site, names]

    def move_to_heap(self, sites: list[Hashable]) -> bool:
        """Whether any of them is new."""
        before = len(self.on_heap)
        self.on_heap.update(dict.fromkeys(sites))
        return len(self.on_heap) > before
